// Converts a plan to and from the message that the driver sends to executors.
#include "core/plan/plan.h"

#include <iskra/codec.h>

#include <algorithm>

#include "core/protocol.pb.h"

namespace iskra::detail {
namespace {

EdgeShape decode_edge(const wire::Edge& message) {
  EdgeShape edge{static_cast<DependencyKind>(message.kind()), message.offset()};
  int first = 0;
  for (const int size : message.list_sizes()) {
    if (size < 0 || size > message.lists_size() - first) throw_malformed();
    edge.lists.emplace_back(message.lists().begin() + first,
                            message.lists().begin() + first + size);
    first += size;
  }
  return edge;
}

// Computes the node's depth and counts of tables from those of its parents, which are already in
// `plan`.
void derive(PlanNode& node, const Plan& plan) {
  constexpr int kMostTables = 1000;  // An RDD zipped with itself doubles the count each time.
  const NodeDefinition& definition = *node.definition;
  const bool has_table =
      definition.kind == NodeKind::kAggregation || definition.kind == NodeKind::kJoin;
  for (std::size_t edge = 0; edge < node.parents.size(); ++edge) {
    if (node.is_shuffle(edge)) continue;
    const PlanNode& parent = plan.nodes.at(node.parents[edge]);
    node.depth = std::max(node.depth, parent.depth + 1);
    if (definition.kind == NodeKind::kConcatenation) {
      node.held_tables = node.all_tables = std::max(node.all_tables, parent.all_tables);
    } else if (!has_table || (definition.kind == NodeKind::kJoin && edge == 0)) {
      // The node streams this parent, so the parent's tables live as long as its own. Parent
      // partitions that are read one after another are not opened along with the node.
      const bool opens_at_once = definition.edges[edge].kind == DependencyKind::kOneToOne;
      node.held_tables += opens_at_once ? parent.tables_once_open() : parent.all_tables;
      node.all_tables += parent.all_tables;
    }
  }
  node.held_tables = std::min(node.held_tables + (has_table ? 1 : 0), kMostTables);
  node.all_tables = std::min(node.all_tables + (has_table ? 1 : 0), kMostTables);
}

}  // namespace

std::string describe(const NodeDefinition& definition) {
  return definition.operation + " at " + definition.site;
}

std::pair<int, int> dependencies_read(const NodeDefinition& definition, int partition) {
  const std::vector<EdgeShape>& edges = definition.edges;
  if (edges.empty() || edges.front().kind != DependencyKind::kRange) {
    return {0, static_cast<int>(edges.size())};
  }
  const auto after = static_cast<int>(
      std::ranges::upper_bound(edges, partition, {}, &EdgeShape::offset) - edges.begin());
  return {std::max(after - 1, 0), after};
}

void encode_plan(const Plan& plan, wire::Plan& message) {
  message.set_id(raw(plan.id));
  for (const PlanNode& node : plan.nodes) {
    const NodeDefinition& definition = *node.definition;
    wire::Node& out = *message.add_nodes();
    out.set_id(raw(node.id));
    out.set_operation(definition.operation);
    out.set_site(definition.site);
    out.set_function(raw(definition.function));
    out.set_arguments(definition.arguments);
    out.set_partitions(definition.partitions);
    out.set_kind(raw(definition.kind));
    out.set_reduce_partitions(definition.reduce_partitions);
    out.set_partitioner(definition.partitioner);
    out.set_storage_level(raw(node.level));
    out.set_encode(raw(node.format.encode));
    out.set_decode(raw(node.format.decode));
    for (std::size_t i = 0; i < node.parents.size(); ++i) {
      wire::Edge& edge = *out.add_edges();
      edge.set_parent(node.parents[i]);
      edge.set_kind(raw(definition.edges[i].kind));
      edge.set_offset(definition.edges[i].offset);
      for (const std::vector<int>& list : definition.edges[i].lists) {
        edge.add_list_sizes(static_cast<int>(list.size()));
        edge.mutable_lists()->Add(list.begin(), list.end());
      }
    }
  }
}

Plan decode_plan(const wire::Plan& message) {
  Plan plan{JobId{message.id()}};
  for (const wire::Node& in : message.nodes()) {
    auto definition = std::make_shared<NodeDefinition>();
    definition->operation = in.operation();
    definition->site = in.site();
    definition->function = FunctionId{in.function()};
    definition->arguments = in.arguments();
    definition->partitions = in.partitions();
    definition->kind = static_cast<NodeKind>(in.kind());
    definition->reduce_partitions = in.reduce_partitions();
    definition->partitioner = in.partitioner();
    PlanNode node{RddId{in.id()}, definition};
    node.level = static_cast<StorageLevel>(in.storage_level());
    node.format = {FunctionId{in.encode()}, FunctionId{in.decode()}};
    for (const wire::Edge& edge : in.edges()) {
      if (edge.parent() < 0 || edge.parent() >= std::ssize(plan.nodes)) throw_malformed();
      node.parents.push_back(edge.parent());
      definition->edges.push_back(decode_edge(edge));
    }
    derive(node, plan);
    plan.nodes.push_back(std::move(node));
  }
  return plan;
}

}  // namespace iskra::detail
