// What a node of the lineage is, in the form that the driver builds and executors receive.
#pragma once

#include <iskra/detail/core/registry.h>
#include <iskra/plan_types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace iskra::detail {

// What the planner and the memory budget may assume about a node's operator. The operator itself
// is a function that they cannot look into.
enum class NodeKind : std::uint8_t {
  // Has no parents, and makes each partition from a split.
  kSource,
  // A source that reads a checkpoint. It is the only kind of node that is created after its child.
  kCheckpointSource,
  // Works on one record at a time, whatever its position: map, filter and flat_map, if their
  // function keeps no state between records. So a partition may be computed in separate pieces.
  kPerRecord,
  // Like kPerRecord, but only turns its parent's views into strings.
  kToOwned,
  // May depend on a whole partition or on a record's position in it, as map_partitions does,
  // and map with a mutable lambda.
  kPerPartition,
  // Gives partitions of its parents one after another, so that only one is open at a time.
  kConcatenation,
  // Reads all of its input into a table or a sort buffer before it gives a record.
  kAggregation,
  // Holds its second parent in a table, and streams the first past that: join and cartesian. A join
  // does the reverse if Task::join_holds_left says so.
  kJoin,
  // Ends a stage by writing a map output. A shuffle dependency leads to such a node.
  kShuffleWriter,
  // Ends a job's last stage, with a result or a saved file.
  kAction,
};

// How a node's partitions map to those of one parent.
struct EdgeShape {
  DependencyKind kind = DependencyKind::kOneToOne;
  int offset = 0;                       // kRange: where the parent's partitions start here.
  std::vector<std::vector<int>> lists;  // kPrune, kOtherNarrow: the parents of each partition.
};

// What the planner must know to choose the held side of a join by key, or to split a side.
struct JoinShape {
  // Whether the records of that side that have no match are part of the output.
  bool keeps_unmatched_left = false;
  bool keeps_unmatched_right = false;
  // Whether the operator obeys Task::join_holds_left.
  bool can_hold_left = false;
  // False if the operator does more than join, and that work needs the whole partition.
  bool allows_pieces = true;
};

// One of the user's operations that Python has fused into a node. Only the UI reads it.
struct FusedStep {
  std::int64_t id = 0;  // It stands for the operation's RDD, in every node that computes that.
  std::string operation;
  std::string site;
};

// What never changes about a node.
struct NodeDefinition {
  [[nodiscard]] bool writes_shuffle() const { return kind == NodeKind::kShuffleWriter; }
  // Whether the node does nothing but take the records of one parent's partition one at a time.
  [[nodiscard]] bool maps_records() const {
    return (kind == NodeKind::kPerRecord || kind == NodeKind::kToOwned) && edges.size() == 1 &&
           edges[0].kind == DependencyKind::kOneToOne;
  }

  std::string operation;  // The method that the user called, such as "reduce_by_key".
  std::string site;       // Where that call is, such as "main.cpp:12".
  NodeKind kind = NodeKind::kPerPartition;
  FunctionId function = FunctionId::kNone;  // The operator.
  std::string arguments;                    // The operator's one struct of arguments, encoded.
  int partitions = 0;

  // Only for a shuffle's writer: how many partitions it writes to, and the encoded partitioner that
  // chooses among them. A writer that has its own rule, as that of repartition does, has none.
  int reduce_partitions = 0;
  std::string partitioner;

  std::vector<EdgeShape> edges;                 // One for each parent.
  std::vector<std::string> splits;              // What each partition reads, or empty.
  std::vector<std::vector<std::string>> hosts;  // Each partition's preferred hosts, or empty.

  // Whether the node's tasks act on the outside world themselves, as those of foreach do, so that
  // the scheduler cannot take back a finished task.
  bool has_effects = false;

  // The members from here on are for the driver's planner, and do not travel to executors.

  // It is set for a join by key, and not for cartesian.
  std::optional<JoinShape> join;

  // For a source, an estimate of the bytes that each partition reads. It is empty if there is none.
  std::vector<std::uint64_t> split_bytes;

  // For an action, whether a partition may be computed in pieces. The partition's result is then
  // the results of its pieces, one after another.
  bool concatenates_results = false;

  std::vector<FusedStep> fused_steps{};  // In the order in which they run.
};

// The adapters between a node's records and frames, which caches and checkpoints need.
struct RecordFormat {
  FunctionId encode = FunctionId::kNone;
  FunctionId decode = FunctionId::kNone;
};

}  // namespace iskra::detail
