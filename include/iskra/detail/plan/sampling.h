// The operations that draw random samples, and the sampling from which a sort chooses its ranges.
#pragma once

#include <iskra/accumulator.h>
#include <iskra/detail/engine/random_split.h>
#include <iskra/detail/plan/builders.h>
#include <iskra/detail/record/random.h>
#include <iskra/generator.h>

#include <cmath>

namespace iskra::detail {

// Returns the seed that was given, or else the session's next one. The session's seeds differ from
// call to call, but their sequence is the same in every run.
std::uint64_t seed_or_next(const NodePtr& node, std::optional<std::uint64_t> seed);

void check_fraction(const UserCall& call, bool with_replacement, double fraction);

// Cuts [0, 1] into shares in proportion to the weights. Returns where each share starts, followed
// by 1.
std::vector<double> shares_of(const UserCall& call, const std::vector<double>& weights);

// Draws `wanted` positions below `total`, in random order. Without replacement it draws at most
// `total`.
std::vector<std::int64_t> choose_positions(std::int64_t total, std::int64_t wanted,
                                           bool with_replacement, std::uint64_t seed);

// Adds the accumulator to which the parts of a random_split report; see new_split_check.
AccumulatorId add_split_check(const NodePtr& node, const UserCall& call);

// A sample in which each record appears a random number of times, on average `fraction_of(record)`.
template <class T, class Fraction>
Rdd<Owned<T>> sampled(const Rdd<T>& rdd, const UserCall& call, bool with_replacement,
                      const Fraction& fraction_of, std::uint64_t seed) {
  const auto draw = [](bool replaces, Fraction& fraction, std::uint64_t base,
                       const Compute& compute, Records<Owned<T>>& records) -> Generator<Owned<T>> {
    Random random(base, compute.partition());
    for (const Owned<T>& record : records) {
      for (auto left = random.copies(replaces, fraction(record)); left > 0; --left) co_yield record;
    }
  };
  return partitions_mapped(call, iskra::bind(draw, with_replacement, fraction_of, seed),
                           kKeepsPartitioner, rdd);
}

// Counts the records, draws positions among them, and fetches those.
template <class T>
std::vector<Owned<T>> sample_exactly(const Rdd<T>& rdd, const UserCall& call, bool with_replacement,
                                     std::int64_t count, std::uint64_t seed) {
  using Positions = std::vector<std::int64_t>;
  Positions firsts{0};
  for (const std::int64_t size : counts(rdd, call, all_partitions(Access::node(rdd)))) {
    firsts.push_back(firsts.back() + size);
  }
  const Positions drawn = choose_positions(firsts.back(), count, with_replacement, seed);
  if (drawn.empty()) return {};
  Positions ordered = drawn;
  std::sort(ordered.begin(), ordered.end());
  ordered.erase(std::unique(ordered.begin(), ordered.end()), ordered.end());
  const auto pick = [](const Positions& starts, const Positions& wanted, const Compute& compute,
                       Records<Owned<T>>& records) -> Generator<Owned<T>> {
    std::int64_t position = starts[compute.partition()];
    auto next = std::lower_bound(wanted.begin(), wanted.end(), position);
    for (Owned<T>& record : records) {
      if (next == wanted.end() || *next >= starts[compute.partition() + 1]) break;
      if (*next != position++) continue;
      ++next;
      co_yield std::move(record);
    }
  };
  const std::vector<Owned<T>> found = collected(
      partitions_mapped(call, iskra::bind(pick, firsts, ordered), kDropsPartitioner, rdd), call);
  if (found.size() != ordered.size()) throw_input_changed(call);
  std::vector<Owned<T>> sample;
  for (const std::int64_t position : drawn) {
    sample.push_back(
        found[std::lower_bound(ordered.begin(), ordered.end(), position) - ordered.begin()]);
  }
  return sample;
}

// Each partition's count of records, and an even sample of at most `size` of its keys.
template <class T>
auto sample_keys(const Rdd<T>& rdd, const UserCall& call, const std::vector<int>& partitions,
                 std::size_t size) {
  const auto reservoir = [size](const Compute& compute, Input<T>& input) {
    Random random(size, compute.partition());
    std::vector<Owned<typename T::first_type>> keys;
    std::uint64_t seen = 0;
    input.for_each([&](const T& pair) {
      if (seen++ < size) {
        keys.push_back(own(pair.first));
      } else if (const std::uint64_t at = random.below(seen); at < size) [[unlikely]] {
        keys[at] = own(pair.first);
      }
    });
    return std::pair(seen, std::move(keys));
  };
  return summaries(rdd, call, reservoir, partitions);
}

// The keys that cut a weighted sample into ranges of equal weight; fewer if keys repeat.
template <class K>
std::vector<K> bounds_of(std::vector<std::pair<K, double>> sample, std::size_t partitions) {
  std::sort(sample.begin(), sample.end(),
            [](const auto& a, const auto& b) { return Less{}(a.first, b.first); });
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

template <class T>
auto sampled_ranges(const Rdd<T>& rdd, const UserCall& call, int partitions, bool ascending) {
  using K = Owned<typename T::first_type>;
  constexpr double kKeysPerRange = 100;
  constexpr double kMostKeys = 1e6;
  check_ordered<K>();
  if (partitions != 0 || rdd.partitions() != 0) check_partitions(call, partitions);
  if (partitions <= 1 || rdd.partitions() == 0) return RangePartitioner<K>({}, ascending);

  // Each partition is sampled for three times its even share, so that one that is somewhat larger
  // than the others still gives enough keys. Much larger partitions are sampled again below.
  const double wanted = std::min(kKeysPerRange * partitions, kMostKeys);
  const auto size = static_cast<std::size_t>(std::ceil(3 * wanted / rdd.partitions()));
  auto samples = sample_keys(rdd, call, all_partitions(Access::node(rdd)), size);
  double total = 0;
  for (const auto& [count, keys] : samples) total += static_cast<double>(count);
  std::vector<int> large;
  double needed = 0;
  for (int partition = 0; partition < rdd.partitions(); ++partition) {
    const auto count = static_cast<double>(samples[partition].first);
    const double share = count * std::min(wanted / total, 1.0);
    if (share > static_cast<double>(size)) large.push_back(partition);
    needed = std::max(needed, share);
  }
  if (!large.empty()) {
    auto again = sample_keys(rdd, call, large, static_cast<std::size_t>(std::ceil(needed)));
    for (std::size_t i = 0; i < large.size(); ++i) samples[large[i]] = std::move(again[i]);
  }
  std::vector<std::pair<K, double>> weighted;
  for (auto& [count, keys] : samples) {
    const double weight = static_cast<double>(count) / static_cast<double>(keys.size());
    for (std::size_t i = 0; i < keys.size(); ++i) weighted.emplace_back(std::move(keys[i]), weight);
  }
  return RangePartitioner<K>(bounds_of(std::move(weighted), partitions), ascending);
}

template <class T>
Rdd<Owned<T>> sorted(const Rdd<T>& rdd, const UserCall& call, bool ascending,
                     std::optional<int> partitions) {
  const Partitioning<Owned<typename T::first_type>> ranges =
      sampled_ranges(rdd, call, partitions.value_or(rdd.partitions()), ascending);
  return sorted_within(rdd, call, Access::erased(ranges), ascending);
}

}  // namespace iskra::detail
