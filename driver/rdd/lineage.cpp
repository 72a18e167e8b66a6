// Builds the nodes of the lineage graph, frees them, and copies the graph into plans.
#include "driver/rdd/lineage.h"

#include <iskra/error.h>
#include <iskra/partitioner.h>

#include <numeric>
#include <unordered_map>

#include "driver/driver.h"
#include "driver/journal/fingerprints.h"
#include "driver/session.h"

namespace iskra::detail {
namespace {

// The work of the outermost ~Node on this thread. Nested destructors hand their parents to it
// instead of freeing them, so that freeing a long lineage cannot overflow the stack.
struct Teardown {
  std::vector<NodePtr> nodes;
  std::vector<RddId> released;
};
thread_local Teardown* teardown = nullptr;

std::string site_of(const UserCall& call) {
  if (!call.site_text.empty()) return std::string(call.site_text);
  const std::string_view file = call.site.file_name();
  return fmt::format("{}:{}", file.substr(file.rfind('/') + 1), call.site.line());
}

// The caller must hold the session's `lineage` mutex.
bool is_only_read(const Node& node) {
  const NodeDefinition& definition = *node.definition;
  const bool reads_shuffle = definition.kind == NodeKind::kPerRecord &&
                             definition.edges.size() == 1 &&
                             definition.edges[0].kind == DependencyKind::kShuffle;
  return node.level != StorageLevel::kNone || node.parents.empty() || node.is_checkpointed() ||
         reads_shuffle;
}

}  // namespace

Node::Node(std::shared_ptr<Session> owner, NodeDefinition what, std::vector<NodePtr> inputs,
           PartitionerPtr placement)
    : session(std::move(owner)),
      id(session->next_rdd()),
      partitions(what.partitions),
      partitioner(std::move(placement)),
      definition(std::make_shared<NodeDefinition>(std::move(what))),
      parents(std::move(inputs)) {}

Node::~Node() {
  Teardown own;
  Teardown& work = teardown != nullptr ? *teardown : own;
  std::ranges::move(parents, std::back_inserter(work.nodes));
  if (planned) work.released.push_back(id);
  if (&work != &own) return;
  teardown = &own;
  while (!own.nodes.empty()) {
    const NodePtr next = std::move(own.nodes.back());
    own.nodes.pop_back();
  }
  teardown = nullptr;
  if (!own.released.empty()) session->driver().handle(RddsReleased{std::move(own.released)});
}

Snapshot snapshot(const NodePtr& last) {
  Snapshot result;
  const std::lock_guard lock(last->session->lineage);
  std::unordered_map<const Node*, int> indexes{{last.get(), 0}};
  result.nodes.push_back(last);
  for (std::size_t next = 0; next < result.nodes.size(); ++next) {
    for (const NodePtr& parent : result.nodes[next]->parents) {
      if (indexes.emplace(parent.get(), 0).second) result.nodes.push_back(parent);
    }
  }
  // Sorting by id puts parents before their children. The exception is the source of a checkpoint,
  // which is created after its child, so those come first.
  std::ranges::sort(result.nodes, {}, [](const NodePtr& node) {
    return std::pair(node->definition->kind != NodeKind::kCheckpointSource, node->id);
  });
  for (const NodePtr& node : result.nodes) {
    indexes[node.get()] = static_cast<int>(result.plan.nodes.size());
    PlanNode& entry = result.plan.nodes.emplace_back(PlanNode{node->id,
                                                              node->definition,
                                                              {},
                                                              node->level,
                                                              node->format,
                                                              node->name,
                                                              node->identity.fingerprint});
    for (const NodePtr& parent : node->parents) entry.parents.push_back(indexes.at(parent.get()));
    node->planned = true;
  }
  return result;
}

void keep_on_disk(const NodePtr& node, RecordFormat format) {
  const std::lock_guard lock(node->session->lineage);
  node->level = StorageLevel::kDiskOnly;
  node->format = format;
}

bool is_stored(const NodePtr& node) {
  const std::lock_guard lock(node->session->lineage);
  const Node* stored = node.get();
  if (stored->level == StorageLevel::kNone && stored->definition->kind == NodeKind::kToOwned) {
    stored = stored->parents.front().get();
  }
  return is_only_read(*stored);
}

bool can_thin(const NodePtr& node, std::uint64_t least_bytes) {
  const std::lock_guard lock(node->session->lineage);
  const Node* origin = node.get();
  while (origin->level == StorageLevel::kNone && origin->definition->maps_records()) {
    origin = origin->parents.front().get();
  }
  const std::vector<std::uint64_t>& bytes = origin->definition->split_bytes;
  return is_only_read(*origin) &&
         (bytes.empty() ||
          std::accumulate(bytes.begin(), bytes.end(), 0.0) >= static_cast<double>(least_bytes));
}

NodeDefinition define(const UserCall& call, NodeKind kind, FunctionId function,
                      std::string arguments, int partitions) {
  NodeDefinition definition{call.operation, site_of(call),        kind,
                            function,       std::move(arguments), partitions};
  definition.has_effects = call.has_effects;
  return definition;
}

void throw_usage(const UserCall& call, const std::string& problem) {
  throw UsageError(fmt::format("{} at {}: {}", call.operation, site_of(call), problem));
}

void check_partitions(const UserCall& call, std::int64_t partitions) {
  if (partitions >= 1 && partitions <= kMostPartitions) return;
  throw_usage(call, fmt::format("the number of partitions ({}) must be positive, and at most {}",
                                partitions, kMostPartitions));
}

namespace {

NodePtr make_unidentified_node(Session& session, NodeDefinition definition,
                               std::vector<NodePtr> parents, PartitionerPtr partitioner) {
  check_on_driver("an RDD was used");
  if (std::max(definition.partitions, definition.reduce_partitions) > kMostPartitions) {
    throw UsageError(fmt::format("{}: an RDD can have at most {} partitions", describe(definition),
                                 kMostPartitions));
  }
  for (const NodePtr& parent : parents) {
    if (parent->session.get() == &session) continue;
    throw UsageError(describe(definition) + ": the RDDs belong to different Contexts");
  }
  if (definition.edges.empty()) {
    const std::lock_guard lock(session.lineage);
    for (const NodePtr& parent : parents) {
      definition.edges.push_back({parent->definition->writes_shuffle()
                                      ? DependencyKind::kShuffle
                                      : DependencyKind::kOneToOne});
    }
  }
  return std::make_shared<Node>(session.shared_from_this(), std::move(definition),
                                std::move(parents), std::move(partitioner));
}

}  // namespace

NodePtr make_node(Session& session, NodeDefinition definition, std::vector<NodePtr> parents,
                  PartitionerPtr partitioner) {
  NodePtr node = make_unidentified_node(session, std::move(definition), std::move(parents),
                                        std::move(partitioner));
  if (Fingerprints* const fingerprints = session.fingerprints()) {
    std::vector<NodeIdentity> inputs;
    for (const NodePtr& parent : node->parents) inputs.push_back(parent->identity);
    node->identity = fingerprints->of_node(*node->definition, inputs, std::nullopt);
  }
  return node;
}

NodePtr make_source_node(Session& session, NodeDefinition definition,
                         const std::function<Fingerprint()>& input) {
  NodePtr node = make_unidentified_node(session, std::move(definition), {}, nullptr);
  if (Fingerprints* const fingerprints = session.fingerprints()) {
    node->identity = fingerprints->of_node(*node->definition, {}, input());
  }
  return node;
}

Session& session_of(const NodePtr& node) { return *node->session; }
int partitions_of(const NodePtr& node) { return node->partitions; }
PartitionerPtr partitioner_of(const NodePtr& node) { return node->partitioner; }

std::vector<int> all_partitions(const NodePtr& node) {
  std::vector<int> partitions(node->partitions);
  std::iota(partitions.begin(), partitions.end(), 0);
  return partitions;
}

NodePtr narrow_node(const NodePtr& parent, const UserCall& call, NodeKind kind, FunctionId function,
                    std::string arguments, bool keeps_partitioner) {
  return make_node(*parent->session,
                   define(call, kind, function, std::move(arguments), parent->partitions), {parent},
                   keeps_partitioner ? parent->partitioner : nullptr);
}

NodePtr shuffle_writer(const NodePtr& parent, const UserCall& call, FunctionId function,
                       const PartitionerPtr& partitioner, int partitions, std::string arguments) {
  if (partitions < 0 || parent->partitions != 0) check_partitions(call, partitions);
  NodeDefinition definition =
      define(call, NodeKind::kShuffleWriter, function, std::move(arguments), parent->partitions);
  definition.reduce_partitions = partitions;
  if (partitioner) {
    Writer out;
    partitioner->ship(out);
    definition.partitioner = out.bytes();
  }
  return make_node(*parent->session, std::move(definition), {parent});
}

NodePtr keyed_node(std::vector<NodePtr> inputs, const UserCall& call, NodeKind kind,
                   FunctionId function, std::string arguments, PartitionerPtr partitioner) {
  NodeDefinition definition =
      define(call, kind, function, std::move(arguments), partitioner->partitions());
  Session& session = *inputs.front()->session;
  return make_node(session, std::move(definition), std::move(inputs), std::move(partitioner));
}

bool is_partitioned_by(const NodePtr& node, const PartitionerPtr& partitioner) {
  return node->partitioner && node->partitions == partitioner->partitions() &&
         node->partitioner->equals(*partitioner);
}

DefaultPartitioning default_partitioning(const std::vector<NodePtr>& inputs,
                                         const std::vector<PartitionerPtr>& existing) {
  int most = 0;
  PartitionerPtr largest;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    most = std::max(most, inputs[i]->partitions);
    if (existing[i] && existing[i]->partitions() > (largest ? largest->partitions() : 0)) {
      largest = existing[i];
    }
  }
  const int count = inputs.front()->session->settings().default_parallelism.value_or(most);
  // An existing partitioner is kept unless it has a tenth of the partitions or fewer.
  const bool keeps = largest && (most < std::int64_t{10} * largest->partitions() ||
                                 count <= largest->partitions());
  return {keeps ? largest : nullptr, count};
}

}  // namespace iskra::detail
