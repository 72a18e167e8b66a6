#include "driver/scheduler/outputs/rollback.h"

#include <fmt/core.h>

#include <algorithm>

namespace iskra::detail::scheduling {
namespace {

RolledBack change_of(const Stage& stage, PartitionOf block) {
  const std::vector<PlanNode>& nodes = stage.plan().nodes;
  const auto node = std::ranges::find(nodes, block.rdd, &PlanNode::id);
  return {node == nodes.end() ? "a cached RDD" : describe(*node->definition), block.partition};
}

std::string reason_of(const RolledBack& cause) {
  return fmt::format(
      "partition {} of {} has since come out differently; make its functions deterministic, or "
      "checkpoint() it and run an action such as count() first",
      cause.partition, cause.name);
}

}  // namespace

std::optional<Rollback::BlockConflict> Rollback::check_blocks(const Stage& stage,
                                                              const std::vector<BlockUse>& uses) {
  BlockTracker& blocks = outputs_.blocks();
  // Stale blocks are looked for first. What the attempt built from one proves no change.
  for (const BlockUse& use : uses) {
    if (blocks.compare(use) == BlockTracker::Version::kStale) {
      return BlockConflict{use.block, change_of(stage, use.block)};
    }
  }
  for (const BlockUse& use : uses) {
    if (blocks.compare(use) != BlockTracker::Version::kChanged) continue;
    std::set<RddId> invalid = blocks.forget_version(use.block);
    // If nothing is left that was made from the old version, the new one simply takes its place.
    if (invalid.empty()) continue;
    // Otherwise the attempt is refused as well, since it may have read some of what is invalid.
    invalid.merge(outputs_.derived_from(invalid));
    return BlockConflict{use.block, change_of(stage, use.block), std::move(invalid)};
  }
  return std::nullopt;
}

Rollback::Consequences Rollback::roll_back(const std::set<RddId>& rdds, const RolledBack& cause) {
  Consequences consequences;
  for (Stage* const stage : graph_.stages()) {
    if (rdds.contains(stage->last_node().id)) consequences.kill.push_back(stage);
  }
  for (const RddId rdd : rdds) {
    if (outputs_.clear(rdd)) consequences.drop.push_back(rdd);
    if (handed_out_.contains(rdd)) outdated_.emplace(rdd, reason_of(cause));
  }
  for (Job* const job : graph_.jobs()) {
    job->discard_accumulators(rdds);
    if (!rdds.contains(job->last_node().id)) continue;
    job->discard_results();
    consequences.reset.push_back(job);
  }
  return consequences;
}

std::vector<RddId> Rollback::roll_back_everything() {
  // Without the checksums, nothing could tell whether the rest of an action fits its first results.
  for (const RddId action : handed_out_) {
    outdated_.emplace(action, "an internal error has since discarded its input; run it again");
  }
  return outputs_.clear_all();
}

void Rollback::mark_outdated(const Job& job, const RolledBack& cause) {
  outdated_.emplace(job.last_node().id, reason_of(cause));
}

std::optional<std::string> Rollback::outdated_error(const Job& job) const {
  const auto reason = outdated_.find(job.last_node().id);
  if (reason == outdated_.end()) return std::nullopt;
  return fmt::format("job {} ({}) has already handed out results, and {}", raw(job.id()),
                     describe(*job.last_node().definition), reason->second);
}

void Rollback::release(RddId rdd) {
  handed_out_.erase(rdd);
  outdated_.erase(rdd);
}

}  // namespace iskra::detail::scheduling
