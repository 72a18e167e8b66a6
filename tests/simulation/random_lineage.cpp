#include "tests/simulation/random_lineage.h"

#include <algorithm>

namespace iskra::test {

using detail::EdgeShape;
using detail::NodeDefinition;

RandomLineage::RandomLineage(detail::Random& random) : random_(random) {
  const bool has_joins = below(2) == 0;
  add_rdd();
  for (int left = 1 + below(has_joins ? 6 : 9); left > 0; --left) {
    if (has_joins && below(2) == 0) {
      add_join();
    } else {
      add_rdd();
    }
  }
}

int RandomLineage::add(NodeDefinition definition, std::vector<int> parents) {
  const int index = static_cast<int>(nodes_.size());
  nodes_.push_back({detail::RddId{index}, std::make_shared<NodeDefinition>(std::move(definition)),
                    std::move(parents)});
  nodes_.back().fingerprint = detail::fingerprint_of(index);
  return index;
}

// Adds a shuffle's writer, or an action if there are no reduce partitions.
int RandomLineage::add_end(int parent, int reduce_partitions) {
  NodeDefinition end;
  end.partitions = nodes_[parent].definition->partitions;
  end.kind = reduce_partitions > 0 ? detail::NodeKind::kShuffleWriter : detail::NodeKind::kAction;
  end.reduce_partitions = reduce_partitions;
  end.concatenates_results = reduce_partitions == 0 && below(4) != 0;
  end.edges.emplace_back();
  return add(std::move(end), {parent});
}

int RandomLineage::add_writer(int parent, int reduce_partitions) {
  const int writer = writers_.emplace_back(add_end(parent, reduce_partitions));
  if (below(3) == 0) unstable_.insert(nodes_[writer].id);
  return writer;
}

void RandomLineage::add_join() {
  NodeDefinition join{.kind = detail::NodeKind::kJoin, .partitions = 2 + below(3)};
  join.edges.assign(2, {DependencyKind::kShuffle});
  join.join = {below(4) == 0, below(4) == 0, below(4) != 0};
  const std::vector sides{add_writer(rdds_.back(), join.partitions),
                          add_writer(any_rdd(), join.partitions)};
  if (below(4) != 0) skewed_.insert(sides[below(3) / 2]);
  NodeDefinition after{
      .kind = below(4) == 0 ? detail::NodeKind::kPerPartition : detail::NodeKind::kPerRecord,
      .partitions = join.partitions,
      .edges = {EdgeShape{}}};
  joins_.push_back(add(std::move(join), sides));
  rdds_.push_back(below(2) == 0 ? joins_.back() : add(std::move(after), {joins_.back()}));
  if (below(2) == 0) return;
  // A shuffle straight after the join keeps the pieces, which later jobs then find.
  NodeDefinition read{.partitions = 1 + below(3), .edges = {{DependencyKind::kShuffle}}};
  const int writer = add_writer(rdds_.back(), read.partitions);
  rdds_.push_back(add(std::move(read), {writer}));
}

void RandomLineage::change(bool is_idle) {
  for (const int join : joins_) {
    detail::PlanNode& node = nodes_[join];
    const int choice = below(5);
    if (choice == 0) {
      node.level = node.is_cached() ? StorageLevel::kNone : StorageLevel::kMemoryOnly;
    } else if (choice == 1) {
      if (skewed_.erase(node.parents[0]) == 0) skewed_.insert(node.parents[0]);
    } else if (is_idle && !derives_from_unstable(join)) {
      // The model's checkpoint does not remember versions, so it is made only where there is one.
      checkpointed_.insert(join);
    }
  }
}

// NOLINTBEGIN(misc-no-recursion): these lineages are small.
bool RandomLineage::derives_from_unstable(int rdd) const {
  return is_unstable(nodes_[rdd].id) ||
         std::ranges::any_of(nodes_[rdd].parents,
                             [this](int parent) { return derives_from_unstable(parent); });
}

Weight RandomLineage::expected_weight(int rdd, int partition) const {
  const auto known = expected_weights_.find({rdd, partition});
  if (known != expected_weights_.end()) return known->second;
  const detail::PlanNode& node = nodes_[rdd];
  std::vector<Weight> inputs(node.parents.size());
  for (std::size_t edge = 0; edge < inputs.size(); ++edge) {
    const int parent = node.parents[edge];
    const int count = nodes_[parent].definition->partitions;
    const auto read = [&](int part) { inputs[edge] += expected_weight(parent, part); };
    for (int map = 0; node.is_shuffle(edge) && map < count; ++map) read(map);
    detail::for_each_parent(node.definition->edges[edge], partition, count, read);
    inputs[edge] %= kWeightModulus;
  }
  return expected_weights_[{rdd, partition}] = weigh(rdd, partition, inputs);
}
// NOLINTEND(misc-no-recursion)

Weight RandomLineage::weigh(int rdd, int partition, const std::vector<Weight>& inputs) const {
  const NodeDefinition& node = *nodes_[rdd].definition;
  const bool is_linear = node.kind == detail::NodeKind::kPerRecord || node.writes_shuffle() ||
                         node.concatenates_results;
  Weight weight = is_linear ? 0 : 1;
  for (const Weight input : inputs) weight += input;
  if (node.join) {
    weight = inputs[0] * inputs[1] + (node.join->keeps_unmatched_left ? inputs[0] : 0) +
             (node.join->keeps_unmatched_right ? inputs[1] : 0);
  }
  const auto factor = 1 + detail::Random(rdd, partition).below(kWeightModulus - 1);
  return weight % kWeightModulus * static_cast<Weight>(factor) % kWeightModulus;
}

// Returns the node as a new job sees it.
detail::PlanNode RandomLineage::planned(int rdd) const {
  detail::PlanNode node = nodes_[rdd];
  if (!checkpointed_.contains(rdd)) return node;
  node.definition = std::make_shared<NodeDefinition>(NodeDefinition{
      .kind = detail::NodeKind::kCheckpointSource, .partitions = node.definition->partitions});
  node.parents.clear();
  return node;
}

void RandomLineage::add_rdd() {
  NodeDefinition rdd;
  // Now and then the source has enough partitions for plan_tasks to pack them.
  rdd.partitions = rdds_.empty() && below(40) == 0 ? 64 + below(40) : 1 + below(5);
  std::vector<int> parents;
  for (int left = rdds_.empty() ? 0 : 1 + below(2); left > 0; --left) {
    int parent = has_joins() && below(2) == 0 ? rdds_.back() : any_rdd();
    EdgeShape& edge = rdd.edges.emplace_back(EdgeShape{DependencyKind::kShuffle});
    if (below(2) == 0) {
      parent = add_writer(parent, rdd.partitions);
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
    for (const int parent : planned(node).parents) indexes[parent];
  }
  detail::Plan plan{id};
  for (auto& [node, index] : indexes) {
    index = static_cast<int>(plan.nodes.size());
    for (int& parent : plan.nodes.emplace_back(planned(node)).parents) parent = indexes.at(parent);
  }
  return plan;
}

}  // namespace iskra::test
