// The cached partitions of one executor, as stored frames in memory or on disk. Any thread may
// call it.
#pragma once

#include <iskra/plan_types.h>

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "core/base/ids.h"
#include "core/protocol.pb.h"
#include "executor/blocks/block_file.h"

namespace iskra::detail {

struct BlockId {
  RddId rdd;
  int partition;
  std::uint64_t checksum;  // Of its records, wherever their frames end.

  auto operator<=>(const BlockId&) const = default;
};

// A block's id in a message, and back.
void describe_block(BlockId block, wire::CachedBlock& message);
BlockId id_of(const wire::CachedBlock& block);

// Immutable once it is built. It lives until the cache and its last reader let go.
class CachedBlock;
using BlockPtr = std::shared_ptr<const CachedBlock>;

StreamPtr read_stored_frames(const BlockPtr& block);
// The frames of a block that is in memory, where they need no check. It is null for one on disk.
StreamPtr read_frames_in_memory(const BlockPtr& block);

class BlockCache {
 public:
  // The blocks in memory reserve their bytes in `memory`.
  BlockCache(std::string folder, MemoryPool& memory, bool compress)
      : folder_(std::move(folder)), memory_(memory), compress_(compress) {}

  struct Built {
    BlockPtr block;
    bool keep = false;  // Not if it had to go to disk, and its level does not allow that.
    std::uint64_t checksum = 0;
    std::uint64_t bytes = 0;  // Before compression.
  };

  // Stores `frames`. To make room it first has map outputs go to disk. It then evicts other RDDs'
  // blocks, least recently used first: to disk if their level allows, or else for good, and then it
  // lists them in `gone`.
  Built build(RddId rdd, StorageLevel level, Stream& frames, std::vector<BlockId>& gone);

  void publish(BlockId id, BlockPtr block);
  BlockPtr find(BlockId id);
  void remove(BlockId id);
  // Forgets the blocks of an RDD. Their files go when the caller lets go of them.
  [[nodiscard]] std::vector<BlockPtr> drop(RddId rdd);

 private:
  friend class CachedBlock;

  struct Entry {
    BlockPtr block;
    std::uint64_t last_use;
  };

  Built store(RddId rdd, StorageLevel level, Stream& frames, std::vector<BlockId>& gone);
  bool reserve(std::size_t bytes, RddId rdd, std::vector<BlockId>& gone);
  bool evict_one(RddId spared, std::vector<BlockId>& gone);
  BlockPtr write_to_disk(const BlockPtr& first, std::string_view middle, Stream* rest);

  std::string folder_;
  MemoryPool& memory_;
  bool compress_;
  std::atomic<std::uint64_t> files_{0};
  std::mutex mutex_;
  std::uint64_t uses_ = 0;
  std::map<BlockId, Entry> entries_;
};

}  // namespace iskra::detail
