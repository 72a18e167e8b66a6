// Decides how a task asks its peers for the blocks of one reduce partition. It is pure.
//
// Each peer is asked once. Blocks are consumed in map order, so a task reads from all its peers in
// turn, and would like to keep every connection open. It may have only so many. The answers of the
// other peers are therefore fetched first, in waves, and wait in a SpillableFile.
#pragma once

#include <vector>

#include "executor/shuffle/map_locations.h"

namespace iskra::detail {

struct FetchPlan {
  std::vector<std::vector<ExecutorId>> staged_waves;
  std::vector<ExecutorId> streamed;
};

// For the outputs from `first_map` up to `end_map` that `self` cannot read by itself. The peers
// with the most of them are streamed, and no step has more than `most_connections` peers.
FetchPlan plan_fetch(const MapLocations& locations, ExecutorId self, int first_map, int end_map,
                     std::size_t most_connections);

}  // namespace iskra::detail
