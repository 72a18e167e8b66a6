#include "engine/failure_trace.h"

#include <fmt/format.h>
#include <iskra/detail/engine/map_operators.h>
#include <iskra/error.h>

#include <algorithm>

#include "core/plan/plan.h"

namespace iskra::detail {

// Stands between a node's stream and its reader, at the cost of one call for each batch.
class FailureTrace::NodeStream final : public Stream {
 public:
  NodeStream(FailureTrace& owner, const PlanNode& node, StreamPtr stream)
      : owner_(owner),
        node_(node),
        stream_(std::move(stream)),
        entry_(owner.streams_.insert(owner.streams_.end(), this)) {}
  NodeStream(const NodeStream&) = delete;
  NodeStream& operator=(const NodeStream&) = delete;
  ~NodeStream() override { owner_.streams_.erase(entry_); }

  RawBatch next() override try { return stream_->next(); } catch (...) {
    owner_.blame_operation(describe(*node_.definition));
    throw;
  }
  Stream* trace(Trace& /*trace*/) override { return stream_.get(); }

  [[nodiscard]] const PlanNode& node() const { return node_; }

 private:
  FailureTrace& owner_;
  const PlanNode& node_;
  StreamPtr stream_;
  std::list<NodeStream*>::iterator entry_;
};

StreamPtr FailureTrace::open(Operator compute_node, const Compute& compute) try {
  StreamPtr stream = compute_node(compute);
  if (!stream) return nullptr;
  return std::make_unique<NodeStream>(*this, compute.node(), std::move(stream));
} catch (...) {
  blame_operation(describe(*compute.node().definition));
  throw;
}

Stream* FailureTrace::only_stream_of(const PlanNode& node) const {
  const auto is_of_node = [&](const NodeStream* stream) { return &stream->node() == &node; };
  if (std::ranges::count_if(streams_, is_of_node) != 1) return nullptr;
  return *std::ranges::find_if(streams_, is_of_node);
}

void FailureTrace::note_file(const std::string& path) {
  constexpr std::size_t kMostNamed = 3;
  if (std::ranges::find(latest_files_, path) != latest_files_.end()) return;
  latest_files_.push_back(path);
  if (latest_files_.size() <= kMostNamed) return;
  latest_files_.pop_front();
  ++earlier_files_;
}

void FailureTrace::start_partition() {
  latest_files_.clear();
  earlier_files_ = 0;
}

FailureTrace::Blame& FailureTrace::current_blame() {
  std::exception_ptr exception = std::current_exception();
  if (blame_.exception != exception) blame_ = {std::move(exception), std::nullopt, {}};
  return blame_;
}

void FailureTrace::blame_records(Stream& input, Trace trace) {
  Blame& blame = current_blame();
  if (blame.operation || !blame.place.empty()) return;
  try {
    for (Stream* stream = &input; stream != nullptr;) stream = stream->trace(trace);
    blame.place = std::move(trace.place);
  } catch (const std::exception&) {
    // The file has changed, or cannot be read again. The message then names only the file.
  }
}

void FailureTrace::blame_operation(std::string operation) {
  Blame& blame = current_blame();
  if (!blame.operation) blame.operation = std::move(operation);
}

std::string FailureTrace::describe_files() const {
  const std::string latest = fmt::format("{}", fmt::join(latest_files_, " and "));
  return earlier_files_ == 0 ? latest : latest + " after other files";
}

std::string FailureTrace::describe_failure() {
  std::string message = describe_current_exception();
  const Blame& blame = current_blame();
  if (!blame.operation) return message;
  // The errors of readers name their file themselves, and some of the engine's name the operation.
  const auto is_named = [&](const std::string& name) {
    return message.find(name) != std::string::npos;
  };
  std::vector<std::string> parts;
  if (!blame.operation->empty() && !message.starts_with(*blame.operation + ":")) {
    parts.push_back(*blame.operation);
  }
  if (!blame.place.empty()) {
    parts.push_back("on " + blame.place);
  } else if (!latest_files_.empty() && std::ranges::none_of(latest_files_, is_named)) {
    parts.push_back("in a task that read " + describe_files());
  }
  return parts.empty() ? message : fmt::format("{}: {}", fmt::join(parts, ", "), message);
}

void blame_records(Task& task, Stream* input, std::int64_t first, std::size_t count,
                   bool is_upper_bound) noexcept {
  FailureTrace* const failures = task.failure_trace();
  if (failures == nullptr || input == nullptr || task.is_interrupted()) return;
  const std::int64_t last = first + static_cast<std::int64_t>(count) - 1;
  failures->blame_records(*input, {first, last, is_upper_bound, {}});
}

std::string describe_positions(const Trace& trace, std::string_view unit, std::int64_t first,
                               std::int64_t last) {
  if (trace.is_upper_bound) return fmt::format("{} {} or before", unit, last);
  if (first == last) return fmt::format("{} {}", unit, first);
  return fmt::format("{}s {} to {}", unit, first, last);
}

// Records without elements share their start with the next one, so it is the last of equal starts.
std::int64_t ElementStarts::input_of(const void* element) const {
  const RecordPlace* const after =
      std::ranges::upper_bound(first_, next_, element, {}, &RecordPlace::address);
  return after - 1 - starts_.data();
}

}  // namespace iskra::detail
