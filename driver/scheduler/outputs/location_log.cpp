#include "driver/scheduler/outputs/location_log.h"

#include <algorithm>

namespace iskra::detail {

EncodedMessage LocationLog::catch_up(ShuffleId id, const ShuffleState& shuffle,
                                     std::optional<Version>& known, const PeerOf& peer_of) {
  if (std::exchange(epoch_, shuffle.epoch) != shuffle.epoch) update(shuffle);
  const std::optional<Version> had = std::exchange(known, version_);
  if (had == version_) return nullptr;
  if (!had || version_ - *had > std::ssize(changes_)) {
    if (!whole_) whole_ = encode(id, table_, false, peer_of);
    return whole_;
  }
  if (!change_ || change_base_ != *had) change_ = encode(id, changed_since(*had), true, peer_of);
  change_base_ = *had;
  return change_;
}

void LocationLog::update(const ShuffleState& shuffle) {
  Table table;
  table.reserve(table_.size());
  for (int map = 0; map < std::ssize(shuffle.outputs); ++map) {
    if (shuffle.records[map]) table.emplace_back(map, shuffle.outputs[map].value());
  }
  const auto first_map = &Table::value_type::first;
  if (std::ranges::equal(table, table_, {}, first_map, first_map)) {
    for (std::size_t i = 0; i < table.size(); ++i) {
      if (table[i] == table_[i]) continue;
      changes_.push_back(i);
      ++version_;
    }
    // An executor that is further behind than this loses little by getting the whole table.
    while (changes_.size() > table.size()) changes_.pop_front();
  } else {
    // A change cannot say that the outputs hold other map partitions than before.
    changes_.clear();
    ++version_;
  }
  table_ = std::move(table);
  whole_.reset();
  change_.reset();
}

LocationLog::Table LocationLog::changed_since(Version version) const {
  Table changed;
  for (const std::size_t i : std::set(changes_.end() - (version_ - version), changes_.end())) {
    changed.push_back(table_[i]);
  }
  return changed;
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
