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
#pragma once

#include <iskra/detail/plan/builders.h>
#include <iskra/detail/record/random.h>
#include <iskra/record.h>

#include <cmath>
#include <numeric>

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
  } else if constexpr (OrderedByFields<K> || IsOptional<K> || IsVariant<K> || IsArray<K>) {
    for_each_part(key, [&](auto& part) { detail::shorten(part, room); });
  }
}

// What a task reports about its partition, besides the sampled keys.
struct KeyCensus {
  std::uint64_t records = 0;
  double key_bytes = 0;      // An estimate of the payload of all the partition's keys.
  std::uint64_t budget = 0;  // The task's large_key_budget, which the driver cannot know.
  bool shortened = false;    // Whether a key was shortened.
  bool overflowed = false;   // Whether large keys outgrew their share, so that none is reported.
};
ISKRA_RECORD(KeyCensus, records, key_bytes, budget, shortened, overflowed)

// The keys that one task has sampled, each in a numbered place.
template <class K>
class KeyReservoir {
 public:
  // `tasks` is the number of tasks that share the budget for large keys.
  KeyReservoir(const Task& task, int tasks)
      : census_{.budget = large_key_budget(task)}, room_(census_.budget / tasks) {}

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

  std::pair<KeyCensus, std::vector<K>> finish(std::uint64_t records) {
    census_.records = records;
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
    detail::shorten(key, room);
    census_.shortened = census_.shortened || room == 0;
    const std::size_t bytes = payload_bytes(key);
    if (bytes <= 2 * kOrdinaryKeyBytes) return true;
    if (bytes > room_) return false;
    room_ -= bytes;
    return true;
  }

  KeyCensus census_;
  std::size_t room_;
  std::vector<K> keys_;
  std::vector<std::size_t> sizes_;  // The payload that the key in each place had when it was whole.
};

// Each partition's census, and an even sample of at most `size` of its keys.
template <class T>
auto sample_keys(const Rdd<T>& rdd, const UserCall& call, const std::vector<int>& partitions,
                 std::size_t size) {
  const auto sample = [size, tasks = rdd.partitions()](const Compute& compute, Input<T>& input) {
    Random random(size, compute.partition());
    KeyReservoir<Owned<typename T::first_type>> reservoir(compute.task(), tasks);
    std::uint64_t seen = 0;
    input.for_each([&](const T& pair) {
      const std::uint64_t place = ++seen <= size ? seen - 1 : random.below(seen);
      if (place < size) [[unlikely]] {
        reservoir.put(place, own(pair.first));
      }
    });
    return reservoir.finish(seen);
  };
  return summaries(rdd, call, sample, partitions);
}

// Sampled keys in ascending order, each with the number of records that it stands for.
template <class K>
using WeightedKeys = std::vector<std::pair<K, double>>;

template <class K>
void sort_sample(WeightedKeys<K>& sample) {
  std::sort(sample.begin(), sample.end(),
            [](const auto& a, const auto& b) { return Less{}(a.first, b.first); });
}

// Samples one whole key, at random, from each run of `stride` records of a partition. A shorter run
// at the end gives a key with a smaller probability, so that all keys have the same weight.
template <class T>
auto sample_whole_keys(const Rdd<T>& rdd, const UserCall& call, std::uint64_t stride) {
  using K = Owned<typename T::first_type>;
  const auto draw = [stride](const Compute& compute, Input<T>& input) {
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
  sort_sample(sample);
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
template <class K>
std::vector<K> bounds_of(WeightedKeys<K> sample, std::size_t partitions) {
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
    if (passed < target || (!bounds.empty() && detail::compare<K>(bounds.back(), key) >= 0))
      continue;
    bounds.push_back(std::move(key));
    target += share;
  }
  return bounds;
}

// Samples at least `wanted` keys if there are that many, and returns the census of the whole RDD
// with them.
template <class T>
auto sample_evenly(const Rdd<T>& rdd, const UserCall& call, double wanted) {
  // Each partition is sampled for three times its even share, so that one that is somewhat larger
  // than the others still gives enough keys. Much larger partitions are sampled again below.
  const auto size = static_cast<std::size_t>(std::ceil(3 * wanted / rdd.partitions()));
  auto samples = sample_keys(rdd, call, all_partitions(Access::node(rdd)), size);
  double total = 0;
  for (const auto& [census, keys] : samples) total += static_cast<double>(census.records);
  std::vector<int> large;
  double needed = 0;
  for (int partition = 0; partition < rdd.partitions(); ++partition) {
    const auto count = static_cast<double>(samples[partition].first.records);
    const double share = count * std::min(wanted / total, 1.0);
    if (share > static_cast<double>(size)) large.push_back(partition);
    needed = std::max(needed, share);
  }
  if (!large.empty()) {
    auto again = sample_keys(rdd, call, large, static_cast<std::size_t>(std::ceil(needed)));
    for (std::size_t i = 0; i < large.size(); ++i) samples[large[i]] = std::move(again[i]);
  }
  KeyCensus all{.budget = samples.front().first.budget};
  WeightedKeys<Owned<typename T::first_type>> sample;
  for (auto& [census, keys] : samples) {
    all.records += census.records;
    all.key_bytes += census.key_bytes;
    all.shortened = all.shortened || census.shortened;
    all.overflowed = all.overflowed || census.overflowed;
    const double weight = static_cast<double>(census.records) / static_cast<double>(keys.size());
    for (std::size_t i = 0; i < keys.size(); ++i) sample.emplace_back(std::move(keys[i]), weight);
  }
  sort_sample(sample);
  return std::pair(all, std::move(sample));
}

template <class T>
auto sampled_ranges(const Rdd<T>& rdd, const UserCall& call, int partitions, bool ascending) {
  using K = Owned<typename T::first_type>;
  constexpr double kKeysPerRange = 100;
  constexpr double kMostKeys = 1e6;
  check_ordered<K>();
  if (partitions != 0 || rdd.partitions() != 0) check_partitions(call, partitions);
  if (partitions <= 1 || rdd.partitions() == 0) return RangePartitioner<K>({}, ascending);

  const double wanted = std::min(kKeysPerRange * partitions, kMostKeys);
  auto [census, sample] = sample_evenly(rdd, call, wanted);
  if constexpr (kHasPayload<K>) {
    // One whole key in `stride` fits the budget, and would give ranges of up to twice that many
    // records. So whole keys help only with a tie that outweighs both that and an even range.
    const auto records = static_cast<double>(census.records);
    const double stride =
        std::max({std::ceil(census.key_bytes / static_cast<double>(census.budget)),
                  std::floor(records / wanted), 1.0});
    if (census.overflowed || (census.shortened && heaviest_long_tie(sample) >
                                                      std::max(2 * stride, records / partitions))) {
      sample.clear();
      sample = sample_whole_keys(rdd, call, static_cast<std::uint64_t>(stride));
    }
  }
  return RangePartitioner<K>(bounds_of(std::move(sample), partitions), ascending);
}

template <class T>
Rdd<Owned<T>> sorted(const Rdd<T>& rdd, const UserCall& call, bool ascending,
                     std::optional<int> partitions) {
  const Partitioning<Owned<typename T::first_type>> ranges =
      sampled_ranges(rdd, call, partitions.value_or(rdd.partitions()), ascending);
  return sorted_within(rdd, call, Access::erased(ranges), ascending);
}

}  // namespace iskra::detail
