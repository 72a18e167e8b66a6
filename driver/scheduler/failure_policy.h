// Counts failures, and says when to give up on a stage or on an executor. Every such counter and
// limit of the scheduler is here. It returns verdicts and changes no other part. The Scheduler owns
// it, and only the thread that steps the scheduler may call it.
//
//   What is counted                        Until               Limit                Verdict
//   failures of a partition                it succeeds         task_attempts        abort stage
//   cached blocks that a partition missed  it succeeds         stage_attempts       abort stage
//   losses of a stage's shuffle input      a task succeeds     stage_attempts       abort stage
//   changes of one cached block            the job ends        stage_attempts       abort stage
//   bytes of a job's results               the job ends        result_bytes         abort stage
//   executors that fail                    a job gets further  executor_failures    abort all jobs
//   an executor's failures of partitions   it succeeds         3                    exclude it
//     that then succeed elsewhere
//   a stage's losses from one holder       the stage ends      2                    exclude holder
//   peers that an executor could not read  it succeeds         2                    exclude reader
//   damaged outputs on the shared volume   a task succeeds     more than 8          redo shuffle
//
// To abort a stage is to fail every job that has it. An excluded executor is decommissioned and
// replaced; the log says that it "was set aside".
#pragma once

#include "driver/scheduler/executors/executor_table.h"
#include "driver/scheduler/scheduler_limits.h"
#include "driver/scheduler/tasks/attempt_tracker.h"

namespace iskra::detail::scheduling {

// Methods that take an attempt need one whose `stage` is set, as it was before the attempt ended.
class FailurePolicy {
 public:
  struct Verdict {
    std::vector<ExecutorLeaving> exclude;
    std::optional<std::string> abort_stage;  // The problem, in words for the user.
  };

  // Which map outputs count as lost after a fetch failure.
  enum class LostOutputs : std::uint8_t { kNone, kThatOne, kAllOfItsHolder };
  struct FetchVerdict {
    LostOutputs lost = LostOutputs::kNone;
    Verdict verdict;
  };

  // `executors` must outlive the policy.
  FailurePolicy(const SchedulerLimits& limits, const ExecutorTable& executors)
      : limits_(limits), executors_(executors) {}

  // ---- The ends of attempts

  Verdict task_succeeded(const Attempt& attempt);
  Verdict task_failed(const Attempt& attempt, const TaskFailure& failure);

  // Only for a map output that the OutputTracker still has at the place where the fetch failed.
  FetchVerdict fetch_failed(const Attempt& attempt, const FetchFailure& failure);

  // `gone` lists the blocks that the attempt did not find.
  Verdict block_missing(const Attempt& attempt, const MissingBlock& failure,
                        const std::vector<BlockCopy>& gone);

  // A cached block has come out differently, and caused a rollback in this job.
  Verdict block_changed(const Job& job, PartitionOf block, const RolledBack& cause);

  // ---- Results

  // Returns the most bytes that the job's next result may have.
  [[nodiscard]] std::uint64_t result_limit(const Job& job) const;
  [[nodiscard]] bool has_room_for(const Job& job, const std::string& result) const;
  [[nodiscard]] Verdict result_too_large() const;

  // ---- Executors

  // Whether the loss counts as a failure of an attempt that ran on the lost executor.
  [[nodiscard]] static bool counts_against(const ExecutorLost& loss, AttemptId attempt);

  // Only while jobs run. Returns the problem with which they must all fail, if they must.
  std::optional<std::string> executor_lost(const ExecutorLost& loss);

  // Whether the partition has failed since it last succeeded.
  [[nodiscard]] bool is_retry(const Stage& stage, PartitionIndex partition) const;

  // A partition avoids the executors on which it has failed, unless that leaves none.
  [[nodiscard]] bool may_run_on(const Stage& stage, PartitionIndex partition,
                                ExecutorId executor) const;

  // ---- Forgetting what has ended

  void job_ended(JobId job);
  void forget(StageId stage) { stages_.erase(stage); }
  void forget(ExecutorId executor) { health_.erase(executor); }

  // Whether nothing is kept for any job or stage.
  [[nodiscard]] bool has_no_jobs() const { return stages_.empty() && block_changes_.empty(); }

 private:
  // What has gone wrong with a partition since it last succeeded.
  struct PartitionRecord {
    std::vector<ExecutorId> failed_on;  // One entry for each failure.
    int missing_blocks = 0;
  };

  struct StageRecord {
    std::map<PartitionIndex, PartitionRecord> troubled;
    std::vector<bool> ever_succeeded;  // By PartitionIndex.
    int input_losses = 0;
    int shared_volume_losses = 0;
    std::set<ExecutorId> failed_holders;  // Executors whose map output the stage could not read.
    std::map<ExecutorId, std::set<ExecutorId>> unreadable_peers;  // For each reading executor.
  };

  struct ExecutorHealth {
    bool ever_succeeded = false;
    int failures = 0;  // Of partitions that then succeeded elsewhere.
  };

  [[nodiscard]] const PartitionRecord* find(const Stage& stage, PartitionIndex partition) const;
  [[nodiscard]] bool is_reader_at_fault(StageRecord& record, ExecutorId reader,
                                        ExecutorId holder) const;
  void exclude(ExecutorId executor, const std::string& cause, Verdict& verdict) const;
  void check_input_losses(int losses, const Attempt& attempt, const std::string& message,
                          Verdict& verdict) const;

  SchedulerLimits limits_;
  const ExecutorTable& executors_;

  std::unordered_map<StageId, StageRecord> stages_;
  std::unordered_map<ExecutorId, ExecutorHealth> health_;
  std::map<JobId, std::map<PartitionOf, int>> block_changes_;
  // Since a job ended, or a partition succeeded for the first time.
  int executor_failures_ = 0;
};

}  // namespace iskra::detail::scheduling
