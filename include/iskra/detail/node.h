// The lineage graph, as the typed operations build it. Nodes live in the driver; any thread that
// is not running a task may use them.
#pragma once

#include <iskra/detail/registry.h>
#include <iskra/detail/task.h>
#include <iskra/error.h>
#include <iskra/plan_types.h>

#include <memory>
#include <string>
#include <vector>

namespace iskra::detail {

class ErasedPartitioner;
class Node;
class Session;
using NodePtr = std::shared_ptr<Node>;
using PartitionerPtr = std::shared_ptr<const ErasedPartitioner>;

// How a node's partitions map to those of one parent.
struct EdgeShape {
  DependencyKind kind = DependencyKind::kOneToOne;
  int offset = 0;                       // kRange: where the parent's partitions start here.
  std::vector<std::vector<int>> lists;  // kPrune, kOtherNarrow: the parents of each partition.
};

// What a node holds in memory while its partition is read.
enum class Holds : std::uint8_t {
  kNothing,
  kTable,             // It has read all of its input into a table.
  kTableBesideInput,  // It also streams its first parent, and so whatever that holds.
};

// What never changes about a node. The two ends of a stage are nodes too: the writer of a
// shuffle, to which a shuffle edge leads, and the action.
struct NodeDefinition {
  std::string operation;
  std::string site;
  FunctionId function = FunctionId::kNone;
  std::string arguments;
  int partitions = 0;
  bool writes_shuffle = false;
  int blocks = 0;  // For a shuffle's writer: the partitions that it writes to.
  Holds holds = Holds::kNothing;
  std::vector<EdgeShape> edges;
  std::vector<std::string> splits;              // For each partition, or empty.
  std::vector<std::vector<std::string>> hosts;  // For each partition, or empty.
  bool has_effects = false;
};

// The adapters between a node's records and frames, which caches and checkpoints need.
struct RecordFormat {
  FunctionId encode = FunctionId::kNone;
  FunctionId decode = FunctionId::kNone;
};

// One step of a program, as the user wrote it.
struct Step {
  const char* operation;
  CallSite site;
  bool has_effects = false;  // Its tasks hand out their results themselves, as those of foreach do.
};

// The step that only turns its parent's views into strings.
inline constexpr const char* kOwnOperation = "to_owned";

NodeDefinition define(const Step& step, FunctionId function, std::string arguments, int partitions);

// `parents` matches the definition's edges. Without edges, all are one-to-one, or shuffles where
// the parent is a shuffle's writer.
NodePtr make_node(Session& session, NodeDefinition definition, std::vector<NodePtr> parents = {},
                  PartitionerPtr partitioner = nullptr);

Session& session_of(const NodePtr& node);
int partitions_of(const NodePtr& node);
PartitionerPtr partitioner_of(const NodePtr& node);

// A node with its parent's partitions, each computed from the one of the same index.
NodePtr narrow_node(const NodePtr& parent, const Step& step, FunctionId function,
                    std::string arguments, bool keeps_partitioner, Holds holds = Holds::kNothing);

// The writer of a shuffle. Its arguments are the shipped partitioner, if any, and `arguments`.
NodePtr shuffle_writer(const NodePtr& parent, const Step& step, FunctionId function,
                       const PartitionerPtr& partitioner, int partitions,
                       const std::string& arguments = {});

// A node over inputs that are partitioned by `partitioner`, or are writers of shuffles that are.
NodePtr keyed_node(std::vector<NodePtr> inputs, const Step& step, FunctionId function,
                   std::string arguments, PartitionerPtr partitioner, Holds holds);

bool is_partitioned_by(const NodePtr& node, const PartitionerPtr& partitioner);

// Spark's choice for an operation that was given no partitioner: one of `existing`, which lists
// each input's if it fits the key, or else null and the count for a hash partitioner.
struct DefaultPartitioning {
  PartitionerPtr existing;
  int partitions;
};
DefaultPartitioning default_partitioning(const std::vector<NodePtr>& inputs,
                                         const std::vector<PartitionerPtr>& existing);

// Runs a job whose tasks end in `function`, and returns the result of each.
std::vector<std::string> run_action(const NodePtr& node, const Step& step, FunctionId function,
                                    std::string arguments, const std::vector<int>& partitions);
// One of several jobs that end in the same node. It throws InputChanged if its results would not
// match those of the earlier ones.
std::vector<std::string> run_part(const NodePtr& action, const std::vector<int>& partitions);
class InputChanged : public JobError {
 public:
  using JobError::JobError;
};
[[noreturn]] void throw_input_changed(const Step& step);

// An action of several jobs has given its caller nothing yet, so it can start again.
template <class Action>
auto restarting(const Action& action) {
  constexpr int kMostStarts = 4;
  for (int start = 1;; ++start) {
    try {
      return action();
    } catch (const InputChanged&) {
      if (start == kMostStarts) throw;
    }
  }
}

std::vector<int> all_partitions(const NodePtr& node);

// A call of a save.
struct Sink {
  const NodePtr& node;
  Step step;
  FunctionId function;
  const std::string& folder;
  SaveMode mode;
};

// Runs a job whose tasks write parts, and commits them under names with this ending. The tasks'
// arguments are the staging folder, and then these.
void run_save(const Sink& sink, const std::string& ending, const std::string& arguments);

// Runs a shuffle's map stage alone, and returns the bytes that it wrote for each partition.
std::vector<std::int64_t> run_map_stage(const NodePtr& writer);

// Throws UsageError, with the step's name and call site.
[[noreturn]] void throw_usage(const Step& step, const std::string& problem);
void check_partitions(const Step& step, std::int64_t partitions);

}  // namespace iskra::detail
