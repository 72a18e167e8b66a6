// The nodes whose partitions do not simply follow one parent's: union, coalesce, zip and their kin.
#pragma once

#include <iskra/detail/plan/node.h>

#include <functional>

namespace iskra::detail {

// If all the parents have one partitioner, it keeps that, and joins their partitions by index.
NodePtr union_node(const std::vector<NodePtr>& parents, const UserCall& call);

// At most `partitions`, each of which reads a run of the parent's.
NodePtr coalesced_node(const NodePtr& parent, const UserCall& call, int partitions);

// Only the parent's partitions that are `kept`.
NodePtr pruned_node(const NodePtr& parent, const UserCall& call, const std::vector<int>& kept);

// A partition for each pair of a left one and a right one.
NodePtr cartesian_node(const NodePtr& left, const NodePtr& right, const UserCall& call,
                       FunctionId function, std::string arguments);

// A node over parents with equally many partitions. Throws UsageError otherwise.
NodePtr zipped_node(std::vector<NodePtr> parents, const UserCall& call, FunctionId function,
                    std::string arguments, bool keeps_partitioner);

// A node that numbers the records of each partition from its entry in `firsts`. If those come from
// having `counted` the records, the node fails where a partition has another count later.
NodePtr numbered_node(const NodePtr& parent, const UserCall& call, FunctionId function,
                      std::string arguments, const std::vector<std::int64_t>& firsts, bool counted);

// Adds an edge to the definition, after checking it. Without `parents` it is one-to-one.
void add_edge(NodeDefinition& definition, const NodePtr& parent,
              const std::function<std::vector<int>(int)>& parents);

// The words of a command for `pipe`, cut at white space.
std::vector<std::string> command_words(std::string_view command);

}  // namespace iskra::detail
