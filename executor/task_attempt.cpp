#include "executor/task_attempt.h"

#include <fmt/core.h>
#include <iskra/detail/record/view_guard.h>
#include <iskra/error.h>
#include <unistd.h>

#include "core/os/resources.h"
#include "core/settings.h"
#include "executor/builtin_operators.h"
#include "executor/shuffle/block_readers.h"

namespace iskra::detail {
namespace {

constexpr std::size_t kMostBatchRecords = 1024;
// Up to this depth, every operator of a stage gets full batches; beyond it they share that room.
constexpr std::size_t kDepthOfFullBatches = 32;
constexpr std::size_t kLongestFailure = std::size_t{16} << 10;

std::size_t batch_limit_at(int depth) {
  return std::clamp<std::size_t>(kMostBatchRecords * kDepthOfFullBatches / depth, 1,
                                 kMostBatchRecords);
}

// Zero if this thread has just asked, since asking takes longer than a short task.
std::uint64_t recent_peak_memory() {
  constexpr std::chrono::milliseconds kPeriod{50};
  thread_local std::chrono::steady_clock::time_point next;
  const auto now = std::chrono::steady_clock::now();
  if (now < next) return 0;
  next = now + kPeriod;
  return peak_memory();
}

}  // namespace

google::protobuf::RepeatedPtrField<wire::AccumulatorUpdate> encode_updates(
    const TaskAccumulators& accumulators) {
  google::protobuf::RepeatedPtrField<wire::AccumulatorUpdate> updates;
  for (const auto& [id, cell] : accumulators) {
    wire::AccumulatorUpdate& update = *updates.Add();
    update.set_id(raw(id));
    update.set_total(cell->encode());
  }
  return updates;
}

TaskAttempt::TaskAttempt(Services& services, std::shared_ptr<const Plan> plan, wire::Launch launch,
                         Locations locations)
    : RunningTask(batch_limit_at(plan->nodes.at(launch.node()).depth)),
      services_(services),
      plan_(std::move(plan)),
      launch_(std::move(launch)),
      locations_(std::move(locations)),
      blocks_(*this, launch_, end().id) {
  for (const wire::Split& split : launch_.splits()) {
    splits_[{RddId{split.rdd()}, split.partition()}] = split.data();
  }
}

void TaskAttempt::cancel() {
  const std::lock_guard lock(services_.publishing);
  set_cancelled();
}

wire::TaskEnd TaskAttempt::run() noexcept {
  set_running_task(this);
  catching([&] {
    check_cancelled();
    compute(end(), launch_.partition());
  });
  while (!listeners_.empty()) {
    const std::function<void()> listener = std::move(listeners_.back());
    listeners_.pop_back();
    catching(listener);
  }
  if (outcome_.outcome_case() == wire::TaskEnd::OUTCOME_NOT_SET) catching([&] { succeed(); });
  set_running_task(nullptr);
  release_temporaries();

  if (map_output_ && !outcome_.has_success()) {
    unlink(services_.shuffles.unpublished_path(id()).c_str());
  }
  outcome_.set_attempt(launch_.attempt());
  thread_local const pid_t kThread = gettid();
  metrics().set_thread(kThread);
  metrics().set_written_bytes(written_bytes_);
  metrics().set_spilled_bytes(spilled_bytes_);
  metrics().set_peak_memory_bytes(recent_peak_memory());
  blocks_.list_gone(outcome_);
  return std::move(outcome_);
}

void TaskAttempt::catching(const std::function<void()>& work) {
  try {
    work();
  } catch (...) {
    if (outcome_.outcome_case() != wire::TaskEnd::OUTCOME_NOT_SET) return;
    outcome_.set_failure(describe_current_exception().substr(0, kLongestFailure));
  }
}

void TaskAttempt::succeed() {
  check_result();
  wire::Success success;
  success.set_result(result_.bytes().data(), result_.size());
  result_ = {};
  *success.mutable_accumulators() = encode_updates(accumulators_);
  if (map_output_) {
    map_output_->finish_with_index();
    success.set_checksum(map_output_->checksum());
    const std::vector<std::uint64_t>& sizes = map_output_->block_bytes();
    success.mutable_block_bytes()->Add(sizes.begin(), sizes.end());
  }
  const std::lock_guard lock(services_.publishing);
  check_cancelled();
  if (map_output_) services_.shuffles.publish(end().shuffle(), id());
  blocks_.publish(success);
  *outcome_.mutable_success() = std::move(success);
}

StreamPtr TaskAttempt::compute(const PlanNode& node, int partition) {
  return operator_for(node.definition->function)(Compute(*this, node, partition));
}

StreamPtr TaskAttempt::open(const PlanNode& node, int partition) {
  if (!node.is_cached()) return compute(node, partition);
  const auto encode = [&] {
    return function_at<Adapter>(node.format.encode)(*this, compute(node, partition));
  };
  return function_at<Adapter>(node.format.decode)(*this, blocks_.open(node, partition, encode));
}

StreamPtr TaskAttempt::open_shuffle(const PlanNode& writer, int reduce_partition) {
  return read_shuffle_blocks(*this, writer, reduce_partition);
}

const PlanNode& TaskAttempt::parent(const PlanNode& node, int dependency) const {
  return plan_->nodes[node.parents.at(dependency)];
}

std::string_view TaskAttempt::split(const PlanNode& node, int partition) const {
  const auto found = splits_.find({node.id, partition});
  return found == splits_.end() ? std::string_view() : found->second;
}

const wire::Locations* TaskAttempt::locations(ShuffleId shuffle) const {
  const auto found = locations_.find(shuffle);
  return found == locations_.end() ? nullptr : found->second.get();
}

Client::OnWait TaskAttempt::on_wait() const {
  return [this, deadline = give_up_after(services_.network_timeout)](auto waited) {
    check_cancelled();
    deadline(waited);
  };
}

void TaskAttempt::fail_fetch(wire::FetchFailure failure) {
  const std::string message = failure.message();
  if (!outcome_.has_fetch_failure()) *outcome_.mutable_fetch_failure() = std::move(failure);
  throw IoError(message);
}

void TaskAttempt::fail_block(BlockId block, const std::string& message) {
  blocks_.give_up(block);
  wire::FetchFailure failure;
  failure.set_map(-1);
  failure.set_message(message);
  fail_fetch(std::move(failure));
}

std::shared_ptr<BlockWriter> TaskAttempt::new_spill_file(int blocks) {
  File file = File::create(
      fmt::format("{}/spill-{}-{}", services_.scratch.path(), raw(id()), spill_files_++));
  unlink(file.path().c_str());
  return std::make_shared<BlockFileWriter>(std::move(file), blocks, services_.budget.buffer_bytes(),
                                           services_.compress, spilled_bytes_);
}

BlockWriter& TaskAttempt::map_output() {
  return map_output_.emplace(File::create(services_.shuffles.unpublished_path(id())),
                             end().definition->reduce_partitions, services_.budget.buffer_bytes(),
                             services_.compress, written_bytes_);
}

void TaskAttempt::check_result() {
  if (result_.size() <= launch_.result_limit()) return;
  outcome_.set_oversized_result(result_.size());
  throw JobError("the result is too large");
}

void TaskAttempt::add_task_completion_listener(std::function<void()> listener) {
  listeners_.push_back(std::move(listener));
}

const void* TaskAttempt::broadcast(BroadcastId id, BroadcastDecoder decode) {
  for (const auto& [known, value] : broadcasts_) {
    if (known == id) return value.get();
  }
  return broadcasts_.emplace_back(id, services_.shared.broadcast(id, decode, *this)).second.get();
}

AccumulatorCell& TaskAttempt::accumulator(AccumulatorId id, MakeCell make) {
  for (const auto& [known, cell] : accumulators_) {
    if (known == id) return *cell;
  }
  return *accumulators_.emplace_back(id, make()).second;
}

void* TaskAttempt::executor_object(const std::type_info& maker, std::string_view key,
                                   const SharedObjects::Make& make) {
  constexpr std::size_t kMostRemembered = 8;
  for (const KnownObject& known : objects_) {
    if (known.maker == &maker && known.key == key) return known.object;
  }
  const ViewGuard::Active unguarded(nullptr);  // What `make` splits is none of the caller's result.
  void* const object = services_.shared.object(maker, key, make, *this).get();
  if (objects_.size() < kMostRemembered) objects_.push_back({&maker, std::string(key), object});
  return object;
}

}  // namespace iskra::detail
