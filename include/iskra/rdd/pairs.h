// The operations that an RDD has only when its records are std::pair<K, V>: aggregations by key,
// joins, sorts and lookups. Any thread of the driver may call them, and a task may not.
//
// Most of them must bring equal keys together. Their parameter `by` chooses the partitioner for
// that (see Partitioning in iskra/partitioner.h), and the result keeps it. An input that already
// has that partitioner is not shuffled. Keys and values that are shuffled must be serializable.
//
// iskra/rdd.h has the rules that all operations share. In the comments here, K and V are this RDD's
// key and value types, and W is the value type of `other`. A result that is shuffled or returned
// holds a std::string wherever those types hold a std::string_view.
#pragma once

#include <iskra/rdd/actions.h>

namespace iskra::detail {

// The base class that gives an RDD of pairs its operations by key. Programs call them on an Rdd,
// and never name this class.
template <class T>
class PairOperations : public Actions<T> {
  // The key type, with a std::string in place of each view.
  using K = Owned<typename T::first_type>;

  // The value type, with a std::string in place of each view.
  using V = Owned<typename T::second_type>;

  // How to partition the keys: a number of partitions, a partitioner, or {} for the default.
  using By = Partitioning<K>;

 public:
  // Returns an Rdd<K> with the key of each pair, repeats included. Nothing runs until an action,
  // and there is no shuffle.
  auto keys(CallSite site = CallSite::current()) const {
    return mapped(this->self(), {"keys", site}, TakeKey{}, kDropsPartitioner);
  }

  // Returns an Rdd<V> with the value of each pair. Nothing runs until an action, and there is no
  // shuffle.
  auto values(CallSite site = CallSite::current()) const {
    return mapped(this->self(), {"values", site}, TakeValue{}, kDropsPartitioner);
  }

  // Returns an Rdd<std::pair<K, U>> with `f(value)` in place of each value, where U is the type
  // that `f` returns. Unlike map, it keeps the partitioner. Nothing runs until an action, and there
  // is no shuffle.
  //
  // `f` is copied to the executors, so it may capture only plain data by value; pass anything else
  // with iskra::bind.
  template <class F>
  auto map_values(F f, CallSite site = CallSite::current()) const {
    using Value = typename T::second_type;
    const auto& checked = record_function<Returns::kRecord, Value>(f);
    using G = std::remove_cvref_t<decltype(checked)>;
    const auto on_value = [](G& g, T& pair) {
      return std::pair<typename T::first_type, Plain<CallResult<G, Value>>>(
          std::move(pair.first), detail::call(g, pair.second));
    };
    return mapped(this->self(), {"map_values", site}, iskra::bind(on_value, checked),
                  kKeepsPartitioner, kind_for<G, CallArgument<G, Value>>());
  }

  // Returns an Rdd<std::pair<K, U>> that pairs each key with every element of `f(value)`. `f`
  // returns a range of U: a container, a view, a std::optional or a Generator. It keeps the
  // partitioner. Nothing runs until an action, and there is no shuffle.
  //
  // If `f` returns a view into the value, it must take the value by reference. It is copied to the
  // executors, so it may capture only plain data by value; pass anything else with iskra::bind.
  template <class F>
  auto flat_map_values(F f, CallSite site = CallSite::current()) const {
    const auto& g = record_function<Returns::kRange, typename T::second_type>(f);
    using G = std::remove_cvref_t<decltype(g)>;
    using Values = FlatMapStream<T, G, true>;
    check_range_function<G, typename T::second_type, typename Values::Range>();
    return Access::rdd<typename Values::Out>(
        narrow_node(this->node_, {"flat_map_values", site},
                    kind_for<G, CallArgument<G, typename T::second_type>>(), stream_id<Values>(),
                    shipped(g), kKeepsPartitioner));
  }

  // ---- Aggregation

  // Combines the values of each key into a total, and returns an Rdd<std::pair<K, C>> with one
  // record for each key, where C is the type that `create` returns. `create(value)` starts a total,
  // `merge_value(total, value)` adds a value to one, and `merge_combiners(total, other_total)`
  // joins two totals of the same key. Each merging function either returns the new total, or takes
  // the total as a plain reference and changes it. All three are copied to the executors.
  //
  // It shuffles, unless this RDD already has the chosen partitioner. `by` is a number of
  // partitions, a partitioner, or {} for the default. With `map_side_combine`, each task combines
  // its own values first, so that less is shuffled; turn that off if a total is no smaller than its
  // values.
  template <class Create, class MergeValue, class MergeCombiners>
  auto combine_by_key(Create create, MergeValue merge_value, MergeCombiners merge_combiners,
                      const By& by = {}, Flag map_side_combine = true,
                      CallSite site = CallSite::current()) const {
    check_shippable<Create>();
    return combined(this->self(), {"combine_by_key", site}, create, merge_value, merge_combiners,
                    chosen(by), map_side_combine);
  }

  // Returns one pair for each key, whose value is all of that key's values combined by `f(total,
  // value)`. It shuffles, unless this RDD already has the chosen partitioner. Each task combines
  // its own values first, so that less is shuffled. `by` is a number of partitions, a partitioner,
  // or {} for the default.
  //
  // `f` must be associative, and either returns the new total, or takes the total as a plain
  // reference and changes it. It is copied to the executors, so it may capture only plain data by
  // value; pass anything else with iskra::bind.
  template <class F>
    requires(!std::convertible_to<F, By>)
  Rdd<Owned<T>> reduce_by_key(F f, const By& by = {}, CallSite site = CallSite::current()) const {
    const auto& g = combining_function<V, V>(f);
    return combined(this->self(), {"reduce_by_key", site}, Identity{}, g, g, chosen(by));
  }

  // Does the same as reduce_by_key(f, partitioner), with the arguments in Spark's order.
  template <PartitionerOf<K> P, class F>
  Rdd<Owned<T>> reduce_by_key(P partitioner, F f, CallSite site = CallSite::current()) const {
    return reduce_by_key(f, By(std::move(partitioner)), site);
  }

  // Returns one pair for each key, whose value is `zero` combined with all of that key's values by
  // `f(total, value)`. A key may start from `zero` several times, so `zero` must change nothing, as
  // 0 in a sum. It shuffles, unless this RDD already has the chosen partitioner. `by` is a number
  // of partitions, a partitioner, or {} for the default.
  //
  // `f` must be associative, and either returns the new total, or takes the total as a plain
  // reference and changes it. It is copied to the executors, so it may capture only plain data by
  // value; pass anything else with iskra::bind. Throws UsageError if `zero` is an integer that does
  // not fit in V.
  template <class F, std::convertible_to<V> Zero = V>
  Rdd<Owned<T>> fold_by_key(Zero zero, const By& by, F f, CallSite site = CallSite::current()) const
    requires(!std::same_as<F, CallSite>)
  {
    const auto& g = combining_function<V, V>(f);
    return aggregated(this->self(), {"fold_by_key", site}, converted<V>(std::move(zero)), g, g,
                      chosen(by));
  }

  // Returns one pair for each key, whose value is `zero` combined with all of that key's values by
  // `f(total, value)`. It is fold_by_key(zero, by, f) with the default partitioner, and shuffles
  // unless this RDD already has that partitioner.
  template <class F, std::convertible_to<V> Zero = V>
  Rdd<Owned<T>> fold_by_key(Zero zero, F f, CallSite site = CallSite::current()) const {
    return fold_by_key(std::move(zero), By(), f, site);
  }

  // Returns an Rdd<std::pair<K, C>> with one total for each key, where C is the type of `zero`, or
  // std::string for a literal or a view. A total starts as a copy of `zero`, `add(total, value)`
  // adds a value to it, and `merge(total, other_total)` joins two totals of the same key. A key may
  // start from `zero` several times, so merging `zero` into a total must change nothing.
  //
  // It shuffles, unless this RDD already has the chosen partitioner. `by` is a number of
  // partitions, a partitioner, or {} for the default. Each function either returns the new total,
  // or takes the total as a plain reference and changes it. Both are copied to the executors.
  template <class Zero, class Add, class Merge>
  auto aggregate_by_key(Zero zero, const By& by, Add add, Merge merge,
                        CallSite site = CallSite::current()) const {
    using C = KeptZero<Zero>;
    return aggregated(this->self(), {"aggregate_by_key", site}, C(own(zero)),
                      combining_function<C, V>(add), combining_function<C, C>(merge), chosen(by));
  }

  // Returns an Rdd<std::pair<K, C>> with one total for each key, where C is the type of `zero`. It
  // is aggregate_by_key(zero, by, add, merge) with the default partitioner, and shuffles unless
  // this RDD already has that partitioner.
  template <class Zero, class Add, class Merge>
  auto aggregate_by_key(Zero zero, Add add, Merge merge,
                        CallSite site = CallSite::current()) const {
    return aggregate_by_key(std::move(zero), By(), add, merge, site);
  }

  // Returns an Rdd<std::pair<K, std::vector<V>>> with one record for each key, which holds all of
  // that key's values. It shuffles, unless this RDD already has the chosen partitioner. `by` is a
  // number of partitions, a partitioner, or {} for the default.
  //
  // The job fails if the values of one key do not fit in a task's memory. If you need only a total
  // of them, reduce_by_key and aggregate_by_key shuffle less and have no such limit.
  auto group_by_key(const By& by = {}, CallSite site = CallSite::current()) const {
    return grouped({"group_by_key", site}, by, this->self());
  }

  // Returns an Rdd<std::pair<K, std::int64_t>> with a HyperLogLog estimate of how many different
  // values each key has. `relative_sd` is an estimate's standard deviation as a fraction of the
  // true count; halving it takes four times the memory for every key. Throws UsageError if it is
  // below 0.0003.
  //
  // It shuffles, unless this RDD already has the chosen partitioner. If V uses an == and a
  // std::hash of its own, it always shuffles twice. `by` is a number of partitions, a partitioner,
  // or {} for the default.
  auto count_approx_distinct_by_key(double relative_sd = 0.05, const By& by = {},
                                    CallSite site = CallSite::current()) const {
    const UserCall call{"count_approx_distinct_by_key", site};
    const DistinctCounter zero = distinct_counter(call, relative_sd);
    const auto estimates = [&](const auto& rdd) {
      return aggregated(rdd, call, zero, CountDistinct{}, MergeCounters{}, chosen(by))
          .map_values(fn<&DistinctCounter::estimate>, site);
    };
    if constexpr (kUsesOwnHash<V>) {
      return estimates(this->self().distinct(std::max(this->partitions(), 1), site));
    } else {
      return estimates(this->self());
    }
  }

  // ---- Partitioning and order

  // Returns the same pairs, each in the partition that `by` gives its key. The result keeps that
  // partitioner, so later joins and aggregations on it need no shuffle. It shuffles, unless this
  // RDD already has the chosen partitioner. `by` is a number of partitions, a partitioner, or {}
  // for the default.
  Rdd<Owned<T>> partition_by(const By& by, CallSite site = CallSite::current()) const {
    const UserCall call{"partition_by", site};
    const PartitionerPtr partitioner = chosen(by);
    if (is_partitioned_by(this->node_, partitioner)) return owned(this->self(), site);
    return Access::rdd<Owned<T>>(
        keyed_node({partitioned_input(this->self(), call, partitioner)}, call, NodeKind::kPerRecord,
                   Registered<&read_shuffle<Owned<T>>>::kId, {}, partitioner));
  }

  // Returns the same pairs, each shuffled to a random partition whatever its key. Equal keys do not
  // meet, so the result has no partitioner. Throws UsageError if the number of partitions in
  // `random` is not positive.
  Rdd<Owned<T>> partition_by(RandomPartitioner random, CallSite site = CallSite::current()) const {
    return redistributed(this->self(), {"partition_by", site}, Registered<&write_at_random<T>>::kId,
                         random.partitions(), shipped(RandomShuffleArguments{random.seed()}));
  }

  // Returns the pairs sorted across all partitions by key, in the order of iskra::Less, or in the
  // reverse order if `ascending` is false. It shuffles into `partitions` partitions, by default as
  // many as this RDD has, and into fewer if there are few different keys. The result has a
  // RangePartitioner.
  //
  // To choose the ranges of several partitions, this call runs jobs that sample the keys. They
  // compute a small part of this RDD, or else all of it, which is then kept for the sort. Throws
  // UsageError if `partitions` is not positive, and JobError if the sampling fails.
  //
  // Keys of more than 1 KiB are sampled by their first KiB. If that does not tell them apart, one
  // more job samples as many whole keys as fit in a quarter of a task slot's memory, and the result
  // has at most that many partitions.
  Rdd<Owned<T>> sort_by_key(std::same_as<bool> auto ascending, std::optional<int> partitions = {},
                            CallSite site = CallSite::current()) const {
    return sorted(this->self(), this->node_, {"sort_by_key", site}, Less{}, ascending, partitions);
  }

  // Works like sort_by_key(true, partitions), but puts a key `a` before a key `b` if `less(a, b)`
  // is true. That is slower than the keys' own order, and the result has no partitioner.
  // std::less and std::greater only choose a direction of the keys' own order.
  //
  // `less` must be a strict weak order, as for std::sort. It is copied to the executors, so it may
  // capture only plain data by value; pass anything else with iskra::bind.
  template <MayBeComparator Before>
  Rdd<Owned<T>> sort_by_key(Before less, std::optional<int> partitions = {},
                            CallSite site = CallSite::current()) const {
    return sorted_by_comparator(this->self(), this->node_, {"sort_by_key", site}, less, partitions);
  }

  // Returns the pairs in ascending order of their keys, in at most as many partitions as this RDD
  // has. It shuffles, and with several partitions this call runs jobs that sample the keys.
  // The overload with `ascending` has the details.
  Rdd<Owned<T>> sort_by_key(CallSite site = CallSite::current()) const {
    return sort_by_key(true, {}, site);
  }

  // Returns a partitioner that cuts this RDD's keys into `partitions` ranges with about equally
  // many records, or into fewer if there are few different keys. For more than one range, it runs
  // jobs that sample the keys. Throws UsageError if `partitions` is not positive, and
  // JobError if the sampling fails.
  RangePartitioner<K> range_partitioner(int partitions, Flag ascending = true,
                                        CallSite site = CallSite::current()) const {
    check_ordered<K>();
    Rdd<T> pairs = this->self();
    return RangePartitioner<K>(
        choose_bounds(pairs, {"range_partitioner", site}, partitions, Less{}, std::identity{}),
        ascending);
  }

  // Returns the pairs placed as partition_by(by) would place them, with each partition in ascending
  // order of its keys. It shuffles, unless this RDD already has the chosen partitioner. Unlike
  // sort_by_key, it runs no job to sample the keys. `by` is a number of partitions, a partitioner,
  // or {} for the default.
  Rdd<Owned<T>> repartition_and_sort_within_partitions(const By& by,
                                                       CallSite site = CallSite::current()) const {
    return repartition_and_sort_within_partitions(by, Less{}, site);
  }

  // Does the same in the order of a comparator; see sort_by_key(less). It keeps the partitioner.
  template <MayBeComparator Before>
  Rdd<Owned<T>> repartition_and_sort_within_partitions(const By& by, Before less,
                                                       CallSite site = CallSite::current()) const {
    return in_order_of<T>(less, [&](const auto& order, bool ascending) {
      return sorted_within(this->self(), {"repartition_and_sort_within_partitions", site},
                           chosen(by), order, ascending, kKeepsPartitioner);
    });
  }

  // Returns the pairs whose keys lie from `lower` to `upper`, both included, in the order of
  // iskra::Less. Nothing runs until an action, and there is no shuffle.
  //
  // If this RDD has a RangePartitioner, as it does after sort_by_key, the result has only the
  // partitions that can hold such keys, and no partitioner. Any other partitioner is kept.
  Rdd<T> filter_by_range(const K& lower, const K& upper,
                         CallSite site = CallSite::current()) const {
    const UserCall call{"filter_by_range", site};
    NodePtr candidates = this->node_;
    const std::optional<AnyPartitioner> partitioner = this->partitioner();
    if (const auto* ranges = partitioner ? partitioner->as<RangePartitioner<K>>() : nullptr) {
      const auto [first, last] = std::minmax({(*ranges)(lower), (*ranges)(upper)});
      std::vector<int> kept;
      for (int partition = first; partition <= last; ++partition) kept.push_back(partition);
      candidates = pruned_node(candidates, call, kept);
    }
    const auto in_range = [](const K& least, const K& most, const T& pair) {
      const K key = own(pair.first);
      return !Less{}(key, least) && !Less{}(most, key);
    };
    return filtered(Access::rdd<T>(candidates), call, iskra::bind(in_range, lower, upper));
  }

  // Returns a random sample, as `sample` does, but with the fraction that `fractions` gives for
  // each pair's key. It keeps the partitioner. Nothing runs until an action, and there is no
  // shuffle. Without a `seed`, the Context takes the next of a sequence that is the same in every
  // run.
  //
  // Throws UsageError unless each fraction is from 0 to 1, or with replacement from 0 to a billion.
  // The job fails if it meets a key that has no fraction.
  Rdd<Owned<T>> sample_by_key(Flag with_replacement, const Map<K, double>& fractions,
                              std::optional<std::uint64_t> seed = {},
                              CallSite site = CallSite::current()) const {
    const UserCall call{"sample_by_key", site};
    for (const auto& [key, fraction] : fractions) check_fraction(call, with_replacement, fraction);
    const auto look_up = [](const Map<K, double>& all, const Owned<T>& pair) {
      const auto found = all.find(pair.first);
      if (found == all.end()) throw UsageError("sample_by_key has no fraction for one of the keys");
      return found->second;
    };
    return sampled(this->self(), call, with_replacement, iskra::bind(look_up, fractions),
                   seed_or_next(this->node_, seed));
  }

  // ---- Joins and other operations on several RDDs

  // Returns an Rdd<std::pair<K, std::pair<V, W>>> with a record for every two pairs, one from each
  // RDD, that have the same key. W is the value type of `other`, whose key type must be K.
  //
  // It shuffles each input that does not already have the chosen partitioner. `by` is a number of
  // partitions, a partitioner, or {} for the default. Each task holds its part of the smaller side
  // in memory or on disk, and streams the other past it. Where the sizes are not known, as for an
  // input that is not shuffled, it holds `other`.
  template <class U>
  auto join(const Rdd<U>& other, const By& by = {}, CallSite site = CallSite::current()) const {
    return joined<JoinKind::kInner>({"join", site}, by, this->self(), other);
  }

  // Returns an Rdd<std::pair<K, std::pair<V, std::optional<W>>>>, where W is the value type of
  // `other`. It has the matches that join finds, and also each pair of this RDD whose key is not in
  // `other`, with an empty optional.
  //
  // It shuffles each input that does not already have the chosen partitioner. `by` is a number of
  // partitions, a partitioner, or {} for the default. Tasks hold one side, as for join.
  template <class U>
  auto left_outer_join(const Rdd<U>& other, const By& by = {},
                       CallSite site = CallSite::current()) const {
    return joined<JoinKind::kLeftOuter>({"left_outer_join", site}, by, this->self(), other);
  }

  // Returns an Rdd<std::pair<K, std::pair<std::optional<V>, W>>>, where W is the value type of
  // `other`. It has the matches that join finds, and also each pair of `other` whose key is not in
  // this RDD, with an empty optional.
  //
  // It shuffles each input that does not already have the chosen partitioner. `by` is a number of
  // partitions, a partitioner, or {} for the default. Tasks hold one side, as for join.
  template <class U>
  auto right_outer_join(const Rdd<U>& other, const By& by = {},
                        CallSite site = CallSite::current()) const {
    return joined<JoinKind::kRightOuter>({"right_outer_join", site}, by, this->self(), other);
  }

  // Returns an Rdd<std::pair<K, std::pair<std::optional<V>, std::optional<W>>>>, where W is the
  // value type of `other`. It has the matches that join finds, and also each pair of either RDD
  // that has no match, with an empty optional for the missing side.
  //
  // It shuffles each input that does not already have the chosen partitioner. `by` is a number of
  // partitions, a partitioner, or {} for the default. Tasks hold one side, as for join.
  template <class U>
  auto full_outer_join(const Rdd<U>& other, const By& by = {},
                       CallSite site = CallSite::current()) const {
    return joined<JoinKind::kFullOuter>({"full_outer_join", site}, by, this->self(), other);
  }

  // Returns the Rdd<std::pair<K, std::pair<V, W>>> that join returns, but with no shuffle. W is the
  // value type of `small`, whose key type must be K. The result has this RDD's partitions, order
  // and partitioner, and the matches of one pair come in the order of `small`.
  //
  // This call runs a job that collects `small`, and broadcasts it for as long as the result, or an
  // RDD made from the result, exists. Each executor builds one table of it, which its tasks share.
  //
  // Throws JobError if that job fails, or if `small` is larger than `iskra.driver.maxResultSize`.
  // A later job fails if the table needs more than one task slot's memory. Use join for such an
  // RDD.
  template <class U>
  auto broadcast_join(const Rdd<U>& small, CallSite site = CallSite::current()) const {
    return broadcast_joined<JoinKind::kInner>({"broadcast_join", site}, this->self(), small);
  }

  // Returns the Rdd<std::pair<K, std::pair<V, std::optional<W>>>> that left_outer_join returns, but
  // with no shuffle. It has the matches that broadcast_join finds, and also each pair of this RDD
  // whose key is not in `small`, with an empty optional.
  //
  // This call runs a job that collects `small`. It keeps this RDD's partitions, order and
  // partitioner, and has the limits and errors of broadcast_join.
  template <class U>
  auto broadcast_left_outer_join(const Rdd<U>& small, CallSite site = CallSite::current()) const {
    return broadcast_joined<JoinKind::kLeftOuter>({"broadcast_left_outer_join", site}, this->self(),
                                                  small);
  }

  // Returns the pairs of this RDD whose key is not in `other`. The values of `other` are ignored,
  // and may have any type. It shuffles each input that does not already have the chosen
  // partitioner.
  //
  // `by` is a number of partitions or a partitioner. Without it, the result has this RDD's
  // partitioner, or else is hashed into as many partitions as this RDD has.
  template <class U>
  Rdd<Owned<T>> subtract_by_key(const Rdd<U>& other, By by = {},
                                CallSite site = CallSite::current()) const {
    if (!Access::erased(by)) {
      const PartitionerPtr own = grouping_partitioner<K>(this->node_);
      by = own ? By(Access::partitioner(own)) : By(std::max(this->partitions(), 1));
    }
    const auto others = other.map_values([](const auto&) { return std::monostate{}; }, site);
    return joined<JoinKind::kLeftOnly>({"subtract_by_key", site}, by, this->self(), others);
  }

  // Returns an Rdd<std::pair<K, std::pair<std::vector<V>, std::vector<W>>>>, where W is the value
  // type of `second`. It has one record for each key of either RDD, with that key's values from
  // each; one of the vectors may be empty.
  //
  // It shuffles each input that does not already have the chosen partitioner. `by` is a number of
  // partitions, a partitioner, or {} for the default. The job fails if the values of one key do not
  // fit in a task's memory.
  template <class B>
  auto cogroup(const Rdd<B>& second, const By& by = {}, CallSite site = CallSite::current()) const {
    return grouped({"cogroup", site}, by, this->self(), second);
  }

  // Works like cogroup(second, by) for three RDDs. Returns an Rdd<std::pair<K,
  // std::tuple<std::vector<V>, std::vector<W>, std::vector<X>>>>, where W and X are the value types
  // of `second` and `third`.
  template <class B, class C>
  auto cogroup(const Rdd<B>& second, const Rdd<C>& third, const By& by = {},
               CallSite site = CallSite::current()) const {
    return grouped({"cogroup", site}, by, this->self(), second, third);
  }

  // Works like cogroup(second, by) for four RDDs. Returns an Rdd<std::pair<K,
  // std::tuple<std::vector<V>, std::vector<W>, std::vector<X>, std::vector<Y>>>>, where W, X and Y
  // are the value types of `second`, `third` and `fourth`.
  template <class B, class C, class D>
  auto cogroup(const Rdd<B>& second, const Rdd<C>& third, const Rdd<D>& fourth, const By& by = {},
               CallSite site = CallSite::current()) const {
    return grouped({"cogroup", site}, by, this->self(), second, third, fourth);
  }

  // ---- Operations for skewed data, in which a few keys have most of the records

  // Returns what reduce_by_key(f, by) returns, but spreads the work on a very frequent key over
  // several tasks. It deals each key's values into `salts` groups, reduces each group, and then
  // reduces the groups' totals. So it always shuffles twice.
  //
  // `f` must be commutative as well as associative. Throws UsageError if `salts` is not positive.
  template <class F>
  Rdd<Owned<T>> reduce_by_key_salted(F f, int salts, const By& by = {},
                                     CallSite site = CallSite::current()) const {
    const UserCall call{"reduce_by_key_salted", site};
    const PartitionerPtr partitioner = chosen(by);
    const auto partial = combined(salted(call, salts), call, Identity{}, f, f,
                                  hash_partitioner<std::pair<K, int>>(partitioner->partitions()));
    return combined(mapped(partial, call, Unsalting{}, kDropsPartitioner), call, Identity{}, f, f,
                    partitioner);
  }

  // Returns the Rdd<std::pair<K, std::pair<V, W>>> that join returns, but spreads the work on a key
  // that is very frequent in this RDD over several tasks. It deals each key's pairs into `salts`
  // groups, and copies every pair of `other` once for each group, so `other` should be small.
  //
  // It always shuffles both RDDs, into `partitions` partitions or the default number, and the
  // result has no partitioner. Throws UsageError if `salts` or `partitions` is not positive.
  template <class U>
  auto join_salted(const Rdd<U>& other, int salts, std::optional<int> partitions = {},
                   CallSite site = CallSite::current()) const {
    const UserCall call{"join_salted", site};
    const auto copy = [salts](const U& pair) {
      return std::views::iota(0, salts) | std::views::transform([&pair](int salt) {
               return std::pair(std::pair(pair.first, salt), pair.second);
             });
    };
    using Salted = Partitioning<std::pair<K, int>>;
    const auto matches = joined<JoinKind::kInner>(
        call, partitions ? Salted(*partitions) : Salted(), salted(call, salts),
        flat_mapped(other, call, copy, kDropsPartitioner));
    return mapped(matches, call, Unsalting{}, kDropsPartitioner);
  }

  // ---- Actions

  // Runs a job, and returns a Map<K, std::int64_t> of how many pairs have each key. It shuffles the
  // counts, unless the default partitioner is one that this RDD already has. All the different keys
  // must fit in the driver's memory. Throws JobError if the job fails.
  auto count_by_key(CallSite site = CallSite::current()) const {
    return counted_by_key(this->self(), {"count_by_key", site});
  }

  // Runs a job, and returns all pairs as a Map<K, V>. Of several values for a key, the last in
  // partition order is kept. Every pair travels to the driver, and must fit in its memory. Throws
  // JobError if the job fails.
  auto collect_as_map(CallSite site = CallSite::current()) const {
    return to_map(collected(this->self(), {"collect_as_map", site}), KeepLast{});
  }

  // Runs a job, and returns a Map<K, V> with each key's values combined by `f(total, value)`. There
  // is no shuffle: each task combines its partition, and the driver merges the results.
  //
  // `f` must be associative, and either returns the new total, or takes the total as a plain
  // reference and changes it. It is copied to the executors, so it may capture only plain data by
  // value; pass anything else with iskra::bind. Throws UsageError if the RDD has no partitions, and
  // JobError if the job fails.
  template <class F>
  auto reduce_by_key_locally(F f, CallSite site = CallSite::current()) const {
    const UserCall call{"reduce_by_key_locally", site};
    if (this->partitions() == 0) throw_empty(call);
    return to_map(collected(combined(this->self(), call, Identity{}, f, f, nullptr), call),
                  [&f](V& total, V&& value) { fold_into(f, total, std::move(value)); });
  }

  // Runs a job, and returns the values of all pairs whose key is `key`, or an empty vector if there
  // are none. If the RDD's partitioner says where the key lies, the job reads only that partition.
  // Throws JobError if the job fails.
  std::vector<V> lookup(const K& key, CallSite site = CallSite::current()) const {
    const UserCall call{"lookup", site};
    check_hashable<K>();
    std::vector<int> partitions = all_partitions(this->node_);
    KeyAudit().see(key);
    const PartitionerPtr partitioner = grouping_partitioner<K>(this->node_);
    if (const auto* typed = for_key<K>(partitioner); typed != nullptr && !partitions.empty()) {
      partitions = {typed->partition_of(key)};
    }
    const auto has_key = [](const K& wanted, const T& pair) {
      return same_key(wanted, pair.first);
    };
    std::vector<V> found;
    Collector(filtered(this->self(), call, iskra::bind(has_key, key)).values(site), call)
        .append(found, partitions);
    return found;
  }

 protected:
  using Actions<T>::Actions;

 private:
  // Returns the partitioner that `by` names, or the default for this RDD if `by` is empty.
  [[nodiscard]] PartitionerPtr chosen(const By& by) const { return choose(by, {this->node_}); }

  // Returns an Rdd<std::pair<std::pair<K, int>, V>> in which each key is paired with a salt, a
  // number that cycles from 0 to `salts` - 1. Throws UsageError if `salts` is not positive.
  [[nodiscard]] auto salted(const UserCall& call, int salts) const {
    if (salts < 1) throw_usage(call, "the number of salts must be positive");
    return mapped(this->self(), call, Salting{{}, salts, 0}, kDropsPartitioner);
  }
};

}  // namespace iskra::detail
