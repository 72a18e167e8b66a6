#include "driver/scheduler/outputs/block_tracker.h"

namespace iskra::detail {

std::optional<BlockCopy> BlockTracker::find(PartitionOf block) const {
  const auto rdd = rdds_.find(block.rdd);
  if (rdd == rdds_.end()) return std::nullopt;
  const auto holder = rdd->second.holders.find(block.partition);
  if (holder == rdd->second.holders.end()) return std::nullopt;
  return BlockCopy{block, rdd->second.checksums.at(block.partition), holder->second};
}

bool BlockTracker::is_fully_cached(const PlanNode& node) const {
  return node.is_cached() && std::ssize(rdds_.at(node.id).holders) == node.definition->partitions;
}

BlockTracker::Version BlockTracker::compare(const BlockUse& use) const {
  // A running task can use a released RDD only if a checkpoint has since cut that RDD from the
  // lineage, and then no version of it matters.
  if (!rdds_.contains(use.block.rdd)) return Version::kConsistent;
  const Rdd& rdd = rdds_.at(use.block.rdd);
  const auto known = rdd.checksums.find(use.block.partition);
  // A block that was read, yet has no version, has been rolled back since the task read it.
  if (known == rdd.checksums.end()) return use.built ? Version::kConsistent : Version::kStale;
  if (known->second == use.checksum) return Version::kConsistent;
  const bool replaces = use.built && !rdd.holders.contains(use.block.partition);
  return replaces ? Version::kChanged : Version::kStale;
}

void BlockTracker::record(const BlockUse& use, ExecutorId executor) {
  if (!rdds_.contains(use.block.rdd)) return;
  Rdd& rdd = rdds_.at(use.block.rdd);
  rdd.checksums[use.block.partition] = use.checksum;
  for (const RddId reader : use.readers) inputs_[reader].insert(use.block);
  if (!use.kept) return;
  remove_holder(rdd, use.block.partition);
  rdd.holders[use.block.partition] = executor;
  ++held_[executor];
}

std::set<RddId> BlockTracker::forget_version(PartitionOf block) {
  rdds_.at(block.rdd).checksums.erase(block.partition);
  std::set<RddId> readers;
  for (const auto& [reader, inputs] : inputs_) {
    if (inputs.contains(block)) readers.insert(reader);
  }
  return readers;
}

void BlockTracker::remove(const BlockCopy& copy) {
  const std::optional<BlockCopy> known = find(copy.block);
  if (known && known->holder == copy.holder && known->checksum == copy.checksum) {
    remove_holder(rdds_.at(copy.block.rdd), copy.block.partition);
  }
}

void BlockTracker::remove_holder(Rdd& rdd, int partition) {
  const auto holder = rdd.holders.extract(partition);
  if (holder && --held_.at(holder.mapped()) == 0) held_.erase(holder.mapped());
}

void BlockTracker::remove_executor(ExecutorId executor) {
  if (held_.erase(executor) == 0) return;
  for (auto& [id, rdd] : rdds_) {
    std::erase_if(rdd.holders, [&](const auto& entry) { return entry.second == executor; });
  }
}

bool BlockTracker::remove_copies(RddId rdd) {
  const auto found = rdds_.find(rdd);
  if (found == rdds_.end()) return false;
  Rdd& state = found->second;
  while (!state.holders.empty()) remove_holder(state, state.holders.begin()->first);
  return true;
}

bool BlockTracker::clear(RddId rdd) {
  inputs_.erase(rdd);
  if (!remove_copies(rdd)) return false;
  rdds_.at(rdd).checksums.clear();
  return true;
}

bool BlockTracker::release(RddId rdd) {
  clear(rdd);
  return rdds_.erase(rdd) != 0;
}

std::vector<RddId> BlockTracker::clear_all() {
  inputs_.clear();
  held_.clear();
  std::vector<RddId> cleared;
  for (auto& [id, rdd] : rdds_) {
    rdd = {};
    cleared.push_back(id);
  }
  return cleared;
}

}  // namespace iskra::detail
