// The methods of AnyRdd and Dependency: an RDD's properties, and marking it to be cached or
// checkpointed.
#include <iskra/any_rdd.h>
#include <iskra/error.h>

#include "driver/driver.h"
#include "driver/rdd/lineage.h"
#include "driver/session.h"

namespace iskra {
namespace {

using detail::Node;
using Checkpoint = Node::Checkpoint;
using Lock = std::lock_guard<std::mutex>;

// Returns the node that holds this node's storage level. Caching an RDD of views marks that RDD,
// but returns a to_owned child of it to the user. So such a child with no level of its own stands
// for its parent.
Node& stored_node(Node& node) {
  const bool stands_in = node.level == StorageLevel::kNone && node.parents.size() == 1 &&
                         node.definition->kind == detail::NodeKind::kToOwned;
  return stands_in ? *node.parents.front() : node;
}

void check_partition(int partition, int partitions) {
  if (partition >= 0 && partition < partitions) return;
  throw UsageError(fmt::format("there is no partition {}; the RDD has {}", partition, partitions));
}

}  // namespace

int AnyRdd::id() const { return raw(node_->id); }

std::string AnyRdd::name() const {
  const Lock lock(node_->session->lineage);
  return node_->name;
}

void AnyRdd::rename(std::string name) const {
  const Lock lock(node_->session->lineage);
  node_->name = std::move(name);
}

std::vector<Dependency> AnyRdd::dependencies() const {
  std::vector<Dependency> all;
  const Lock lock(node_->session->lineage);
  for (const detail::NodePtr& parent : node_->parents) {
    all.push_back(Dependency(node_->definition, all.size(), parent));
  }
  return all;
}

std::optional<AnyPartitioner> AnyRdd::partitioner() const {
  if (!node_->partitioner) return std::nullopt;
  return detail::Access::partitioner(node_->partitioner);
}

std::vector<std::string> AnyRdd::preferred_locations(int partition) const {
  check_partition(partition, partitions());
  const Lock lock(node_->session->lineage);
  const auto& hosts = node_->definition->hosts;
  return hosts.empty() ? std::vector<std::string>() : hosts[partition];
}

StorageLevel AnyRdd::get_storage_level() const {
  const Lock lock(node_->session->lineage);
  return stored_node(*node_).level;
}

bool AnyRdd::is_checkpointed() const {
  const Lock lock(node_->session->lineage);
  return node_->is_checkpointed();
}

std::optional<std::string> AnyRdd::get_checkpoint_file() const {
  const Lock lock(node_->session->lineage);
  return node_->checkpoint_folder;
}

void AnyRdd::store(const detail::UserCall& call, StorageLevel level,
                   detail::RecordFormat format) const {
  detail::check_on_driver("an RDD was used");
  const Lock lock(node_->session->lineage);
  const StorageLevel current = stored_node(*node_).level;
  const bool is_local_checkpoint =
      node_->checkpoint == Checkpoint::kWantedLocal || node_->checkpoint == Checkpoint::kDoneLocal;
  if (current == level || is_local_checkpoint) return;
  if (current != StorageLevel::kNone) {
    throw_usage(call, "the RDD already has another storage level; unpersist it first");
  }
  node_->level = level;
  node_->format = format;
}

void AnyRdd::clear_storage_level() const {
  detail::check_on_driver("an RDD was used");
  std::unique_lock lock(node_->session->lineage);
  Node& stored = stored_node(*node_);
  stored.level = StorageLevel::kNone;
  if (stored.checkpoint == Checkpoint::kWantedLocal) stored.checkpoint = Checkpoint::kNone;
  const detail::RddId id = stored.id;
  lock.unlock();
  node_->session->driver().handle(detail::RddUnpersisted{id});
}

void AnyRdd::mark_checkpoint(const detail::UserCall& call, bool local,
                             detail::RecordFormat format) const {
  detail::check_on_driver("an RDD was used");
  if (!local && !node_->session->checkpoint_dir()) {
    throw_usage(call, "there is no checkpoint folder; call ctx.set_checkpoint_dir first");
  }
  const Lock lock(node_->session->lineage);
  if (node_->checkpoint != Checkpoint::kNone) return;
  node_->checkpoint = local ? Checkpoint::kWantedLocal : Checkpoint::kWanted;
  node_->format = format;
  // A local checkpoint cannot be computed again, so it must never be evicted for good.
  if (local && node_->level != StorageLevel::kDiskOnly) node_->level = StorageLevel::kMemoryAndDisk;
}

DependencyKind Dependency::kind() const { return child_->edges[edge_].kind; }

AnyRdd Dependency::rdd() const {
  const Lock lock(node_->session->lineage);
  return AnyRdd(kind() == DependencyKind::kShuffle ? node_->parents.front() : node_);
}

std::vector<int> Dependency::parents(int partition) const {
  check_partition(partition, child_->partitions);
  if (kind() == DependencyKind::kShuffle) return all_partitions(node_);
  std::vector<int> result;
  for_each_parent(child_->edges[edge_], partition, node_->partitions,
                  [&](int parent) { result.push_back(parent); });
  return result;
}

}  // namespace iskra
