#include "driver/scheduler/failure_policy.h"

#include <fmt/core.h>

#include <algorithm>

namespace iskra::detail::scheduling {
namespace {

// The limits that have no setting. The table in the header says what each counts.
constexpr int kMostFailuresOfExecutor = 3;
constexpr std::size_t kMostUnreadablePeers = 2;
constexpr int kMostSharedVolumeLosses = 8;
constexpr int kLeastExecutorFailures = 8;

// A result travels in one message of at most 2 GiB, along with the rest of its task's report.
constexpr std::uint64_t kLargestResult = (std::uint64_t{2} << 30) - (std::uint64_t{16} << 20);

}  // namespace

FailurePolicy::Verdict FailurePolicy::task_succeeded(const Attempt& attempt) {
  StageRecord& record = stages_[attempt.stage->id];
  record.input_losses = 0;
  record.shared_volume_losses = 0;
  record.unreadable_peers.erase(attempt.executor);
  // Computing a lost partition again is no progress, so it leaves the executors' count alone.
  record.ever_succeeded.resize(attempt.stage->partitions);
  if (!record.ever_succeeded[raw(attempt.partition)]) executor_failures_ = 0;
  record.ever_succeeded[raw(attempt.partition)] = true;
  health_[attempt.executor] = {.ever_succeeded = true};

  // The success shows that the partition's earlier failures were the fault of their executors.
  Verdict verdict;
  const auto troubled = record.troubled.extract(attempt.partition);
  if (!troubled) return verdict;
  const std::vector<ExecutorId>& failed_on = troubled.mapped().failed_on;
  for (const ExecutorId other : std::set(failed_on.begin(), failed_on.end())) {
    if (other == attempt.executor || !executors_.contains(other)) continue;
    if (++health_[other].failures < kMostFailuresOfExecutor) continue;
    exclude(
        other,
        fmt::format("it failed {} tasks in a row that others finished", kMostFailuresOfExecutor),
        verdict);
  }
  return verdict;
}

FailurePolicy::Verdict FailurePolicy::task_failed(const Attempt& attempt,
                                                  const TaskFailure& failure) {
  std::vector<ExecutorId>& failed_on =
      stages_[attempt.stage->id].troubled[attempt.partition].failed_on;
  failed_on.push_back(attempt.executor);
  const auto failures = std::ssize(failed_on);
  Verdict verdict;
  if (failures >= limits_.task_attempts) {
    const std::string times = failures == 1 ? "" : fmt::format("{} times, last ", failures);
    verdict.abort_stage =
        fmt::format("partition {} failed {}on executor {}: {}", attempt.partition_number(), times,
                    raw(attempt.executor), failure.message);
  } else if (failures == limits_.task_attempts - 1 &&
             executors_.accepting() == std::set{attempt.executor} &&
             !health_[attempt.executor].ever_succeeded) {
    // No other executor can show whether the task or the executor is at fault, so the last attempt
    // goes to a new executor.
    exclude(attempt.executor, "it has failed every task", verdict);
  }
  return verdict;
}

FailurePolicy::FetchVerdict FailurePolicy::fetch_failed(const Attempt& attempt,
                                                        const FetchFailure& failure) {
  StageRecord& record = stages_[attempt.stage->id];
  FetchVerdict result;
  if (is_reader_at_fault(record, attempt.executor, failure.holder)) {
    exclude(attempt.executor, "it could not read from two of its peers", result.verdict);
    return result;
  }
  // One damaged file says little about the others on a shared volume, until it keeps happening.
  const bool on_shared_volume = failure.holder == kSharedVolume;
  if (on_shared_volume && ++record.shared_volume_losses <= kMostSharedVolumeLosses) {
    result.lost = LostOutputs::kThatOne;
    return result;
  }
  result.lost = LostOutputs::kAllOfItsHolder;
  // If the stage already waits for its input, this task only reports the same trouble again.
  if (!attempt.stage->is_runnable()) return result;
  // A holder that is leaving or gone is expected to lose its output.
  if (!on_shared_volume && !executors_.accepting().contains(failure.holder)) return result;
  if (!record.failed_holders.insert(failure.holder).second) {
    exclude(failure.holder, "its map output could not be read twice", result.verdict);
  }
  check_input_losses(++record.input_losses, attempt, failure.message, result.verdict);
  return result;
}

// Without this rule, one executor with a broken network would have all of its peers excluded.
bool FailurePolicy::is_reader_at_fault(StageRecord& record, ExecutorId reader,
                                       ExecutorId holder) const {
  if (!limits_.can_replace_executors || holder == reader ||
      !executors_.accepting().contains(holder)) {
    return false;
  }
  std::set<ExecutorId>& peers = record.unreadable_peers[reader];
  peers.insert(holder);
  return peers.size() >= kMostUnreadablePeers;
}

FailurePolicy::Verdict FailurePolicy::block_missing(const Attempt& attempt,
                                                    const MissingBlock& failure,
                                                    const std::vector<BlockCopy>& gone) {
  Verdict verdict;
  // Cached blocks do not move, so one whose holder is leaving or gone is expected to be lost.
  const auto went_with_holder = [this](const BlockCopy& copy) {
    return !executors_.accepting().contains(copy.holder);
  };
  if (std::ranges::any_of(gone, went_with_holder)) return verdict;
  PartitionRecord& record = stages_[attempt.stage->id].troubled[attempt.partition];
  check_input_losses(++record.missing_blocks, attempt, failure.message, verdict);
  return verdict;
}

void FailurePolicy::check_input_losses(int losses, const Attempt& attempt,
                                       const std::string& message, Verdict& verdict) const {
  if (losses < limits_.stage_attempts) return;
  verdict.abort_stage =
      fmt::format("its input was lost {} times in a row; last, on executor {}, {}", losses,
                  raw(attempt.executor), message);
}

FailurePolicy::Verdict FailurePolicy::block_changed(const Job& job, PartitionOf block,
                                                    const RolledBack& cause) {
  const int changes = ++block_changes_[job.id()][block];
  if (changes < limits_.stage_attempts) return {};
  return {.abort_stage = fmt::format(
              "cached partition {} of {} did not stay in the cache, and came out differently {} "
              "times; persist it with kMemoryAndDisk, or make its functions deterministic",
              block.partition, cause.name, changes)};
}

void FailurePolicy::exclude(ExecutorId executor, const std::string& cause, Verdict& verdict) const {
  if (!limits_.can_replace_executors || !executors_.accepting().contains(executor)) return;
  verdict.exclude.push_back({executor, "was set aside because " + cause});
}

std::uint64_t FailurePolicy::result_limit(const Job& job) const {
  if (limits_.result_bytes == 0) return kLargestResult;
  return std::min(kLargestResult, limits_.result_bytes - job.result_bytes());
}

bool FailurePolicy::has_room_for(const Job& job, const std::string& result) const {
  return limits_.result_bytes == 0 || job.result_bytes() + result.size() <= limits_.result_bytes;
}

FailurePolicy::Verdict FailurePolicy::result_too_large() const {
  return {
      .abort_stage = fmt::format(
          "its results are larger than iskra.driver.maxResultSize ({} bytes) or than 2 GiB in one "
          "partition; save them instead, read them with to_local_iterator, or raise the setting",
          limits_.result_bytes)};
}

// A task that crashes its executor must run out of attempts like any other, and not loop for ever.
bool FailurePolicy::counts_against(const ExecutorLost& loss, AttemptId attempt) {
  return loss.cause == ExecutorLost::Cause::kFailed &&
         loss.crashed_attempt.value_or(attempt) == attempt;
}

// Executors that die between tasks fail no task, so without a limit of their own they could make a
// job compute its lost input again for ever.
std::optional<std::string> FailurePolicy::executor_lost(const ExecutorLost& loss) {
  if (loss.cause != ExecutorLost::Cause::kFailed) return std::nullopt;
  // The default is high enough for a task that crashes executors to run out of attempts first,
  // because that error names the task.
  const int limit = limits_.executor_failures.value_or(
      std::max(kLeastExecutorFailures, limits_.task_attempts * executors_.most_at_once()));
  if (++executor_failures_ < limit) return std::nullopt;
  return fmt::format(
      "{} executors failed while no new task succeeded (iskra.executor.maxNumFailures); the last, "
      "executor {}, {}",
      executor_failures_, raw(loss.executor), loss.reason);
}

const FailurePolicy::PartitionRecord* FailurePolicy::find(const Stage& stage,
                                                          PartitionIndex partition) const {
  const auto record = stages_.find(stage.id);
  if (record == stages_.end()) return nullptr;
  const auto found = record->second.troubled.find(partition);
  return found == record->second.troubled.end() ? nullptr : &found->second;
}

bool FailurePolicy::is_retry(const Stage& stage, PartitionIndex partition) const {
  const PartitionRecord* const record = find(stage, partition);
  return record != nullptr && !record->failed_on.empty();
}

bool FailurePolicy::may_run_on(const Stage& stage, PartitionIndex partition,
                               ExecutorId executor) const {
  const PartitionRecord* const record = find(stage, partition);
  if (record == nullptr) return true;
  const auto has_failed_on = [&](ExecutorId id) {
    return std::ranges::count(record->failed_on, id) != 0;
  };
  return !has_failed_on(executor) || std::ranges::all_of(executors_.accepting(), has_failed_on);
}

void FailurePolicy::job_ended(JobId job) {
  block_changes_.erase(job);
  executor_failures_ = 0;
}

}  // namespace iskra::detail::scheduling
