// Pure functions over a plan. None recurses, and each visits a node or a partition once.
#pragma once

#include <functional>
#include <vector>

#include "core/plan/plan.h"

namespace iskra::detail {

// A stage is the pipeline that ends in a shuffle's writer, or in the plan's last node.
struct StageCut {
  int end;
  std::vector<int> parents;  // The writers of the shuffles that it reads.
};

// Parents first.
std::vector<StageCut> cut_stages(const Plan& plan);

// The nodes of the stage that ends in `end`, that one first. The walk does not go past a node for
// which `stop` is true.
std::vector<int> stage_nodes(const Plan& plan, int end,
                             const std::function<bool(const PlanNode&)>& stop = {});

// The writers of the shuffles that those nodes read, in order.
std::vector<int> shuffles_read(const Plan& plan, int end,
                               const std::function<bool(const PlanNode&)>& stop = {});

// Calls `visit` for each partition of each node that one task may compute, nearest first. The
// walk does not go past one for which it returns false.
void walk_task(const Plan& plan, int end, int partition,
               const std::function<bool(const PlanNode&, int)>& visit);

}  // namespace iskra::detail
