// Checks the arguments of histogram and count_approx_distinct, and prepares what their tasks need.
#include <fmt/core.h>
#include <iskra/detail/plan/statistics.h>

#include <cmath>

namespace iskra::detail {

std::vector<double> even_buckets(const UserCall& call, const StatCounter& stats,
                                 std::int64_t count) {
  constexpr int kMostBuckets = 1 << 24;
  if (count < 1 || count > kMostBuckets) {
    throw_usage(
        call, fmt::format("the number of buckets ({}) must be from 1 to {}", count, kMostBuckets));
  }
  if (!std::isfinite(stats.min()) || !std::isfinite(stats.max())) {
    throw_usage(call, "the RDD is empty, or holds an infinity or a NaN");
  }
  if (stats.min() == stats.max()) count = 1;
  std::vector<double> edges(count + 1, stats.max());
  for (int i = 0; i < count; ++i) edges[i] = stats.min() + i * (stats.max() - stats.min()) / count;
  return edges;
}

void check_buckets(const UserCall& call, const std::vector<double>& edges) {
  if (edges.size() < 2) throw_usage(call, "the buckets must have at least two edges");
  if (!std::is_sorted(edges.begin(), edges.end(), Less{}) || std::isnan(edges.back())) {
    throw_usage(call, "the edges of the buckets must be numbers in ascending order");
  }
}

DistinctCounter distinct_counter(const UserCall& call, double relative_sd) {
  constexpr double kFinest = 0.0003;  // 16 MiB for each counter.
  if (!(relative_sd >= kFinest)) {
    throw_usage(call, fmt::format("the accuracy ({}) must be at least {}", relative_sd, kFinest));
  }
  const double bits = std::max(std::ceil(2 * std::log2(1.054 / relative_sd)), 4.0);
  return {std::vector<std::uint8_t>(std::size_t{1} << static_cast<int>(bits))};
}

}  // namespace iskra::detail
