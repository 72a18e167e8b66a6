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

// Adds a node to the lineage. `parents` must match the definition's edges. If it has none, each
// parent gets a one-to-one edge, or a shuffle edge if that parent is a shuffle's writer.
NodePtr make_node(Session& session, NodeDefinition definition, std::vector<NodePtr> parents = {},
                  PartitionerPtr partitioner = nullptr);

Session& session_of(const NodePtr& node);
int partitions_of(const NodePtr& node);
PartitionerPtr partitioner_of(const NodePtr& node);

// A node with its parent's partitions, each computed from the one of the same index.
NodePtr narrow_node(const NodePtr& parent, const UserCall& call, NodeKind kind, FunctionId function,
                    std::string arguments, bool keeps_partitioner);

// The node that writes a shuffle of `parent` into `partitions` reduce partitions. If `partitioner`
// is null, the operator chooses each record's partition by itself.
NodePtr shuffle_writer(const NodePtr& parent, const UserCall& call, FunctionId function,
                       const PartitionerPtr& partitioner, int partitions,
                       std::string arguments = {});

// A node that has `partitioner`. Each input either has that partitioner already, or is the writer
// of a shuffle that uses it.
NodePtr keyed_node(std::vector<NodePtr> inputs, const UserCall& call, NodeKind kind,
                   FunctionId function, std::string arguments, PartitionerPtr partitioner);

bool is_partitioned_by(const NodePtr& node, const PartitionerPtr& partitioner);

// Spark's choice for an operation that was given no partitioner. The argument `existing` has an
// entry for each input: its partitioner if that suits the key, or null. The result is one of those,
// or else null and the number of partitions for a new hash partitioner.
struct DefaultPartitioning {
  PartitionerPtr existing;
  int partitions;
};
DefaultPartitioning default_partitioning(const std::vector<NodePtr>& inputs,
                                         const std::vector<PartitionerPtr>& existing);

// Runs a job whose tasks end in `function`, and returns the result of each.
std::vector<std::string> run_action(const NodePtr& node, const UserCall& call, FunctionId function,
                                    std::string arguments, const std::vector<int>& partitions);
// Runs a job on some partitions of a kAction node. An action such as `take` calls it several times
// with the same node. It throws InputChanged if the input was computed again in the meantime, so
// that the results would not fit those of the earlier jobs.
std::vector<std::string> run_partitions(const NodePtr& action, const std::vector<int>& partitions);
class InputChanged : public JobError {
 public:
  using JobError::JobError;
};
[[noreturn]] void throw_input_changed(const UserCall& call);

// Runs an action of several jobs, and starts it again, a few times at most, if it throws
// InputChanged. That is safe because the action has given its caller nothing yet.
template <class Action>
auto retry_if_input_changed(const Action& action) {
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

// Caches a node that the user has no handle for, on disk and for as long as the node lives.
void keep_on_disk(const NodePtr& node, RecordFormat format);
// Whether the node's records are only read, from a cache, a source or a shuffle, and not computed.
bool is_stored(const NodePtr& node);
// Whether a sample of the node can be had without computing all of it, and may be worth a job: its
// origin (see detail/engine/thinning.h) is stored, and not known to have fewer than `least_bytes`.
bool can_thin(const NodePtr& node, std::uint64_t least_bytes);

// The user's call that saves an RDD. It holds references, so it must not outlive that call.
struct Sink {
  const NodePtr& node;
  UserCall call;
  FunctionId function;
  const std::string& folder;
  SaveMode mode;
};

// Runs a shuffle's map stage alone, and returns the bytes that it wrote for each partition.
std::vector<std::int64_t> run_map_stage(const NodePtr& writer);

// Throws UsageError, with the name and the site of the call.
[[noreturn]] void throw_usage(const UserCall& call, const std::string& problem);
void check_partitions(const UserCall& call, std::int64_t partitions);

}  // namespace iskra::detail
