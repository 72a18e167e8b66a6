// The operations of an Rdd<std::pair<K, V>>. docs/api.md describes each.
#pragma once

#include <iskra/rdd/actions.h>

namespace iskra::detail {

template <class T>
class PairOperations : public Actions<T> {
  using K = Owned<typename T::first_type>;
  using V = Owned<typename T::second_type>;
  using By = Partitioning<K>;

 public:
  auto keys(CallSite site = CallSite::current()) const {
    return mapped(this->self(), {"keys", site}, TakeKey{}, kDropsPartitioner);
  }

  auto values(CallSite site = CallSite::current()) const {
    return mapped(this->self(), {"values", site}, TakeValue{}, kDropsPartitioner);
  }

  template <class F>
  auto map_values(F f, CallSite site = CallSite::current()) const {
    using Value = typename T::second_type;
    check_shippable<F>();
    const auto on_value = [](F& g, T& pair) {
      return std::pair<typename T::first_type, Plain<CallResult<F, Value>>>(
          std::move(pair.first), detail::call(g, pair.second));
    };
    return mapped(this->self(), {"map_values", site}, iskra::bind(on_value, f), kKeepsPartitioner);
  }

  template <class F>
  auto flat_map_values(F f, CallSite site = CallSite::current()) const {
    using Values = FlatMapStream<T, F, true>;
    check_range_function<F, typename T::second_type, typename Values::Range>();
    return Access::rdd<typename Values::Out>(narrow_node(this->node_, {"flat_map_values", site},
                                                         NodeKind::kPerRecord, stream_id<Values>(),
                                                         shipped(f), kKeepsPartitioner));
  }

  // ---- Aggregation

  template <class Create, class MergeValue, class MergeCombiners>
  auto combine_by_key(Create create, MergeValue merge_value, MergeCombiners merge_combiners,
                      const By& by = {}, Flag map_side_combine = true,
                      CallSite site = CallSite::current()) const {
    check_shippable<Create>();
    return combined(this->self(), {"combine_by_key", site}, create, merge_value, merge_combiners,
                    chosen(by), map_side_combine);
  }

  template <class F>
    requires(!std::convertible_to<F, By>)
  Rdd<Owned<T>> reduce_by_key(F f, const By& by = {}, CallSite site = CallSite::current()) const {
    return combined(this->self(), {"reduce_by_key", site}, Identity{}, f, f, chosen(by));
  }
  template <PartitionerOf<K> P, class F>
  Rdd<Owned<T>> reduce_by_key(P partitioner, F f, CallSite site = CallSite::current()) const {
    return reduce_by_key(f, By(std::move(partitioner)), site);
  }

  template <class F, std::convertible_to<V> Zero = V>
  Rdd<Owned<T>> fold_by_key(Zero zero, const By& by, F f, CallSite site = CallSite::current()) const
    requires(!std::same_as<F, CallSite>)
  {
    return aggregated(this->self(), {"fold_by_key", site}, converted<V>(std::move(zero)), f, f,
                      chosen(by));
  }
  template <class F, std::convertible_to<V> Zero = V>
  Rdd<Owned<T>> fold_by_key(Zero zero, F f, CallSite site = CallSite::current()) const {
    return fold_by_key(std::move(zero), By(), f, site);
  }

  template <class Zero, class Add, class Merge>
  auto aggregate_by_key(Zero zero, const By& by, Add add, Merge merge,
                        CallSite site = CallSite::current()) const {
    return aggregated(this->self(), {"aggregate_by_key", site}, KeptZero<Zero>(own(zero)), add,
                      merge, chosen(by));
  }
  template <class Zero, class Add, class Merge>
  auto aggregate_by_key(Zero zero, Add add, Merge merge,
                        CallSite site = CallSite::current()) const {
    return aggregate_by_key(std::move(zero), By(), add, merge, site);
  }

  auto group_by_key(const By& by = {}, CallSite site = CallSite::current()) const {
    return grouped({"group_by_key", site}, by, this->self());
  }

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

  Rdd<Owned<T>> partition_by(const By& by, CallSite site = CallSite::current()) const {
    const UserCall call{"partition_by", site};
    const PartitionerPtr partitioner = chosen(by);
    if (is_partitioned_by(this->node_, partitioner)) return owned(this->self(), site);
    return Access::rdd<Owned<T>>(
        keyed_node({partitioned_input(this->self(), call, partitioner)}, call, NodeKind::kPerRecord,
                   Registered<&read_shuffle<Owned<T>>>::kId, {}, partitioner));
  }
  Rdd<Owned<T>> partition_by(RandomPartitioner random, CallSite site = CallSite::current()) const {
    return redistributed(this->self(), {"partition_by", site}, Registered<&write_at_random<T>>::kId,
                         random.partitions(), shipped(RandomShuffleArguments{random.seed()}));
  }

  // These run a job to sample the keys.
  Rdd<Owned<T>> sort_by_key(std::same_as<bool> auto ascending, std::optional<int> partitions = {},
                            CallSite site = CallSite::current()) const {
    return sorted(this->self(), {"sort_by_key", site}, ascending, partitions);
  }
  Rdd<Owned<T>> sort_by_key(CallSite site = CallSite::current()) const {
    return sort_by_key(true, {}, site);
  }
  RangePartitioner<K> range_partitioner(int partitions, Flag ascending = true,
                                        CallSite site = CallSite::current()) const {
    return sampled_ranges(this->self(), {"range_partitioner", site}, partitions, ascending);
  }

  Rdd<Owned<T>> repartition_and_sort_within_partitions(const By& by,
                                                       CallSite site = CallSite::current()) const {
    return sorted_within(this->self(), {"repartition_and_sort_within_partitions", site}, chosen(by),
                         true);
  }

  // Both ends count. After a sort, it reads only the partitions that can hold such keys.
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

  // Every key needs a fraction.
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

  // ---- Several RDDs. A join holds `other` in memory or on disk, so make that the smaller one.

  template <class U>
  auto join(const Rdd<U>& other, const By& by = {}, CallSite site = CallSite::current()) const {
    return joined<JoinKind::kInner>({"join", site}, by, this->self(), other);
  }
  template <class U>
  auto left_outer_join(const Rdd<U>& other, const By& by = {},
                       CallSite site = CallSite::current()) const {
    return joined<JoinKind::kLeftOuter>({"left_outer_join", site}, by, this->self(), other);
  }
  template <class U>
  auto right_outer_join(const Rdd<U>& other, const By& by = {},
                        CallSite site = CallSite::current()) const {
    return joined<JoinKind::kRightOuter>({"right_outer_join", site}, by, this->self(), other);
  }
  template <class U>
  auto full_outer_join(const Rdd<U>& other, const By& by = {},
                       CallSite site = CallSite::current()) const {
    return joined<JoinKind::kFullOuter>({"full_outer_join", site}, by, this->self(), other);
  }

  template <class U>
  Rdd<Owned<T>> subtract_by_key(const Rdd<U>& other, By by = {},
                                CallSite site = CallSite::current()) const {
    if (!Access::erased(by)) {
      const PartitionerPtr own = gathering_partitioner<K>(this->node_);
      by = own ? By(Access::partitioner(own)) : By(std::max(this->partitions(), 1));
    }
    const auto others = other.map_values([](const auto&) { return std::monostate{}; }, site);
    return joined<JoinKind::kLeftOnly>({"subtract_by_key", site}, by, this->self(), others);
  }

  template <class B>
  auto cogroup(const Rdd<B>& second, const By& by = {}, CallSite site = CallSite::current()) const {
    return grouped({"cogroup", site}, by, this->self(), second);
  }
  template <class B, class C>
  auto cogroup(const Rdd<B>& second, const Rdd<C>& third, const By& by = {},
               CallSite site = CallSite::current()) const {
    return grouped({"cogroup", site}, by, this->self(), second, third);
  }
  template <class B, class C, class D>
  auto cogroup(const Rdd<B>& second, const Rdd<C>& third, const Rdd<D>& fourth, const By& by = {},
               CallSite site = CallSite::current()) const {
    return grouped({"cogroup", site}, by, this->self(), second, third, fourth);
  }

  // ---- Skew. Each key is cut into `salts` keys, which go to different partitions.

  // `f` must be commutative as well as associative.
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

  // This RDD is the skewed one; `other` is copied `salts` times.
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

  auto count_by_key(CallSite site = CallSite::current()) const {
    return counted_by_key(this->self(), {"count_by_key", site});
  }

  // Of several values for a key, the last wins.
  auto collect_as_map(CallSite site = CallSite::current()) const {
    return to_map(collected(this->self(), {"collect_as_map", site}), KeepLast{});
  }

  // Combines each partition, and merges on the driver, with no shuffle.
  template <class F>
  auto reduce_by_key_locally(F f, CallSite site = CallSite::current()) const {
    const UserCall call{"reduce_by_key_locally", site};
    if (this->partitions() == 0) throw_empty(call);
    return to_map(collected(combined(this->self(), call, Identity{}, f, f, nullptr), call),
                  [&f](V& total, V&& value) { fold_into(f, total, std::move(value)); });
  }

  // With a partitioner, it reads one partition.
  std::vector<V> lookup(const K& key, CallSite site = CallSite::current()) const {
    const UserCall call{"lookup", site};
    check_hashable<K>();
    std::vector<int> partitions = all_partitions(this->node_);
    KeyAudit().see(key);
    const PartitionerPtr partitioner = gathering_partitioner<K>(this->node_);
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
  [[nodiscard]] PartitionerPtr chosen(const By& by) const { return choose(by, {this->node_}); }

  [[nodiscard]] auto salted(const UserCall& call, int salts) const {
    if (salts < 1) throw_usage(call, "the number of salts must be positive");
    return mapped(this->self(), call, Salting{{}, salts, 0}, kDropsPartitioner);
  }
};

}  // namespace iskra::detail
