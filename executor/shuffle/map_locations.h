// Where the outputs of one complete shuffle lie, as the driver last said. It is immutable: a change
// makes a new one, and a task keeps the one that it started with.
#pragma once

#include <map>
#include <vector>

#include "core/base/ids.h"
#include "core/protocol.pb.h"

namespace iskra::detail {

class MapLocations {
 public:
  struct Output {
    int map;  // The first of the map partitions that it holds.
    ExecutorId holder;
    AttemptId attempt;
  };

  struct Holder {
    wire::Peer peer;
    std::uint64_t digest = 0;  // Of its outputs; see digest_of.
    std::vector<Output> outputs;
  };

  // `earlier` is what a message that lists changes applies to. Throws ParseError.
  MapLocations(const wire::Locations& message, const MapLocations* earlier);

  // Null unless an output starts at that map partition.
  [[nodiscard]] const Output* find(std::int64_t map) const;
  // kSharedVolume may be among them.
  [[nodiscard]] const std::map<ExecutorId, Holder>& holders() const { return holders_; }

 private:
  std::vector<Output> outputs_;  // Ordered by map.
  std::map<ExecutorId, Holder> holders_;
};

}  // namespace iskra::detail
