// The arithmetic of stats, histogram and count_approx_distinct.
#include <iskra/detail/engine/statistics.h>
#include <iskra/stat_counter.h>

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

void DistinctCounter::merge(const DistinctCounter& other) {
  for (std::size_t i = 0; i < ranks.size(); ++i) ranks[i] = std::max(ranks[i], other.ranks[i]);
}

// Ertl's estimator, which needs no table of biases: a series stands in for the empty registers.
std::int64_t DistinctCounter::estimate() const {
  const auto size = static_cast<double>(ranks.size());
  double empty = 0;
  double sum = 0;
  for (const std::uint8_t rank : ranks) {
    if (rank == 0) {
      empty += 1;
    } else {
      sum += std::ldexp(1.0, -rank);
    }
  }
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
