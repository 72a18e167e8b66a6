// Cuts a plan into stages, and walks the nodes of one stage. These are pure functions, which any
// thread may call. None recurses, and each visits a node or a partition once, so a lineage may be
// as deep and as branched as the user likes. Nodes are named by their index in the plan.
#pragma once

#include <functional>
#include <vector>

#include "core/plan/plan.h"

namespace iskra::detail {

// A stage is the pipeline that ends in a shuffle's writer, or in the plan's last node.
struct StageCut {
  int end;                   // The stage's last node.
  std::vector<int> parents;  // The writers of the shuffles that the stage reads.
};

// Returns the plan's stages, parents first.
std::vector<StageCut> cut_stages(const Plan& plan);

// Returns the nodes of the stage that ends in `end`, starting with `end`. The walk does not go on
// to the parents of a node for which `stop` is true.
std::vector<int> stage_nodes(const Plan& plan, int end,
                             const std::function<bool(const PlanNode&)>& stop = {});

// Returns the writers of the shuffles that the stage reads, in the plan's order. It leaves out
// those that the stage reaches only through a node for which `stop` is true.
std::vector<int> shuffles_read(const Plan& plan, int end,
                               const std::function<bool(const PlanNode&)>& stop = {});

// Calls `visit` for each partition of each node that computing `partition` of `end` may need,
// nearest first. The walk does not go on to the parents of one for which `visit` returns false.
void walk_task(const Plan& plan, int end, int partition,
               const std::function<bool(const PlanNode&, int)>& visit);

}  // namespace iskra::detail
