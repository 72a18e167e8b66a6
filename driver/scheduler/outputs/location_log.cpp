#include "driver/scheduler/outputs/location_log.h"

#include <algorithm>

namespace iskra::detail {
namespace {

// An executor that is further behind than this gets the whole table again.
constexpr std::size_t kMostChangesKept = 32;

}  // namespace

std::vector<EncodedMessage> LocationLog::catch_up(ShuffleId id, const ShuffleState& shuffle,
                                                  std::optional<Version>& known,
                                                  const PeerOf& peer_of) {
  if (std::exchange(epoch_, shuffle.epoch) != shuffle.epoch) update(id, shuffle, peer_of);
  const std::optional<Version> had = std::exchange(known, version_);
  if (had && version_ - *had <= std::ssize(changes_)) {
    return {changes_.end() - (version_ - *had), changes_.end()};
  }
  if (!whole_) whole_ = encode(id, table_, false, peer_of);
  return {whole_};
}

void LocationLog::update(ShuffleId id, const ShuffleState& shuffle, const PeerOf& peer_of) {
  Table table;
  for (int map = 0; map < std::ssize(shuffle.outputs); ++map) {
    if (shuffle.records[map]) table.emplace_back(map, shuffle.outputs[map].value());
  }
  const auto first_map = &Table::value_type::first;
  if (version_ > 0 && std::ranges::equal(table, table_, {}, first_map, first_map)) {
    Table changed;
    for (std::size_t i = 0; i < table.size(); ++i) {
      if (table[i] != table_[i]) changed.push_back(table[i]);
    }
    changes_.push_back(encode(id, changed, true, peer_of));
    if (changes_.size() > kMostChangesKept) changes_.pop_front();
  } else {
    changes_.clear();
  }
  table_ = std::move(table);
  whole_.reset();
  ++version_;
}

EncodedMessage LocationLog::encode(ShuffleId id, const Table& entries, bool is_change,
                                   const PeerOf& peer_of) {
  wire::Locations locations;
  locations.set_shuffle(raw(id));
  locations.set_is_change(is_change);
  std::set<ExecutorId> holders;
  for (const auto& [map, output] : entries) {
    locations.add_maps(map);
    locations.add_executors(raw(output.executor));
    locations.add_attempts(raw(output.attempt));
    if (output.executor != kSharedVolume && holders.insert(output.executor).second) {
      *locations.add_peers() = peer_of(output.executor);
    }
  }
  wire::ToExecutor message;
  message.set_locations(locations.SerializeAsString());
  return std::make_shared<const std::string>(message.SerializeAsString());
}

}  // namespace iskra::detail
