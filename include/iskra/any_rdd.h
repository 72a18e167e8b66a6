// AnyRdd and Dependency, through which a program inspects an RDD and its lineage without knowing
// the type of its records. Nothing here runs a job. Any thread of the driver may use them, and a
// task may not.
#pragma once

#include <iskra/detail/plan/node.h>
#include <iskra/partitioner.h>
#include <iskra/plan_types.h>

#include <optional>
#include <string>
#include <vector>

namespace iskra {

class Dependency;

// The base of every Rdd<T>: what an RDD can tell of itself, whatever its records. It is a cheap
// handle, whose copies name the same RDD and keep its lineage alive.
class AnyRdd {
 public:
  // Returns the RDD's number, which is unique within its Context.
  [[nodiscard]] int id() const;

  // Returns the label that set_name gave the RDD, or an empty string.
  [[nodiscard]] std::string name() const;

  // Returns the number of partitions, which may be 0.
  [[nodiscard]] int partitions() const { return detail::partitions_of(node_); }

  // Returns the number of partitions. It is another name for partitions().
  [[nodiscard]] int get_num_partitions() const { return partitions(); }

  // Returns how the RDD reads each of its parents. A source has none. After a checkpoint the only
  // parent is the RDD that reads the checkpoint's files, and after a local one there is none.
  [[nodiscard]] std::vector<Dependency> dependencies() const;

  // Returns the partitioner that says in which partition each key lies, or std::nullopt if that is
  // not known.
  [[nodiscard]] std::optional<AnyPartitioner> partitioner() const;

  // Returns the nodes or hosts that the partition's input split, or its custom RDD, names as the
  // best places for its task. It is empty for other RDDs, and does not reflect where data is
  // cached. Throws UsageError if there is no such partition.
  [[nodiscard]] std::vector<std::string> preferred_locations(int partition) const;

  // Returns the level that persist, cache or local_checkpoint set, or StorageLevel::kNone.
  [[nodiscard]] StorageLevel get_storage_level() const;

  // Returns whether a checkpoint of the RDD, local or not, has finished. Marking it is not enough.
  [[nodiscard]] bool is_checkpointed() const;

  // Returns the folder that holds the RDD's finished checkpoint. It is std::nullopt before then,
  // and for a local checkpoint.
  [[nodiscard]] std::optional<std::string> get_checkpoint_file() const;

  // Returns the lineage as text: a line for this RDD and for each that it is computed from,
  // indented at each shuffle.
  [[nodiscard]] std::string to_debug_string() const;

  // Returns as text the stages that an action on this RDD would have, with their numbers of tasks
  // and the call site of each operation. It runs none of them. For a stage that has run, it adds
  // how its tasks were adapted to the data.
  [[nodiscard]] std::string explain() const;

 protected:
  // Wraps a node of the lineage.
  explicit AnyRdd(detail::NodePtr node) : node_(std::move(node)) {}

  // Sets the RDD's label, for Rdd::set_name.
  void rename(std::string name) const;

  // Sets the storage level, for Rdd::persist. `format` encodes and decodes the records. Throws
  // UsageError if the RDD already has another level.
  void store(const detail::UserCall& call, StorageLevel level, detail::RecordFormat format) const;

  // Clears the storage level and frees the cached partitions, for Rdd::unpersist.
  void clear_storage_level() const;

  // Asks for a checkpoint after the next action, for Rdd::checkpoint and Rdd::local_checkpoint.
  // Throws UsageError if it is not `local` and the Context has no checkpoint folder.
  void mark_checkpoint(const detail::UserCall& call, bool local, detail::RecordFormat format) const;

  // The RDD's node in the lineage, which all copies of the handle share.
  detail::NodePtr node_;

 private:
  friend class Dependency;
  friend struct detail::Access;
};

// How an RDD, the child, reads one of its parents. AnyRdd::dependencies returns these.
class Dependency {
 public:
  // Returns whether the child reads the parent through a shuffle, or else in which narrow way.
  [[nodiscard]] DependencyKind kind() const;

  // Returns the parent RDD.
  [[nodiscard]] AnyRdd rdd() const;

  // Returns the indexes of the parent's partitions that the child's `partition` reads. Across a
  // shuffle, that is all of them. Throws UsageError if the child has no such partition.
  [[nodiscard]] std::vector<int> parents(int partition) const;

 private:
  friend class AnyRdd;
  friend struct detail::Access;

  Dependency(std::shared_ptr<const detail::NodeDefinition> child, std::size_t edge,
             detail::NodePtr parent)
      : child_(std::move(child)), edge_(edge), node_(std::move(parent)) {}

  // The child's definition as it was when this object was made; a checkpoint replaces it later.
  std::shared_ptr<const detail::NodeDefinition> child_;

  // The index of this dependency among the child's edges.
  std::size_t edge_;

  // The parent's node. Across a shuffle it is the shuffle's writer, which reads the parent.
  detail::NodePtr node_;
};

template <class T>
class Rdd;

namespace detail {

// The friend through which Iskra's own code reaches the private parts of the public types, so that
// those parts stay out of the API.
struct Access {
  // Returns the lineage node behind an RDD or a Dependency.
  template <class Handle>
  static const NodePtr& node(const Handle& handle) {
    return handle.node_;
  }

  // Wraps a node as an Rdd<T>. Nothing checks that the node's records have the type T.
  template <class T>
  static Rdd<T> rdd(NodePtr node) {
    return Rdd<T>(std::move(node));
  }

  // Returns the partitioner that a Partitioning holds, or null if it asks for the default.
  template <class K>
  static const PartitionerPtr& erased(const Partitioning<K>& partitioning) {
    return partitioning.erased_;
  }

  // Wraps a partitioner, which must not be null, in its public handle.
  static AnyPartitioner partitioner(PartitionerPtr erased) {
    return AnyPartitioner(std::move(erased));
  }

  // Returns the Session behind a Context.
  template <class C>
  static Session& session(const C& context) {
    return *context.session_;
  }
};

}  // namespace detail
}  // namespace iskra
