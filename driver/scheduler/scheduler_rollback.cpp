// What the scheduler does when a partition comes out differently a second time: nothing that was
// made from the first may stay.
#include <fmt/core.h>

#include "driver/scheduler/scheduler.h"

namespace iskra::detail {

// Returns whether the attempt's output may count. If not, the stage may be gone.
bool Scheduler::accept_blocks(Stage& stage, const Attempt& attempt,
                              const std::vector<BlockUse>& uses) {
  using Verdict = BlockTracker::Verdict;
  BlockTracker& blocks = outputs_.blocks();
  for (const BlockUse& use : uses) {
    if (blocks.judge(use) != Verdict::kStale) continue;
    run_again(stage, attempt.task, use.block);
    return false;
  }
  for (const BlockUse& use : uses) {
    if (blocks.judge(use) != Verdict::kChanged) continue;
    std::set<RddId> readers = blocks.forget_version(use.block);
    if (readers.empty()) continue;
    // The attempt itself may have read some of what goes now.
    const StageId id = stage.id;
    roll_back_for_block(stage, use.block, std::move(readers));
    if (stages_.contains(id)) run_again(stage, attempt.task, use.block);
    return false;
  }
  for (const BlockUse& use : uses) {
    blocks.record(use, attempt.executor);
    if (use.kept) effects_.notices.emplace_back(BlockKept{use.block, attempt.executor, use.bytes});
  }
  return true;
}

RolledBack Scheduler::change_of(const Stage& stage, PartitionOf block) const {
  const std::vector<PlanNode>& nodes = jobs_.at(stage.owner()).plan->nodes;
  const auto node = std::ranges::find(nodes, block.rdd, &PlanNode::id);
  return {node == nodes.end() ? "a cached RDD" : describe(*node->definition), block.partition};
}

// A task with effects has had them, from rows that do not count, so its job fails instead.
void Scheduler::run_again(Stage& stage, int task, PartitionOf changed) {
  const PlanNode& end = end_of(stage);
  if (stage.shuffle || !end.definition->has_effects) return enqueue(stage, task);
  outdated_.emplace(end.id, change_of(stage, changed));
  fail_if_outdated(stage.owner());
}

void Scheduler::roll_back_for_block(Stage& stage, PartitionOf block, std::set<RddId> readers) {
  const RolledBack cause = change_of(stage, block);
  const int changes = ++jobs_.at(stage.owner()).changes[block];
  const StageId id = stage.id;
  readers.merge(outputs_.derived_from(readers));
  roll_back(readers, cause);
  if (changes < limits_.stage_attempts || !stages_.contains(id)) return;
  fail_jobs_of(stage,
               fmt::format("cached partition {} of {} did not stay in the cache, and came out "
                           "differently {} times; persist it with kMemoryAndDisk, or make "
                           "its functions deterministic",
                           block.partition, cause.name, changes));
}

void Scheduler::roll_back(const std::set<RddId>& rdds, const RolledBack& cause) {
  effects_.notices.emplace_back(cause);
  must_replan_ = true;
  for (auto& [id, stage] : stages_) {
    if (!rdds.contains(end_of(stage).id)) continue;
    for (int task = 0; task < std::ssize(stage.tasks); ++task) kill_attempts(stage, task);
  }
  for (const RddId rdd : rdds) {
    if (outputs_.clear(rdd)) effects_.commands.emplace_back(DropRdd{rdd});
    if (handed_out_.contains(rdd)) outdated_.emplace(rdd, cause);
  }
  std::vector<JobId> affected;
  for (auto& [id, job] : jobs_) {
    std::erase_if(job.accumulators, [&](auto& entry) { return rdds.contains(entry.first.rdd); });
    if (!rdds.contains(job.end().id)) continue;
    job.results.assign(job.results.size(), std::nullopt);
    job.missing_results = static_cast<int>(job.results.size());
    job.result_bytes = 0;
    affected.push_back(id);
  }
  for (const JobId id : affected) fail_if_outdated(id);
}

void Scheduler::fail_if_outdated(JobId id) {
  const PlanNode& end = jobs_.at(id).end();
  const auto cause = outdated_.find(end.id);
  if (cause == outdated_.end()) return;
  finish_job({.job = id,
              .error = fmt::format(
                  "job {} ({}) has already handed out results, and partition {} of {} has since "
                  "come out differently; make its functions deterministic, or checkpoint() it and "
                  "run an action such as count() first",
                  raw(id), describe(*end.definition), cause->second.partition, cause->second.name),
              .input_changed = true});
}

}  // namespace iskra::detail
