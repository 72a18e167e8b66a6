// What executors must be told of where one shuffle's outputs lie. An executor gets the whole table
// once, and after that only what has changed. Each message is serialized once for all executors.
// The Dispatcher owns it, and calls it from one thread at a time.
#pragma once

#include <deque>
#include <functional>

#include "core/protocol.pb.h"
#include "driver/scheduler/outputs/output_tracker.h"

namespace iskra::detail {

// A serialized wire::ToExecutor.
using EncodedMessage = std::shared_ptr<const std::string>;

class LocationLog {
 public:
  using Version = std::int64_t;
  using PeerOf = std::function<const wire::Peer&(ExecutorId)>;

  // Returns the messages that bring an executor up to date with `shuffle`, which must be complete.
  // `known` is the version that the executor has, if any, and is moved on.
  std::vector<EncodedMessage> catch_up(ShuffleId id, const ShuffleState& shuffle,
                                       std::optional<Version>& known, const PeerOf& peer_of);

 private:
  using Table = std::vector<std::pair<int, MapOutput>>;  // With each output's first map partition.

  void update(ShuffleId id, const ShuffleState& shuffle, const PeerOf& peer_of);
  static EncodedMessage encode(ShuffleId id, const Table& entries, bool is_change,
                               const PeerOf& peer_of);

  std::optional<Epoch> epoch_;
  Table table_;
  Version version_ = 0;
  EncodedMessage whole_;                // Of `table_`; null until an executor needs it.
  std::deque<EncodedMessage> changes_;  // The last of them leads to `version_`.
};

}  // namespace iskra::detail
