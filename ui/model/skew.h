// The rule for when a stage counts as skewed. The driver's warning and the UI's finding share it.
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

// Takes pairs of the shuffle bytes that a partition read and that partition's number. Returns the
// largest partition if it is skewed.
inline std::optional<Skew> find_skew(std::vector<std::pair<std::uint64_t, int>> inputs) {
  // A partition is skewed if it has kFactor times the median, and is large enough for that to
  // matter.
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
