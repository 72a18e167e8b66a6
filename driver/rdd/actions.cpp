// Running jobs on the lineage graph, and the checkpoints that follow them.

#include <absl/cleanup/cleanup.h>

#include "driver/driver.h"
#include "driver/rdd/checkpoint_files.h"
#include "driver/rdd/lineage.h"
#include "driver/session.h"
#include "storage/formats/arguments.h"
#include "storage/table/listing.h"

namespace iskra::detail {
namespace {

using ListingPtr = std::shared_ptr<const Listing>;

using Checkpoint = Node::Checkpoint;

using JobKind = Session::JobKind;

std::vector<std::string> run_plan(const Snapshot& lineage, std::vector<int> partitions,
                                  JobKind kind = JobKind::kAction) {
  return lineage.nodes.back()->session->run(lineage.plan, std::move(partitions), kind);
}

// Runs a job that ends in `function`, to checkpoint `node`. No call of the user's stands for that
// job, so it is named after the node's own definition, `origin`.
std::vector<std::string> run_for_checkpoint(const NodePtr& node, const NodeDefinition& origin,
                                            FunctionId function, std::string arguments,
                                            std::vector<int> partitions, JobKind kind) {
  NodeDefinition end{"checkpoint of " + origin.operation,
                     origin.site,
                     NodeKind::kAction,
                     function,
                     std::move(arguments),
                     node->partitions};
  return run_plan(snapshot(make_node(*node->session, std::move(end), {node})),
                  std::move(partitions), kind);
}

// Makes the node read its checkpoint in place of its parents. A checkpoint in a `folder` is read
// through a new parent. A local checkpoint lies in the cache, so the node's new operator runs only
// if a block was lost, and reports that. The old parents are swapped into the argument `parents`,
// so that they are freed only after the lock is released.
void cut_lineage(const NodePtr& rdd, const NodeDefinition& origin, std::vector<NodePtr> parents,
                 std::optional<std::string> folder) {
  Node& node = *rdd;
  Listings inputs = inputs_of(rdd);
  // Listings without files are the folders of earlier checkpoints, which this checkpoint replaces.
  std::erase_if(inputs, [](const ListingPtr& input) { return input->files.empty(); });
  auto definition = std::make_shared<NodeDefinition>(
      NodeDefinition{.operation = origin.operation,
                     .site = origin.site,
                     .kind = folder ? NodeKind::kConcatenation : NodeKind::kSource,
                     .function = folder ? FunctionId::kConcatenate : FunctionId::kLostCheckpoint,
                     .partitions = node.partitions});
  definition->edges.resize(parents.size());
  node.session->driver().handle(LineageCut{node.id});
  const std::lock_guard lock(node.session->lineage);
  node.definition = std::move(definition);
  node.parents.swap(parents);
  node.former_inputs = std::move(inputs);
  node.checkpoint = folder ? Checkpoint::kDone : Checkpoint::kDoneLocal;
  node.checkpoint_folder = std::move(folder);
}

void save_checkpoint(const NodePtr& node, const PlanNode& entry) {
  Session& session = *node->session;
  const NodeDefinition& origin = *entry.definition;
  const CheckpointFiles files =
      save_checkpoint_files(*node, [&](const Staging& staging, JobKind kind) {
        return run_for_checkpoint(node, origin, FunctionId::kWriteCheckpoint,
                                  shipped(CheckpointWriteArguments{staging, entry.format.encode}),
                                  all_partitions(node), kind);
      });
  const std::string& folder = files.folder;
  NodeDefinition source{"checkpoint",
                        origin.site,
                        NodeKind::kCheckpointSource,
                        FunctionId::kReadCheckpoint,
                        shipped(CheckpointReadArguments{entry.format.decode}),
                        node->partitions};
  for (int part = 0; part < node->partitions; ++part) {
    source.splits.push_back(folder + "/" + part_name(part));
  }
  NodePtr parts = make_source_node(session, std::move(source),
                                   [&] { return fingerprint_of(folder, files.version); });
  // Recording the folder as an input keeps a later save from overwriting a folder that contains it.
  parts->input = std::make_shared<Listing>(Listing{{}, {}, {{folder, true}}});
  cut_lineage(node, origin, {std::move(parts)}, folder);
}

void keep_local_checkpoint(const NodePtr& node, const PlanNode& entry) {
  std::vector<int> missing = all_partitions(node);
  node->session->driver().inspect([&](const Scheduler& scheduler) {
    std::erase_if(missing,
                  [&](int part) { return scheduler.outputs().blocks().find({node->id, part}); });
  });
  // Opening a cached partition stores all of it, so a task needs to do nothing else.
  if (!missing.empty()) {
    run_for_checkpoint(node, *entry.definition, FunctionId::kOpen, {}, missing, JobKind::kAction);
  }
  cut_lineage(node, *entry.definition, {}, std::nullopt);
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
      absl::Cleanup try_again_later = [&] {
        lock.lock();
        node->checkpoint = wanted;
      };
      if (wanted == Checkpoint::kWanted) {
        save_checkpoint(node, entry);
      } else {
        keep_local_checkpoint(node, entry);
      }
      std::move(try_again_later).Cancel();
    }
  }
}

}  // namespace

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

std::vector<std::string> run_action(const NodePtr& node, const UserCall& call, FunctionId function,
                                    std::string arguments, const std::vector<int>& partitions) {
  for (const int partition : partitions) {
    if (partition >= 0 && partition < node->partitions) continue;
    throw_usage(
        call, fmt::format("there is no partition {}; the RDD has {}", partition, node->partitions));
  }
  return run_partitions(
      narrow_node(node, call, NodeKind::kAction, function, std::move(arguments), false),
      partitions);
}

std::vector<std::string> run_save_job(const NodePtr& node, const UserCall& call,
                                      FunctionId function, std::string arguments) {
  const Snapshot lineage =
      snapshot(narrow_node(node, call, NodeKind::kAction, function, std::move(arguments), false));
  std::vector<std::string> results = run_plan(lineage, all_partitions(node), JobKind::kSave);
  run_checkpoints(lineage);
  return results;
}

std::vector<std::string> run_partitions(const NodePtr& action, const std::vector<int>& partitions) {
  const Snapshot lineage = snapshot(action);
  std::vector<std::string> results = run_plan(lineage, partitions);
  run_checkpoints(lineage);
  return results;
}

std::vector<std::int64_t> run_map_stage(const NodePtr& writer) {
  check_on_driver("an RDD was used");
  return decoded<std::vector<std::int64_t>>(run_plan(snapshot(writer), {}).at(0));
}

}  // namespace iskra::detail
