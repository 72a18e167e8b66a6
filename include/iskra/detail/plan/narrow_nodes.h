// The nodes whose partitions do not simply follow those of one parent, such as union, coalesce and
// zip. They are built in the driver, like those of node.h.
#pragma once

#include <iskra/detail/plan/node.h>

#include <functional>

namespace iskra::detail {

// If all the parents have the same partitioner, the union keeps it, and its partition i is the
// concatenation of every parent's partition i. Otherwise it has all the parents' partitions in
// turn.
NodePtr union_node(const std::vector<NodePtr>& parents, const UserCall& call);

// A node with at most `partitions` partitions, each of which reads consecutive ones of the parent.
NodePtr coalesced_node(const NodePtr& parent, const UserCall& call, int partitions);

// A node with only those partitions of the parent that `kept` lists.
NodePtr pruned_node(const NodePtr& parent, const UserCall& call, const std::vector<int>& kept);

// A node with a partition for each pair of a left partition and a right partition.
NodePtr cartesian_node(const NodePtr& left, const NodePtr& right, const UserCall& call,
                       FunctionId function, std::string arguments);

// Whether an action's partition may be computed in pieces; see
// NodeDefinition::concatenates_results.
enum class Results : std::uint8_t { kWhole, kConcatenated };

// A kAction node for run_partitions, whose tasks end in `function`.
NodePtr action_node(const NodePtr& parent, const UserCall& call, FunctionId function,
                    std::string arguments, Results results);

// A join by key of two inputs, which are as for keyed_node.
NodePtr join_node(std::vector<NodePtr> inputs, const UserCall& call, FunctionId function,
                  JoinShape shape, PartitionerPtr partitioner);

// Runs a job whose tasks end in `collect` on `small`, and broadcasts their results as
// detail/engine/broadcast_join.h describes. Returns a child of `large` with the operator `join`,
// whose argument is the broadcast's id. The broadcast is destroyed with that node. Throws JobError
// if the job fails or its results are too large.
NodePtr broadcast_join_node(const NodePtr& large, const NodePtr& small, const UserCall& call,
                            FunctionId collect, FunctionId join);

// A node over parents with equally many partitions. Throws UsageError otherwise.
NodePtr zipped_node(std::vector<NodePtr> parents, const UserCall& call, FunctionId function,
                    std::string arguments, bool keeps_partitioner);

// A node that numbers the records of each partition, starting from its entry in `firsts`. `counted`
// says that those entries come from counting the records, in which case a task fails if its
// partition has another count later.
NodePtr numbered_node(const NodePtr& parent, const UserCall& call, FunctionId function,
                      std::string arguments, const std::vector<std::int64_t>& firsts, bool counted);

// Adds an edge to `parent` to the definition. `parents(i)` lists the parent's partitions that
// partition i reads, and if it is null the edge is one-to-one. Throws UsageError for a partition
// that the parent lacks.
void add_edge(NodeDefinition& definition, const NodePtr& parent,
              const std::function<std::vector<int>(int)>& parents);

// The words of a command for `pipe`, cut at white space.
std::vector<std::string> command_words(std::string_view command);

}  // namespace iskra::detail
