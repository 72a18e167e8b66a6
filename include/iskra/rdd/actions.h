// The actions of every Rdd<T>. docs/api.md describes each.
#pragma once

#include <iskra/detail/plan/file_formats.h>
#include <iskra/detail/plan/reductions.h>
#include <iskra/detail/plan/statistics.h>
#include <iskra/future.h>
#include <iskra/map.h>
#include <iskra/rdd/shuffle.h>

namespace iskra::detail {

template <class T>
auto counted_by_key(const Rdd<T>& rdd, const UserCall& call) {
  using K = Owned<typename T::first_type>;
  const auto one = [](T& pair) { return std::pair(std::move(pair.first), std::int64_t{1}); };
  const auto ones = mapped(rdd, call, one, kKeepsPartitioner);
  const auto totals = combined(ones, call, Identity{}, std::plus<>{}, std::plus<>{},
                               choose(Partitioning<K>(), {Access::node(ones)}));
  return to_map(collected(totals, call), KeepLast{});
}

template <class T>
Generator<Owned<T>> iterate_locally(Rdd<T> rdd, UserCall call) {
  const Collector collector(rdd, call);
  for (int partition = 0; partition < rdd.partitions(); ++partition) {
    std::vector<Owned<T>> records;
    collector.append(records, std::vector(1, partition));
    for (auto&& record : records) co_yield std::move(record);
  }
}

template <class T>
class Actions : public ShuffleOperations<T> {
  using Record = Owned<T>;

 public:
  std::vector<Record> collect(CallSite site = CallSite::current()) const {
    return collected(this->self(), {"collect", site});
  }

  std::int64_t count(CallSite site = CallSite::current()) const {
    std::int64_t total = 0;
    for (const auto part : counts(this->self(), {"count", site}, all_partitions(this->node_)))
      total += part;
    return total;
  }

  std::vector<Record> take(std::int64_t count, CallSite site = CallSite::current()) const {
    return taken(this->self(), {"take", site}, count);
  }

  Record first(CallSite site = CallSite::current()) const {
    std::vector<Record> records = taken(this->self(), {"first", site}, 1);
    if (records.empty()) throw_empty({"first", site});
    return std::move(records.front());
  }

  bool is_empty(CallSite site = CallSite::current()) const {
    const UserCall call{"is_empty", site};
    const auto present =
        mapped(this->self(), call, [](const T&) { return true; }, kDropsPartitioner);
    return taken(present, call, 1).empty();
  }

  template <class Before = Less>
  std::vector<Record> take_ordered(std::int64_t count, Before before = {},
                                   CallSite site = CallSite::current()) const {
    return smallest(this->self(), {"take_ordered", site}, count, before);
  }

  template <class Before = Less>
  std::vector<Record> top(std::int64_t count, Before before = {},
                          CallSite site = CallSite::current()) const {
    const auto after = [](Before& less, const Record& a, const Record& b) { return less(b, a); };
    return smallest(this->self(), {"top", site}, count, iskra::bind(after, before));
  }

  std::vector<Record> take_sample(Flag with_replacement, std::int64_t count,
                                  std::optional<std::uint64_t> seed = {},
                                  CallSite site = CallSite::current()) const {
    const UserCall call{"take_sample", site};
    if (count < 0) throw_usage(call, "a negative number of elements was requested");
    if (count == 0) return {};
    return restarting([&, chosen = seed_or_next(this->node_, seed)] {
      return sample_exactly(this->self(), call, with_replacement, count, chosen);
    });
  }

  template <class F>
  Record reduce(F f, CallSite site = CallSite::current()) const {
    return reduce_all(this->self(), {"reduce", site}, f);
  }

  template <class F, std::convertible_to<Record> Zero = Record>
  Record fold(Zero zero, F f, CallSite site = CallSite::current()) const {
    return aggregate_all(this->self(), {"fold", site}, converted<Record>(std::move(zero)), f, f);
  }

  template <class Zero, class Add, class Merge>
  auto aggregate(Zero zero, Add add, Merge merge, CallSite site = CallSite::current()) const {
    return aggregate_all(this->self(), {"aggregate", site}, KeptZero<Zero>(own(zero)), add, merge);
  }

  template <class F>
  Record tree_reduce(F f, int depth = 2, CallSite site = CallSite::current()) const {
    const UserCall call{"tree_reduce", site};
    const auto add = on_optionals<Record>(f);
    return value_or_throw(
        aggregate_in_tree(this->self(), call, std::optional<Record>(), add, add, depth), call);
  }

  template <class Zero, class Add, class Merge>
  auto tree_aggregate(Zero zero, Add add, Merge merge, int depth = 2,
                      CallSite site = CallSite::current()) const {
    return aggregate_in_tree(this->self(), {"tree_aggregate", site}, KeptZero<Zero>(own(zero)), add,
                             merge, depth);
  }

  template <class Before = Less>
  Record min(Before before = {}, CallSite site = CallSite::current()) const {
    const auto keep = [](Before& less, Record& least, Record&& record) {
      if (less(std::as_const(record), std::as_const(least))) least = std::move(record);
    };
    return reduce_all(this->self(), {"min", site}, iskra::bind(keep, before));
  }

  template <class Before = Less>
  Record max(Before before = {}, CallSite site = CallSite::current()) const {
    const auto keep = [](Before& less, Record& most, Record&& record) {
      if (less(std::as_const(most), std::as_const(record))) most = std::move(record);
    };
    return reduce_all(this->self(), {"max", site}, iskra::bind(keep, before));
  }

  auto count_by_value(CallSite site = CallSite::current()) const {
    const UserCall call{"count_by_value", site};
    return counted_by_key(mapped(this->self(), call, AsKey{}, kDropsPartitioner), call);
  }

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

  template <class F>
  void foreach (F f, CallSite site = CallSite::current()) const {
    const auto visit = [](F& g, const Compute&, Input<T>& input) {
      input.for_each([&](T& record) { (void)detail::call(g, record); });
      return std::monostate{};
    };
    summaries(this->self(), {"foreach", site, true}, iskra::bind(visit, std::move(f)));
  }

  template <class F>
  void foreach_partition(F f, CallSite site = CallSite::current()) const {
    const auto visit = iskra::bind([](F& g, Records<Record>& records) { (void)g(records); }, f);
    run_action(this->node_, {"foreach_partition", site, true},
               Registered<&apply_to_partition<T, std::remove_const_t<decltype(visit)>>>::kId,
               shipped(visit), all_partitions(this->node_));
  }

  // Runs a job for each partition as the iteration reaches it, and holds one at a time.
  Generator<Record> to_local_iterator(CallSite site = CallSite::current()) const {
    return iterate_locally(this->self(), {"to_local_iterator", site});
  }

  void save_as_text_file(const std::string& folder, SaveMode mode = SaveMode::kErrorIfExists,
                         CallSite site = CallSite::current()) const {
    save_as_text_file(folder, Compression::kNone, mode, site);
  }
  void save_as_text_file(const std::string& folder, Compression compression,
                         SaveMode mode = SaveMode::kErrorIfExists,
                         CallSite site = CallSite::current()) const {
    check_printable<T>();
    save_text_file(
        {this->node_, {"save_as_text_file", site}, Registered<&save_text<T>>::kId, folder, mode},
        compression);
  }

  void save_as_csv_file(const std::string& folder, const CsvOptions& options = {},
                        SaveMode mode = SaveMode::kErrorIfExists,
                        CallSite site = CallSite::current()) const {
    save_csv(sink<&write_csv>({"save_as_csv_file", site}, folder, mode), row_of<T>(), options);
  }

  void save_as_json_file(const std::string& folder, const JsonOptions& options = {},
                         SaveMode mode = SaveMode::kErrorIfExists,
                         CallSite site = CallSite::current()) const {
    save_json(sink<&write_json>({"save_as_json_file", site}, folder, mode), row_of<T>(), options);
  }

  void save_as_parquet_file(const std::string& folder, const ParquetOptions& options = {},
                            SaveMode mode = SaveMode::kErrorIfExists,
                            CallSite site = CallSite::current()) const {
    save_parquet(sink<&write_parquet>({"save_as_parquet_file", site}, folder, mode), row_of<T>(),
                 options);
  }

  void save_as_sequence_file(const std::string& folder, const SequenceFileOptions& options = {},
                             SaveMode mode = SaveMode::kErrorIfExists,
                             CallSite site = CallSite::current()) const
    requires IsPair<T>
  {
    save_sequence_file(sink<&write_sequence_file>({"save_as_sequence_file", site}, folder, mode),
                       row_of<T>(), options);
  }

  void save_as_csv_file(const std::string& folder, SaveMode mode,
                        CallSite site = CallSite::current()) const {
    save_as_csv_file(folder, {}, mode, site);
  }
  void save_as_json_file(const std::string& folder, SaveMode mode,
                         CallSite site = CallSite::current()) const {
    save_as_json_file(folder, {}, mode, site);
  }
  void save_as_parquet_file(const std::string& folder, SaveMode mode,
                            CallSite site = CallSite::current()) const {
    save_as_parquet_file(folder, {}, mode, site);
  }
  void save_as_sequence_file(const std::string& folder, SaveMode mode,
                             CallSite site = CallSite::current()) const
    requires IsPair<T>
  {
    save_as_sequence_file(folder, {}, mode, site);
  }

  void save_as_object_file(const std::string& folder, SaveMode mode = SaveMode::kErrorIfExists,
                           CallSite site = CallSite::current()) const {
    save_object_file(sink<&write_object_file>({"save_as_object_file", site}, folder, mode),
                     type_text<T>());
  }

  Future<std::vector<Record>> collect_async(CallSite site = CallSite::current()) const {
    return Future<std::vector<Record>>([rdd = this->self(), site] { return rdd.collect(site); });
  }
  Future<std::int64_t> count_async(CallSite site = CallSite::current()) const {
    return Future<std::int64_t>([rdd = this->self(), site] { return rdd.count(site); });
  }
  Future<std::vector<Record>> take_async(std::int64_t count,
                                         CallSite site = CallSite::current()) const {
    return Future<std::vector<Record>>(
        [rdd = this->self(), count, site] { return rdd.take(count, site); });
  }
  template <class F>
  Future<void> foreach_async(F f, CallSite site = CallSite::current()) const {
    return Future<void>([rdd = this->self(), f, site] { rdd.foreach (f, site); });
  }
  template <class F>
  Future<void> foreach_partition_async(F f, CallSite site = CallSite::current()) const {
    return Future<void>([rdd = this->self(), f, site] { rdd.foreach_partition(f, site); });
  }

 protected:
  using ShuffleOperations<T>::ShuffleOperations;

 private:
  template <FormatWriter Write>
  [[nodiscard]] Sink sink(const UserCall& call, const std::string& folder, SaveMode mode) const {
    return {this->node_, call, Registered<&save_records<T, Write>>::kId, folder, mode};
  }
};

}  // namespace iskra::detail
