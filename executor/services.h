// What an executor lends to its tasks. Each member is safe to use from any thread.
#pragma once

#include <chrono>
#include <mutex>

#include "core/file.h"
#include "core/protocol.pb.h"
#include "core/scratch_space.h"
#include "executor/block_cache.h"
#include "executor/block_transfer.h"
#include "executor/memory_budget.h"
#include "executor/shared_objects.h"
#include "executor/shuffle_store.h"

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
