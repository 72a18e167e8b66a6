// StatCounter, the summary of some numbers that Rdd::stats returns. It is an ordinary, serializable
// value: several threads may read one, but none while another changes it.
#pragma once

#include <iskra/codec.h>

#include <cstdint>
#include <limits>

namespace iskra {

// The count, mean, variance and extremes of some numbers, gathered in one pass without keeping
// them. A new one has seen no numbers.
class StatCounter {
 public:
  // Adds one number, and returns this counter.
  StatCounter& merge(double value);

  // Adds all the numbers that `other` has seen, and returns this counter.
  StatCounter& merge(const StatCounter& other);

  // Returns how many numbers were added.
  [[nodiscard]] std::int64_t count() const { return count_; }

  // Returns the arithmetic mean, or 0 if there are no numbers.
  [[nodiscard]] double mean() const { return mean_; }

  // Returns the count times the mean, which may differ from the exact sum by rounding. Rdd::sum is
  // exact for integers.
  [[nodiscard]] double sum() const { return static_cast<double>(count_) * mean_; }

  // Returns the least number: infinity if there are none, and NaN if any was NaN.
  [[nodiscard]] double min() const { return min_; }

  // Returns the greatest number: minus infinity if there are none, and NaN if any was NaN.
  [[nodiscard]] double max() const { return max_; }

  // Returns the population variance, which divides by the count, or NaN if there are no numbers.
  [[nodiscard]] double variance() const;

  // Returns the population standard deviation, the square root of variance().
  [[nodiscard]] double stdev() const;

  // Returns the sample variance, which divides by one less than the count, or NaN if there are
  // fewer than two numbers.
  [[nodiscard]] double sample_variance() const;

  // Returns the sample standard deviation, the square root of sample_variance().
  [[nodiscard]] double sample_stdev() const;

 private:
  friend struct Codec<StatCounter>;

  std::int64_t count_ = 0;
  double mean_ = 0;

  // The sum of the squares of each number's distance from the mean.
  double squares_ = 0;
  double min_ = std::numeric_limits<double>::infinity();
  double max_ = -std::numeric_limits<double>::infinity();
};

// Encodes a StatCounter as its five fields, so that tasks can return one.
template <>
struct Codec<StatCounter> {
  static void encode(Writer& out, const StatCounter& stats);
  static StatCounter decode(Reader& in);
};

}  // namespace iskra
