// Adds the nodes of a sort to the lineage. A sort across partitions samples its input to choose the
// ranges (sort_ranges.h), and then shuffles it. So that the input is not computed twice, the sample
// is taken from a small part of it, or else the input is first set aside on disk.
#pragma once

#include <iskra/detail/plan/sort_ranges.h>

namespace iskra::detail {

// An argument that stands where a sort takes a comparator. check_comparator says if it is none.
template <class Before>
concept MayBeComparator = !std::is_arithmetic_v<Before> && !std::is_same_v<Before, CallSite>;

// Stops the compilation, with advice, unless Before compares two keys K. Returns whether it does.
template <class Before, class K>
constexpr bool check_comparator() {
  constexpr bool kCompares = requires(Before& before, const K& key) {
    { before(key, key) } -> std::convertible_to<bool>;
    requires std::is_same_v<Plain<decltype(before(key, key))>, bool> ||
                 std::is_class_v<Plain<decltype(before(key, key))>>;
  };
  static_assert(
      kCompares,
      "Iskra: a sort's comparator takes two keys, and returns a bool that says whether "
      "the first comes before the second, as a < b does. It cannot return a - b or a <=> b.");
  return kCompares;
}

// Whether Before is `Standard`, which is std::less or std::greater, for keys that Iskra can order.
// A sort then follows its own order, which is faster and has a place for NaN.
template <class Before, template <class> class Standard, class K>
concept IsStandard =
    (std::is_same_v<Before, Standard<void>> || std::is_same_v<Before, Standard<K>>) &&
    is_ordered<K>();

// Gives each partition a range of keys in the order of a user's comparator. Its bounds are as those
// of a RangePartitioner. No RDD keeps it, because it may separate keys that are equal.
template <class K, class Before>
struct ComparedRanges {
  [[nodiscard]] int partitions() const { return static_cast<int>(bounds.size()) + 1; }
  int operator()(const K& key) const {
    const auto found = std::lower_bound(bounds.begin(), bounds.end(), key, on_values<K>(before));
    return static_cast<int>(found - bounds.begin());
  }
  bool operator==(const ComparedRanges& other) const { return this == &other; }

  std::vector<K> bounds;
  mutable Before before;
};

// The same pairs, computed once and then read from the executors' disks. They take no memory, so
// that they evict none of the user's cached partitions.
template <class T>
Rdd<T> set_aside(const Rdd<T>& rdd, const UserCall& call) {
  const NodePtr node = narrow_node(Access::node(rdd), call, NodeKind::kPerRecord,
                                   stream_id<AuditedPairs<T>>(), {}, kDropsPartitioner);
  keep_on_disk(
      node, {Registered<&EncodeStream<T>::adapt>::kId, Registered<&DecodeStream<T>::adapt>::kId});
  return Access::rdd<T>(node);
}

// Places the pairs by `partitioner`, and sorts each partition.
template <class T, class Before>
Rdd<Owned<T>> sorted_within(const Rdd<T>& rdd, const UserCall& call,
                            const PartitionerPtr& partitioner, const Before& before, bool ascending,
                            bool keeps_partitioner) {
  if constexpr (std::is_same_v<Before, Less>) check_ordered<typename T::first_type>();
  const NodePtr input = partitioned_input(rdd, call, partitioner);
  return Access::rdd<Owned<T>>(make_node(
      session_of(input),
      define(call, NodeKind::kAggregation, Registered<&SortOperator<T, Before>::open>::kId,
             shipped(ascending, before), partitioner->partitions()),
      {input}, keeps_partitioner ? partitioner : nullptr));
}

// Sorts the pairs across partitions. `records` is the node from which they are made, or their own.
// A user's comparator is only for ascending order.
template <class T, class Before>
Rdd<Owned<T>> sorted(Rdd<T> pairs, const NodePtr& records, const UserCall& call,
                     const Before& before, bool ascending, std::optional<int> partitions) {
  using K = Owned<typename T::first_type>;
  constexpr bool kIsOwnOrder = std::is_same_v<Before, Less>;
  if constexpr (kIsOwnOrder) check_ordered<K>();
  check_serializable<T>();
  std::vector<K> bounds = choose_bounds(
      pairs, call, partitions.value_or(pairs.partitions()), before,
      [&](const Rdd<T>& all) { return is_stored(records) ? all : set_aside(all, call); });
  Partitioning<K> ranges;
  if constexpr (kIsOwnOrder) {
    ranges = RangePartitioner<K>(std::move(bounds), ascending);
  } else {
    ranges = ComparedRanges<K, Before>{std::move(bounds), before};
  }
  return sorted_within(pairs, call, Access::erased(ranges), before, ascending, kIsOwnOrder);
}

// Returns `sort(order, ascending)` with the order and the direction that a user's comparator means.
template <class T, class Before, class Sort>
Rdd<Owned<T>> in_order_of(const Before& before, Sort sort) {
  using K = Owned<typename T::first_type>;
  if constexpr (IsStandard<Before, std::greater, K>) {
    return sort(Less{}, false);
  } else if constexpr (IsStandard<Before, std::less, K> || !check_comparator<Before, K>()) {
    return sort(Less{}, true);
  } else {
    return sort(before, true);
  }
}

// Sorts the pairs across partitions by a user's comparator; see `sorted`.
template <class T, class Before>
Rdd<Owned<T>> sorted_by_comparator(const Rdd<T>& pairs, const NodePtr& records,
                                   const UserCall& call, const Before& before,
                                   std::optional<int> partitions) {
  return in_order_of<T>(before, [&](const auto& order, bool ascending) {
    return sorted(pairs, records, call, order, ascending, partitions);
  });
}

}  // namespace iskra::detail

template <class K, class Before>
struct iskra::Codec<iskra::detail::ComparedRanges<K, Before>> {
  static void encode(Writer& out, const detail::ComparedRanges<K, Before>& ranges) {
    out.write(ranges.bounds);
    detail::ship(out, ranges.before);
  }
  static detail::ComparedRanges<K, Before> decode(Reader& in) {
    return {in.read<std::vector<K>>(), detail::unship<Before>(in)};
  }
};
