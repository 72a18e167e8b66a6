#include "driver/scheduler/planner.h"

#include <algorithm>
#include <unordered_set>

namespace iskra::detail {
namespace {

void sort_unique(std::vector<int>& values) {
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

void add_shuffles(const PlanNode& node, std::vector<int>& writers) {
  for (std::size_t edge = 0; edge < node.parents.size(); ++edge) {
    if (node.is_shuffle(edge)) writers.push_back(node.parents[edge]);
  }
}

}  // namespace

std::vector<StageCut> cut_stages(const Plan& plan) {
  std::vector<int> ends{static_cast<int>(plan.nodes.size()) - 1};
  for (const PlanNode& node : plan.nodes) add_shuffles(node, ends);
  sort_unique(ends);
  std::vector<StageCut> stages;
  stages.reserve(ends.size());
  for (const int end : ends) stages.push_back({end, shuffles_read(plan, end)});
  return stages;
}

std::vector<int> stage_nodes(const Plan& plan, int end,
                             const std::function<bool(const PlanNode&)>& stop) {
  std::vector<int> nodes{end};
  std::unordered_set<int> seen{end};
  for (std::size_t next = 0; next < nodes.size(); ++next) {
    const PlanNode& node = plan.nodes[nodes[next]];
    if (stop && stop(node)) continue;
    for (std::size_t edge = 0; edge < node.parents.size(); ++edge) {
      const int parent = node.parents[edge];
      if (!node.is_shuffle(edge) && seen.insert(parent).second) nodes.push_back(parent);
    }
  }
  return nodes;
}

std::vector<int> shuffles_read(const Plan& plan, int end,
                               const std::function<bool(const PlanNode&)>& stop) {
  std::vector<int> writers;
  for (const int index : stage_nodes(plan, end, stop)) {
    if (!stop || !stop(plan.nodes[index])) add_shuffles(plan.nodes[index], writers);
  }
  sort_unique(writers);
  return writers;
}

void walk_task(const Plan& plan, int end, int partition,
               const std::function<bool(const PlanNode&, int)>& visit) {
  std::vector<std::pair<int, int>> queue{{end, partition}};
  std::unordered_set<std::uint64_t> seen;
  for (std::size_t next = 0; next < queue.size(); ++next) {
    const auto [index, part] = queue[next];
    // Until the walk has branched, it cannot meet a partition twice.
    const bool branched = !seen.empty() || queue.size() - next > 1;
    if (branched && !seen.insert(std::uint64_t(index) << 32 | std::uint32_t(part)).second) continue;
    const PlanNode& node = plan.nodes[index];
    if (!visit(node, part)) continue;
    for (auto [edge, last] = dependencies_read(*node.definition, part); edge < last; ++edge) {
      const int parent = node.parents[edge];
      for_each_parent(node.definition->edges[edge], part, plan.nodes[parent].definition->partitions,
                      [&](int parent_part) { queue.emplace_back(parent, parent_part); });
    }
  }
}

}  // namespace iskra::detail
