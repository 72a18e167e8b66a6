// A node of the lineage graph, and the freezing of that graph into a plan.
#pragma once

#include <iskra/detail/plan/node.h>

#include <memory>
#include <mutex>
#include <optional>
#include <set>

#include "core/plan/plan.h"

namespace iskra::detail {

struct Listing;
using Listings = std::set<std::shared_ptr<const Listing>, std::owner_less<>>;

class Node {
 public:
  enum class Checkpoint : std::uint8_t {
    kNone,
    kWanted,
    kWantedLocal,
    kWriting,
    kDone,
    kDoneLocal
  };

  Node(std::shared_ptr<Session> owner, NodeDefinition what, std::vector<NodePtr> inputs,
       PartitionerPtr placement);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  // Frees its ancestors without recursion, and has executors drop their data.
  ~Node();

  // The caller holds the session's `lineage`.
  [[nodiscard]] bool is_checkpointed() const {
    return checkpoint == Checkpoint::kDone || checkpoint == Checkpoint::kDoneLocal;
  }

  const std::shared_ptr<Session> session;
  const RddId id;
  const int partitions;
  const PartitionerPtr partitioner;
  std::shared_ptr<const Listing> input;  // What a source reads. It is set as the node is made.

  // Guarded by the session's `lineage`. A checkpoint replaces the first two.
  std::shared_ptr<const NodeDefinition> definition;
  std::vector<NodePtr> parents;
  // What the sources read that a checkpoint has cut off.
  Listings former_inputs;
  std::string name;
  StorageLevel level = StorageLevel::kNone;
  RecordFormat format;
  Checkpoint checkpoint = Checkpoint::kNone;
  std::optional<std::string> checkpoint_folder;
  bool planned = false;
};

// A node and all its ancestors, as they are now. Holding it keeps their data on the executors.
struct Snapshot {
  Plan plan;
  std::vector<NodePtr> nodes;  // Beside the plan's.
};
Snapshot snapshot(const NodePtr& last);

}  // namespace iskra::detail
