// The driver's side of histogram and count_approx_distinct.
#pragma once

#include <iskra/detail/engine/statistics.h>
#include <iskra/detail/plan/node.h>
#include <iskra/stat_counter.h>

namespace iskra::detail {

// The edges of `count` buckets of equal width. Throws UsageError if `stats` is empty, or has seen
// an infinity or a NaN.
std::vector<double> even_buckets(const UserCall& call, const StatCounter& stats,
                                 std::int64_t count);

// Throws UsageError unless there are at least two edges, in ascending order.
void check_buckets(const UserCall& call, const std::vector<double>& edges);

// An empty counter with that relative standard deviation. Throws UsageError if none can have it.
DistinctCounter distinct_counter(const UserCall& call, double relative_sd);

}  // namespace iskra::detail
