// Everything that enters and leaves the scheduler: events in; commands and notices out.
#pragma once

#include <iskra/accumulator.h>
#include <iskra/broadcast.h>

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/plan/plan.h"

namespace iskra::detail {

// Since the application started.
using Time = std::chrono::microseconds;

struct PartitionOf {
  RddId rdd;
  int partition;

  auto operator<=>(const PartitionOf&) const = default;
};

struct AccumulatorUpdate {
  AccumulatorId id;
  std::string total;
};

// One copy of a cached block. The checksum tells versions apart.
struct BlockCopy {
  PartitionOf block;
  std::uint64_t checksum = 0;
  ExecutorId holder{};
};

// A cached block that a task has read or built.
struct BlockUse {
  PartitionOf block;
  std::uint64_t checksum = 0;
  bool built = false;
  bool kept = false;
  std::vector<RddId> readers;  // The cached RDDs, or the stage's end, into which it went.
  std::vector<AccumulatorUpdate> accumulators;  // What building it added.
  std::uint64_t bytes = 0;
};

// A map output on its way from an executor that is leaving.
struct Move {
  ShuffleId shuffle{};
  int map = 0;
  AttemptId attempt{};
  ExecutorId from{};
  ExecutorId to{};
};

struct TaskMetrics {
  std::int64_t thread = 0;
  std::uint64_t local_bytes = 0;
  std::uint64_t remote_bytes = 0;
  std::uint64_t other_node_bytes = 0;
  std::uint64_t written_bytes = 0;
  std::uint64_t spilled_bytes = 0;
  std::uint64_t peak_memory_bytes = 0;
};

// ---- Events

// If the plan ends in a shuffle's writer, the job runs that stage and returns its blocks' sizes.
struct JobSubmitted {
  std::shared_ptr<const Plan> plan;
  std::vector<int> partitions;
};
struct JobAborted {
  JobId job;
  std::string reason;
  bool cancelled = true;
};
struct ExecutorJoined {
  ExecutorId executor;
  int slots = 0;
  std::string node;
  std::string host;
  std::int64_t process = 0;
};
// It gets no more tasks, and will be reported as lost.
struct ExecutorUnreachable {
  ExecutorId executor;
};
// It gets no more tasks, and is removed once its own have ended and its map output has moved.
struct ExecutorLeaving {
  ExecutorId executor;
  std::string reason;  // Completes "executor 3 ...", like every reason below.
};
struct ExecutorLost {
  enum class Cause : std::uint8_t {
    kFailed,  // Only this one spends budgets.
    kTakenAway,
    kLeft
  };

  ExecutorId executor;
  std::string reason;
  Cause cause = Cause::kFailed;
  std::optional<AttemptId> culprit;  // If it is known, its other tasks are not to blame.
};
struct OutputMoved {
  Move move;
  bool copied = true;
};

struct TaskSuccess {
  std::string result;
  std::vector<std::uint64_t> block_bytes;
  std::uint64_t checksum = 0;
  std::vector<AccumulatorUpdate> accumulators;
  std::vector<BlockUse> blocks;
};
struct TaskFailure {
  std::string message;
};
struct FetchFailure {
  ShuffleId shuffle{};
  int map = -1;  // Negative if a cached block was missing instead.
  AttemptId attempt{};
  std::string message;
  ExecutorId holder{};
};
struct OversizedResult {};
using TaskOutcome = std::variant<TaskSuccess, TaskFailure, FetchFailure, OversizedResult>;

struct TaskEnded {
  AttemptId attempt;
  TaskOutcome outcome;
  TaskMetrics metrics;
  std::vector<BlockCopy> gone;
};
struct RddUnpersisted {
  RddId rdd;
};
// It has been checkpointed, so nothing that it was made from can change it any more.
struct LineageCut {
  RddId rdd;
};
// Nothing can refer to these any more.
struct RddsReleased {
  std::vector<RddId> rdds;
};
// Only time has passed.
struct Tick {};

using Event = std::variant<JobSubmitted, JobAborted, ExecutorJoined, ExecutorUnreachable,
                           ExecutorLeaving, ExecutorLost, OutputMoved, TaskEnded, RddUnpersisted,
                           LineageCut, RddsReleased, Tick>;

// ---- Commands

struct LaunchTask {
  ExecutorId executor;
  AttemptId attempt;
  StageId stage;
  std::shared_ptr<const Plan> plan;
  int node = 0;
  int partition = 0;
  int attempt_number = 0;
  std::uint64_t result_limit = 0;
};
struct KillTask {
  ExecutorId executor;
  AttemptId attempt;
};
// Every executor drops its cached blocks, or the map output that it writes.
struct DropRdd {
  RddId rdd;
};
struct FinishJob {
  JobId job;
  std::optional<std::string> error;
  bool cancelled = false;
  std::vector<std::string> results;
  std::vector<AccumulatorUpdate> accumulators;  // In the order of RDDs and partitions.
  bool input_changed = false;  // It failed because results that it had handed out are outdated.
};
struct MoveOutput {
  Move move;
};
// It has been set aside and is leaving, so another should start.
struct ReplaceExecutor {
  ExecutorId executor;
};
// Asks for the executor to be ended, and for this event then.
struct RemoveExecutor {
  ExecutorLost loss;
};

using Command = std::variant<LaunchTask, KillTask, DropRdd, FinishJob, MoveOutput, ReplaceExecutor,
                             RemoveExecutor>;

// ---- Notices: the one stream that progress bars, status, logs and the UI read.

struct StageInfo {
  StageId id;
  std::string name;
  std::optional<ShuffleId> shuffle;  // That it writes.
  int tasks = 0;
  std::vector<StageId> parents;
  int end = 0;  // In the job's plan.
  bool complete = false;
};
struct JobStarted {
  JobId job;
  std::vector<StageInfo> stages;  // Parents first. One that never starts is skipped.
  std::shared_ptr<const Plan> plan;
};
struct JobEnded {
  JobId job;
  std::optional<std::string> error;
  bool cancelled = false;
};
// Comes again when lost output is recomputed.
struct StageStarted {
  StageId stage;
  std::string name;
  int tasks = 0;  // That it has to run.
};
struct StageEnded {
  StageId stage;
  bool complete = false;
};
struct TaskStarted {
  StageId stage;
  int partition = 0;
  AttemptId attempt;
  ExecutorId executor;
  bool speculative = false;
};
struct TaskFinished {
  StageId stage;
  int partition = 0;
  AttemptId attempt;
  ExecutorId executor;
  Time duration;
  std::optional<std::string> error;
  TaskMetrics metrics;
};

// Its outcome will not count: another attempt has won, or no job needs it any more.
struct TaskKilled {
  StageId stage;
  int partition = 0;
  AttemptId attempt;
};
// A recomputed partition differs from the first, and what was made from that has been dropped.
struct RolledBack {
  std::string name;
  int partition = 0;
};
struct BlockKept {
  PartitionOf block;
  ExecutorId holder;
  std::uint64_t bytes = 0;
};
// Those that go with their executor or their RDD get no notice of their own.
struct BlockGone {
  PartitionOf block;
  ExecutorId holder;
};

using Notice = std::variant<JobStarted, JobEnded, StageStarted, StageEnded, TaskStarted,
                            TaskFinished, TaskKilled, ExecutorJoined, ExecutorLeaving, ExecutorLost,
                            RolledBack, BlockKept, BlockGone, DropRdd, Tick>;

struct Effects {
  std::vector<Command> commands;
  std::vector<Notice> notices;
};

}  // namespace iskra::detail
