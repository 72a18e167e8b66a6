// The actions that an Rdd<T> has only when T is a number: sums, statistics and histograms. Any
// thread of the driver may call them, and a task may not.
//
// iskra/rdd.h has the rules that all operations share.
#pragma once

#include <iskra/rdd/actions.h>
#include <iskra/stat_counter.h>

namespace iskra {

// The result of `histogram(count)`: buckets of equal width, and how many numbers each holds.
struct Histogram {
  // The edges of the buckets, in ascending order. There is one more edge than there are buckets.
  std::vector<double> buckets;

  // counts[i] is how many numbers lie from buckets[i] up to, but not including, buckets[i + 1]. The
  // last bucket includes its right edge too.
  std::vector<std::int64_t> counts;
};

namespace detail {

// The base class that gives an RDD of numbers its numeric actions. Programs call them on an Rdd,
// and never name this class.
template <class T>
class NumberOperations : public Actions<T> {
  // The type in which integers are summed.
  using Integer = std::conditional_t<std::is_same_v<T, std::uint64_t>, T, std::int64_t>;

  // The type that `sum` returns: a 64-bit integer, or floating point that is at least a double.
  using Sum =
      std::conditional_t<std::is_floating_point_v<T>, std::common_type_t<T, double>, Integer>;

 public:
  // Runs a job, and returns the sum of the numbers, or 0 if there are none. Integers give an exact
  // std::int64_t and floating point gives a double, except that std::uint64_t and long double keep
  // their type.
  //
  // Throws JobError if the job fails, as it does when the integers of one partition overflow.
  // Throws UsageError if they overflow only when the driver adds the partitions' sums.
  Sum sum(CallSite site = CallSite::current()) const {
    return aggregate_all(this->self(), {"sum", site}, Sum{}, CheckedSum{}, CheckedSum{});
  }

  // Runs one job, and returns the count, mean, variance, minimum and maximum of the numbers, which
  // are taken as doubles. Throws UsageError if the RDD has no partitions, and JobError if the job
  // fails.
  StatCounter stats(CallSite site = CallSite::current()) const { return gather({"stats", site}); }

  // Runs a job, and returns the arithmetic mean, or 0 if all partitions are empty. Throws
  // UsageError if the RDD has no partitions, and JobError if the job fails.
  double mean(CallSite site = CallSite::current()) const { return gather({"mean", site}).mean(); }

  // Runs a job, and returns the population variance, which divides by the count. It is NaN if all
  // partitions are empty. Throws UsageError if the RDD has no partitions, and JobError if the job
  // fails.
  double variance(CallSite site = CallSite::current()) const {
    return gather({"variance", site}).variance();
  }

  // Runs a job, and returns the population standard deviation, the square root of variance(). It is
  // NaN if all partitions are empty. Throws UsageError if the RDD has no partitions, and JobError
  // if the job fails.
  double stdev(CallSite site = CallSite::current()) const {
    return gather({"stdev", site}).stdev();
  }

  // Runs a job, and returns the sample variance, which divides by one less than the count. It is
  // NaN for fewer than two numbers. Throws UsageError if the RDD has no partitions, and JobError if
  // the job fails.
  double sample_variance(CallSite site = CallSite::current()) const {
    return gather({"sample_variance", site}).sample_variance();
  }

  // Runs a job, and returns the sample standard deviation, the square root of sample_variance(). It
  // is NaN for fewer than two numbers. Throws UsageError if the RDD has no partitions, and JobError
  // if the job fails.
  double sample_stdev(CallSite site = CallSite::current()) const {
    return gather({"sample_stdev", site}).sample_stdev();
  }

  // Returns `count` buckets of equal width from the least number to the greatest, with how many
  // numbers each holds. If all numbers are equal, there is one bucket. It runs two jobs: one finds
  // the extremes, and one counts.
  //
  // Throws UsageError if `count` is not from 1 to 16,777,216, or if the RDD is empty or holds an
  // infinity or a NaN. Throws JobError if a job fails, or if the RDD keeps changing between the
  // jobs.
  Histogram histogram(std::integral auto count, CallSite site = CallSite::current()) const {
    const UserCall call{"histogram", site};
    return retry_if_input_changed([&] {
      const StatCounter stats = gather(call);
      Histogram result{even_buckets(call, stats, static_cast<std::int64_t>(count)), {}};
      result.counts = histogram(result.buckets, true, site);
      std::int64_t counted = 0;
      for (const std::int64_t each : result.counts) counted += each;
      if (counted != stats.count()) throw_input_changed(call);
      return result;
    });
  }

  // Runs a job, and returns how many numbers lie between each two neighbouring edges in `buckets`.
  // A bucket includes its left edge, and the last one also its right edge. NaN and numbers outside
  // the edges are not counted.
  //
  // `even_buckets` is your promise that the edges are evenly spaced, so that a bucket is found by
  // arithmetic and not by a search. Throws UsageError unless there are at least two edges, in
  // ascending order. Throws JobError if the job fails.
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
  // Runs the job behind stats, mean, the variances and the even histogram. `call` is the operation
  // that errors name. Throws UsageError if the RDD has no partitions.
  [[nodiscard]] StatCounter gather(const UserCall& call) const {
    if (this->partitions() == 0) throw_empty(call);
    const auto add = [](StatCounter& stats, T value) { stats.merge(static_cast<double>(value)); };
    const auto merge = [](StatCounter& stats, const StatCounter& other) { stats.merge(other); };
    return aggregate_all(this->self(), call, StatCounter{}, add, merge);
  }
};

}  // namespace detail
}  // namespace iskra
