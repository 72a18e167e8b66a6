#include "executor/cache/task_blocks.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/core.h>

#include "executor/cache/cached_readers.h"

namespace iskra::detail {

TaskBlocks::TaskBlocks(TaskAttempt& task, const wire::Launch& launch, RddId end)
    : task_(task), reader_(end) {
  for (const wire::CachedBlock& block : launch.cached()) {
    listed_[{RddId{block.rdd()}, block.partition()}] = &block;
  }
}

StreamPtr TaskBlocks::open(const PlanNode& node, int partition,
                           const std::function<StreamPtr()>& compute) {
  const Place place(node.id, partition);
  if (const auto use = uses_.find(place); use != uses_.end() && use->second.fresh) {
    const BlockId block = id_of(use->second.report.block());
    return read_cached(task_, block, note(block).fresh);
  }
  StreamPtr frames = open_listed(place);
  return frames ? std::move(frames) : build(node, place, compute);
}

// The cache may also hold versions that the driver has rejected, so it is asked for this one alone.
StreamPtr TaskBlocks::open_listed(Place place) {
  const auto listed = listed_.find(place);
  if (listed == listed_.end()) return nullptr;
  const BlockId block = id_of(*listed->second);
  const wire::Peer& holder = listed->second->peer();
  StreamPtr frames;
  if (const BlockPtr local = task_.services().cache.find(block)) {
    frames = read_cached(task_, block, local);
  } else if (holder.id() != task_.executor_id()) {
    frames = fetch_cached(task_, block, holder);
  }
  if (frames) {
    note(block);
  } else {
    give_up(block);
  }
  return frames;
}

StreamPtr TaskBlocks::build(const PlanNode& node, Place place,
                            const std::function<StreamPtr()>& compute) {
  BlockCache::Built built;
  std::vector<BlockId> evicted;
  const RddId outer = std::exchange(reader_, node.id);
  TaskAccumulators added = task_.exchange_accumulators({});
  {
    const absl::Cleanup restore = [&] {
      reader_ = outer;
      added = task_.exchange_accumulators(std::move(added));
      for (const BlockId block : evicted) gone_.emplace_back(block, task_.executor_id());
    };
    built = task_.services().cache.build(node.id, node.level, *compute(), evicted);
  }
  const BlockId block{place.first, place.second, built.checksum};
  Use& use = note(block);
  use.report.set_built(true);
  use.report.set_kept(built.keep);
  use.report.set_bytes(built.bytes);
  *use.report.mutable_accumulators() = encode_updates(added);
  if (built.keep) use.fresh = built.block;
  return read_cached(task_, block, built.block);
}

TaskBlocks::Use& TaskBlocks::note(BlockId block) {
  const auto [entry, is_first] = uses_.try_emplace({block.rdd, block.partition});
  Use& use = entry->second;
  if (is_first) describe_block(block, *use.report.mutable_block());
  if (use.report.block().checksum() != block.checksum) {
    task_.fail_block(block, fmt::format("cached partition {} of RDD {} did not stay in the cache, "
                                        "and came out differently; persist it with kMemoryAndDisk",
                                        block.partition, raw(block.rdd)));
  }
  use.readers.insert(reader_);
  return use;
}

void TaskBlocks::give_up(BlockId block) {
  task_.services().cache.remove(block);
  const auto listed = listed_.extract({block.rdd, block.partition});
  gone_.emplace_back(block, listed ? listed.mapped()->peer().id() : task_.executor_id());
}

void TaskBlocks::publish(wire::Success& success) {
  for (auto& [place, use] : uses_) {
    if (use.fresh) task_.services().cache.publish(id_of(use.report.block()), std::move(use.fresh));
    for (const RddId reader : use.readers) use.report.add_readers(raw(reader));
    *success.add_blocks() = std::move(use.report);
  }
}

void TaskBlocks::list_gone(wire::TaskEnd& end) const {
  for (const auto& [block, holder] : gone_) {
    wire::CachedBlock& message = *end.add_gone();
    describe_block(block, message);
    message.mutable_peer()->set_id(holder);
  }
}

}  // namespace iskra::detail
