// Running jobs on the lineage graph, and the checkpoints that follow them.

#include "driver/driver.h"
#include "driver/lineage.h"
#include "driver/session.h"
#include "storage/overwrite_guard.h"

namespace iskra::detail {
namespace {

using ListingPtr = std::shared_ptr<const Listing>;

using Checkpoint = Node::Checkpoint;

std::vector<std::string> run_plan(const Snapshot& lineage, std::vector<int> partitions) {
  return lineage.nodes.back()->session->run(lineage.plan, std::move(partitions));
}

// A job on `node` that is named after the node itself.
std::vector<std::string> run_for_checkpoint(const NodePtr& node, const NodeDefinition& origin,
                                            FunctionId function, std::string arguments,
                                            std::vector<int> partitions) {
  NodeDefinition end{"checkpoint of " + origin.operation, origin.site, function,
                     std::move(arguments), node->partitions};
  return run_plan(snapshot(make_node(*node->session, std::move(end), {node})),
                  std::move(partitions));
}

// All that the records of an RDD were read from.
Listings inputs_of(const NodePtr& rdd) {
  const Snapshot lineage = snapshot(rdd);
  Listings inputs;
  const std::lock_guard lock(rdd->session->lineage);
  for (const NodePtr& node : lineage.nodes) {
    if (node->input) inputs.insert(node->input);
    inputs.insert(node->former_inputs.begin(), node->former_inputs.end());
  }
  return inputs;
}

// Gives the node a new definition and parents. The old ones are freed after the lock is.
void cut_lineage(const NodePtr& rdd, const NodeDefinition& origin, FunctionId function,
                 std::vector<NodePtr> parents, std::optional<std::string> folder) {
  Node& node = *rdd;
  Listings inputs = inputs_of(rdd);
  // Those are the folders of earlier checkpoints, which this one makes needless.
  std::erase_if(inputs, [](const ListingPtr& input) { return input->files.empty(); });
  auto definition = std::make_shared<NodeDefinition>(
      NodeDefinition{origin.operation, origin.site, function, {}, node.partitions});
  definition->edges.resize(parents.size());
  node.session->driver().handle(LineageCut{node.id});
  const std::lock_guard lock(node.session->lineage);
  node.definition = std::move(definition);
  node.parents.swap(parents);
  node.former_inputs = std::move(inputs);
  node.checkpoint = folder ? Checkpoint::kDone : Checkpoint::kDoneLocal;
  node.checkpoint_folder = std::move(folder);
}

void write_checkpoint(const NodePtr& node, const PlanNode& entry) {
  Session& session = *node->session;
  const NodeDefinition& origin = *entry.definition;
  const std::string folder =
      fmt::format("{}/rdd-{}", session.checkpoint_dir().value_or(""), raw(node->id));
  session.save(folder, SaveMode::kErrorIfExists, "", [&](const std::string& staging) {
    return run_for_checkpoint(node, origin, FunctionId::kWriteCheckpoint,
                              shipped(staging, entry.format.encode), all_partitions(node));
  });
  NodeDefinition source{"checkpoint", origin.site, FunctionId::kReadCheckpoint,
                        shipped(entry.format.decode), node->partitions};
  for (int part = 0; part < node->partitions; ++part) {
    source.splits.push_back(folder + "/" + part_name(part));
  }
  NodePtr parts = make_node(session, std::move(source));
  // A later save must not delete the checkpoint along with a folder around it.
  parts->input = std::make_shared<Listing>(Listing{{}, {}, {{folder, true}}});
  cut_lineage(node, origin, FunctionId::kConcatenate, {std::move(parts)}, folder);
}

void keep_local_checkpoint(const NodePtr& node, const PlanNode& entry) {
  std::vector<int> missing = all_partitions(node);
  node->session->driver().inspect([&](const Scheduler& scheduler) {
    std::erase_if(missing,
                  [&](int part) { return scheduler.outputs().blocks().find({node->id, part}); });
  });
  // Opening a cached partition stores all of it, so a task needs to do nothing else.
  if (!missing.empty()) run_for_checkpoint(node, *entry.definition, FunctionId::kOpen, {}, missing);
  cut_lineage(node, *entry.definition, FunctionId::kLostCheckpoint, {}, std::nullopt);
}

// As in Spark, only the marked RDDs nearest to the action are checkpointed.
void run_checkpoints(const Snapshot& lineage) {
  std::vector<bool> reached(lineage.nodes.size());
  reached.back() = true;
  for (std::size_t index = lineage.nodes.size(); index-- > 0;) {
    if (!reached[index]) continue;
    const NodePtr& node = lineage.nodes[index];
    const PlanNode& entry = lineage.plan.nodes[index];
    std::unique_lock lock(node->session->lineage);
    const Checkpoint wanted = node->checkpoint;
    if (wanted == Checkpoint::kNone || entry.format.encode == FunctionId::kNone) {
      for (const int parent : entry.parents) reached[parent] = true;
    } else if (wanted == Checkpoint::kWanted || wanted == Checkpoint::kWantedLocal) {
      node->checkpoint = Checkpoint::kWriting;
      lock.unlock();
      try {
        wanted == Checkpoint::kWanted ? write_checkpoint(node, entry)
                                      : keep_local_checkpoint(node, entry);
      } catch (...) {
        lock.lock();
        node->checkpoint = wanted;
        throw;
      }
    }
  }
}

}  // namespace

std::vector<std::string> run_action(const NodePtr& node, const Step& step, FunctionId function,
                                    std::string arguments, const std::vector<int>& partitions) {
  for (const int partition : partitions) {
    if (partition >= 0 && partition < node->partitions) continue;
    throw_usage(
        step, fmt::format("there is no partition {}; the RDD has {}", partition, node->partitions));
  }
  return run_part(narrow_node(node, step, function, std::move(arguments), false), partitions);
}

std::vector<std::string> run_part(const NodePtr& action, const std::vector<int>& partitions) {
  const Snapshot lineage = snapshot(action);
  std::vector<std::string> results = run_plan(lineage, partitions);
  run_checkpoints(lineage);
  return results;
}

void run_save(const Sink& sink, const std::string& ending, const std::string& arguments) {
  check_on_driver("an RDD was used");
  Session& session = *sink.node->session;
  const Listings kept = sink.mode == SaveMode::kOverwrite ? inputs_of(sink.node) : Listings();
  std::vector<const Listing*> inputs(kept.size());
  std::ranges::transform(kept, inputs.begin(), &ListingPtr::get);
  const bool has_saved_there = !inputs.empty() && session.has_saved(sink.folder);
  check_overwrite(sink.folder, inputs, has_saved_there);
  session.save(sink.folder, sink.mode, ending, [&](const std::string& staging) {
    std::vector<std::string> parts =
        run_action(sink.node, sink.step, sink.function, encoded(staging) + arguments,
                   all_partitions(sink.node));
    check_overwrite(sink.folder, inputs, has_saved_there);  // A file may have come meanwhile.
    return parts;
  });
}

std::vector<std::int64_t> run_map_stage(const NodePtr& writer) {
  check_on_driver("an RDD was used");
  return decoded<std::vector<std::int64_t>>(run_plan(snapshot(writer), {}).at(0));
}

}  // namespace iskra::detail
