// How the partitions of union, coalesce, zip and similar operations map to those of their parents.
#include <fmt/format.h>
#include <iskra/detail/engine/partition_operators.h>
#include <iskra/detail/plan/narrow_nodes.h>
#include <iskra/partitioner.h>
#include <iskra/text.h>

#include "driver/rdd/lineage.h"
#include "driver/session.h"

namespace iskra::detail {
namespace {

int checked_count(const UserCall& call, std::int64_t partitions) {
  if (partitions != 0) check_partitions(call, partitions);
  return static_cast<int>(partitions);
}

NodePtr regrouped(const NodePtr& parent, const UserCall& call, EdgeShape edge) {
  NodeDefinition definition = define(call, NodeKind::kConcatenation, FunctionId::kConcatenate, {},
                                     static_cast<int>(edge.lists.size()));
  definition.edges.push_back(std::move(edge));
  return make_node(*parent->session, std::move(definition), {parent});
}

// Returns the content of a broadcast join's broadcast. `origin` describes the user's call.
std::string collected_small_side(const NodePtr& small, const UserCall& call,
                                 const std::string& origin, FunctionId collect) {
  std::vector<std::string> parts;
  try {
    parts = run_partitions(action_node(small, call, collect, {}, Results::kConcatenated),
                           all_partitions(small));
  } catch (const JobError& error) {
    // The scheduler's advice for a result that is too large is meant for `collect`.
    constexpr std::string_view kSetting = "iskra.driver.maxResultSize";
    if (std::string_view(error.what()).find(kSetting) == std::string_view::npos) throw;
    throw JobError(
        fmt::format("{}: the small side is larger than {}. Use join or left_outer_join, which "
                    "shuffle it instead, or raise the setting",
                    origin, kSetting));
  }
  std::string bytes = encoded(origin);
  std::size_t size = bytes.size();
  for (const std::string& part : parts) size += part.size();
  bytes.reserve(size);
  for (std::string& part : parts) bytes += std::exchange(part, {});
  return bytes;
}

// Ties a broadcast to the node that reads it. Every NodePtr to that node shares the ownership of
// this object, so the broadcast lasts as long as a handle, a child or a job may need it.
struct NodeWithBroadcast {
  explicit NodeWithBroadcast(BroadcastId id) : broadcast(id) {}
  NodeWithBroadcast(const NodeWithBroadcast&) = delete;
  NodeWithBroadcast& operator=(const NodeWithBroadcast&) = delete;
  ~NodeWithBroadcast() {
    // A task may not release a broadcast, which then lasts until its Context ends.
    if (!TaskContext::is_active()) release_broadcast(broadcast, true);
  }

  BroadcastId broadcast;
  NodePtr node;
};

}  // namespace

NodePtr union_node(const std::vector<NodePtr>& parents, const UserCall& call) {
  Session& session = *parents.front()->session;
  std::vector<NodePtr> filled = parents;
  std::erase_if(filled, [](const NodePtr& parent) { return parent->partitions == 0; });
  const PartitionerPtr common = filled.empty() ? nullptr : filled.front()->partitioner;
  NodeDefinition definition =
      define(call, NodeKind::kConcatenation, FunctionId::kConcatenate, {}, 0);
  if (common &&
      std::ranges::all_of(filled, [&](auto& node) { return is_partitioned_by(node, common); })) {
    definition.partitions = common->partitions();
    return make_node(session, std::move(definition), filled, common);
  }
  for (const NodePtr& parent : filled) {
    definition.edges.push_back({DependencyKind::kRange, definition.partitions});
    definition.partitions =
        checked_count(call, std::int64_t{definition.partitions} + parent->partitions);
  }
  return make_node(session, std::move(definition), filled);
}

NodePtr coalesced_node(const NodePtr& parent, const UserCall& call, int partitions) {
  check_partitions(call, partitions);
  const std::int64_t groups = std::min(partitions, parent->partitions);
  EdgeShape edge{DependencyKind::kOtherNarrow};
  for (int next = 0; std::ssize(edge.lists) < groups;) {
    std::vector<int>& group = edge.lists.emplace_back();
    while (next < std::ssize(edge.lists) * parent->partitions / groups) group.push_back(next++);
  }
  return regrouped(parent, call, std::move(edge));
}

NodePtr pruned_node(const NodePtr& parent, const UserCall& call, const std::vector<int>& kept) {
  EdgeShape edge{DependencyKind::kPrune};
  for (const int partition : kept) edge.lists.push_back({partition});
  return regrouped(parent, call, std::move(edge));
}

NodePtr cartesian_node(const NodePtr& left, const NodePtr& right, const UserCall& call,
                       FunctionId function, std::string arguments) {
  const int partitions = checked_count(call, std::int64_t{left->partitions} * right->partitions);
  NodeDefinition definition =
      define(call, NodeKind::kJoin, function, std::move(arguments), partitions);
  definition.edges.resize(2, {DependencyKind::kOtherNarrow});
  for (int partition = 0; partition < partitions; ++partition) {
    definition.edges[0].lists.push_back({partition / right->partitions});
    definition.edges[1].lists.push_back({partition % right->partitions});
  }
  return make_node(*left->session, std::move(definition), {left, right});
}

NodePtr action_node(const NodePtr& parent, const UserCall& call, FunctionId function,
                    std::string arguments, Results results) {
  NodeDefinition definition =
      define(call, NodeKind::kAction, function, std::move(arguments), parent->partitions);
  definition.concatenates_results = results == Results::kConcatenated;
  return make_node(*parent->session, std::move(definition), {parent});
}

NodePtr join_node(std::vector<NodePtr> inputs, const UserCall& call, FunctionId function,
                  JoinShape shape, PartitionerPtr partitioner) {
  NodeDefinition definition =
      define(call, NodeKind::kJoin, function, {}, partitioner->partitions());
  definition.join = shape;
  Session& session = *inputs.front()->session;
  return make_node(session, std::move(definition), std::move(inputs), std::move(partitioner));
}

NodePtr broadcast_join_node(const NodePtr& large, const NodePtr& small, const UserCall& call,
                            FunctionId collect, FunctionId join) {
  if (large->session != small->session) throw_usage(call, "the RDDs belong to different Contexts");
  Session& session = *large->session;
  NodeDefinition definition = define(call, NodeKind::kPerRecord, join, {}, large->partitions);
  const std::string bytes = collected_small_side(small, call, describe(definition), collect);
  const auto owner =
      std::make_shared<NodeWithBroadcast>(session.variables().add_broadcast(bytes, bytes.size()));
  definition.arguments = shipped(owner->broadcast);
  owner->node = make_node(session, std::move(definition), {large}, large->partitioner);
  return {owner, owner->node.get()};
}

NodePtr zipped_node(std::vector<NodePtr> parents, const UserCall& call, FunctionId function,
                    std::string arguments, bool keeps_partitioner) {
  const NodePtr first = parents.front();
  for (const NodePtr& parent : parents) {
    if (parent->partitions == first->partitions) continue;
    throw_usage(call, fmt::format("cannot zip RDDs with unequal numbers of partitions: {} and {}",
                                  first->partitions, parent->partitions));
  }
  return make_node(
      *first->session,
      define(call, NodeKind::kPerPartition, function, std::move(arguments), first->partitions),
      std::move(parents), keeps_partitioner ? first->partitioner : nullptr);
}

NodePtr numbered_node(const NodePtr& parent, const UserCall& call, FunctionId function,
                      std::string arguments, const std::vector<std::int64_t>& firsts,
                      bool counted) {
  NodeDefinition definition =
      define(call, NodeKind::kPerPartition, function, std::move(arguments), parent->partitions);
  for (std::size_t i = 0; i < firsts.size(); ++i) {
    NumberingSplit split{firsts[i], std::nullopt};
    if (counted && i + 1 < firsts.size()) split.count = firsts[i + 1] - firsts[i];
    definition.splits.push_back(shipped(split));
  }
  return make_node(*parent->session, std::move(definition), {parent});
}

void add_edge(NodeDefinition& definition, const NodePtr& parent,
              const std::function<std::vector<int>(int)>& parents) {
  EdgeShape edge{parents ? DependencyKind::kOtherNarrow : DependencyKind::kOneToOne};
  if (!parents && parent->partitions != definition.partitions) {
    throw UsageError(
        fmt::format("{}: it has {} partitions and its parent {}; use a NarrowDependency",
                    describe(definition), definition.partitions, parent->partitions));
  }
  for (int partition = 0; parents && partition < definition.partitions; ++partition) {
    for (const int read : edge.lists.emplace_back(parents(partition))) {
      if (read >= 0 && read < parent->partitions) continue;
      throw UsageError(fmt::format("{}: partition {} reads partition {} of a parent that has {}",
                                   describe(definition), partition, read, parent->partitions));
    }
  }
  definition.edges.push_back(std::move(edge));
}

std::vector<std::string> command_words(std::string_view command) {
  std::vector<std::string> words;
  for (const std::string_view word : split_words(command)) words.emplace_back(word);
  return words;
}

}  // namespace iskra::detail
