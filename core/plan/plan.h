// The lineage of one job, frozen into a flat table. It is immutable, so any thread may read it.
#pragma once

#include <iskra/detail/core/node_definition.h>

#include <memory>
#include <string>
#include <vector>

#include "core/base/ids.h"

namespace iskra::detail {

namespace wire {
class Plan;
}

struct PlanNode {
  [[nodiscard]] bool is_cached() const { return level != StorageLevel::kNone; }
  [[nodiscard]] bool is_shuffle(std::size_t edge) const {
    return definition->edges[edge].kind == DependencyKind::kShuffle;
  }
  // A shuffle is known by the id of its writer.
  [[nodiscard]] ShuffleId shuffle() const { return ShuffleId{raw(id)}; }

  RddId id{};
  std::shared_ptr<const NodeDefinition> definition;
  std::vector<int> parents;  // Indexes into the table, one for each edge.
  StorageLevel level = StorageLevel::kNone;
  RecordFormat format;
  std::string name;  // That the user gave it. It stays on the driver.

  // Derived when an executor decodes the plan.
  int depth = 1;        // Of the pipeline that ends here.
  int held_tables = 0;  // By that pipeline, while it is read.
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

// "reduce_by_key at main.cpp:12"
std::string describe(const NodeDefinition& definition);

// Splits stay behind: each travels with the task that reads it.
void encode_plan(const Plan& plan, wire::Plan& message);
Plan decode_plan(const wire::Plan& message);

}  // namespace iskra::detail
