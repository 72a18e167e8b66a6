// When a stage counts as skewed.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

namespace iskra::detail {

struct Skew {
  int partition;
  std::uint64_t bytes;
  std::uint64_t median;
};

// Takes the shuffle bytes that each partition read, with its number.
inline std::optional<Skew> find_skew(std::vector<std::pair<std::uint64_t, int>> inputs) {
  // Skewed is this many times the median, and enough for that to matter.
  constexpr std::uint64_t kFactor = 5;
  constexpr std::uint64_t kLeastBytes = std::uint64_t{1} << 20;
  if (inputs.size() < 2) return std::nullopt;
  const auto [largest, partition] = std::ranges::max(inputs);
  if (largest < kLeastBytes) return std::nullopt;
  const auto middle = inputs.begin() + (std::ssize(inputs) - 1) / 2;
  std::ranges::nth_element(inputs, middle);
  if (largest / kFactor < middle->first) return std::nullopt;
  return Skew{partition, largest, middle->first};
}

}  // namespace iskra::detail
