// The actions of an RDD of numbers. docs/api.md describes each.
#pragma once

#include <iskra/rdd/actions.h>
#include <iskra/stat_counter.h>

namespace iskra {

struct Histogram {
  std::vector<double> buckets;  // The edges; one more than there are counts.
  std::vector<std::int64_t> counts;
};

namespace detail {

template <class T>
class NumberOperations : public Actions<T> {
  using Integer = std::conditional_t<std::is_same_v<T, std::uint64_t>, T, std::int64_t>;
  using Sum =
      std::conditional_t<std::is_floating_point_v<T>, std::common_type_t<T, double>, Integer>;

 public:
  // Exact for integers.
  Sum sum(CallSite site = CallSite::current()) const {
    return aggregate_all(this->self(), {"sum", site}, Sum{}, CheckedSum{}, CheckedSum{});
  }

  StatCounter stats(CallSite site = CallSite::current()) const { return gather({"stats", site}); }
  double mean(CallSite site = CallSite::current()) const { return gather({"mean", site}).mean(); }
  double variance(CallSite site = CallSite::current()) const {
    return gather({"variance", site}).variance();
  }
  double stdev(CallSite site = CallSite::current()) const {
    return gather({"stdev", site}).stdev();
  }
  double sample_variance(CallSite site = CallSite::current()) const {
    return gather({"sample_variance", site}).sample_variance();
  }
  double sample_stdev(CallSite site = CallSite::current()) const {
    return gather({"sample_stdev", site}).sample_stdev();
  }

  // Even buckets from the least number to the greatest.
  Histogram histogram(std::integral auto count, CallSite site = CallSite::current()) const {
    const UserCall call{"histogram", site};
    return restarting([&] {
      const StatCounter stats = gather(call);
      Histogram result{even_buckets(call, stats, static_cast<std::int64_t>(count)), {}};
      result.counts = histogram(result.buckets, true, site);
      std::int64_t counted = 0;
      for (const std::int64_t each : result.counts) counted += each;
      if (counted != stats.count()) throw_input_changed(call);
      return result;
    });
  }

  // A bucket includes its left edge, and the last also its right.
  std::vector<std::int64_t> histogram(const std::vector<double>& buckets, bool even_buckets = false,
                                      CallSite site = CallSite::current()) const {
    using Counts = std::vector<std::int64_t>;
    const UserCall call{"histogram", site};
    check_buckets(call, buckets);
    const auto add = [even_buckets](const std::vector<double>& edges, Counts& counts, T value) {
      const int bucket = bucket_of(edges, even_buckets, static_cast<double>(value));
      if (bucket >= 0) ++counts[bucket];
    };
    const auto merge = [](Counts& counts, const Counts& other) {
      for (std::size_t i = 0; i < counts.size(); ++i) counts[i] += other[i];
    };
    return aggregate_all(this->self(), call, Counts(buckets.size() - 1), iskra::bind(add, buckets),
                         merge);
  }

 protected:
  using Actions<T>::Actions;

 private:
  [[nodiscard]] StatCounter gather(const UserCall& call) const {
    if (this->partitions() == 0) throw_empty(call);
    const auto add = [](StatCounter& stats, T value) { stats.merge(static_cast<double>(value)); };
    const auto merge = [](StatCounter& stats, const StatCounter& other) { stats.merge(other); };
    return aggregate_all(this->self(), call, StatCounter{}, add, merge);
  }
};

}  // namespace detail
}  // namespace iskra
