// The texts of to_debug_string, which shows a lineage, and of explain, which shows its stages.
#include <fmt/format.h>
#include <iskra/any_rdd.h>

#include <algorithm>
#include <map>

#include "driver/driver.h"
#include "driver/rdd/lineage.h"
#include "driver/scheduler/planner.h"
#include "driver/session.h"

namespace iskra {
namespace {

using detail::PlanNode;
using detail::Snapshot;

// Beyond this, the tree is no longer indented further, which keeps its text linear in size.
constexpr std::size_t kLongestIndent = 120;

std::string label(const Snapshot& lineage, int index) {
  static constexpr std::array kLevels{"", ", cached in memory", ", cached on disk",
                                      ", cached in memory and on disk"};
  const PlanNode& entry = lineage.plan.nodes[index];
  const detail::Node& node = *lineage.nodes[index];
  const std::lock_guard lock(node.session->lineage);
  return fmt::format("{}{}{}[{}] at {}{}{}", node.name, node.name.empty() ? "" : ": ",
                     entry.definition->operation, raw(entry.id), entry.definition->site,
                     kLevels.at(detail::raw(entry.level)),
                     node.is_checkpointed() ? ", checkpointed" : "");
}

}  // namespace

std::string AnyRdd::to_debug_string() const {
  struct Line {
    int node;
    std::string indent;
    bool starts_stage;
  };
  const Snapshot lineage = snapshot(node_);
  const std::vector<PlanNode>& nodes = lineage.plan.nodes;
  std::vector<bool> shown(nodes.size());
  std::string text;
  for (std::vector<Line> lines{{static_cast<int>(nodes.size()) - 1, "", true}}; !lines.empty();) {
    const Line line = std::move(lines.back());
    lines.pop_back();
    const PlanNode& node = nodes[line.node];
    const bool is_root = text.empty();
    const std::string lead = line.starts_stage ? fmt::format("{}({}) ", is_root ? "" : " +-",
                                                             node.definition->partitions)
                                               : " |  ";
    text +=
        line.indent + lead + label(lineage, line.node) + (shown[line.node] ? ", as above\n" : "\n");
    if (shown[line.node]) continue;
    shown[line.node] = true;
    const bool deepens = line.starts_stage && !is_root && line.indent.size() < kLongestIndent;
    for (std::size_t edge = node.parents.size(); edge-- > 0;) {
      const int parent = node.parents[edge];
      // A shuffle's writer is no RDD of the user's, so its one parent is shown in its place. In
      // Python, it may also hold a source or join several parents, and then it is shown itself.
      const bool is_skipped = node.is_shuffle(edge) && nodes[parent].parents.size() == 1 &&
                              !nodes[parent].is_shuffle(0);
      lines.push_back({is_skipped ? nodes[parent].parents.front() : parent,
                       line.indent + (deepens ? "   " : ""), node.is_shuffle(edge)});
    }
  }
  return text;
}

std::string AnyRdd::explain() const {
  const Snapshot lineage = snapshot(node_);
  std::map<int, std::size_t> numbers;
  std::string text;
  for (const detail::StageCut& stage : cut_stages(lineage.plan)) {
    const detail::NodeDefinition& end = *lineage.plan.nodes[stage.end].definition;
    std::vector<std::size_t> parents;
    parents.reserve(stage.parents.size());
    for (const int parent : stage.parents) parents.push_back(numbers.at(parent));
    text += fmt::format("Stage {}: {} tasks", numbers.size(), end.partitions);
    if (!parents.empty()) text += fmt::format(", after stage {}", fmt::join(parents, " and "));
    text += '\n';
    numbers.emplace(stage.end, numbers.size());
    std::vector<int> members = stage_nodes(lineage.plan, stage.end);
    std::ranges::sort(members);
    if (end.writes_shuffle()) members.pop_back();
    for (const int member : members) text += "  " + label(lineage, member) + '\n';
    if (end.writes_shuffle()) {
      text += fmt::format("  shuffle into {} partitions, for {}\n", end.reduce_partitions,
                          describe(end));
    }
    const std::string choices =
        node_->session->driver().choices_for(lineage.plan.nodes[stage.end].id);
    if (!choices.empty()) text += fmt::format("  when it last ran: {}\n", choices);
  }
  return text;
}

}  // namespace iskra
