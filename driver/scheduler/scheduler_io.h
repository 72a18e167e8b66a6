// Everything that enters and leaves the scheduler. Events go in. Commands come out, which the
// scheduler's owner must carry out, and so do notices, which only report what has happened.
//
// These are plain values, which any thread may copy and keep. "Block" always means one cached
// partition of an RDD here, and "map output" what one partition of a map stage wrote to a shuffle.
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

// The time since the application started, or a duration.
using Time = std::chrono::microseconds;

// One partition of one RDD.
struct PartitionOf {
  RddId rdd;
  int partition;

  auto operator<=>(const PartitionOf&) const = default;
};

// What one computation of a partition added to an accumulator.
struct AccumulatorUpdate {
  AccumulatorId id;
  std::string total;  // Encoded.
};

// A cached block on one executor. The checksum tells the block's versions apart.
struct BlockCopy {
  PartitionOf block;
  std::uint64_t checksum = 0;
  ExecutorId holder{};
};

// A cached block that a task has read or built.
struct BlockUse {
  PartitionOf block;
  std::uint64_t checksum = 0;
  bool built = false;  // The task computed the block, and did not read it from a cache.
  bool kept = false;   // The task's executor now holds the block.
  // What the task made from the block: other cached RDDs, or the last node of its stage.
  std::vector<RddId> readers;
  std::vector<AccumulatorUpdate> accumulators;  // What building the block added.
  std::uint64_t bytes = 0;
};

// A map output on its way from an executor that is leaving to one that stays.
struct Move {
  ShuffleId shuffle{};
  int map = 0;
  AttemptId attempt{};  // The attempt that wrote the output.
  ExecutorId from{};
  ExecutorId to{};
};

// A map output's copy in the resume folder, from which any executor can restore it.
struct OutputCopy {
  AttemptId attempt{};  // The attempt that wrote it, which names its file.
  std::uint64_t size = 0;
  std::string digest;
};

// A task's success, in terms that mean the same in a later run. It is an entry of the journal.
struct FinishedTask {
  // A BlockUse.
  struct Block {
    Fingerprint rdd{};
    int partition = 0;
    std::uint64_t checksum = 0;
    bool built = false;
    bool kept = false;
    std::vector<AccumulatorUpdate> accumulators{};
    std::vector<Fingerprint> readers{};
  };

  Fingerprint stage{};       // That of the stage's last node.
  std::uint64_t inputs = 0;  // Stands for the versions of the stage's shuffles and checkpoints.
  std::uint64_t pieces = 0;  // Stands for the way in which the stage was split.
  int first = 0;             // The position, in its stage, of its first partition or piece.
  bool is_whole = false;     // As in MapRecord.
  // The rest is as in TaskSuccess.
  std::vector<std::string> results{};
  std::vector<std::pair<int, std::uint64_t>> partition_bytes{};
  std::uint64_t checksum = 0;
  std::vector<AccumulatorUpdate> accumulators{};
  std::vector<Block> blocks{};
  std::optional<OutputCopy> copy{};
};

// A run of one shuffle's map outputs, from `first` up to `end`.
struct MapRange {
  ShuffleId shuffle{};
  int first = 0;
  int end = 0;
};

// What a stage with a skewed join computes in place of a partition: the whole partition, or the
// part of it that comes from some of the map outputs on one side of the join.
struct Piece {
  [[nodiscard]] bool starts_partition() const { return !maps || maps->first == 0; }

  int partition = 0;
  std::optional<MapRange> maps;
};
using PieceList = std::shared_ptr<const std::vector<Piece>>;

struct TaskMetrics {
  std::int64_t thread = 0;
  std::uint64_t local_bytes = 0;
  std::uint64_t remote_bytes = 0;
  std::uint64_t other_node_bytes = 0;
  std::uint64_t written_bytes = 0;
  std::uint64_t spilled_bytes = 0;
  std::uint64_t peak_memory_bytes = 0;
  std::uint64_t input_rows = 0;  // From sources and caches.
  std::uint64_t saved_rows = 0;
  // The scheduler fills these two in for a success, from what the map tasks have counted.
  std::uint64_t shuffle_read_rows = 0;
  std::uint64_t shuffle_written_rows = 0;
};

// What listeners are told of where a job comes from. The scheduler only passes it on.
struct JobLabels {
  std::string group{};
  std::string description{};
  bool is_python = false;
};

// How much the scheduler has to do, and with how many executors. Dynamic allocation follows it.
struct Load {
  std::int64_t running = 0;  // Attempts that hold a slot.
  std::int64_t waiting = 0;  // Tasks that wait for a slot.
  int executors = 0;         // Those that accept tasks.
  // The executors with neither a task nor a cached block, and when each one's last task ended.
  std::vector<std::pair<ExecutorId, Time>> idle;
};

// ---- Events

// Starts a job that computes these partitions of the plan's last node. If that node is a shuffle's
// writer, the job runs the whole map stage, and its one result is the size of each reduce
// partition.
struct JobSubmitted {
  std::shared_ptr<const Plan> plan;
  std::vector<int> partitions;
  JobLabels labels{};
};
// Starts a job as JobSubmitted does, with the tasks that earlier runs have finished of its stages.
struct JobResumed {
  JobSubmitted job;
  std::vector<FinishedTask>
      tasks;  // In the order in which they finished. No two share a partition.
};
// Ends a job with this reason as its error. A job that has already ended is left alone.
struct JobAborted {
  JobId job;
  std::string reason;
  bool cancelled = true;  // False if the job counts as failed.
};
struct ExecutorJoined {
  ExecutorId executor;
  int slots = 0;
  std::string node;
  std::string host;
  std::int64_t process = 0;
};
// The executor seems to have ended, so it gets no more tasks. An ExecutorLost follows once the
// cause is known.
struct ExecutorUnreachable {
  ExecutorId executor;
};
// The executor is to be decommissioned: it gets no more tasks, and is removed once those that it
// has have ended and its map output has moved to other executors.
struct ExecutorLeaving {
  ExecutorId executor;
  std::string reason;  // Completes the sentence "executor 3 ...".
};
// The executor is gone, and with it its attempts, map output and cached blocks.
struct ExecutorLost {
  enum class Cause : std::uint8_t {
    kFailed,     // It crashed, exited or fell silent. No other cause counts as a failure.
    kTakenAway,  // The cluster or the driver ended it, as in an eviction.
    kLeft        // It was decommissioned in good order.
  };

  ExecutorId executor;
  std::string reason;  // Completes the sentence "executor 3 ...".
  Cause cause = Cause::kFailed;
  // The attempt that crashed the executor, if known. Its other attempts then count no failure.
  std::optional<AttemptId> crashed_attempt;
};
// The answer to a MoveOutput.
struct OutputMoved {
  Move move;
  bool copied = true;
};

// The attempt has computed its partitions, or as many as fitted in its time slice.
struct TaskSuccess {
  std::vector<std::string> results;  // One for each partition; empty ones from a map task.
  // Each reduce partition for which a map task wrote records, with their encoded bytes.
  std::vector<std::pair<int, std::uint64_t>> partition_bytes;
  std::uint64_t checksum = 0;  // Of a map task's output.
  std::vector<AccumulatorUpdate> accumulators;
  std::vector<BlockUse> blocks;
  std::optional<OutputCopy> copy{};  // Of a map task's output, if it has left one.
  // The number of records for each entry of `partition_bytes`, or empty if they are not known.
  std::vector<std::uint64_t> partition_rows{};
};
// The attempt threw an exception, or was killed.
struct TaskFailure {
  std::string message;
};
// The attempt could not read a map output at the place that the driver had named.
struct FetchFailure {
  ShuffleId shuffle{};
  int map = 0;
  AttemptId attempt{};  // The attempt that wrote the output.
  std::string message;
  ExecutorId holder{};
  bool is_damaged = false;  // The holder has answered, and the output's file is at fault.
};
// The attempt found a cached block gone or damaged, and could not compute it again by itself.
struct MissingBlock {
  std::string message;
};
// The attempt's result was larger than LaunchTask::result_limit, and was not sent.
struct OversizedResult {};
using TaskOutcome =
    std::variant<TaskSuccess, TaskFailure, FetchFailure, MissingBlock, OversizedResult>;

// An attempt has ended, and its slot is free. The report may come late, or twice.
struct TaskEnded {
  AttemptId attempt;
  TaskOutcome outcome;
  TaskMetrics metrics;
  std::vector<BlockCopy> gone;  // Cached blocks that were evicted, or not where the driver said.
  int last_started = 0;         // The position, in the launch, of the last partition that it began.
};
struct RddUnpersisted {
  RddId rdd;
};
// The RDD has been checkpointed, so a change in its former parents can no longer reach it.
struct LineageCut {
  RddId rdd;
};
// The program holds no more references to these RDDs, so no later job can use them.
struct RddsReleased {
  std::vector<RddId> rdds;
};
// Time has passed. Timeouts, speculation and decommissioning advance only with this event.
struct Tick {};

using Event = std::variant<JobSubmitted, JobResumed, JobAborted, ExecutorJoined,
                           ExecutorUnreachable, ExecutorLeaving, ExecutorLost, OutputMoved,
                           TaskEnded, RddUnpersisted, LineageCut, RddsReleased, Tick>;

// ---- Commands

struct LaunchTask {
  ExecutorId executor;
  AttemptId attempt;
  StageId stage;
  std::shared_ptr<const Plan> plan;
  int node = 0;                    // The stage's last node, as an index into the plan.
  std::vector<int> partitions;     // It computes them in turn.
  int attempt_number = 0;          // How often the stage has started the first of them before.
  std::uint64_t result_limit = 0;  // In bytes.
  int map = 0;                     // For a map task: the number by which its output is known.
  Time time_slice{0};              // After this it starts no further partition. Zero is no limit.
  std::optional<MapRange> piece;   // It reads only these outputs of that shuffle.
  bool is_empty = false;           // It writes an empty map output, and computes nothing.
  bool adapts_joins = false;       // Each join holds its smaller side.
  // If set, it restores its map output from this copy, and computes nothing.
  std::shared_ptr<const OutputCopy> restore{};
};
struct KillTask {
  ExecutorId executor;
  AttemptId attempt;
};
// Every executor drops the RDD's cached blocks, or its map output if it is a shuffle's writer.
struct DropRdd {
  RddId rdd;
};
// Hands a job's outcome to the thread that waits for it. Every submitted job gets exactly one.
struct FinishJob {
  JobId job;
  std::optional<std::string> error;
  bool cancelled = false;
  std::vector<std::string> results;             // In the order of JobSubmitted::partitions.
  std::vector<AccumulatorUpdate> accumulators;  // In the order of RDDs and partitions.
  bool input_changed = false;  // The job failed because results that it handed out are outdated.
};
// The executor `move.to` copies a map output from `move.from`, and answers with OutputMoved.
struct MoveOutput {
  Move move;
};
// The executor has been excluded for its failures and is leaving, so the cluster starts another.
struct ReplaceExecutor {
  ExecutorId executor;
};
// The cluster ends the executor, and then gives the scheduler `loss` as an event.
struct RemoveExecutor {
  ExecutorLost loss;
};
// Enters a task into the journal. Only a scheduler with SchedulerLimits::has_journal asks for it.
struct RecordTask {
  RddId rdd;  // The last node of its stage.
  FinishedTask task;
};
// The scheduler has met a bug of its own and has failed the running jobs. The log must say so,
// because there may have been no job to carry the error.
struct LogInternalError {
  std::string message;
};

using Command = std::variant<LaunchTask, KillTask, DropRdd, FinishJob, MoveOutput, ReplaceExecutor,
                             RemoveExecutor, RecordTask, LogInternalError>;

// ---- Notices: the one stream that progress bars, status, logs and the UI read.

struct StageInfo {
  StageId id;
  std::string name;
  std::optional<ShuffleId> shuffle;  // The shuffle that the stage writes, if it is a map stage.
  int tasks = 0;                     // Users see one task for each partition.
  std::vector<StageId> parents;
  int end = 0;            // The stage's last node, as an index into the job's plan.
  bool complete = false;  // Its map output exists already, or earlier runs have finished it.
};
struct JobStarted {
  JobId job;
  std::vector<StageInfo> stages;  // Parents first. A stage that never starts has been skipped.
  std::shared_ptr<const Plan> plan;
  JobLabels labels{};
};
struct JobEnded {
  JobId job;
  std::optional<std::string> error;
  bool cancelled = false;
};
// A stage that has ended starts again when its output is lost and still needed.
struct StageStarted {
  StageId stage;
  std::string name;
  int tasks = 0;  // The number of partitions that are missing.
};
// What adaptive planning has chosen for a stage, if that is anything but a task for each partition.
struct TasksPlanned {
  StageId stage;
  RddId rdd;            // The stage's shuffle writer, or the RDD that its action reads.
  std::string choices;  // In words for the user.
};
// A stage that starts reads one partition of a shuffle that is far larger than the others, by the
// map side's counts. Bytes are those before compression, and rows are 0 if they are not known.
struct SkewFound {
  StageId stage;
  int partition = 0;      // The stage's partition that reads it.
  std::string operation;  // The user's call that made the shuffle, and where that is.
  std::string site;
  std::uint64_t bytes = 0;
  std::uint64_t rows = 0;
  std::uint64_t usual_bytes = 0;  // The median of the other partitions that are not empty.
  std::uint64_t usual_rows = 0;
};
// Partitions that had been computed are gone, and a job needs them again. Unlike the other notices
// of a stage, this one may come while the stage does not run.
struct OutputLost {
  StageId stage;
  std::vector<int> partitions;  // Their numbers.
  int missing = 0;              // How many partitions the stage now lacks in all.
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
  int partitions = 1;  // How many it is to compute, from `partition` on.
};
struct TaskFinished {
  StageId stage;
  int partition = 0;
  AttemptId attempt;
  ExecutorId executor;
  Time duration;
  std::optional<std::string> error;
  TaskMetrics metrics;
  // How many partitions it has completed. Of the pieces of a partition, only the last to end
  // counts.
  int partitions = 1;
  bool restored = false;  // It has only restored a map output from its copy.
};
// The attempt's outcome will not count: another attempt has won, or no job needs it any more.
struct TaskKilled {
  StageId stage;
  int partition = 0;
  AttemptId attempt;
};
// A partition of the RDD `name` came out differently when it was computed again, and what was made
// from its earlier version has been dropped.
struct RolledBack {
  std::string name;
  int partition = 0;
};
// Says what has been taken up from earlier runs, or why something has not.
struct Resumed {
  std::string text;                // In words for the user.
  int tasks = 0;                   // How many of one stage's tasks have been taken up.
  bool is_loss = false;            // It tells of finished work that must be done again.
  std::optional<StageId> stage{};  // The stage that it tells of, if any.
};
// A job has added to one of the user's accumulators. It does not come from the scheduler.
struct AccumulatorChanged {
  AccumulatorId id;
  std::string site;   // Where the user has made it.
  std::string value;  // Empty if it cannot be shown.
};
// An executor has cached a block.
struct BlockKept {
  PartitionOf block;
  ExecutorId holder;
  std::uint64_t bytes = 0;
};
// A block has left a cache. Blocks that go with their executor or their RDD get no such notice.
struct BlockGone {
  PartitionOf block;
  ExecutorId holder;
};

using Notice = std::variant<JobStarted, JobEnded, StageStarted, TasksPlanned, StageEnded,
                            TaskStarted, TaskFinished, TaskKilled, ExecutorJoined, ExecutorLeaving,
                            ExecutorLost, RolledBack, Resumed, BlockKept, BlockGone, DropRdd, Tick,
                            SkewFound, OutputLost, AccumulatorChanged>;

// What one step of the scheduler returns. Each list is in the order in which things happened.
struct Effects {
  std::vector<Command> commands;
  std::vector<Notice> notices;
};

}  // namespace iskra::detail
