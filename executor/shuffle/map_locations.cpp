#include "executor/shuffle/map_locations.h"

#include <iskra/codec.h>

#include <algorithm>

#include "executor/shuffle/shuffle_index.h"

namespace iskra::detail {

MapLocations::MapLocations(const wire::Locations& message, const MapLocations* earlier) {
  const int count = message.maps_size();
  if (message.executors_size() != count || message.attempts_size() != count ||
      (message.is_change() && earlier == nullptr)) {
    throw_malformed();
  }
  if (message.is_change()) outputs_ = earlier->outputs_;
  for (int i = 0; i < count; ++i) {
    const Output output{message.maps(i), ExecutorId{message.executors(i)},
                        AttemptId{message.attempts(i)}};
    if (!message.is_change()) {
      outputs_.push_back(output);
      continue;
    }
    // A change never alters which map partitions an output holds.
    const Output* const known = find(output.map);
    if (known == nullptr) throw_malformed();
    outputs_[known - outputs_.data()] = output;
  }
  if (!std::ranges::is_sorted(outputs_, {}, &Output::map)) throw_malformed();

  for (const Output& output : outputs_) {
    Holder& holder = holders_[output.holder];
    holder.digest += digest_of(output.attempt);
    holder.outputs.push_back(output);
  }
  const auto note = [&](const wire::Peer& peer) {
    const auto holder = holders_.find(ExecutorId{peer.id()});
    if (holder != holders_.end()) holder->second.peer = peer;
  };
  if (message.is_change()) {
    for (const auto& [id, holder] : earlier->holders_) {
      if (id != kSharedVolume) note(holder.peer);
    }
  }
  std::ranges::for_each(message.peers(), note);
}

const MapLocations::Output* MapLocations::find(std::int64_t map) const {
  // If no task has computed several partitions, an output's position is its number.
  if (std::cmp_less(static_cast<std::uint64_t>(map), outputs_.size()) && outputs_[map].map == map) {
    return &outputs_[map];
  }
  const auto found = std::ranges::lower_bound(outputs_, map, {}, &Output::map);
  return found != outputs_.end() && found->map == map ? &*found : nullptr;
}

}  // namespace iskra::detail
