// Templates that add typed nodes to the lineage, and run jobs on them. The public operations of Rdd
// are thin layers on these. They run in the driver, on the user's thread.
#pragma once

#include <iskra/any_rdd.h>
#include <iskra/detail/engine/broadcast_join.h>
#include <iskra/detail/engine/combine_table.h>
#include <iskra/detail/engine/join_table.h>
#include <iskra/detail/engine/map_operators.h>
#include <iskra/detail/engine/result_operators.h>
#include <iskra/detail/plan/function_checks.h>
#include <iskra/detail/plan/narrow_nodes.h>
#include <iskra/detail/plan/stateless.h>

namespace iskra::detail {

inline constexpr bool kKeepsPartitioner = true;
inline constexpr bool kDropsPartitioner = false;

template <class S>
FunctionId stream_id() {
  return Registered<&open_stream<S>>::kId;
}

// The kind of a node that calls F with each record, as an Argument.
template <class F, class Argument>
constexpr NodeKind kind_for() {
  if (std::is_same_v<F, Own>) return NodeKind::kToOwned;
  return kIsStateless<F, Argument> && !std::is_base_of_v<StartsWithPartition, F>
             ? NodeKind::kPerRecord
             : NodeKind::kPerPartition;
}

// An operation that wraps the user's function in one of its own passes the `kind` of the user's.
template <class T, class F>
auto mapped(const Rdd<T>& rdd, const UserCall& call, const F& f, bool keeps_partitioner,
            NodeKind kind = kind_for<F, CallArgument<F, T>>()) {
  using S = MapStream<T, F>;
  return Access::rdd<typename S::Out>(
      narrow_node(Access::node(rdd), call, kind, stream_id<S>(), shipped(f), keeps_partitioner));
}

template <class T, class F>
Rdd<T> filtered(const Rdd<T>& rdd, const UserCall& call, const F& f) {
  return Access::rdd<T>(narrow_node(Access::node(rdd), call, kind_for<F, const T&>(),
                                    stream_id<FilterStream<T, F>>(), shipped(f),
                                    kKeepsPartitioner));
}

template <class T, class F>
auto flat_mapped(const Rdd<T>& rdd, const UserCall& call, const F& f, bool keeps_partitioner) {
  using S = FlatMapStream<T, F>;
  return Access::rdd<typename S::Out>(narrow_node(Access::node(rdd), call,
                                                  kind_for<F, CallArgument<F, T>>(), stream_id<S>(),
                                                  shipped(f), keeps_partitioner));
}

template <class F, class... T>
auto partitions_mapped(const UserCall& call, const F& f, bool keeps_partitioner,
                       const Rdd<T>&... rdds) {
  using S = PartitionsStream<F, T...>;
  return Access::rdd<typename S::Out>(
      zipped_node({Access::node(rdds)...}, call, stream_id<S>(), shipped(f), keeps_partitioner));
}

template <class T>
Rdd<Owned<T>> owned(const Rdd<T>& rdd, CallSite site) {
  if constexpr (kHasView<T>) {
    return mapped(rdd, {"to_owned", site}, Own{}, kKeepsPartitioner);
  } else {
    return rdd;
  }
}

struct TakeKey {
  template <class Pair>
  auto operator()(Pair& pair) const {
    return std::move(pair.first);
  }
};
struct TakeValue {
  template <class Pair>
  auto operator()(Pair& pair) const {
    return std::move(pair.second);
  }
};
struct AsKey {
  template <class T>
  std::pair<T, std::monostate> operator()(T& record) const {
    return {std::move(record), {}};
  }
};

// Pairs each record with the key `f(record)`. A key that borrows from its record would dangle if
// the record were moved into the pair, so in that case the record is copied.
template <class T, class F>
auto keyed_by(const Rdd<T>& rdd, const UserCall& call, const F& f) {
  const auto add_key = [](F& key_of, T& record) {
    using K = Plain<decltype(key_of(std::as_const(record)))>;
    if constexpr (kBorrows<K> && (std::is_copy_constructible_v<T> || !may_hide_views<K>())) {
      return std::pair<K, T>(key_of(std::as_const(record)), record);
    } else {
      K key = key_of(std::as_const(record));
      return std::pair<K, T>(std::move(key), std::move(record));
    }
  };
  return mapped(rdd, call, iskra::bind(add_key, f), kDropsPartitioner, kind_for<F, const T&>());
}

template <class K>
PartitionerPtr hash_partitioner(int partitions) {
  return Access::erased(Partitioning<K>(partitions));
}

// Whether the partitioner may send equal keys to different partitions. A RangePartitioner follows
// the key's order, which may separate keys that the key's own == calls equal.
template <class K>
bool may_separate_equal_keys([[maybe_unused]] const ErasedPartitioner& partitioner) {
  if constexpr (kUsesOwnHash<K>) return partitioner.type() == typeid(RangePartitioner<K>);
  return false;
}

// The RDD's partitioner if equal keys K surely share a partition under it, or else null.
template <class K>
PartitionerPtr grouping_partitioner(const NodePtr& node) {
  PartitionerPtr own = partitioner_of(node);
  return for_key<K>(own) != nullptr && !may_separate_equal_keys<K>(*own) ? own : nullptr;
}

template <class T>
using HashWithoutOrderTest = std::bool_constant<HasOwnHash<T> && !HasOwnLess<T>>;

// The partitioner that was asked for, or Spark's default for these inputs.
template <class K>
PartitionerPtr choose(const Partitioning<K>& asked, const std::vector<NodePtr>& inputs) {
  check_hashable<K>();
  if (PartitionerPtr given = Access::erased(asked)) {
    if constexpr (contains<HashWithoutOrderTest, K>()) {
      if (may_separate_equal_keys<K>(*given)) refuse_key(typeid(K), KeyFault::kRangesWithoutOrder);
    }
    return given;
  }
  std::vector<PartitionerPtr> existing;
  existing.reserve(inputs.size());
  for (const NodePtr& input : inputs) existing.push_back(grouping_partitioner<K>(input));
  const DefaultPartitioning choice = default_partitioning(inputs, existing);
  return choice.existing ? choice.existing : hash_partitioner<K>(choice.partitions);
}

// Returns the RDD's own node if it already has this partitioner, and otherwise a new shuffle
// writer.
template <class T>
NodePtr partitioned_input(const Rdd<T>& rdd, const UserCall& call,
                          const PartitionerPtr& partitioner) {
  const NodePtr& node = Access::node(rdd);
  // The compiler reports each type once, so a bad key is refused by itself and not in its pair.
  if constexpr (kSerializable<typename T::first_type>) {
    check_serializable<T>();
    if (is_partitioned_by(node, partitioner)) return node;
    return shuffle_writer(node, call, Registered<&write_pairs<T>>::kId, partitioner,
                          partitioner->partitions());
  } else {
    check_serializable<Owned<typename T::first_type>>();
    return node;
  }
}

// A shuffle without a partitioner, whose writer chooses each record's partition by itself.
template <class T>
Rdd<Owned<T>> redistributed(const Rdd<T>& rdd, const UserCall& call, FunctionId writer,
                            int partitions, const std::string& arguments = {}) {
  check_serializable<T>();
  check_partitions(call, partitions);
  const NodePtr& node = Access::node(rdd);
  return Access::rdd<Owned<T>>(make_node(
      session_of(node),
      define(call, NodeKind::kPerRecord, Registered<&read_shuffle<Owned<T>>>::kId, {}, partitions),
      {shuffle_writer(node, call, writer, nullptr, partitions, arguments)}));
}

// Builds combine_by_key. `map_side` says whether to combine before the shuffle too. If
// `partitioner` is null there is no shuffle, and each partition is combined by itself.
template <class T, class Create, class MergeValue, class MergeCombiners>
auto combined(const Rdd<T>& rdd, const UserCall& call, const Create& create,
              const MergeValue& merge_value, const MergeCombiners& merge_combiners,
              const PartitionerPtr& partitioner, bool map_side = true) {
  using K = Owned<typename T::first_type>;
  using C = Owned<Plain<CallResult<Create, Owned<typename T::second_type>>>>;
  using Combiner = CombineTable<T, C, Create, MergeValue, MergeCombiners>;
  // After a refusal, the table's code would only add more errors.
  FunctionId open = FunctionId::kNone;
  FunctionId write = FunctionId::kNone;
  if constexpr (check_hashable<K>()) {
    open = Registered<&Combiner::open>::kId;
    write = Registered<&Combiner::write_combined>::kId;
  }
  const auto arguments = [&](bool input_is_combined) {
    return typename Combiner::Arguments{create, merge_value, merge_combiners, input_is_combined}
        .encode();
  };
  NodePtr input = Access::node(rdd);
  if (!partitioner) {
    return Access::rdd<std::pair<K, C>>(narrow_node(input, call, NodeKind::kAggregation, open,
                                                    arguments(false), kKeepsPartitioner));
  }
  map_side = map_side && !is_partitioned_by(input, partitioner);
  input = map_side ? shuffle_writer(input, call, write, partitioner, partitioner->partitions(),
                                    arguments(false))
                   : partitioned_input(rdd, call, partitioner);
  return Access::rdd<std::pair<K, C>>(
      keyed_node({input}, call, NodeKind::kAggregation, open, arguments(map_side), partitioner));
}

// Builds aggregate_by_key, which starts each key's combiner from its own copy of `zero`.
template <class T, class C, class Add, class Merge>
auto aggregated(const Rdd<T>& rdd, const UserCall& call, const C& zero, const Add& add,
                const Merge& merge, const PartitionerPtr& partitioner) {
  const auto start = [](const C& initial, Add& f, Owned<typename T::second_type>& value) {
    C total = initial;
    fold_into(f, total, std::move(value));
    return total;
  };
  return combined(rdd, call, iskra::bind(start, zero, add), add, merge, partitioner);
}

template <class T, class K>
concept HasKey = IsPair<T> && std::is_same_v<K, Owned<typename T::first_type>>;

// Stops the compilation, with advice, unless each T is a pair with the key K. It returns whether
// they are.
template <class K, class... T>
constexpr bool check_same_keys() {
  static_assert((HasKey<T, K> && ...),
                "Iskra: the RDDs must all be of std::pair, and have the same key type. Convert one "
                "side with map or key_by.");
  return (HasKey<T, K> && ...);
}

template <class K, class... T>
auto grouped(const UserCall& call, const Partitioning<K>& asked, const Rdd<T>&... rdds) {
  check_same_keys<K, T...>();
  using Groups = GroupTable<K, T...>;
  const PartitionerPtr partitioner = choose(asked, {Access::node(rdds)...});
  return Access::rdd<typename Groups::Out>(
      keyed_node({partitioned_input(rdds, call, partitioner)...}, call, NodeKind::kAggregation,
                 Registered<&Groups::open>::kId, {}, partitioner));
}

template <JoinKind Kind, class K, class Left, class Right>
auto joined(const UserCall& call, const Partitioning<K>& asked, const Rdd<Left>& left,
            const Rdd<Right>& right) {
  if constexpr (!check_same_keys<K, Left, Right>()) {
    return left;
  } else {
    using Join = JoinOperator<Kind, Left, Right>;
    const PartitionerPtr partitioner = choose(asked, {Access::node(left), Access::node(right)});
    return Access::rdd<typename Join::Out>(join_node(
        {partitioned_input(left, call, partitioner), partitioned_input(right, call, partitioner)},
        call, Registered<&Join::open>::kId, Join::kShape, partitioner));
  }
}

template <JoinKind Kind, class Large, class Small>
auto broadcast_joined(const UserCall& call, const Rdd<Large>& large, const Rdd<Small>& small) {
  using K = Owned<typename Large::first_type>;
  check_same_keys<K, Large, Small>();
  check_hashable<K>();
  check_serializable<Small>();
  using Join = BroadcastJoinStream<Kind, Large, Owned<Small>>;
  return Access::rdd<typename Join::Out>(
      broadcast_join_node(Access::node(large), Access::node(small), call,
                          Registered<&collect_small_side<Small>>::kId, stream_id<Join>()));
}

// Runs `f(compute, input)` on these partitions, and returns each one's encoded result.
template <class T, class F>
std::vector<std::string> encoded_summaries(const Rdd<T>& rdd, const UserCall& call, const F& f,
                                           const std::vector<int>& partitions, Results results) {
  return run_partitions(
      action_node(Access::node(rdd), call, Registered<&summarize<T, F>>::kId, shipped(f), results),
      partitions);
}

// Runs `f(compute, input)` on these partitions, and returns what each call gave, in order. With
// Results::kConcatenated, there may be one call for each piece of a partition.
template <class T, class F>
auto summaries(const Rdd<T>& rdd, const UserCall& call, const F& f,
               const std::vector<int>& partitions, Results results = Results::kWhole) {
  using R = Owned<Plain<std::invoke_result_t<F&, const Compute&, Input<T>&>>>;
  std::vector<R> all;
  for (std::string& result : encoded_summaries(rdd, call, f, partitions, results)) {
    const std::string bytes = std::move(result);
    Reader in(bytes);
    if (results == Results::kWhole) {
      all.push_back(in.read<R>());
    } else {
      while (!in.empty()) all.push_back(in.read<R>());
    }
  }
  return all;
}

template <class T, class F>
auto summaries(const Rdd<T>& rdd, const UserCall& call, const F& f,
               Results results = Results::kWhole) {
  return summaries(rdd, call, f, all_partitions(Access::node(rdd)), results);
}

// For each partition's result, the sum of the counts of its pieces.
std::vector<std::int64_t> sums_of_pieces(const std::vector<std::string>& results);

// The number of records in each of these partitions.
template <class T>
std::vector<std::int64_t> counts(const Rdd<T>& rdd, const UserCall& call,
                                 const std::vector<int>& partitions) {
  const auto count = [](const Compute&, Input<T>& input) {
    std::int64_t total = 0;
    while (const std::size_t size = input.next().size()) total += static_cast<std::int64_t>(size);
    return total;
  };
  return sums_of_pieces(encoded_summaries(rdd, call, count, partitions, Results::kConcatenated));
}

// Fetches an RDD's records to the driver, in one job for each call of `append`. It stops adding to
// a vector once that holds `most` records.
template <class T>
class Collector {
 public:
  static constexpr std::size_t kAll = std::numeric_limits<std::size_t>::max();

  Collector(const Rdd<T>& rdd, const UserCall& call, std::size_t most = kAll)
      : action_(action_node(Access::node(rdd), call, Registered<&collect_records<T>>::kId,
                            shipped(CollectArguments{most}),
                            most == kAll ? Results::kConcatenated : Results::kWhole)),
        most_(most) {
    check_serializable<T>();
  }

  void append(std::vector<Owned<T>>& records, const std::vector<int>& partitions) const {
    for (std::string& result : run_partitions(action_, partitions)) {
      const std::string bytes = std::move(result);
      for (Reader in(bytes); !in.empty() && records.size() < most_;) {
        records.push_back(in.read<Owned<T>>());
      }
    }
  }

 private:
  NodePtr action_;
  std::size_t most_;
};

template <class T>
std::vector<Owned<T>> collected(const Rdd<T>& rdd, const UserCall& call) {
  std::vector<Owned<T>> records;
  Collector(rdd, call).append(records, all_partitions(Access::node(rdd)));
  return records;
}

}  // namespace iskra::detail
