#include "tests/simulation/random_lineage.h"

#include <map>

namespace iskra::test {

using detail::EdgeShape;
using detail::NodeDefinition;

RandomLineage::RandomLineage(detail::Random& random) : random_(random) {
  for (int left = 2 + below(9); left > 0; --left) add_rdd();
}

int RandomLineage::add(NodeDefinition definition, std::vector<int> parents) {
  const int index = static_cast<int>(nodes_.size());
  nodes_.push_back({detail::RddId{index}, std::make_shared<NodeDefinition>(std::move(definition)),
                    std::move(parents)});
  return index;
}

// Adds a shuffle's writer, or an action if there are no reduce partitions.
int RandomLineage::add_end(int parent, int reduce_partitions) {
  NodeDefinition end;
  end.partitions = nodes_[parent].definition->partitions;
  end.kind = reduce_partitions > 0 ? detail::NodeKind::kShuffleWriter : detail::NodeKind::kAction;
  end.reduce_partitions = reduce_partitions;
  end.edges.emplace_back();
  return add(std::move(end), {parent});
}

void RandomLineage::add_rdd() {
  NodeDefinition rdd;
  rdd.partitions = 1 + below(5);
  std::vector<int> parents;
  for (int left = rdds_.empty() ? 0 : 1 + below(2); left > 0; --left) {
    int parent = any_rdd();
    EdgeShape& edge = rdd.edges.emplace_back(EdgeShape{DependencyKind::kShuffle});
    if (below(2) == 0) {
      parent = writers_.emplace_back(add_end(parent, rdd.partitions));
      if (below(3) == 0) unstable_.insert(nodes_[parent].id);
    } else {
      edge.kind = DependencyKind::kOtherNarrow;
      while (std::ssize(edge.lists) < rdd.partitions) {
        edge.lists.push_back({below(nodes_[parent].definition->partitions)});
      }
    }
    parents.push_back(parent);
  }
  rdds_.push_back(add(std::move(rdd), std::move(parents)));
  if (below(4) != 0) return;
  nodes_.back().level = StorageLevel::kMemoryOnly;
  if (below(2) == 0) unstable_.insert(nodes_.back().id);
}

detail::Plan RandomLineage::plan_job(detail::JobId id) {
  const bool maps_only = !writers_.empty() && below(8) == 0;
  const int last = maps_only ? writers_[below(writers_.size())]
                             : add_end(below(2) == 0 ? rdds_.back() : any_rdd(), 0);
  std::map<int, int> indexes{{last, 0}};
  for (int node = last; node >= 0; --node) {
    if (!indexes.contains(node)) continue;
    for (const int parent : nodes_[node].parents) indexes[parent];
  }
  detail::Plan plan{id};
  for (auto& [node, index] : indexes) {
    index = static_cast<int>(plan.nodes.size());
    for (int& parent : plan.nodes.emplace_back(nodes_[node]).parents) parent = indexes.at(parent);
  }
  return plan;
}

}  // namespace iskra::test
