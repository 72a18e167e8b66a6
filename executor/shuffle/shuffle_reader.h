// Reads one reduce partition of a shuffle: it asks every holder for its blocks, and merges the
// answers into map order, whatever arrives first. Only one thread may use a reader.
#pragma once

#include <iskra/detail/engine/task.h>

#include "executor/services.h"
#include "executor/shuffle/map_locations.h"

namespace iskra::detail {

struct ShuffleRead {
  ShuffleId shuffle{};
  int partition = 0;
  // Only the outputs from `first_map` up to `end_map` are read.
  int first_map = 0;
  int end_map = std::numeric_limits<int>::max();

  Client::OnWait on_wait;
  // Called for an output that cannot be read, so that the driver has it computed again. It throws.
  std::function<void(wire::FetchFailure)> fail;
};

// The frames. `services`, `locations` and `metrics` must outlive the stream.
StreamPtr read_shuffle_blocks(Services& services, const MapLocations& locations, ShuffleRead read,
                              wire::Metrics& metrics);

}  // namespace iskra::detail
