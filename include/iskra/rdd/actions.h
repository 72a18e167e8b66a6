// The actions of every Rdd<T>. An action runs one job or more and waits for them, and then returns
// a result to the driver or has saved one. Any thread of the driver may call them, and a task may
// not.
//
// iskra/rdd.h has the rules that all operations share. In this file, `Record` is Owned<T>: T with a
// std::string in place of each std::string_view.
#pragma once

#include <iskra/detail/plan/file_formats.h>
#include <iskra/detail/plan/reductions.h>
#include <iskra/detail/plan/statistics.h>
#include <iskra/future.h>
#include <iskra/map.h>
#include <iskra/rdd/shuffle.h>

namespace iskra::detail {

// Runs a job with a shuffle, and returns a Map<K, std::int64_t> of how many pairs have each key. It
// is the body of both count_by_key and count_by_value.
template <class T>
auto counted_by_key(const Rdd<T>& rdd, const UserCall& call) {
  using K = Owned<typename T::first_type>;
  const auto one = [](T& pair) { return std::pair(std::move(pair.first), std::int64_t{1}); };
  const auto ones = mapped(rdd, call, one, kKeepsPartitioner);
  const auto totals = combined(ones, call, Identity{}, std::plus<>{}, std::plus<>{},
                               choose(Partitioning<K>(), {Access::node(ones)}));
  return to_map(collected(totals, call), KeepLast{});
}

// The coroutine behind to_local_iterator. It takes its arguments by value, because it goes on
// running after that call has returned.
template <class T>
Generator<Owned<T>> iterate_locally(Rdd<T> rdd, UserCall call) {
  const Collector collector(rdd, call);
  for (int partition = 0; partition < rdd.partitions(); ++partition) {
    std::vector<Owned<T>> records;
    collector.append(records, std::vector(1, partition));
    for (auto&& record : records) co_yield std::move(record);
  }
}

// The base class that gives every Rdd<T> its actions. Programs call them on an Rdd, and never name
// this class.
template <class T>
class Actions : public ShuffleOperations<T> {
  // The type in which records reach the driver: T with a std::string in place of each view.
  using Record = Owned<T>;

 public:
  // Runs a job, and returns all records in the order of their partitions. They must fit in the
  // driver's memory. Throws JobError if the job fails, as it does when the result is larger than
  // `iskra.driver.maxResultSize`.
  std::vector<Record> collect(CallSite site = CallSite::current()) const {
    return collected(this->self(), {"collect", site});
  }

  // Runs a job, and returns the number of records. Throws JobError if the job fails.
  std::int64_t count(CallSite site = CallSite::current()) const {
    std::int64_t total = 0;
    for (const auto part : counts(this->self(), {"count", site}, all_partitions(this->node_)))
      total += part;
    return total;
  }

  // Returns the first `count` records in the order of their partitions: all of them if there are
  // fewer, and none if `count` is not positive. It runs a job on the first partition, and further
  // jobs on more partitions until it has enough. Throws JobError if a job fails.
  std::vector<Record> take(std::int64_t count, CallSite site = CallSite::current()) const {
    return taken(this->self(), {"take", site}, count);
  }

  // Returns the first record, running jobs as take(1) does. Throws UsageError if there is no
  // record, and JobError if a job fails.
  Record first(CallSite site = CallSite::current()) const {
    std::vector<Record> records = taken(this->self(), {"first", site}, 1);
    if (records.empty()) throw_empty({"first", site});
    return std::move(records.front());
  }

  // Returns whether the RDD has no record. It runs jobs as take(1) does, and so stops at the first
  // record that it finds. Throws JobError if a job fails.
  bool is_empty(CallSite site = CallSite::current()) const {
    const UserCall call{"is_empty", site};
    const auto present =
        mapped(this->self(), call, [](const T&) { return true; }, kDropsPartitioner);
    return taken(present, call, 1).empty();
  }

  // Runs a job, and returns the `count` smallest records in ascending order, or all of them if
  // there are fewer. It needs no shuffle, but each task returns up to `count` records. If `count`
  // is not positive, it returns none and runs no job.
  //
  // `before(a, b)` says whether `a` is smaller, as a comparison for std::sort does. It is copied to
  // the executors, so it may capture only plain data by value; pass anything else with iskra::bind.
  // Throws JobError if the job fails.
  template <class Before = Less>
  std::vector<Record> take_ordered(std::int64_t count, Before before = {},
                                   CallSite site = CallSite::current()) const {
    return smallest(this->self(), {"take_ordered", site}, count, before);
  }

  // Runs a job, and returns the `count` largest records in descending order, or all of them if
  // there are fewer. It needs no shuffle, but each task returns up to `count` records. If `count`
  // is not positive, it returns none and runs no job.
  //
  // `before(a, b)` says whether `a` is smaller, as a comparison for std::sort does. It is copied to
  // the executors, so it may capture only plain data by value; pass anything else with iskra::bind.
  // Throws JobError if the job fails.
  template <class Before = Less>
  std::vector<Record> top(std::int64_t count, Before before = {},
                          CallSite site = CallSite::current()) const {
    const auto after = [](Before& less, const Record& a, const Record& b) { return less(b, a); };
    return smallest(this->self(), {"top", site}, count, iskra::bind(after, before));
  }

  // Returns `count` records drawn at random, in random order. Without replacement it returns at
  // most all records, and an empty RDD gives none either way. It runs two jobs: one counts the
  // records, and one fetches those that were drawn. Without a `seed`, the Context takes the next of
  // a sequence that is the same in every run.
  //
  // Throws UsageError if `count` is negative. Throws JobError if a job fails, or if the RDD keeps
  // changing between the jobs.
  std::vector<Record> take_sample(Flag with_replacement, std::int64_t count,
                                  std::optional<std::uint64_t> seed = {},
                                  CallSite site = CallSite::current()) const {
    const UserCall call{"take_sample", site};
    if (count < 0) throw_usage(call, "a negative number of elements was requested");
    if (count == 0) return {};
    return retry_if_input_changed([&, chosen = seed_or_next(this->node_, seed)] {
      return sample_exactly(this->self(), call, with_replacement, count, chosen);
    });
  }

  // Runs a job, and returns all records combined into one by `f(total, record)`. Each task combines
  // its partition, and the driver combines those totals in partition order. So `f` must be
  // associative, but need not be commutative.
  //
  // `f` either returns the new total, or takes the total as a plain reference and changes it. It is
  // copied to the executors, so it may capture only plain data by value; pass anything else with
  // iskra::bind. Throws UsageError if there is no record, and JobError if the job fails.
  template <class F>
  Record reduce(F f, CallSite site = CallSite::current()) const {
    return reduce_all(this->self(), {"reduce", site}, combining_function<Record, Record>(f));
  }

  // Runs a job, and returns all records combined by `f(total, record)`, or `zero` for an RDD
  // without partitions. Each partition starts from `zero`, and so does the driver when it combines
  // their totals in partition order. So `zero` must change nothing, as 0 in a sum, and `f` must be
  // associative.
  //
  // `f` either returns the new total, or takes the total as a plain reference and changes it. It is
  // copied to the executors, so it may capture only plain data by value; pass anything else with
  // iskra::bind. Throws UsageError if `zero` is an integer that does not fit in a record, and
  // JobError if the job fails.
  template <class F, std::convertible_to<Record> Zero = Record>
  Record fold(Zero zero, F f, CallSite site = CallSite::current()) const {
    const auto& g = combining_function<Record, Record>(f);
    return aggregate_all(this->self(), {"fold", site}, converted<Record>(std::move(zero)), g, g);
  }

  // Runs a job, and returns a total of the type of `zero`, which may differ from the record type. A
  // string literal or a view as `zero` gives a std::string. Each task starts from `zero` and calls
  // `add(total, record)`. The driver starts from `zero` too, and calls `merge(total, other_total)`
  // in partition order. So merging `zero` into a total must change nothing.
  //
  // The total must be serializable. Each function either returns the new total, or takes the total
  // as a plain reference and changes it. `add` is copied to the executors, so it may capture only
  // plain data by value; pass anything else with iskra::bind. Throws JobError if the job fails.
  template <class Zero, class Add, class Merge>
  auto aggregate(Zero zero, Add add, Merge merge, CallSite site = CallSite::current()) const {
    using C = KeptZero<Zero>;
    return aggregate_all(this->self(), {"aggregate", site}, C(own(zero)),
                         combining_function<C, Record>(add), merge);
  }

  // Returns all records combined by `f`, as reduce does, but first merges the partitions' totals on
  // the executors, so that the driver receives only a few. It runs one job. `depth` is the intended
  // number of levels of merging, and each level before the driver's is a shuffle; few partitions
  // need none.
  //
  // Totals do not meet in partition order, so `f` must be commutative as well as associative.
  // Throws UsageError if there is no record or `depth` is below 1, and JobError if the job fails.
  template <class F>
  Record tree_reduce(F f, int depth = 2, CallSite site = CallSite::current()) const {
    const UserCall call{"tree_reduce", site};
    const auto add = on_optionals<Record>(combining_function<Record, Record>(f));
    return value_or_throw(
        aggregate_in_tree(this->self(), call, std::optional<Record>(), add, add, depth), call);
  }

  // Returns a total of the type of `zero`, as aggregate does, but first merges the partitions'
  // totals on the executors, so that the driver receives only a few. It runs one job. `depth` is
  // the intended number of levels of merging, and each level before the driver's is a shuffle; few
  // partitions need none.
  //
  // Totals do not meet in partition order, so `merge` must be commutative as well as associative.
  // Both functions are copied to the executors. Throws UsageError if `depth` is below 1, and
  // JobError if the job fails.
  template <class Zero, class Add, class Merge>
  auto tree_aggregate(Zero zero, Add add, Merge merge, int depth = 2,
                      CallSite site = CallSite::current()) const {
    return aggregate_in_tree(this->self(), {"tree_aggregate", site}, KeptZero<Zero>(own(zero)), add,
                             merge, depth);
  }

  // Runs a job, and returns the smallest record; of several that tie, the first. `before(a, b)`
  // says whether `a` is smaller, and is copied to the executors. Throws UsageError if there is no
  // record, and JobError if the job fails.
  template <class Before = Less>
  Record min(Before before = {}, CallSite site = CallSite::current()) const {
    const auto keep = [](Before& less, Record& least, Record&& record) {
      if (less(std::as_const(record), std::as_const(least))) least = std::move(record);
    };
    return reduce_all(this->self(), {"min", site}, iskra::bind(keep, before));
  }

  // Runs a job, and returns the largest record; of several that tie, the first. `before(a, b)` says
  // whether `a` is smaller, and is copied to the executors. Throws UsageError if there is no
  // record, and JobError if the job fails.
  template <class Before = Less>
  Record max(Before before = {}, CallSite site = CallSite::current()) const {
    const auto keep = [](Before& less, Record& most, Record&& record) {
      if (less(std::as_const(most), std::as_const(record))) most = std::move(record);
    };
    return reduce_all(this->self(), {"max", site}, iskra::bind(keep, before));
  }

  // Runs a job with a shuffle, and returns a Map<Owned<T>, std::int64_t> of how often each record
  // occurs. All the different records must fit in the driver's memory. Throws JobError if the job
  // fails.
  auto count_by_value(CallSite site = CallSite::current()) const {
    const UserCall call{"count_by_value", site};
    return counted_by_key(mapped(this->self(), call, AsKey{}, kDropsPartitioner), call);
  }

  // Runs a job, and returns a HyperLogLog estimate of the number of different records.
  // `relative_sd` is the estimate's standard deviation as a fraction of the true count; halving it
  // takes four times the memory. It shuffles only if T uses an == and a std::hash of its own.
  //
  // Throws UsageError if `relative_sd` is below 0.0003, and JobError if the job fails.
  std::int64_t count_approx_distinct(double relative_sd = 0.05,
                                     CallSite site = CallSite::current()) const {
    const UserCall call{"count_approx_distinct", site};
    const DistinctCounter zero = distinct_counter(call, relative_sd);
    const auto estimate = [&](const auto& rdd) {
      return aggregate_all(rdd, call, zero, CountDistinct{}, MergeCounters{}).estimate();
    };
    if constexpr (kUsesOwnHash<T>) {
      return this->partitions() == 0 ? 0 : estimate(this->self().distinct({}, site));
    } else {
      return estimate(this->self());
    }
  }

  // Runs a job that calls `f(record)` for each record, on the executors, and ignores what `f`
  // returns. A task that is tried again repeats its calls, so their effects should be safe to
  // repeat.
  //
  // `f` is copied to the executors, so it may capture only plain data by value; pass anything else
  // with iskra::bind. To bring a value back to the driver, use an accumulator. Throws JobError if
  // the job fails.
  template <class F>
  void foreach (F f, CallSite site = CallSite::current()) const {
    const auto& checked = record_function<Returns::kAnything, T>(f);
    const auto visit = [](std::remove_cvref_t<decltype(checked)>& g, const Compute&,
                          Input<T>& input) {
      input.for_each([&](T& record) { (void)detail::call(g, record); });
      return std::monostate{};
    };
    summaries(this->self(), {"foreach", site, true}, iskra::bind(visit, checked));
  }

  // Runs a job that calls `f(records)` once for each partition, on the executors. `f` takes a
  // Records<Owned<T>>&. It suits work with a costly start, such as opening a connection. A task
  // that is tried again repeats its call, so the effects should be safe to repeat.
  //
  // `f` is copied to the executors, so it may capture only plain data by value; pass anything else
  // with iskra::bind. Throws JobError if the job fails.
  template <class F>
  void foreach_partition(F f, CallSite site = CallSite::current()) const {
    const auto& checked = record_function<Returns::kAnything, Records<Record>&>(f);
    using G = std::remove_cvref_t<decltype(checked)>;
    const auto visit =
        iskra::bind([](G& g, Records<Record>& records) { (void)g(records); }, checked);
    run_action(this->node_, {"foreach_partition", site, true},
               Registered<&apply_to_partition<T, std::remove_const_t<decltype(visit)>>>::kId,
               shipped(visit), all_partitions(this->node_));
  }

  // Returns all records, in partition order, as a single-pass range that holds one partition at a
  // time in the driver's memory. This call runs nothing: the iteration runs a job for each
  // partition as it reaches it, and throws JobError if that job fails.
  Generator<Record> to_local_iterator(CallSite site = CallSite::current()) const {
    return iterate_locally(this->self(), {"to_local_iterator", site});
  }

  // Runs a job that writes each record as a line of text, into one file for each partition:
  // `folder`/part-00000 and so on. An empty _SUCCESS file marks the output as whole. The fields of
  // a pair, a tuple or an ISKRA_RECORD struct have tabs between them, and nothing is escaped; for
  // another layout, map to std::string first.
  //
  // By default `folder` must not exist yet; SaveMode::kOverwrite replaces it. Throws IoError if
  // `mode` does not allow the destination or the output cannot be committed, and JobError if the
  // job fails.
  void save_as_text_file(const std::string& folder, SaveMode mode = SaveMode::kErrorIfExists,
                         CallSite site = CallSite::current()) const {
    save_as_text_file(folder, Compression::kNone, mode, site);
  }

  // Works like save_as_text_file(folder, mode), but compresses each file and gives it an ending
  // such as .gz. Throws UsageError for Compression::kSnappy, which is only for Parquet.
  void save_as_text_file(const std::string& folder, Compression compression,
                         SaveMode mode = SaveMode::kErrorIfExists,
                         CallSite site = CallSite::current()) const {
    check_printable<T>();
    save_text_file(
        {this->node_, {"save_as_text_file", site}, Registered<&save_text<T>>::kId, folder, mode},
        compression);
  }

  // Runs a job that writes the records as CSV, into one file in `folder` for each partition. T is a
  // pair, a tuple or an ISKRA_RECORD struct, and each field is a column.
  //
  // Throws UsageError if a field is a container, a struct or Bytes, or if an option is not valid.
  // Throws IoError if `mode` does not allow the destination or the output cannot be committed, and
  // JobError if the job fails.
  void save_as_csv_file(const std::string& folder, const CsvOptions& options = {},
                        SaveMode mode = SaveMode::kErrorIfExists,
                        CallSite site = CallSite::current()) const {
    save_csv(sink<&write_csv>({"save_as_csv_file", site}, folder, mode), row_of<T>(), options);
  }

  // Runs a job that writes each record as a JSON object on a line of its own, into one file in
  // `folder` for each partition. T is a pair, a tuple or an ISKRA_RECORD struct, and each field is
  // a member. An empty std::optional is left out.
  //
  // Throws UsageError if JSON cannot hold a field's type, or if an option is not valid. Throws
  // IoError if `mode` does not allow the destination or the output cannot be committed, and
  // JobError if the job fails.
  void save_as_json_file(const std::string& folder, const JsonOptions& options = {},
                         SaveMode mode = SaveMode::kErrorIfExists,
                         CallSite site = CallSite::current()) const {
    save_json(sink<&write_json>({"save_as_json_file", site}, folder, mode), row_of<T>(), options);
  }

  // Runs a job that writes the records as Parquet, into one file in `folder` for each partition. T
  // is a pair, a tuple or an ISKRA_RECORD struct, and each field is a column. The executors need
  // the program iskra-connector.
  //
  // Throws UsageError if Parquet cannot hold a field's type, or if an option is not valid. Throws
  // IoError if `mode` does not allow the destination or the output cannot be committed, and
  // JobError if the job fails.
  void save_as_parquet_file(const std::string& folder, const ParquetOptions& options = {},
                            SaveMode mode = SaveMode::kErrorIfExists,
                            CallSite site = CallSite::current()) const {
    save_parquet(sink<&write_parquet>({"save_as_parquet_file", site}, folder, mode), row_of<T>(),
                 options);
  }

  // Runs a job that writes the pairs as Hadoop SequenceFiles, one in `folder` for each partition.
  //
  // Throws UsageError for Compression::kSnappy, and unless the key and the value are each a signed
  // integer, float, double, bool, std::string, Bytes or std::monostate. Throws IoError if `mode`
  // does not allow the destination or the output cannot be committed, and JobError if the job
  // fails.
  void save_as_sequence_file(const std::string& folder, const SequenceFileOptions& options = {},
                             SaveMode mode = SaveMode::kErrorIfExists,
                             CallSite site = CallSite::current()) const
    requires IsPair<T>
  {
    save_sequence_file(sink<&write_sequence_file>({"save_as_sequence_file", site}, folder, mode),
                       row_of<T>(), options);
  }

  // Runs a job that saves the records as CSV, with the default CsvOptions and the given `mode`.
  void save_as_csv_file(const std::string& folder, SaveMode mode,
                        CallSite site = CallSite::current()) const {
    save_as_csv_file(folder, {}, mode, site);
  }

  // Runs a job that saves the records as JSON Lines, with the default JsonOptions and the given
  // `mode`.
  void save_as_json_file(const std::string& folder, SaveMode mode,
                         CallSite site = CallSite::current()) const {
    save_as_json_file(folder, {}, mode, site);
  }

  // Runs a job that saves the records as Parquet, with the default ParquetOptions and the given
  // `mode`.
  void save_as_parquet_file(const std::string& folder, SaveMode mode,
                            CallSite site = CallSite::current()) const {
    save_as_parquet_file(folder, {}, mode, site);
  }

  // Runs a job that saves the pairs as uncompressed SequenceFiles, with the given `mode`.
  void save_as_sequence_file(const std::string& folder, SaveMode mode,
                             CallSite site = CallSite::current()) const
    requires IsPair<T>
  {
    save_as_sequence_file(folder, {}, mode, site);
  }

  // Runs a job that writes the records in Iskra's own binary format, into one file in `folder` for
  // each partition. T may be any serializable type, and Context::object_file reads the files back.
  //
  // Throws IoError if `mode` does not allow the destination or the output cannot be committed, and
  // JobError if the job fails.
  void save_as_object_file(const std::string& folder, SaveMode mode = SaveMode::kErrorIfExists,
                           CallSite site = CallSite::current()) const {
    save_object_file(sink<&write_object_file>({"save_as_object_file", site}, folder, mode),
                     type_text<T>());
  }

  // Starts collect on a thread of its own, and returns once the job is submitted. The future's
  // `get` returns all records, or throws what collect would have thrown.
  Future<std::vector<Record>> collect_async(CallSite site = CallSite::current()) const {
    return Future<std::vector<Record>>([rdd = this->self(), site] { return rdd.collect(site); });
  }

  // Starts count on a thread of its own, and returns once the job is submitted. The future's `get`
  // returns the number of records, or throws what count would have thrown.
  Future<std::int64_t> count_async(CallSite site = CallSite::current()) const {
    return Future<std::int64_t>([rdd = this->self(), site] { return rdd.count(site); });
  }

  // Starts take(count) on a thread of its own, and returns once the first job is submitted. The
  // future's `get` returns the first `count` records, or throws what take would have thrown.
  Future<std::vector<Record>> take_async(std::int64_t count,
                                         CallSite site = CallSite::current()) const {
    return Future<std::vector<Record>>(
        [rdd = this->self(), count, site] { return rdd.take(count, site); });
  }

  // Starts foreach(f) on a thread of its own, and returns once the job is submitted. The future's
  // `get` waits for the job, and throws what foreach would have thrown.
  template <class F>
  Future<void> foreach_async(F f, CallSite site = CallSite::current()) const {
    return Future<void>([rdd = this->self(), f, site] { rdd.foreach (f, site); });
  }

  // Starts foreach_partition(f) on a thread of its own, and returns once the job is submitted. The
  // future's `get` waits for the job, and throws what foreach_partition would have thrown.
  template <class F>
  Future<void> foreach_partition_async(F f, CallSite site = CallSite::current()) const {
    return Future<void>([rdd = this->self(), f, site] { rdd.foreach_partition(f, site); });
  }

 protected:
  using ShuffleOperations<T>::ShuffleOperations;

 private:
  // Describes a save of this RDD whose tasks write their files with `Write`. The result refers to
  // this handle and to `folder`, so it must not outlive either.
  template <FormatWriter Write>
  [[nodiscard]] Sink sink(const UserCall& call, const std::string& folder, SaveMode mode) const {
    return {this->node_, call, Registered<&save_records<T, Write>>::kId, folder, mode};
  }
};

}  // namespace iskra::detail
