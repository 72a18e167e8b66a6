// The thread's current task, and the driver's process-wide table of broadcasts and accumulators.
#include "engine/running_task.h"

#include <fmt/core.h>
#include <iskra/detail/core/registry.h>
#include <iskra/error.h>

#include <map>
#include <mutex>

#include "core/base/ids.h"

namespace iskra {
namespace detail {
namespace {

thread_local RunningTask* running = nullptr;

struct BroadcastEntry {
  const SharedVariables* owner;
  std::function<void(BroadcastId)> drop;
  EncodedBroadcast encoded;
  std::shared_ptr<void> value;  // Decoded when the driver itself first reads it.
};

struct AccumulatorEntry {
  const SharedVariables* owner;
  std::unique_ptr<AccumulatorCell> cell;
  std::string initial;
  std::string site;
};

struct Variables {
  AccumulatorEntry& accumulator(AccumulatorId id) {
    const auto found = accumulators.find(id);
    if (found == accumulators.end()) throw UsageError("this accumulator's Context has ended");
    return found->second;
  }

  std::mutex mutex;
  BroadcastId next_broadcast{};
  Fingerprint all_broadcasts{};
  AccumulatorId next_accumulator{};
  std::map<BroadcastId, BroadcastEntry> broadcasts;
  std::map<AccumulatorId, AccumulatorEntry> accumulators;
};

// The checks that a task leaves to the driver travel as the additions of this accumulator.
constexpr AccumulatorId kDriverChecks{-1};

class DriverChecks final : public AccumulatorCell {
 public:
  using Entry = std::pair<FunctionId, std::string_view>;

  static std::unique_ptr<AccumulatorCell> make() { return std::make_unique<DriverChecks>(); }
  static void run(std::string_view entries) {
    for (Reader in(entries); !in.empty();) {
      const auto [check, evidence] = in.read<Entry>();
      function_at<DriverCheck>(check)(evidence);
    }
  }

  [[nodiscard]] std::string encode() const override { return entries_; }
  void merge(std::string_view entries) override { entries_ += entries; }
  void clear() override { entries_.clear(); }

 private:
  std::string entries_;
};

// Never destroyed, because a Context may outlive main.
Variables& process_variables() {
  static auto* const variables = new Variables;
  return *variables;
}

template <class Use>
auto with_variables(Use use) {
  Variables& variables = process_variables();
  const std::lock_guard lock(variables.mutex);
  return use(variables);
}

}  // namespace

void set_running_task(RunningTask* task) { running = task; }

void check_on_driver(std::string_view what) {
  if (running == nullptr) return;
  throw UsageError(fmt::format(
      "{} inside a task; only the driver can do that. Use a join, or collect the data and pass it "
      "with ctx.broadcast",
      what));
}

SharedVariables::~SharedVariables() {
  with_variables([this](Variables& all) {
    const auto mine = [this](const auto& entry) { return entry.second.owner == this; };
    std::erase_if(all.broadcasts, mine);
    std::erase_if(all.accumulators, mine);
  });
}

BroadcastId SharedVariables::add_broadcast(std::string_view bytes, std::uint64_t footprint) {
  const std::shared_ptr<Blob> blob = blobs_.create(bytes.size());
  blob->write(0, bytes);
  const Fingerprint content = fingerprint_of_content(bytes);
  return with_variables([&](Variables& all) {
    all.all_broadcasts = fingerprint_of(all.all_broadcasts, content);
    const BroadcastId id = take_next(all.next_broadcast);
    all.broadcasts.emplace(id, BroadcastEntry{this, drop_, {blob, footprint}});
    return id;
  });
}

AccumulatorId SharedVariables::add_accumulator(std::unique_ptr<AccumulatorCell> cell,
                                               std::string initial, std::string site) {
  cell->merge(initial);
  return with_variables([&](Variables& all) {
    const AccumulatorId id = take_next(all.next_accumulator);
    all.accumulators.emplace(
        id, AccumulatorEntry{this, std::move(cell), std::move(initial), std::move(site)});
    return id;
  });
}

Fingerprint fingerprint_of_broadcasts() {
  return with_variables([](Variables& all) { return all.all_broadcasts; });
}

EncodedBroadcast find_broadcast(BroadcastId id) {
  return with_variables([&](Variables& all) {
    const auto found = all.broadcasts.find(id);
    return found == all.broadcasts.end() ? EncodedBroadcast{} : found->second.encoded;
  });
}

std::shared_ptr<void> decode_broadcast(const Blob& bytes, BroadcastDecoder decode) {
  std::shared_ptr<void> value;
  bytes.with_bytes([&](std::string_view all) { value = decode(all); });
  return value;
}

void throw_broadcast_gone() {
  throw UsageError("this broadcast was destroyed, or its Context has ended");
}

const void* broadcast_value(BroadcastId id, BroadcastDecoder decode) {
  if (running != nullptr) return running->broadcast(id, decode);
  return with_variables([&](Variables& all) {
    const auto found = all.broadcasts.find(id);
    if (found == all.broadcasts.end()) throw_broadcast_gone();
    BroadcastEntry& entry = found->second;
    if (!entry.value) entry.value = decode_broadcast(*entry.encoded.bytes, decode);
    return entry.value.get();
  });
}

void release_broadcast(BroadcastId id, bool destroy) {
  check_on_driver("a broadcast was released");
  const auto drop = with_variables([&](Variables& all) -> std::function<void(BroadcastId)> {
    const auto found = all.broadcasts.find(id);
    if (found == all.broadcasts.end()) return nullptr;
    auto result = found->second.drop;
    if (destroy) all.broadcasts.erase(found);
    return result;
  });
  if (drop) drop(id);
}

AccumulatorCell* task_accumulator(AccumulatorId id, MakeCell make) {
  return running == nullptr ? nullptr : &running->accumulator(id, make);
}

void check_on_driver_later(FunctionId check, std::string_view evidence) {
  if (AccumulatorCell* const checks = task_accumulator(kDriverChecks, &DriverChecks::make))
    checks->merge(encoded(DriverChecks::Entry(check, evidence)));
}

void add_on_driver(AccumulatorId id, std::string_view encoded_value) {
  if (id == kDriverChecks) return DriverChecks::run(encoded_value);
  with_variables([&](Variables& all) { all.accumulator(id).cell->merge(encoded_value); });
}

std::string accumulator_value(AccumulatorId id) {
  if (running != nullptr) throw UsageError("a task can add to an accumulator, but not read it");
  return with_variables([&](Variables& all) { return all.accumulator(id).cell->encode(); });
}

std::string take_accumulator_value(AccumulatorId id) {
  return with_variables([&](Variables& all) {
    AccumulatorCell& cell = *all.accumulator(id).cell;
    std::string value = cell.encode();
    cell.clear();
    return value;
  });
}

std::optional<AccumulatorSummary> summarize_accumulator(AccumulatorId id) {
  return with_variables([&](Variables& all) -> std::optional<AccumulatorSummary> {
    const auto found = all.accumulators.find(id);
    if (found == all.accumulators.end() || found->second.site.empty()) return std::nullopt;
    return AccumulatorSummary{found->second.site, found->second.cell->summary()};
  });
}

std::string shortest_text(double number) { return fmt::format("{}", number); }

void reset_accumulator(AccumulatorId id) {
  if (running != nullptr) throw UsageError("a task can add to an accumulator, but not reset it");
  with_variables([&](Variables& all) {
    AccumulatorEntry& entry = all.accumulator(id);
    entry.cell->clear();
    entry.cell->merge(entry.initial);
  });
}

void* executor_object(const std::type_info& maker, std::string_view key,
                      const std::function<std::shared_ptr<void>()>& make) {
  if (running == nullptr) {
    throw UsageError("per_executor was called on the driver; call it inside the task's function");
  }
  return running->executor_object(maker, key, make);
}

}  // namespace detail

bool TaskContext::is_active() { return detail::running != nullptr; }

TaskContext& TaskContext::get() {
  if (!is_active()) throw UsageError("TaskContext::get was called outside a task");
  return *detail::running;
}

}  // namespace iskra
