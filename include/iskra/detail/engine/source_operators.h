// The operators of `parallelize` and `range`, the sources that read no file.
#pragma once

#include <iskra/detail/engine/batch.h>

#include <ranges>

namespace iskra::detail {

// The operator of `parallelize`, whose split is the partition's encoded records.
template <class T>
StreamPtr read_slice(const Compute& compute) {
  return DecodeStream<T>::adapt(compute.task(), split_frame(compute));
}

// A partition of `range`: its first number, and how many it has. Unsigned arithmetic wraps, so
// `first` can stand for a negative number too.
struct RangeSplit {
  std::uint64_t first;
  std::uint64_t count;
};

// The function of `range`, for a PartitionsStream.
template <class T>
struct CountUp {
  auto operator()(const Compute& compute) const {
    const auto split = unshipped<RangeSplit>(compute.split());
    return std::views::iota(std::uint64_t{0}, split.count) |
           std::views::transform([first = split.first, by = stride](std::uint64_t index) {
             return static_cast<T>(first + index * by);
           });
  }

  std::uint64_t stride;
};

}  // namespace iskra::detail
