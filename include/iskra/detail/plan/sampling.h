// The operations that draw random samples.
#pragma once

#include <iskra/accumulator.h>
#include <iskra/detail/engine/random_split.h>
#include <iskra/detail/plan/builders.h>
#include <iskra/detail/record/random.h>
#include <iskra/generator.h>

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

}  // namespace iskra::detail
