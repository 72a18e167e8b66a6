// How to define an RDD of your own, for Context::custom_rdd. Its definition is a value that is
// plain data or serializable, because it is copied to the executors. It has
//
//   std::vector<Split> partitions() const;                     // Split is any serializable type
//   Range compute(const Split&, iskra::Records<P>&...) const;  // one Records for each dependency
//
// and it may also have
//
//   Partitioner partitioner() const;
//   std::vector<std::string> preferred_locations(const Split&) const;
//
// `compute` runs in a task, on that task's own copy of the definition, and returns the partition's
// records. The others run on the thread of the driver that calls custom_rdd, during that call.
//
// A dependency is an Rdd with as many partitions, or a NarrowDependency. For a shuffle dependency,
// pass `parent.partition_by(partitioner)`.
#pragma once

#include <iskra/rdd.h>

#include <functional>

namespace iskra {

// A parent of a custom RDD whose partitions do not match the custom RDD's one to one. It needs no
// shuffle. Pass it to Context::custom_rdd as `NarrowDependency{rdd, parents}`.
template <class T>
struct NarrowDependency {
  // The parent RDD.
  Rdd<T> rdd;

  // Given the index of one of the custom RDD's partitions, returns the partitions of `rdd` that it
  // reads, one after another. It runs on the driver, during custom_rdd, so it may capture anything.
  // custom_rdd throws UsageError if it lists a partition that `rdd` does not have.
  std::function<std::vector<int>(int)> parents;
};

// Deduces T from the RDD, so that a program can write `NarrowDependency{rdd, lambda}`.
template <class T, class F>
NarrowDependency(Rdd<T>, F) -> NarrowDependency<T>;

namespace detail {

// Returns the one-to-one dependency on `rdd`, which is marked by having no `parents` function.
template <class T>
NarrowDependency<T> as_dependency(const Rdd<T>& rdd) {
  return {rdd, nullptr};
}

// Returns `dependency` unchanged, so that custom_rdd can treat both kinds of argument alike.
template <class T>
NarrowDependency<T> as_dependency(const NarrowDependency<T>& dependency) {
  return dependency;
}

// Adds the RDD that the definition `rdd` describes to the lineage, and returns an Rdd of the
// elements that its `compute` gives. Throws UsageError if a dependency or the partitioner does not
// match its partitions.
template <class Definition, class... T>
auto make_custom_rdd(Session& session, const UserCall& call, const Definition& rdd,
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
