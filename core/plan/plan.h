// The lineage of one job, frozen into a flat table. It is immutable, so any thread may read it.
#pragma once

#include <iskra/detail/core/node_definition.h>

#include <memory>
#include <string>
#include <vector>

#include "core/base/ids.h"
#include "core/plan/fingerprint.h"

namespace iskra::detail {

namespace wire {
class Plan;
}

struct PlanNode {
  [[nodiscard]] bool is_cached() const { return level != StorageLevel::kNone; }
  [[nodiscard]] bool is_shuffle(std::size_t edge) const {
    return definition->edges[edge].kind == DependencyKind::kShuffle;
  }
  // The id of the shuffle that this node writes, which is the node's own id.
  [[nodiscard]] ShuffleId shuffle() const { return ShuffleId{raw(id)}; }

  RddId id{};
  std::shared_ptr<const NodeDefinition> definition;
  std::vector<int> parents;  // Indexes into the table, one for each edge.
  StorageLevel level = StorageLevel::kNone;
  RecordFormat format;
  std::string name;  // The name that the user gave the RDD. It is not sent to executors.
  // What the node is known by in the journal, if there is one. That of an action stands for this
  // one job. It is not sent to executors either.
  Fingerprint fingerprint{};

  // These are derived when an executor decodes the plan. They describe the pipeline that ends
  // at this node, which is all that the node reaches through narrow dependencies.
  int depth = 1;        // How many operators its longest chain has.
  int held_tables = 0;  // How many tables it holds at once while it is read.
  // The same, counting also the tables behind cached RDDs. Those have been freed once the node is
  // open, since opening a cached partition computes all of it.
  int all_tables = 0;

  // The tables that the node holds while a child reads it, if the child has opened it before it
  // filled a table of its own.
  [[nodiscard]] int tables_once_open() const { return is_cached() ? 0 : held_tables; }
};

struct Plan {
  JobId id{};
  std::vector<PlanNode> nodes;  // Parents come before children, and the job's end is last.
};

// Calls `visit` with each parent partition that `partition` reads through a narrow edge.
template <class Visit>
void for_each_parent(const EdgeShape& edge, int partition, int parent_partitions, Visit&& visit) {
  if (edge.kind == DependencyKind::kOneToOne) {
    visit(partition);
  } else if (edge.kind == DependencyKind::kRange) {
    const int parent = partition - edge.offset;
    if (parent >= 0 && parent < parent_partitions) visit(parent);
  } else if (edge.kind != DependencyKind::kShuffle) {
    for (const int parent : edge.lists.at(partition)) visit(parent);
  }
}

// Names a node for a message, as in "reduce_by_key at main.cpp:12".
std::string describe(const NodeDefinition& definition);

// The message leaves out the nodes' splits, each of which travels with the task that reads it.
void encode_plan(const Plan& plan, wire::Plan& message);
Plan decode_plan(const wire::Plan& message);

// The dependencies, from `first` up to `second`, through which this partition may read. For a union
// that is one, which is found without looking at the others.
std::pair<int, int> dependencies_read(const NodeDefinition& definition, int partition);

// Calls `visit` with the writer of each shuffle that the node reads.
template <class Visit>
void for_each_shuffle(const Plan& plan, const PlanNode& node, Visit&& visit) {
  if (node.definition->kind == NodeKind::kConcatenation) return;
  for (std::size_t edge = 0; edge < node.parents.size(); ++edge) {
    if (node.is_shuffle(edge)) visit(plan.nodes[node.parents[edge]]);
  }
}

}  // namespace iskra::detail
