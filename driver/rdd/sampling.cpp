// The driver's side of samples and of actions that run several jobs.
#include <iskra/detail/plan/reductions.h>
#include <iskra/detail/plan/sampling.h>
#include <iskra/detail/plan/sort_ranges.h>

#include <cmath>
#include <numeric>
#include <unordered_map>

#include "driver/session.h"

namespace iskra::detail {
AccumulatorId add_split_check(const NodePtr& node, const UserCall& call) {
  std::unique_ptr<AccumulatorCell> check =
      new_split_check(describe(define(call, NodeKind::kPerPartition, FunctionId::kNone, {}, 0)));
  std::string initial = check->encode();
  return session_of(node).variables().add_accumulator(std::move(check), std::move(initial));
}

std::vector<std::size_t> sorted_positions(
    std::size_t count, const std::function<bool(std::size_t, std::size_t)>& before) {
  std::vector<std::size_t> positions(count);
  std::iota(positions.begin(), positions.end(), 0);
  std::ranges::stable_sort(positions, std::cref(before));
  return positions;
}

std::uint64_t seed_or_next(const NodePtr& node, std::optional<std::uint64_t> seed) {
  return seed ? *seed : session_of(node).next_seed();
}

void check_fraction(const UserCall& call, bool with_replacement, double fraction) {
  constexpr double kMostCopies = 1e9;
  constexpr double kRounding = 1e-6;
  if (fraction >= 0 && fraction <= (with_replacement ? kMostCopies : 1 + kRounding)) return;
  throw_usage(call, fmt::format("the fraction ({}) must be from 0 to {}", fraction,
                                with_replacement ? "a billion" : "1 without replacement"));
}

std::vector<double> shares_of(const UserCall& call, const std::vector<double>& weights) {
  std::vector<double> shares{0};
  for (const double weight : weights) {
    if (!(weight >= 0)) throw_usage(call, fmt::format("a weight ({}) cannot be negative", weight));
    shares.push_back(shares.back() + weight);
  }
  const double total = shares.back();
  if (total == 0 || std::isinf(total))
    throw_usage(call, "the weights must have a positive, finite sum");
  for (double& share : shares) share /= total;
  return shares;
}

std::vector<std::int64_t> choose_positions(std::int64_t total, std::int64_t wanted,
                                           bool with_replacement, std::uint64_t seed) {
  Random random(seed, 0);
  std::vector<std::int64_t> chosen;
  // Without replacement, this runs the first swaps of a Fisher-Yates shuffle of 0 to total - 1.
  // Only the entries that have moved are stored.
  std::unordered_map<std::int64_t, std::int64_t> moved;
  const auto at = [&](std::int64_t index) -> std::int64_t& {
    return moved.try_emplace(index, index).first->second;
  };
  for (std::int64_t i = 0; i < wanted && (with_replacement ? 0 : i) < total; ++i) {
    if (with_replacement) {
      chosen.push_back(static_cast<std::int64_t>(random.below(total)));
    } else {
      const std::int64_t displaced = at(i);
      chosen.push_back(
          std::exchange(at(i + static_cast<std::int64_t>(random.below(total - i))), displaced));
    }
  }
  return chosen;
}

std::vector<std::int64_t> sums_of_pieces(const std::vector<std::string>& results) {
  std::vector<std::int64_t> sums(results.size());
  for (std::size_t i = 0; i < results.size(); ++i) {
    for (Reader in(results[i]); !in.empty();) sums[i] += in.read<std::int64_t>();
  }
  return sums;
}

void throw_empty(const UserCall& call) { throw_usage(call, "empty collection"); }

void throw_input_changed(const UserCall& call) {
  throw InputChanged(fmt::format(
      "{} runs two jobs, and the RDD changed between them; cache it, or make its functions "
      "deterministic",
      call.operation));
}

std::vector<int> tree_levels(const UserCall& call, int partitions, int depth) {
  if (depth < 1) throw_usage(call, fmt::format("the depth ({}) must be at least 1", depth));
  const int scale = std::max(static_cast<int>(std::ceil(std::pow(partitions, 1.0 / depth))), 2);
  std::vector<int> levels;
  // Another level pays only while the driver would otherwise merge more results than that level's
  // task and the driver together would.
  while (partitions > scale + (partitions + scale - 1) / scale)
    levels.push_back(partitions /= scale);
  return levels;
}

int partitions_to_try(int scanned, std::size_t found, std::size_t wanted) {
  constexpr int kMostGrowth = 4;
  constexpr double kMargin = 1.5;
  if (scanned == 0) return 1;
  if (found == 0) return kMostGrowth * scanned;
  const double estimate =
      kMargin * static_cast<double>(wanted - found) * scanned / static_cast<double>(found);
  return static_cast<int>(std::min<double>(std::ceil(estimate), kMostGrowth * scanned));
}

}  // namespace iskra::detail
