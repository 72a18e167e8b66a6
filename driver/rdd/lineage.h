// A node of the lineage graph, and the freezing of that graph into a plan.
#pragma once

#include <iskra/detail/plan/node.h>

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>

#include "core/plan/plan.h"
#include "driver/journal/node_identity.h"

namespace iskra::detail {

struct Listing;
using Listings = std::set<std::shared_ptr<const Listing>, std::owner_less<>>;

// One RDD, shuffle writer or action. It is shared by the user's handles, by its children and by the
// snapshots of running jobs. Any thread of the driver may use it, with the locking that its members
// describe.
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
  // Frees the node's ancestors without recursion, and has executors drop the data of all that were
  // freed.
  ~Node();

  // The caller must hold the session's `lineage` mutex.
  [[nodiscard]] bool is_checkpointed() const {
    return checkpoint == Checkpoint::kDone || checkpoint == Checkpoint::kDoneLocal;
  }

  const std::shared_ptr<Session> session;
  const RddId id;
  const int partitions;
  const PartitionerPtr partitioner;
  std::shared_ptr<const Listing> input;  // What a source reads. It is set as the node is made.
  NodeIdentity identity;                 // It is set as the node is made, if there is a journal.

  // The members from here on are guarded by the session's `lineage` mutex. A checkpoint replaces
  // `definition` and `parents`.
  std::shared_ptr<const NodeDefinition> definition;
  std::vector<NodePtr> parents;
  // The inputs of the sources that a checkpoint has cut off from this node.
  Listings former_inputs;
  std::string name;
  StorageLevel level = StorageLevel::kNone;
  RecordFormat format;
  Checkpoint checkpoint = Checkpoint::kNone;
  std::optional<std::string> checkpoint_folder;
  // Whether the node has been part of a snapshot, so that executors may hold data for it.
  bool planned = false;
};

// Like make_node, for a source whose splits differ between runs that read the same data, as they do
// by the driver's machine. `input` is called only if there is a journal, and stands for the splits.
NodePtr make_source_node(Session& session, NodeDefinition definition,
                         const std::function<Fingerprint()>& input);

// Like run_action, for the job that writes all parts of a save. Call it inside Saves::save.
std::vector<std::string> run_save_job(const NodePtr& node, const UserCall& call,
                                      FunctionId function, std::string arguments);

// A node and all its ancestors, as they are now. Holding it keeps their data on the executors.
struct Snapshot {
  Plan plan;
  std::vector<NodePtr> nodes;  // nodes[i] is the node behind plan.nodes[i].
};
Snapshot snapshot(const NodePtr& last);

// The listings of all the files that an RDD's records come from, including those behind a
// checkpoint.
Listings inputs_of(const NodePtr& rdd);

}  // namespace iskra::detail
