// What an executor lends to its tasks. Each member is safe to use from any thread.
#pragma once

#include <chrono>
#include <mutex>

#include "core/os/scratch_space.h"
#include "executor/blocks/fetcher.h"
#include "executor/cache/block_cache.h"
#include "executor/executor.h"
#include "executor/memory_budget.h"
#include "executor/shared/broadcast_cache.h"
#include "executor/shared/shared_objects.h"
#include "executor/shuffle/shuffle_store.h"

namespace iskra::detail {

struct Services {
  Services(const ExecutorOptions& options, const Settings& settings, Executor::Send send);

  // For the answers that a task fetches before it needs them.
  std::shared_ptr<SpillableFile> new_staging_file();

  wire::Peer self;
  const MemoryBudget budget;
  const bool compress;
  const std::chrono::milliseconds network_timeout;
  // How many peers one read of a shuffle may be connected to at once.
  std::size_t connections_per_fetch;

  ScratchSpace scratch;
  MemoryPool
      storage_memory;  // For cached blocks, and on threads for map outputs while it has room.
  MemoryPool staging_memory;
  std::atomic<std::uint64_t> staging_files{0};
  ShuffleStore shuffles;
  BlockCache cache;
  Fetcher fetcher;
  BroadcastCache broadcasts;
  SharedObjects shared;
  std::atomic<bool> has_failed_to_copy{false};  // So that the log says it once.

  // Held to cancel a task and to publish what one made, so that a cancelled task publishes nothing
  // after the driver has dropped its RDD.
  std::mutex publishing;
};

}  // namespace iskra::detail
