#include "driver/journal/fingerprints.h"

#include "core/os/resources.h"
#include "engine/running_task.h"

namespace iskra::detail {
namespace {

// The executors of an IskraJob cannot change, so their pods need not be looked at.
Fingerprint slot_of(const Settings& settings) {
  const Master& master = settings.master;
  const std::uint64_t memory = master.kind == Master::Kind::kLocal ? available_memory() : 0;
  return fingerprint_of(master.kind, master.slots, master.memory,
                        settings.executor_memory.value_or(memory), settings.storage_fraction,
                        settings.adaptive);
}

}  // namespace

Fingerprints::Fingerprints(const Settings& settings, const std::optional<Script>& script)
    : slot_(slot_of(settings)), fused_work_(script ? script->fused_work : nullptr) {}

NodeIdentity Fingerprints::of_node(const NodeDefinition& node,
                                   const std::vector<NodeIdentity>& parents,
                                   const std::optional<Fingerprint>& input) {
  Writer out;
  out.write(fingerprint_of(node.kind, node.function, node.partitions, node.reduce_partitions,
                           node.partitioner, fingerprint_of_content(node.arguments),
                           fingerprint_of_broadcasts(), input, parents.size()));
  const FusedWork fused = fused_work_ != nullptr ? fused_work_(node) : FusedWork{};
  const bool has_table =
      fused.has_table || node.kind == NodeKind::kAggregation || node.kind == NodeKind::kJoin;
  bool reads_table = false;
  for (std::size_t i = 0; i < parents.size(); ++i) {
    const EdgeShape& edge = node.edges[i];
    out.write(fingerprint_of(parents[i].fingerprint, edge.kind, edge.offset, edge.lists));
    reads_table |= edge.kind != DependencyKind::kShuffle && parents[i].has_table_order;
  }
  for (std::size_t i = 0; !input && i < node.splits.size(); ++i) {
    out.write(fingerprint_of_content(node.splits[i]));
  }
  // No checksum compares what a function such as zip_with_index makes of that order. Two jobs would
  // disagree on it, if one were taken up from a run whose slots had other memory.
  const bool sees_order = node.kind == NodeKind::kPerPartition || fused.runs_functions;
  if (sees_order && (has_table || reads_table)) out.write(slot_);
  return {counted(fingerprint_of_bytes(out.bytes())), has_table || reads_table};
}

Fingerprint Fingerprints::of_job(const Fingerprint& action, const std::vector<int>& partitions) {
  return counted(fingerprint_of(action, partitions));
}

Fingerprint Fingerprints::counted(const Fingerprint& shape) {
  const std::lock_guard lock(mutex_);
  return fingerprint_of(shape, counts_[shape]++);
}

}  // namespace iskra::detail
