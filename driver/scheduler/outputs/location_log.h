// What executors must be told of where one shuffle's outputs lie. An executor gets the whole table
// once, and after that only what has changed. Executors that know the same share one message.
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

  // Returns the message that brings an executor up to date with `shuffle`, which must be complete,
  // or null if it needs none. `known` is the version that the executor has, if any, and is moved
  // on.
  EncodedMessage catch_up(ShuffleId id, const ShuffleState& shuffle, std::optional<Version>& known,
                          const PeerOf& peer_of);

 private:
  using Table = std::vector<std::pair<int, MapOutput>>;  // With each output's first map partition.

  void update(const ShuffleState& shuffle);
  [[nodiscard]] Table changed_since(Version version) const;
  static EncodedMessage encode(ShuffleId id, const Table& entries, bool is_change,
                               const PeerOf& peer_of);

  std::optional<Epoch> epoch_;
  Table table_;
  Version version_ = 0;  // It rises by one for each entry that changes.
  // The positions in `table_` of the latest changes. The last of them has led to `version_`.
  std::deque<std::size_t> changes_;

  // These lead to `version_`, from nothing and from `change_base_`. Each is null until it is
  // needed.
  EncodedMessage whole_;
  EncodedMessage change_;
  Version change_base_ = 0;
};

}  // namespace iskra::detail
