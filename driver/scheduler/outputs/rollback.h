// Keeps a job from mixing two versions of a partition. The Scheduler owns it, and only the thread
// that steps the scheduler may call it.
//
// A function that is not deterministic gives other rows when a lost partition is computed again.
// Spark has RDDs declare that in advance. Iskra finds out by comparing checksums.
//
// The invariant: each map output and each cached block has one version that counts, known by its
// checksum, and all that the scheduler holds was made only from versions that count. That covers
// later map outputs, cached blocks, the results and accumulator updates of running jobs, and live
// attempts. Losing data breaks nothing, because the checksum is remembered. Only when the data
// comes back with another checksum does the new version count, and in that same step all that was
// made from the old version is dropped. The StageGraph then finds it missing, and runs it again.
//
// An example: map 0 deals the rows {a, b} at random to reducers 0 and 1.
//
//   1. Map 0 sends a to reducer 0 and b to reducer 1, with checksum 17. Reducer 0 returns {a}.
//   2. The executor with that output dies. Reducer 1 cannot fetch it, and map 0 runs again.
//   3. Now map 0 sends b to reducer 0 and a to reducer 1, with checksum 42. If only reducer 1 ran
//      again, the job would return {a, a}.
//   4. As 42 is not 17, reducer 0's result is dropped and running reducers are killed. Both run
//      again, and the job returns {b, a}. With 17 again, reducer 0's result would have stayed.
//
// Rollback drops whole RDDs, and not single partitions. After a changed map output, those are all
// the RDDs that derive from the shuffle. After a changed block, they are the RDDs that tasks have
// reported as its readers, and all that derive from those. A checkpoint ends the derivation.
//
// Results that have left the scheduler cannot be dropped: the effects of foreach, or the partitions
// that to_local_iterator has given. Such an action is marked as outdated, and its jobs fail.
// Actions that only gather over several jobs, as take does, catch that failure and start again.
#pragma once

#include "driver/scheduler/jobs/stage_graph.h"

namespace iskra::detail::scheduling {

class Rollback {
 public:
  // It drops data from `outputs` and from the jobs of `graph`, which must both outlive it.
  Rollback(OutputTracker& outputs, const StageGraph& graph) : outputs_(outputs), graph_(graph) {}

  // An attempt has used another version of a cached block than the one that counted, so its own
  // output must not count.
  struct BlockConflict {
    PartitionOf block;
    RolledBack cause;
    // The RDDs to roll back, because they were made from a version that is gone for good. Empty if
    // the version that counts still exists, and the task only has to run again with that.
    std::set<RddId> invalid;
  };

  // Compares the blocks that an attempt of the stage has used with the versions that count. A block
  // that has changed loses its old version here, so the caller must roll back what is `invalid`.
  std::optional<BlockConflict> check_blocks(const Stage& stage, const std::vector<BlockUse>& uses);

  // What is left for the scheduler to do after roll_back().
  struct Consequences {
    std::vector<Stage*> kill;  // The live attempts of these stages may have read the old version.
    std::vector<RddId> drop;   // Executors may hold data of these RDDs.
    std::vector<Job*> reset;   // These jobs have lost their results, and must fail if outdated.
  };

  // Forgets all that has been computed of these RDDs. The set must include whatever derives from
  // one of its members.
  Consequences roll_back(const std::set<RddId>& rdds, const RolledBack& cause);

  // Forgets all that has been computed of any RDD, for when the invariant may have been broken.
  // Returns the RDDs of which executors may hold data.
  std::vector<RddId> roll_back_everything();

  // Notes that results of the job's action have left the scheduler, or may have.
  void mark_handed_out(const Job& job) { handed_out_.insert(job.last_node().id); }

  // Notes that the job's action has had effects from a version that does not count.
  void mark_outdated(const Job& job, const RolledBack& cause);

  // Returns the error with which the job must fail, if its action is outdated.
  [[nodiscard]] std::optional<std::string> outdated_error(const Job& job) const;

  // Forgets an RDD that no later job can use.
  void release(RddId rdd);

  [[nodiscard]] bool empty() const { return handed_out_.empty() && outdated_.empty(); }

 private:
  OutputTracker& outputs_;
  const StageGraph& graph_;

  // An action is known by its node and not by a job, because to_local_iterator and take run several
  // jobs of one action.
  std::set<RddId> handed_out_;
  std::map<RddId, std::string> outdated_;  // With the reason, in words for the user.
};

}  // namespace iskra::detail::scheduling
