// Describes finished tasks for the journal, and takes up those that earlier runs of the program
// have described. The Scheduler owns it, and only the thread that steps the scheduler may call it.
//
// Taking up a task leaves the scheduler as if the task had run here, and its executor had then been
// lost: a result is there, and a map output or a cached block is missing, but its checksum is
// known. So rollback.h covers all that happens afterwards.
//
// The invariant of rollback.h must hold for what is taken up too, whichever entries the journal has
// lost, and however many versions of a partition the earlier runs have seen. So a FinishedTask
// names the version of everything that it was made from, and is taken up only while exactly those
// versions count. An example, with a shuffle S whose function is not deterministic:
//
//   1. Run 1 computes S with checksum 17, and the result of reducer 0 from that.
//   2. Run 2 takes up both. S's copy is damaged, so S is computed again, with checksum 42. The
//      rollback drops reducer 0's result. Reducer 1 finishes, and the driver is killed.
//   3. Run 3 takes up S with 42, which is its latest entry, and the result of reducer 1. The entry
//      of reducer 0 names 17, and is refused.
#pragma once

#include <functional>
#include <unordered_map>

#include "driver/scheduler/failure_policy.h"
#include "driver/scheduler/jobs/stage_graph.h"

namespace iskra::detail::scheduling {

// Once a job's results are larger than this, its further tasks are not described.
inline constexpr std::uint64_t kMostRecordedResultBytes = std::uint64_t{64} << 20;

class Resumption {
 public:
  // Both must outlive it.
  Resumption(OutputTracker& outputs, const FailurePolicy& failures)
      : outputs_(outputs), failures_(failures) {}

  // Describes an attempt whose success counts, before the scheduler has registered it. Returns
  // nothing if no later run could take it up.
  std::optional<FinishedTask> describe(const Attempt& attempt, const TaskSuccess& success);

  // What take_up has done with the tasks of one stage.
  struct Outcome {
    Stage* stage = nullptr;
    int tasks = 0;         // Those that were taken up.
    int partitions = 0;    // Theirs, or their pieces.
    int without_copy = 0;  // Of those tasks. Their map output would have to be computed again.
    int refused = 0;       // Tasks that were made from other versions than those that count.
  };

  // Takes up tasks into the `stages` of a job that has just been added, before any of them is
  // activated. `plan_pieces` must split a stage as it would be split when it starts.
  std::vector<Outcome> take_up(const std::vector<Stage*>& stages, std::vector<FinishedTask> tasks,
                               const std::function<void(Stage&)>& plan_pieces);

  // Removes the accumulator updates that an earlier job has had, for the same map output or cached
  // block. A resumed run builds its cache again, where a run without faults would only read it.
  void drop_repeated_updates(const Stage& stage, PartitionIndex first, TaskSuccess& success);

  // The RDD has been released or unpersisted, so computing it again is no repetition.
  void forget(RddId rdd) { counted_in_.erase(rdd); }
  void forget(StageId stage) { sources_.erase(stage); }

  [[nodiscard]] bool empty() const { return counted_in_.empty() && sources_.empty(); }

 private:
  // What the tasks of a stage may read, in the plan of one job.
  struct Sources {
    explicit Sources(const Stage& stage);

    JobId job;
    std::vector<std::pair<ShuffleId, std::uint64_t>>
        shuffles;              // Each with its fingerprint's start.
    std::uint64_t stored = 0;  // Stands for the checkpoints, and for which RDDs are cached.
    // The cached RDDs and the stage's last node, in both directions.
    std::map<RddId, Fingerprint> fingerprints;
    std::map<Fingerprint, RddId> ids;
    PieceList pieces;  // Those for which `pieces_version` stands.
    std::uint64_t pieces_version = 0;
  };

  struct Target;

  Sources& sources_of(const Stage& stage);
  [[nodiscard]] std::uint64_t inputs_version(const Stage& stage);
  [[nodiscard]] std::uint64_t pieces_version(const Stage& stage);
  [[nodiscard]] std::optional<std::vector<BlockUse>> consistent_blocks(const Stage& stage,
                                                                       const FinishedTask& task);
  bool try_task(Target& target, FinishedTask& task, const std::function<void(Stage&)>& plan_pieces);

  OutputTracker& outputs_;
  const FailurePolicy& failures_;
  std::unordered_map<StageId, Sources> sources_;
  // For each partition of a shuffle's writer or a cached RDD, the job that first had its updates.
  std::map<RddId, std::map<int, JobId>> counted_in_;
};

// Says in words what has become of a stage's earlier tasks.
std::string describe(const Resumption::Outcome& outcome);

}  // namespace iskra::detail::scheduling
