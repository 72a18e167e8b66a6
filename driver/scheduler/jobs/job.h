// A running job: its plan, and the results and accumulator updates that have come in so far.
// The StageGraph owns it, and only the thread that steps the scheduler may use it.
#pragma once

#include <map>
#include <set>

#include "driver/scheduler/scheduler_io.h"

namespace iskra::detail::scheduling {

// A position in the list of partitions that a stage computes, like Spark's `outputId`. A map stage
// computes all of its partitions, so there the index equals the partition's number. The last stage
// of a job on partitions {7, 2} has partition 7 at index 0.
enum class PartitionIndex : std::int32_t {};

class Job {
 public:
  // `results` is the number of results to wait for, which is zero for a job that ends in a shuffle.
  Job(std::shared_ptr<const Plan> plan, int results);

  [[nodiscard]] JobId id() const { return plan_->id; }
  [[nodiscard]] const std::shared_ptr<const Plan>& plan() const { return plan_; }
  [[nodiscard]] const PlanNode& last_node() const { return plan_->nodes.back(); }

  [[nodiscard]] bool has_result(PartitionIndex index) const {
    return results_[raw(index)].has_value();
  }
  [[nodiscard]] bool has_all_results() const { return missing_results_ == 0; }
  [[nodiscard]] std::uint64_t result_bytes() const { return result_bytes_; }

  // From now on, the job waits for a result of each piece, and joins those of one partition.
  void split(PieceList pieces);

  // Adds the results of a task, which has computed the partitions from `first` on.
  void add_results(PartitionIndex first, std::vector<std::string> results);
  void discard_results();
  std::vector<std::string> take_results();

  // Moves the accumulator updates out of the report of a task, from `index` on, of the stage that
  // ends in `stage_end`. They replace those of any earlier computation, so each partition counts
  // once.
  void add_accumulators(RddId stage_end, PartitionIndex index, TaskSuccess& success);
  void discard_accumulators(const std::set<RddId>& rdds);
  std::vector<AccumulatorUpdate> take_accumulators();

 private:
  std::shared_ptr<const Plan> plan_;
  std::vector<std::optional<std::string>> results_;
  PieceList pieces_;
  int missing_results_;
  std::uint64_t result_bytes_ = 0;
  // The key is a cached block, or else a stage's last node with a PartitionIndex. Updates from
  // building a block are kept apart because any task of any stage may be the one that builds it.
  std::map<PartitionOf, std::vector<AccumulatorUpdate>> accumulators_;
};

}  // namespace iskra::detail::scheduling
