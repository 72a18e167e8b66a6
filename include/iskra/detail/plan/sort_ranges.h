// How a sort chooses the ranges of its partitions, from a sample of about 100 keys for each range.
//
// The driver holds the whole sample and every map task holds the bounds, so neither may grow with
// the size of the keys. Any value of the key's type is a correct bound, whether or not it occurs in
// the data, and a poor one only makes the partitions uneven. So large keys are handled as follows:
//
//   1. A key of more than kOrdinaryKeyBytes enters the sample shortened to about that size. For
//      most data, the start of a key places it as well as the whole key does.
//   2. That fails if the keys start alike, or if their type cannot be shortened. Another job then
//      samples whole keys, but only as many as fit in `large_key_budget`.
//
// A user's comparator gets no shortened keys, since it may not accept every value of their type.
#pragma once

#include <iskra/detail/engine/sorter.h>
#include <iskra/detail/plan/builders.h>
#include <iskra/detail/record/random.h>
#include <iskra/record.h>

#include <cmath>
#include <numeric>
#include <optional>

namespace iskra::detail {

inline constexpr std::size_t kOrdinaryKeyBytes = 1024;

// The bytes that the large keys of a whole sample, and so the bounds, may take.
inline std::size_t large_key_budget(const Task& task) {
  return std::min(task.slot_bytes() / 4, std::size_t{64} << 20);
}

// Drops the ends of the strings and lists in a key, so that about `room` bytes are left, and takes
// those bytes from `room`. It leaves alone any part whose order is not Iskra's own.
template <class K>
void shorten(K& key, std::size_t& room) {  // NOLINT(misc-no-recursion): a record may be recursive.
  if constexpr (std::is_same_v<K, std::string>) {
    if (key.size() > room) key.substr(0, room).swap(key);
    room -= key.size();
  } else if constexpr (IsContainer<K> && requires { key.pop_back(); }) {
    K start;
    for (auto element = key.begin(); element != key.end() && room > 0; ++element) {
      typename K::value_type kept = std::move(*element);
      room -= std::min(room, sizeof kept);
      detail::shorten(kept, room);
      start.push_back(std::move(kept));
    }
    key.swap(start);
  } else if constexpr (OrderedByFields<K> || IsDescending<K> || IsOptional<K> || IsVariant<K> ||
                       IsArray<K>) {
    for_each_part(key, [&](auto& part) { detail::shorten(part, room); });
  }
}

// What a task reports about its partition, besides the sampled keys.
struct KeyCensus {
  std::uint64_t records = 0;
  std::uint64_t largest_piece = 0;  // The most records that came from one piece of a thinned input.
  double key_bytes = 0;             // An estimate of the payload of all the partition's keys.
  std::uint64_t budget = 0;         // The task's large_key_budget, which the driver cannot know.
  bool shortened = false;           // Whether a key was shortened.
  bool overflowed = false;  // Whether large keys outgrew their share, so that none is reported.
};
ISKRA_RECORD(KeyCensus, records, largest_piece, key_bytes, budget, shortened, overflowed)

// How a job is to sample keys.
struct KeySampling {
  std::size_t size = 0;         // The most keys that a partition gives.
  std::size_t file_ranges = 0;  // For thin_input, or zero to compute the whole partition.
  bool may_shorten = true;
};

// The keys that one task has sampled, each in a numbered place.
template <class K>
class KeyReservoir {
 public:
  KeyReservoir(const Task& task, bool may_shorten)
      : census_{.budget = large_key_budget(task)},
        room_(census_.budget / task.num_partitions()),
        may_shorten_(may_shorten) {}

  // Puts the key in a place that is taken, or in the first free one.
  void put(std::size_t place, K key) {
    if constexpr (kHasPayload<K>) {
      if (place == sizes_.size()) sizes_.emplace_back();
      sizes_[place] = payload_bytes(key);
      if (census_.overflowed) return;
      if (sizes_[place] > kOrdinaryKeyBytes && !make_fit(key)) {
        census_.overflowed = true;
        keys_.clear();
        return;
      }
    }
    if (place == keys_.size()) {
      keys_.push_back(std::move(key));
    } else {
      keys_[place] = std::move(key);
    }
  }

  std::pair<KeyCensus, std::vector<K>> finish(std::uint64_t records, std::uint64_t largest_piece) {
    census_.records = records;
    census_.largest_piece = largest_piece;
    if (!sizes_.empty()) {
      census_.key_bytes = std::accumulate(sizes_.begin(), sizes_.end(), 0.0) *
                          static_cast<double>(records) / static_cast<double>(sizes_.size());
    }
    return {census_, std::move(keys_)};
  }

 private:
  // Shortens a large key. If it stays large, it is charged to this task's share of the budget.
  // Returns false if that share is used up.
  bool make_fit(K& key) {
    std::size_t room = kOrdinaryKeyBytes;
    if (may_shorten_) detail::shorten(key, room);
    census_.shortened = census_.shortened || room == 0;
    const std::size_t bytes = payload_bytes(key);
    if (bytes <= 2 * kOrdinaryKeyBytes) return true;
    if (bytes > room_) return false;
    room_ -= bytes;
    return true;
  }

  KeyCensus census_;
  std::size_t room_;  // What is left of this partition's share of the budget.
  bool may_shorten_;
  std::vector<K> keys_;
  std::vector<std::size_t> sizes_;  // The payload that the key in each place had when it was whole.
};

// The operator that makes a task's result its census, and an even sample of its keys.
template <class T>
StreamPtr draw_keys(const Compute& compute) {
  const auto how = compute.arguments<KeySampling>();
  Task& task = compute.task();
  task.discard_accumulator_updates();
  if (how.file_ranges != 0) thin_input(compute, how.file_ranges);
  Random random(how.size, compute.partition());
  KeyReservoir<Owned<typename T::first_type>> reservoir(task, how.may_shorten);
  std::uint64_t seen = 0;
  std::uint64_t in_piece = 0;
  std::uint64_t largest_piece = 0;
  Input<T> input = open_narrow<T>(compute);
  for (std::size_t piece = 0; !input.peek().empty();) {
    const std::span<T> batch = input.next();
    if (std::exchange(piece, task.thinning.piece) != task.thinning.piece) in_piece = 0;
    largest_piece = std::max(largest_piece, in_piece += batch.size());
    for (const T& pair : batch) {
      const std::uint64_t place = ++seen <= how.size ? seen - 1 : random.below(seen);
      if (place < how.size) [[unlikely]] {
        reservoir.put(place, own(pair.first));
      }
    }
  }
  task.result().write(reservoir.finish(seen, largest_piece));
  return nullptr;
}

template <class T>
auto sample_keys(const Rdd<T>& rdd, const UserCall& call, const std::vector<int>& partitions,
                 KeySampling how) {
  using Sample = std::pair<KeyCensus, std::vector<Owned<typename T::first_type>>>;
  std::vector<Sample> samples;
  for (std::string& result : run_action(Access::node(rdd), call, Registered<&draw_keys<T>>::kId,
                                        shipped(how), partitions)) {
    samples.push_back(decoded<Sample>(std::exchange(result, {})));
  }
  return samples;
}

// Sampled keys in ascending order, each with the number of records that it stands for.
template <class K>
using WeightedKeys = std::vector<std::pair<K, double>>;

// Returns the positions from 0 to `count` in the order of `before`. It is compiled once, and cannot
// run out of bounds if `before` is no valid order.
std::vector<std::size_t> sorted_positions(
    std::size_t count, const std::function<bool(std::size_t, std::size_t)>& before);

template <class K, class Before>
WeightedKeys<K> sorted_sample(WeightedKeys<K> sample, Before& before) {
  if (!sample.empty()) check_strict(before, sample.front().first);
  const auto key_before = [&keys = std::as_const(sample), &before](std::size_t a, std::size_t b) {
    return static_cast<bool>(before(keys[a].first, keys[b].first));
  };
  WeightedKeys<K> sorted;
  for (const std::size_t position : sorted_positions(sample.size(), key_before))
    sorted.push_back(std::move(sample[position]));
  return sorted;
}

// Samples one whole key, at random, from each run of `stride` records of a partition. A shorter run
// at the end gives a key with a smaller probability, so that all keys have the same weight.
template <class T>
auto sample_whole_keys(const Rdd<T>& rdd, const UserCall& call, std::uint64_t stride) {
  using K = Owned<typename T::first_type>;
  const auto draw = [stride](const Compute& compute, Input<T>& input) {
    compute.task().discard_accumulator_updates();
    Random random(stride, compute.partition());
    std::vector<K> keys;
    std::uint64_t seen = 0;
    std::uint64_t next = random.below(stride);
    input.for_each([&](const T& pair) {
      if (seen++ != next) return;
      keys.push_back(own(pair.first));
      next = keys.size() * stride + random.below(stride);
    });
    return keys;
  };
  WeightedKeys<K> sample;
  for (std::vector<K>& keys : summaries(rdd, call, draw)) {
    for (K& key : keys) sample.emplace_back(std::move(key), 1.0);
  }
  return sample;
}

// The greatest weight of equal keys that are long enough to have been shortened. No bound can fall
// between those keys, although the whole keys may differ.
template <class K>
double heaviest_long_tie(const WeightedKeys<K>& sample) {
  double heaviest = 0;
  double weight = 0;
  for (std::size_t i = 0; i < sample.size(); ++i) {
    if (i > 0 && detail::compare<K>(sample[i - 1].first, sample[i].first) != 0) weight = 0;
    if (payload_bytes(sample[i].first) > kOrdinaryKeyBytes / 2) weight += sample[i].second;
    heaviest = std::max(heaviest, weight);
  }
  return heaviest;
}

// The keys that cut a sample into ranges of equal weight; fewer if keys repeat.
template <class K, class Before>
std::vector<K> bounds_of(WeightedKeys<K> sample, std::size_t partitions, Before& before) {
  partitions = std::min(partitions, sample.size());
  double total = 0;
  for (const auto& [key, weight] : sample) total += weight;
  const double share = total / static_cast<double>(partitions);
  std::vector<K> bounds;
  double passed = 0;
  double target = share;
  for (auto& [key, weight] : sample) {
    passed += weight;
    if (bounds.size() + 1 >= partitions) break;
    if (passed < target || (!bounds.empty() && !on_values<K>(before)(bounds.back(), key))) continue;
    bounds.push_back(std::move(key));
    target += share;
  }
  return bounds;
}

// Samples at least `wanted` keys if there are that many, and returns the census of the whole RDD
// with them.
template <class T>
auto sample_evenly(const Rdd<T>& rdd, const UserCall& call, double wanted, KeySampling how) {
  // Each partition is sampled for three times its even share, so that one that is somewhat larger
  // than the others still gives enough keys. Much larger partitions are sampled again below.
  how.size = static_cast<std::size_t>(std::ceil(3 * wanted / rdd.partitions()));
  auto samples = sample_keys(rdd, call, all_partitions(Access::node(rdd)), how);
  double total = 0;
  for (const auto& [census, keys] : samples) total += static_cast<double>(census.records);
  std::vector<int> large;
  double needed = 0;
  for (int partition = 0; partition < rdd.partitions(); ++partition) {
    const auto count = static_cast<double>(samples[partition].first.records);
    const double share = count * std::min(wanted / total, 1.0);
    if (share > static_cast<double>(how.size)) large.push_back(partition);
    needed = std::max(needed, share);
  }
  if (!large.empty()) {
    how.size = static_cast<std::size_t>(std::ceil(needed));
    auto again = sample_keys(rdd, call, large, how);
    for (std::size_t i = 0; i < large.size(); ++i) samples[large[i]] = std::move(again[i]);
  }
  KeyCensus all{.budget = samples.front().first.budget};
  WeightedKeys<Owned<typename T::first_type>> sample;
  for (auto& [census, keys] : samples) {
    all.records += census.records;
    all.largest_piece = std::max(all.largest_piece, census.largest_piece);
    all.key_bytes += census.key_bytes;
    all.shortened = all.shortened || census.shortened;
    all.overflowed = all.overflowed || census.overflowed;
    const double weight = static_cast<double>(census.records) / static_cast<double>(keys.size());
    for (std::size_t i = 0; i < keys.size(); ++i) sample.emplace_back(std::move(keys[i]), weight);
  }
  return std::pair(all, std::move(sample));
}

// How many keys are sampled for that many ranges.
inline double keys_for_ranges(int partitions) {
  constexpr double kKeysPerRange = 100;
  constexpr double kMostKeys = 1e6;
  return std::min(kKeysPerRange * partitions, kMostKeys);
}

// The stride for sample_whole_keys at which the sample fits the budget, and has at most about
// `wanted` keys.
inline double stride_of_whole_keys(const KeyCensus& census, double wanted) {
  return std::max({std::ceil(census.key_bytes / static_cast<double>(census.budget)),
                   std::floor(static_cast<double>(census.records) / wanted), 1.0});
}

// Chooses the bounds of several ranges while it computes only a small part of the RDD. It gives
// nothing if the RDD does not allow that, or if the part turns out to have large keys, too few
// records, or too many from one place.
template <class T, class Before, class K = Owned<typename T::first_type>>
std::optional<std::vector<K>> bounds_from_part(const Rdd<T>& rdd, const UserCall& call,
                                               int partitions, Before before) {
  // Neighbouring records often have similar keys, so each range needs many separate pieces.
  constexpr double kRecordsPerKey = 8;
  constexpr std::size_t kPiecesPerRange = 24;
  constexpr std::uint64_t kFewestPiecesPerRange = 8;
  constexpr double kLeastRecordBytes = 8;
  const double wanted = keys_for_ranges(partitions);
  const double least_bytes = wanted * kRecordsPerKey * kThinning * kLeastRecordBytes;
  if (!can_thin(Access::node(rdd), static_cast<std::uint64_t>(least_bytes))) return std::nullopt;
  const std::size_t ranges_per_input = (partitions - 1) / rdd.partitions() + 1;
  auto [census, sample] = sample_evenly(
      rdd, call, wanted, {.file_ranges = kPiecesPerRange * ranges_per_input, .may_shorten = false});
  if (census.overflowed || static_cast<double>(census.records) < wanted * kRecordsPerKey ||
      census.largest_piece * kFewestPiecesPerRange > census.records / partitions)
    return std::nullopt;
  return bounds_of(sorted_sample(std::move(sample), before), partitions, before);
}

// Chooses the bounds of several ranges, and computes the whole RDD at least once to do so.
template <class T, class Before>
auto bounds_from_whole(const Rdd<T>& rdd, const UserCall& call, int partitions, Before before) {
  const double wanted = keys_for_ranges(partitions);
  auto [census, sample] =
      sample_evenly(rdd, call, wanted, {.may_shorten = std::is_same_v<Before, Less>});
  sample = sorted_sample(std::move(sample), before);
  if constexpr (kHasPayload<typename T::first_type>) {
    // One whole key in `stride` fits the budget, and would give ranges of up to twice that many
    // records. So whole keys help only with a tie that outweighs both that and an even range.
    const auto records = static_cast<double>(census.records);
    const double stride = stride_of_whole_keys(census, wanted);
    bool needs_whole_keys = census.overflowed;
    if constexpr (std::is_same_v<Before, Less>) {
      needs_whole_keys |= census.shortened &&
                          heaviest_long_tie(sample) > std::max(2 * stride, records / partitions);
    }
    if (needs_whole_keys) {
      sample.clear();
      sample =
          sorted_sample(sample_whole_keys(rdd, call, static_cast<std::uint64_t>(stride)), before);
    }
  }
  return bounds_of(std::move(sample), partitions, before);
}

// Chooses the bounds of at most `partitions` ranges. If a small part of `rdd` is not enough for
// that, it first replaces `rdd` with `before_whole(rdd)`.
template <class T, class Before, class BeforeWhole>
std::vector<Owned<typename T::first_type>> choose_bounds(Rdd<T>& rdd, const UserCall& call,
                                                         int partitions, const Before& before,
                                                         BeforeWhole before_whole) {
  if (partitions != 0 || rdd.partitions() != 0) check_partitions(call, partitions);
  if (partitions <= 1 || rdd.partitions() == 0) return {};
  if (auto bounds = bounds_from_part(rdd, call, partitions, before)) return std::move(*bounds);
  rdd = before_whole(rdd);
  return bounds_from_whole(rdd, call, partitions, before);
}

}  // namespace iskra::detail
