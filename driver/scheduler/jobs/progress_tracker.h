// Which partitions of each stage the listeners count as done. Comparing that with what exists finds
// every loss, whatever has caused it: an executor's end, a failed fetch or a rollback. It decides
// nothing about what runs. The Scheduler owns it, and only the thread that steps the scheduler may
// call it.
//
// Listeners count whole partitions, so one that is split is done only while all of its pieces are.
#pragma once

#include <unordered_map>

#include "driver/scheduler/jobs/stage_graph.h"

namespace iskra::detail::scheduling {

class ProgressTracker {
 public:
  // Both must outlive it.
  ProgressTracker(const StageGraph& graph, const OutputTracker& outputs)
      : graph_(graph), outputs_(outputs) {}

  // Stops counting what is done no longer, and returns the notice of that, if there is any such
  // partition. Call it before a stage starts, and for every needed stage after a loss. The first
  // call for a stage also finds the map output that was lost since an earlier job computed it.
  std::optional<OutputLost> take_loss(const Stage& stage);

  // Counts `count` partitions or pieces as done, from `first` on. Returns how many whole partitions
  // that completes.
  int count_done(const Stage& stage, PartitionIndex first, int count);

  // How many whole partitions do not count as done.
  [[nodiscard]] int missing(const Stage& stage) const;

  void forget(StageId stage) { done_.erase(stage); }
  [[nodiscard]] bool empty() const { return done_.empty(); }

 private:
  [[nodiscard]] std::vector<bool> ever_done(const Stage& stage) const;

  const StageGraph& graph_;
  const OutputTracker& outputs_;
  std::unordered_map<StageId, std::vector<bool>> done_;  // Each by PartitionIndex.
};

}  // namespace iskra::detail::scheduling
