// The arithmetic of stats, histogram and count_approx_distinct.
#include <fmt/core.h>
#include <iskra/rdd/numbers.h>

#include <cmath>

namespace iskra {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// Unlike std::min and std::max, these keep a NaN.
double least(double a, double b) {
  return std::isnan(a) || std::isnan(b) ? kNan : std::min(a, b, Less{});
}
double most(double a, double b) { return std::max(a, b, Less{}); }

}  // namespace

StatCounter& StatCounter::merge(double value) {
  const double distance = value - mean_;
  mean_ += distance / static_cast<double>(++count_);
  squares_ += distance * (value - mean_);
  min_ = least(min_, value);
  max_ = most(max_, value);
  return *this;
}

StatCounter& StatCounter::merge(const StatCounter& other) {
  if (count_ == 0 || other.count_ == 0) return *this = count_ == 0 ? other : *this;
  const auto mine = static_cast<double>(count_);
  const auto theirs = static_cast<double>(other.count_);
  const double distance = other.mean_ - mean_;
  squares_ += other.squares_ + distance * distance * mine * theirs / (mine + theirs);
  // Moving the mean of the larger side loses the least.
  mean_ = mine >= theirs ? mean_ + distance * theirs / (mine + theirs)
                         : other.mean_ - distance * mine / (mine + theirs);
  count_ += other.count_;
  min_ = least(min_, other.min_);
  max_ = most(max_, other.max_);
  return *this;
}

double StatCounter::variance() const {
  return count_ == 0 ? kNan : squares_ / static_cast<double>(count_);
}
double StatCounter::sample_variance() const {
  return count_ <= 1 ? kNan : squares_ / static_cast<double>(count_ - 1);
}
double StatCounter::stdev() const { return std::sqrt(variance()); }
double StatCounter::sample_stdev() const { return std::sqrt(sample_variance()); }

void Codec<StatCounter>::encode(Writer& out, const StatCounter& stats) {
  out.write(std::tuple(stats.count_, stats.mean_, stats.squares_, stats.min_, stats.max_));
}

StatCounter Codec<StatCounter>::decode(Reader& in) {
  StatCounter stats;
  in.read_into(stats.count_);
  for (double* field : {&stats.mean_, &stats.squares_, &stats.min_, &stats.max_})
    in.read_into(*field);
  return stats;
}

namespace detail {

std::vector<double> even_buckets(const Step& step, const StatCounter& stats, std::int64_t count) {
  constexpr int kMostBuckets = 1 << 24;
  if (count < 1 || count > kMostBuckets) {
    throw_usage(
        step, fmt::format("the number of buckets ({}) must be from 1 to {}", count, kMostBuckets));
  }
  if (!std::isfinite(stats.min()) || !std::isfinite(stats.max())) {
    throw_usage(step, "the RDD is empty, or holds an infinity or a NaN");
  }
  if (stats.min() == stats.max()) count = 1;
  std::vector<double> edges(count + 1, stats.max());
  for (int i = 0; i < count; ++i) edges[i] = stats.min() + i * (stats.max() - stats.min()) / count;
  return edges;
}

void check_buckets(const Step& step, const std::vector<double>& edges) {
  if (edges.size() < 2) throw_usage(step, "the buckets must have at least two edges");
  if (!std::is_sorted(edges.begin(), edges.end(), Less{}) || std::isnan(edges.back())) {
    throw_usage(step, "the edges of the buckets must be numbers in ascending order");
  }
}

int bucket_of(const std::vector<double>& edges, bool even, double value) {
  const int last = static_cast<int>(edges.size()) - 2;
  if (even) {
    if (!(value >= edges.front() && value <= edges.back())) return -1;
    const double position = (value - edges.front()) / (edges.back() - edges.front()) * (last + 1);
    return std::isnan(position) ? 0 : std::min(static_cast<int>(position), last);
  }
  if (Less{}(edges.back(), value)) return -1;
  const auto above = std::upper_bound(edges.begin(), edges.end(), value, Less{});
  return std::min(static_cast<int>(above - edges.begin()) - 1, last);
}

DistinctCounter DistinctCounter::with_accuracy(const Step& step, double relative_sd) {
  constexpr double kFinest = 0.0003;  // 16 MiB for each counter.
  if (!(relative_sd >= kFinest)) {
    throw_usage(step, fmt::format("the accuracy ({}) must be at least {}", relative_sd, kFinest));
  }
  const double bits = std::max(std::ceil(2 * std::log2(1.054 / relative_sd)), 4.0);
  return {std::vector<std::uint8_t>(std::size_t{1} << static_cast<int>(bits))};
}

void DistinctCounter::merge(const DistinctCounter& other) {
  for (std::size_t i = 0; i < ranks.size(); ++i) ranks[i] = std::max(ranks[i], other.ranks[i]);
}

// Ertl's estimator, which needs no table of biases: a series stands in for the empty registers.
std::int64_t DistinctCounter::estimate() const {
  const auto size = static_cast<double>(ranks.size());
  double empty = 0;
  double sum = 0;
  for (const std::uint8_t rank : ranks) (rank == 0 ? empty : sum) += std::ldexp(1.0, -rank);
  if (empty == size) return 0;
  double power = empty / size;
  sum += empty;
  for (double weight = 1; power > 0; weight *= 2) {
    power *= power;
    sum += size * power * weight;
  }
  return std::llround(size * size / (2 * std::log(2.0) * sum));
}

}  // namespace detail
}  // namespace iskra
