// The lineage graph, as the typed operations build it. Nodes live in the driver; any thread that
// is not running a task may use them.
#pragma once

#include <iskra/detail/core/node_definition.h>
#include <iskra/error.h>
#include <iskra/formats.h>
#include <iskra/plan_types.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace iskra::detail {

class ErasedPartitioner;
class Node;
class Session;
using NodePtr = std::shared_ptr<Node>;
using PartitionerPtr = std::shared_ptr<const ErasedPartitioner>;

// The call in the user's program that a node stands for. Errors and `explain` name it.
struct UserCall {
  const char* operation;
  CallSite site;
  bool has_effects = false;  // See NodeDefinition::has_effects.
  // Stands for `site` in a language that has no std::source_location, as in "job.py:12".
  std::string_view site_text{};
};

// A definition without edges, for `make_node`. `function` is the node's operator, and `arguments`
// is what `shipped` gives for the struct that the operator reads with Compute::arguments.
NodeDefinition define(const UserCall& call, NodeKind kind, FunctionId function,
                      std::string arguments, int partitions);

// `parents` matches the definition's edges. Without edges, all are one-to-one, or shuffles where
// the parent is a shuffle's writer.
NodePtr make_node(Session& session, NodeDefinition definition, std::vector<NodePtr> parents = {},
                  PartitionerPtr partitioner = nullptr);

Session& session_of(const NodePtr& node);
int partitions_of(const NodePtr& node);
PartitionerPtr partitioner_of(const NodePtr& node);

// A node with its parent's partitions, each computed from the one of the same index.
NodePtr narrow_node(const NodePtr& parent, const UserCall& call, NodeKind kind, FunctionId function,
                    std::string arguments, bool keeps_partitioner);

// The writer of a shuffle into `partitions`. Without a partitioner, its operator chooses by itself.
NodePtr shuffle_writer(const NodePtr& parent, const UserCall& call, FunctionId function,
                       const PartitionerPtr& partitioner, int partitions,
                       std::string arguments = {});

// A node over inputs that are partitioned by `partitioner`, or are writers of shuffles that are.
NodePtr keyed_node(std::vector<NodePtr> inputs, const UserCall& call, NodeKind kind,
                   FunctionId function, std::string arguments, PartitionerPtr partitioner);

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
std::vector<std::string> run_action(const NodePtr& node, const UserCall& call, FunctionId function,
                                    std::string arguments, const std::vector<int>& partitions);
// One of several jobs that end in the same node. It throws InputChanged if its results would not
// match those of the earlier ones.
std::vector<std::string> run_part(const NodePtr& action, const std::vector<int>& partitions);
class InputChanged : public JobError {
 public:
  using JobError::JobError;
};
[[noreturn]] void throw_input_changed(const UserCall& call);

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
  UserCall call;
  FunctionId function;
  const std::string& folder;
  SaveMode mode;
};

// Runs a job whose tasks write parts, and commits them under names with this ending. `compression`
// is that of each file as a whole, and `format_arguments` is the struct that its format's writer
// reads.
void run_save(const Sink& sink, const std::string& ending, Compression compression,
              const std::string& format_arguments);

// Runs a shuffle's map stage alone, and returns the bytes that it wrote for each partition.
std::vector<std::int64_t> run_map_stage(const NodePtr& writer);

// Throws UsageError, with the name and the site of the call.
[[noreturn]] void throw_usage(const UserCall& call, const std::string& problem);
void check_partitions(const UserCall& call, std::int64_t partitions);

}  // namespace iskra::detail
