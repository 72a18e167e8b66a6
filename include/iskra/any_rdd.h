// What every RDD can tell of itself, whatever its records.
#pragma once

#include <iskra/detail/plan/node.h>
#include <iskra/partitioner.h>
#include <iskra/plan_types.h>

#include <optional>
#include <string>
#include <vector>

namespace iskra {

class Dependency;

// A cheap handle: copies name the same RDD. Any thread of the driver may use it.
class AnyRdd {
 public:
  [[nodiscard]] int id() const;
  // Empty unless set_name was called.
  [[nodiscard]] std::string name() const;

  // The number of partitions, under both of Spark's names.
  [[nodiscard]] int partitions() const { return detail::partitions_of(node_); }
  [[nodiscard]] int get_num_partitions() const { return partitions(); }

  [[nodiscard]] std::vector<Dependency> dependencies() const;
  [[nodiscard]] std::optional<AnyPartitioner> partitioner() const;
  [[nodiscard]] std::vector<std::string> preferred_locations(int partition) const;

  [[nodiscard]] StorageLevel get_storage_level() const;
  [[nodiscard]] bool is_checkpointed() const;
  // The folder of a finished checkpoint that is not a local one.
  [[nodiscard]] std::optional<std::string> get_checkpoint_file() const;

  // The lineage as a tree, indented at each shuffle.
  [[nodiscard]] std::string to_debug_string() const;
  // The stages that an action on it has, with the call site of each operation.
  [[nodiscard]] std::string explain() const;

 protected:
  explicit AnyRdd(detail::NodePtr node) : node_(std::move(node)) {}

  void rename(std::string name) const;
  void store(const detail::UserCall& call, StorageLevel level, detail::RecordFormat format) const;
  void unstore() const;
  void mark_checkpoint(const detail::UserCall& call, bool local, detail::RecordFormat format) const;

  detail::NodePtr node_;

 private:
  friend class Dependency;
  friend struct detail::Access;
};

// How an RDD reads one parent.
class Dependency {
 public:
  [[nodiscard]] DependencyKind kind() const;
  [[nodiscard]] AnyRdd rdd() const;
  // The parent's partitions that this partition reads; across a shuffle, all of them.
  [[nodiscard]] std::vector<int> parents(int partition) const;

 private:
  friend class AnyRdd;
  friend struct detail::Access;

  Dependency(std::shared_ptr<const detail::NodeDefinition> child, std::size_t edge,
             detail::NodePtr parent)
      : child_(std::move(child)), edge_(edge), node_(std::move(parent)) {}

  std::shared_ptr<const detail::NodeDefinition> child_;
  std::size_t edge_;
  detail::NodePtr node_;  // Across a shuffle, its writer.
};

template <class T>
class Rdd;

namespace detail {

// The engine's way to what the public types keep private.
struct Access {
  template <class Handle>
  static const NodePtr& node(const Handle& handle) {
    return handle.node_;
  }
  template <class T>
  static Rdd<T> rdd(NodePtr node) {
    return Rdd<T>(std::move(node));
  }
  template <class K>
  static const PartitionerPtr& erased(const Partitioning<K>& partitioning) {
    return partitioning.erased_;
  }
  static AnyPartitioner partitioner(PartitionerPtr erased) {
    return AnyPartitioner(std::move(erased));
  }
  template <class C>
  static Session& session(const C& context) {
    return *context.session_;
  }
};

}  // namespace detail
}  // namespace iskra
