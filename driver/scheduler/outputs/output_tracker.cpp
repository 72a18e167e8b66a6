#include "driver/scheduler/outputs/output_tracker.h"

#include <algorithm>
#include <span>

namespace iskra::detail {
namespace {

constexpr std::size_t kMostHoldersForLocality = 16;

void add_to(std::vector<std::uint64_t>& totals, const TaskSuccess& success) {
  for (const auto& [partition, bytes] : success.partition_bytes) totals.at(partition) += bytes;
}

void add_rows(std::vector<std::uint64_t>& totals, const TaskSuccess& success) {
  if (success.partition_rows.size() != success.partition_bytes.size()) totals.clear();
  for (std::size_t i = 0; !totals.empty() && i < success.partition_rows.size(); ++i) {
    totals.at(success.partition_bytes[i].first) += success.partition_rows[i];
  }
}

void take_from(ShuffleState& shuffle, ExecutorId holder, int count) {
  int& held = shuffle.holders.at(holder);
  held -= count;
  if (held == 0) shuffle.holders.erase(holder);
}

// The entries of `outputs` for the output that starts at `map`.
std::span<std::optional<MapOutput>> entries_of(ShuffleState& shuffle, int map) {
  return std::span(shuffle.outputs).subspan(map, shuffle.records[map].value().partitions);
}

std::uint64_t version_of(int map, const MapRecord& record) {
  return hash_of_words(hash_of_words(map, record.partitions), record.checksum);
}

// Replaces the record of the output that starts at `map`, and returns the earlier one.
std::optional<MapRecord> set_record(ShuffleState& shuffle, int map, const TaskSuccess& success,
                                    bool is_whole) {
  MapRecord record{static_cast<int>(success.results.size()), success.checksum, is_whole};
  if (success.copy) record.copy = std::make_shared<const OutputCopy>(*success.copy);
  std::optional<MapRecord> earlier = std::exchange(shuffle.records[map], record);
  if (earlier && earlier->partitions != record.partitions) {
    throw std::logic_error("a map output was computed again with other partitions");
  }
  shuffle.version += version_of(map, record) - (earlier ? version_of(map, *earlier) : 0);
  if (!earlier) add_to(shuffle.partition_bytes, success);
  if (!earlier) add_rows(shuffle.partition_rows, success);
  return earlier;
}

}  // namespace

void OutputTracker::add_plan(const Plan& plan) {
  for (const PlanNode& node : plan.nodes) {
    if (node.is_cached()) blocks_.add_rdd(node.id);
    std::vector<RddId>& parents = parents_[node.id];
    parents.clear();  // They differ from those of an earlier plan after a checkpoint.
    for (const int parent : node.parents) parents.push_back(plan.nodes[parent].id);
    if (node.definition->writes_shuffle() && !knows(node.shuffle())) {
      ShuffleState shuffle;
      reset(shuffle, node.definition->partitions, node.definition->reduce_partitions);
      shuffles_.emplace(node.shuffle(), std::move(shuffle));
    }
  }
}

void OutputTracker::cut_lineage(RddId rdd) {
  if (parents_.contains(rdd)) parents_[rdd].clear();
  blocks_.forget_inputs(rdd);
}

void OutputTracker::reset(ShuffleState& shuffle, std::size_t maps, std::size_t reduce_partitions) {
  shuffle = {
      .pieces = shuffle.pieces, .missing = static_cast<int>(maps), .epoch = take_next(next_epoch_)};
  shuffle.outputs.resize(maps);
  shuffle.records.resize(maps);
  shuffle.partition_bytes.resize(reduce_partitions);
  shuffle.partition_rows.resize(reduce_partitions);
}

bool OutputTracker::release(RddId rdd) {
  parents_.erase(rdd);
  const bool had_blocks = blocks_.release(rdd);
  return shuffles_.erase(ShuffleId{raw(rdd)}) != 0 || had_blocks;
}

void OutputTracker::split(ShuffleId id, PieceList pieces) {
  ShuffleState& shuffle = shuffles_.at(id);
  shuffle.pieces = std::move(pieces);
  reset(shuffle, shuffle.pieces->size(), shuffle.partition_bytes.size());
}

OutputTracker::Registered OutputTracker::add_map_output(ShuffleId id, int map, MapOutput output,
                                                        const TaskSuccess& success, bool is_whole) {
  ShuffleState& shuffle = shuffles_.at(id);
  const std::optional<MapRecord> earlier = set_record(shuffle, map, success, is_whole);
  place(shuffle, map, output);
  shuffle.has_many_holders |= shuffle.holders.size() > kMostHoldersForLocality;
  if (shuffle.has_many_holders) {
    shuffle.partition_bytes_by_holder.clear();
  } else if (output.executor != kSharedVolume) {
    std::vector<std::uint64_t>& held = shuffle.partition_bytes_by_holder[output.executor];
    held.resize(shuffle.partition_bytes.size());
    add_to(held, success);
  }
  const bool has_changed = earlier && earlier->checksum != success.checksum;
  return has_changed ? Registered::kChanged : Registered::kConsistent;
}

void OutputTracker::place(ShuffleState& shuffle, int map, MapOutput output) {
  const auto entries = entries_of(shuffle, map);
  const auto count = static_cast<int>(entries.size());
  std::ranges::fill(entries, output);
  shuffle.records[map]->has_existed = true;
  shuffle.missing -= count;
  shuffle.holders[output.executor] += count;
  shuffle.epoch = take_next(next_epoch_);
}

void OutputTracker::add_lost_output(ShuffleId id, int map, const TaskSuccess& success,
                                    bool is_whole) {
  set_record(shuffles_.at(id), map, success, is_whole);
}

void OutputTracker::add_restored_output(ShuffleId id, int map, MapOutput output) {
  place(shuffles_.at(id), map, output);
}

std::shared_ptr<const OutputCopy> OutputTracker::copy_of(ShuffleId id, int map) const {
  const std::optional<MapRecord>& record = shuffle(id).records[map];
  return record ? record->copy : nullptr;
}

bool OutputTracker::can_restore(ShuffleId id) const {
  const ShuffleState& state = shuffle(id);
  for (std::size_t map = 0; map < state.records.size(); map += state.records[map]->partitions) {
    if (!state.records[map] || (!state.outputs[map] && !state.records[map]->copy)) return false;
  }
  return true;
}

bool OutputTracker::has_records(ShuffleId id) const {
  return std::ranges::any_of(shuffle(id).records, &std::optional<MapRecord>::has_value);
}

bool OutputTracker::remove_mismatched_pieces(ShuffleId id, int map) {
  const ShuffleState& state = shuffle(id);
  if (!state.pieces || !(*state.pieces)[map].maps) return false;
  const std::vector<Piece>& pieces = *state.pieces;
  int other = map;
  while (!pieces[other].starts_partition()) --other;
  bool has_removed = false;
  for (; other < std::ssize(pieces) && pieces[other].partition == pieces[map].partition; ++other) {
    const std::optional<MapRecord>& record = state.records[other];
    if (!record || record->is_whole == state.records[map]->is_whole) continue;
    has_removed |= state.outputs[other] || record->copy;
    forget_copy(id, other);
    if (state.outputs[other]) remove_output(id, other);
  }
  return has_removed;
}

bool OutputTracker::is_at(ShuffleId id, int map, MapOutput place) const {
  return knows(id) && map >= 0 && map < std::ssize(shuffle(id).outputs) &&
         shuffle(id).records[map] && shuffle(id).outputs[map] == place;
}

void OutputTracker::remove_output(ShuffleId id, int map) {
  ShuffleState& shuffle = shuffles_.at(id);
  const ExecutorId holder = shuffle.outputs[map].value().executor;
  const auto entries = entries_of(shuffle, map);
  const auto count = static_cast<int>(entries.size());
  std::ranges::fill(entries, std::nullopt);
  take_from(shuffle, holder, count);
  shuffle.missing += count;
  shuffle.epoch = take_next(next_epoch_);
}

std::vector<Move> OutputTracker::held_by(ExecutorId executor) const {
  std::vector<Move> held;
  for (const auto& [id, shuffle] : shuffles_) {
    if (!shuffle.holders.contains(executor)) continue;
    for (int map = 0; map < std::ssize(shuffle.outputs); ++map) {
      const std::optional<MapOutput>& output = shuffle.outputs[map];
      if (output && output->executor == executor && shuffle.records[map])
        held.push_back({id, map, output->attempt, executor});
    }
  }
  return held;
}

bool OutputTracker::relocate(const Move& move) {
  if (!is_at(move.shuffle, move.map, {move.from, move.attempt})) return false;
  ShuffleState& shuffle = shuffles_.at(move.shuffle);
  const auto entries = entries_of(shuffle, move.map);
  const auto count = static_cast<int>(entries.size());
  std::ranges::fill(entries, MapOutput{move.to, move.attempt});
  shuffle.holders[move.to] += count;
  take_from(shuffle, move.from, count);
  shuffle.partition_bytes_by_holder.erase(move.from);
  shuffle.epoch = take_next(next_epoch_);
  return true;
}

void OutputTracker::remove_outputs(ShuffleState& shuffle, ExecutorId executor) {
  if (shuffle.holders.erase(executor) == 0) return;
  shuffle.partition_bytes_by_holder.erase(executor);
  for (std::optional<MapOutput>& output : shuffle.outputs) {
    if (!output || output->executor != executor) continue;
    output.reset();
    ++shuffle.missing;
  }
  shuffle.epoch = take_next(next_epoch_);
}

void OutputTracker::remove_executor(ExecutorId executor) {
  for (auto& [id, shuffle] : shuffles_) remove_outputs(shuffle, executor);
  blocks_.remove_executor(executor);
}

bool OutputTracker::clear(RddId rdd) {
  const bool had_blocks = blocks_.clear(rdd);
  const auto found = shuffles_.find(ShuffleId{raw(rdd)});
  if (found == shuffles_.end()) return had_blocks;
  reset(found->second, found->second.outputs.size(), found->second.partition_bytes.size());
  return true;
}

std::vector<RddId> OutputTracker::clear_all() {
  std::vector<RddId> cleared = blocks_.clear_all();
  for (auto& [id, shuffle] : shuffles_) {
    reset(shuffle, shuffle.outputs.size(), shuffle.partition_bytes.size());
    cleared.push_back(RddId{raw(id)});
  }
  return cleared;
}

std::set<RddId> OutputTracker::derived_from(const std::set<RddId>& sources) const {
  std::set<RddId> derived;
  if (sources.empty()) return derived;
  // An RDD has a higher id than its parents, so one pass in the order of ids finds them all.
  for (auto at = parents_.upper_bound(*sources.begin()); at != parents_.end(); ++at) {
    for (const RddId parent : at->second) {
      if (sources.contains(parent) || derived.contains(parent)) derived.insert(at->first);
    }
  }
  return derived;
}

}  // namespace iskra::detail
