// An RDD of one's own, from Spark's five properties, for Context::custom_rdd. Its definition is a
// value that can travel (plain data, or with ISKRA_RECORD or a Codec) and has
//
//   std::vector<Split> partitions() const;                        // Split is any record type
//   Range compute(const Split&, iskra::Records<P>&...) const;     // one for each dependency
//
// and, if it wants,
//
//   Partitioner partitioner() const;
//   std::vector<std::string> preferred_locations(const Split&) const;
//
// A dependency is an Rdd with as many partitions, or a NarrowDependency. For a shuffle dependency,
// pass `parent.partition_by(partitioner)`.
#pragma once

#include <iskra/rdd.h>

#include <functional>

namespace iskra {

// Partition i reads, one after another, the partitions of `rdd` that `parents(i)` lists. The
// function runs on the driver.
template <class T>
struct NarrowDependency {
  Rdd<T> rdd;
  std::function<std::vector<int>(int)> parents;
};
template <class T, class F>
NarrowDependency(Rdd<T>, F) -> NarrowDependency<T>;

namespace detail {

template <class T>
NarrowDependency<T> as_dependency(const Rdd<T>& rdd) {
  return {rdd, nullptr};
}
template <class T>
NarrowDependency<T> as_dependency(const NarrowDependency<T>& dependency) {
  return dependency;
}

template <class Definition, class... T>
auto defined_rdd(Session& session, const UserCall& call, const Definition& rdd,
                 const NarrowDependency<T>&... dependencies) {
  const auto splits = rdd.partitions();
  using Split = Owned<typename decltype(splits)::value_type>;
  check_serializable<Split>();
  // The split is bound to the function, so that it lives as long as the range is read.
  const auto compute_split = [](const Definition& self, std::optional<Split>& split,
                                const Compute& compute,
                                Records<Owned<T>>&... records) -> decltype(auto) {
    return self.compute(std::as_const(split.emplace(decoded<Split>(compute.split()))), records...);
  };
  auto function = iskra::bind(compute_split, rdd, std::optional<Split>());
  using S = PartitionsStream<decltype(function), T...>;
  NodeDefinition node = define(call, NodeKind::kPerPartition, stream_id<S>(), shipped(function),
                               static_cast<int>(splits.size()));
  for (const auto& split : splits) {
    node.splits.push_back(encoded(split));
    if constexpr (requires { rdd.preferred_locations(split); }) {
      node.hosts.push_back(rdd.preferred_locations(split));
    }
  }
  (add_edge(node, Access::node(dependencies.rdd), dependencies.parents), ...);
  PartitionerPtr partitioner;
  if constexpr (requires { rdd.partitioner(); }) {
    partitioner = Access::erased(Partitioning<typename S::Out::first_type>(rdd.partitioner()));
    if (partitioner->partitions() != node.partitions) {
      throw_usage(call, "its partitioner has another number of partitions than it has");
    }
  }
  return Access::rdd<typename S::Out>(
      make_node(session, std::move(node), {Access::node(dependencies.rdd)...}, partitioner));
}

}  // namespace detail
}  // namespace iskra
