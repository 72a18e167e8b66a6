// What an executor lends to its tasks. Each member is safe to use from any thread.
#pragma once

#include <chrono>
#include <mutex>

#include "core/os/file.h"
#include "core/os/scratch_space.h"
#include "core/protocol.pb.h"
#include "executor/cache/block_cache.h"
#include "executor/memory_budget.h"
#include "executor/shared_objects.h"
#include "executor/shuffle/block_transfer.h"
#include "executor/shuffle/shuffle_store.h"

namespace iskra::detail {

struct Services {
  wire::Peer self;
  MemoryBudget budget;
  bool compress;
  std::chrono::milliseconds network_timeout;
  ScratchSpace scratch;
  ShuffleStore shuffles;
  BlockCache cache;
  PeerPool peers;
  SharedObjects shared;

  // Held to cancel a task and to publish what one made, so that a cancelled task publishes nothing
  // after the driver has dropped its RDD.
  std::mutex publishing;
};

}  // namespace iskra::detail
