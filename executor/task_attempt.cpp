#include "executor/task_attempt.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/core.h>
#include <iskra/detail/record/view_guard.h>
#include <iskra/error.h>
#include <unistd.h>

#include "core/os/resources.h"
#include "core/settings.h"
#include "executor/builtin_operators.h"
#include "executor/crash_reporter.h"
#include "executor/shuffle/output_copy.h"
#include "executor/shuffle/shuffle_reader.h"

namespace iskra::detail {
namespace {

constexpr std::size_t kMostBatchRecords = 1024;
// Up to this depth, every operator of a stage gets full batches; beyond it they share that room.
constexpr std::size_t kDepthOfFullBatches = 32;
// A task that holds this much of its partitions' results hands back the partitions that are left.
constexpr std::size_t kMostHeldResultBytes = std::size_t{2} << 20;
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
  for (const wire::HeldLeft& join : launch_.held_left()) {
    held_left_.emplace(RddId{join.rdd()}, join.partition());
  }
}

void TaskAttempt::cancel() {
  const std::lock_guard lock(services_.publishing);
  set_cancelled();
}

void TaskAttempt::run_partitions() {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point slice_ends =
      Clock::now() + std::chrono::milliseconds(launch_.time_slice_ms());
  for (;; ++position_) {
    run_partition();
    release_temporaries();
    if (has_outcome() || position_ + 1 == launch_.partitions_size()) break;
    if (launch_.time_slice_ms() != 0 &&
        (Clock::now() >= slice_ends || finished_bytes_ >= kMostHeldResultBytes)) {
      break;
    }
  }
  if (!has_outcome()) catching([&] { succeed(); });
}

wire::TaskEnd TaskAttempt::run() noexcept {
  set_running_task(this);
  note_attempt_of_thread(launch_.attempt());
  if (launch_.has_restore()) {
    catching([&] { restore(); });
  } else {
    run_partitions();
  }
  set_running_task(nullptr);

  if (map_output_ && !outcome_.has_success()) map_output_->file()->remove();
  outcome_.set_last_started(position_);
  outcome_.set_attempt(launch_.attempt());
  thread_local const pid_t kThread = gettid();
  metrics().set_thread(kThread);
  metrics().set_written_bytes(written_bytes_);
  metrics().set_spilled_bytes(spilled_bytes_);
  metrics().set_input_rows(input_rows);
  metrics().set_saved_rows(saved_rows);
  metrics().set_peak_memory_bytes(recent_peak_memory());
  blocks_.list_gone(outcome_);
  return std::move(outcome_);
}

void TaskAttempt::catching(const std::function<void()>& work) {
  try {
    work();
  } catch (...) {
    if (has_outcome()) return;
    outcome_.set_failure(failure_trace_.describe_failure().substr(0, kLongestFailure));
  }
}

void TaskAttempt::run_partition() {
  failure_trace_.start_partition();
  catching([&] {
    check_cancelled();
    if (launch_.is_empty()) {
      map_output();
    } else {
      compute(end(), partition_id());
    }
  });
  while (!listeners_.empty()) {
    const std::function<void()> listener = std::move(listeners_.back());
    listeners_.pop_back();
    catching(listener);
  }
  if (has_outcome()) return;
  catching([&] {
    check_result();
    finished_bytes_ += result_.size();
    finished_.add_results(result_.bytes().data(), result_.size());
    result_ = {};
    if (discards_updates_) accumulators_.clear();
    for (wire::AccumulatorUpdate& update : encode_updates(std::exchange(accumulators_, {}))) {
      *finished_.add_accumulators() = std::move(update);
    }
  });
}

void TaskAttempt::succeed() {
  StoredOutput output{launch_.map(), id(), nullptr, std::nullopt};
  if (map_output_) {
    output.file = map_output_->file();
    output.index = map_output_->finish_with_index();
    finished_.set_checksum(map_output_->checksum());
    for (const auto& [block, bytes] : map_output_->block_bytes()) {
      finished_.add_filled_blocks(block);
      finished_.add_block_bytes(bytes);
      finished_.add_block_rows(map_output_->rows(block));
    }
    if (!launch_.copy_folder().empty()) keep_copy();
  }
  const std::lock_guard lock(services_.publishing);
  check_cancelled();
  if (map_output_) services_.shuffles.publish(end().shuffle(), std::move(output));
  blocks_.publish(finished_);
  *outcome_.mutable_success() = std::move(finished_);
}

// An output without a copy is computed again if it is lost, which is no reason to fail the task.
void TaskAttempt::keep_copy() {
  try {
    *finished_.mutable_copy() =
        copy_output(launch_, map_output_.value().file(), [this] { check_cancelled(); });
  } catch (const IoError& error) {
    check_cancelled();
    if (services_.has_failed_to_copy.exchange(true)) return;
    log(LogLevel::kWarn, "cannot keep map output in iskra.resume.dir: {}", error.what());
  }
}

void TaskAttempt::restore() {
  const std::shared_ptr<SpillableFile> file = services_.shuffles.create(end().shuffle(), id());
  absl::Cleanup discard = [&] { file->remove(); };
  try {
    restore_output(launch_, *file, [this] { check_cancelled(); });
  } catch (const IoError& error) {
    throw IoError(
        fmt::format("a map output cannot be restored, and is computed again: {}", error.what()));
  }
  const std::lock_guard lock(services_.publishing);
  check_cancelled();
  services_.shuffles.publish(end().shuffle(), {launch_.map(), id(), file, std::nullopt});
  std::move(discard).Cancel();
  for (int i = 0; i < launch_.partitions_size(); ++i) outcome_.mutable_success()->add_results();
}

StreamPtr TaskAttempt::compute(const PlanNode& node, int partition) {
  return failure_trace_.open(operator_for(node.definition->function),
                             Compute(*this, node, partition));
}

StreamPtr TaskAttempt::open(const PlanNode& node, int partition) {
  const auto build = [&] {
    const NodeKind kind = node.definition->kind;
    const bool is_source = kind == NodeKind::kSource || kind == NodeKind::kCheckpointSource;
    return is_source ? count_rows(compute(node, partition), input_rows) : compute(node, partition);
  };
  if (!node.is_cached()) return build();
  bool was_built = false;
  const auto encode = [&] {
    was_built = true;
    return function_at<Adapter>(node.format.encode)(*this, build());
  };
  StreamPtr records =
      function_at<Adapter>(node.format.decode)(*this, blocks_.open(node, partition, encode));
  return was_built ? std::move(records) : count_rows(std::move(records), input_rows);
}

StreamPtr TaskAttempt::open_shuffle(const PlanNode& writer, int reduce_partition) {
  const auto locations = locations_.find(writer.shuffle());
  if (locations == locations_.end()) {
    // The driver counted on a cached block that has gone since, and skipped this shuffle.
    wire::FetchFailure failure;
    failure.set_map(-1);
    failure.set_message("a cached block is gone, and so is the map output that it came from");
    fail_fetch(std::move(failure));
  }
  ShuffleRead read{.shuffle = writer.shuffle(),
                   .partition = reduce_partition,
                   .on_wait = on_wait(),
                   .fail = [this](wire::FetchFailure failure) { fail_fetch(std::move(failure)); }};
  if (launch_.has_piece() && ShuffleId{launch_.piece().shuffle()} == read.shuffle) {
    read.first_map = launch_.piece().first();
    read.end_map = launch_.piece().end();
  }
  return read_shuffle_blocks(services_, *locations->second, std::move(read), metrics());
}

bool TaskAttempt::join_holds_left(const PlanNode& join, int partition) const {
  return held_left_.contains({join.id, partition});
}

const PlanNode& TaskAttempt::parent(const PlanNode& node, int dependency) const {
  return plan_->nodes[node.parents.at(dependency)];
}

std::string_view TaskAttempt::split(const PlanNode& node, int partition) const {
  const auto found = splits_.find({node.id, partition});
  return found == splits_.end() ? std::string_view() : found->second;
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
  std::shared_ptr<SpillableFile> file = SpillableFile::create(
      fmt::format("{}/spill-{}-{}", services_.scratch.path(), raw(id()), spill_files_++),
      SpillableFile::Naming::kAnonymous);
  return std::make_shared<BlockFileWriter>(std::move(file), blocks, services_.budget.buffer_bytes(),
                                           services_.compress, spilled_bytes_);
}

BlockWriter& TaskAttempt::map_output() {
  if (map_output_) return *map_output_;
  return map_output_.emplace(services_.shuffles.create(end().shuffle(), id()),
                             end().definition->reduce_partitions, services_.budget.buffer_bytes(),
                             services_.compress, written_bytes_);
}

void TaskAttempt::check_result() {
  if (finished_bytes_ + result_.size() <= launch_.result_limit()) return;
  outcome_.set_oversized_result(finished_bytes_ + result_.size());
  throw JobError("the result is too large");
}

void TaskAttempt::add_task_completion_listener(std::function<void()> listener) {
  listeners_.push_back(std::move(listener));
}

const void* TaskAttempt::broadcast(BroadcastId id, BroadcastDecoder decode) {
  auto read = std::ranges::find(broadcasts_, id, &decltype(broadcasts_)::value_type::first);
  if (read == broadcasts_.end()) {
    std::shared_ptr<void> value = services_.broadcasts.get(id, decode, plan_->id, *this, on_wait());
    read = broadcasts_.emplace(broadcasts_.end(), id, std::move(value));
  }
  if (read_by_make_ != nullptr) read_by_make_->insert(read->second);
  return read->second.get();
}

void TaskAttempt::pin_broadcasts() {
  for (const auto& [id, value] : broadcasts_) services_.broadcasts.pin(id);
}

AccumulatorCell& TaskAttempt::accumulator(AccumulatorId id, MakeCell make) {
  for (const auto& [known, cell] : accumulators_) {
    if (known == id) return *cell;
  }
  return *accumulators_.emplace_back(id, make()).second;
}

void* TaskAttempt::executor_object(const std::type_info& maker, std::string_view key,
                                   const MadeOnce::Make& make) {
  constexpr std::size_t kMostRemembered = 8;
  for (const KnownObject& known : objects_) {
    if (known.maker == &maker && known.key == key) return known.object;
  }
  const ViewGuard::Active unguarded(nullptr);  // What `make` splits is none of the caller's result.
  // The object may point into the broadcasts that `make` reads, so it owns those. It may also have
  // been handed a reference to one that the task read earlier, so those stay until they are
  // dropped.
  const auto make_with_broadcasts = [&] {
    struct Owner {
      std::set<std::shared_ptr<void>> broadcasts;
      std::shared_ptr<void> object;
    };
    const auto owner = std::make_shared<Owner>();
    const absl::Cleanup restore = [this, outer = std::exchange(read_by_make_, &owner->broadcasts)] {
      read_by_make_ = outer;
    };
    owner->object = make();
    pin_broadcasts();
    return std::shared_ptr<void>(owner, owner->object.get());
  };
  void* const object = services_.shared.object(maker, key, make_with_broadcasts, *this).get();
  if (objects_.size() < kMostRemembered) objects_.push_back({&maker, std::string(key), object});
  return object;
}

}  // namespace iskra::detail
