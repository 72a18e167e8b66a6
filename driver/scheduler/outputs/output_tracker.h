// Where the data lies that outlives a task, and which RDD derives from which. It tracks map outputs
// as Spark's MapOutputTracker does, and cached blocks through its BlockTracker. The Scheduler owns
// it, and only the thread that steps the scheduler may call it.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "driver/scheduler/outputs/block_tracker.h"

namespace iskra::detail {

// Where a map output lies, and the attempt that wrote it, which names its file.
struct MapOutput {
  ExecutorId executor;  // Or kSharedVolume.
  AttemptId attempt;

  bool operator==(const MapOutput&) const = default;
};

struct ShuffleState {
  // These two are by map partition. A checksum stays when its output is lost.
  std::vector<std::optional<MapOutput>> outputs;
  std::vector<std::optional<std::uint64_t>> checksums;
  int missing = 0;                    // How many of `outputs` are empty.
  Epoch epoch{};                      // Changes whenever `outputs` does.
  std::map<ExecutorId, int> holders;  // How many outputs each executor has.

  // The size of each reduce partition, summed over the first output of each map partition.
  std::vector<std::uint64_t> partition_bytes;

  // How much of each reduce partition each executor holds, which placement uses. It is given up
  // once there are so many holders that none is likely to have more than half.
  std::map<ExecutorId, std::vector<std::uint64_t>> partition_bytes_by_holder;
  bool has_many_holders = false;
};

class OutputTracker {
 public:
  // Learns the plan's shuffles and cached RDDs, and how its RDDs derive from each other.
  void add_plan(const Plan& plan);

  // Notes that a checkpointed RDD no longer derives from its parents.
  void cut_lineage(RddId rdd);

  // Forgets an RDD that no later job can use. Returns whether executors may hold data of it.
  bool release(RddId rdd);

  [[nodiscard]] const BlockTracker& blocks() const { return blocks_; }
  BlockTracker& blocks() { return blocks_; }

  [[nodiscard]] bool knows(ShuffleId id) const { return shuffles_.contains(id); }
  [[nodiscard]] const ShuffleState& shuffle(ShuffleId id) const { return shuffles_.at(id); }

  // Registers the output of a map partition that is missing. After kChanged, the caller must roll
  // back what derives from the shuffle.
  enum class Registered : std::uint8_t { kConsistent, kChanged };
  [[nodiscard]] Registered add_map_output(ShuffleId id, int map, MapOutput output,
                                          const TaskSuccess& success);

  // Whether the output is registered at this place. The arguments may come from any report.
  [[nodiscard]] bool is_at(ShuffleId id, int map, MapOutput place) const;

  // These mark map output as missing: one that is registered, all that one executor has of one
  // shuffle, and all that it has of any shuffle along with its cached blocks.
  void remove_output(ShuffleId id, int map);
  void remove_outputs(ShuffleId id, ExecutorId holder) { remove_outputs(shuffles_.at(id), holder); }
  void remove_executor(ExecutorId executor);

  // Returns the executor's map outputs, as moves that lack a destination.
  [[nodiscard]] std::vector<Move> held_by(ExecutorId executor) const;

  // Registers a copied output at its new place. Returns false, and changes nothing, if the output
  // has been lost or replaced since the move began.
  bool relocate(const Move& move);

  // Forgets all that was computed of the RDD, with its checksums. Returns whether executors may
  // hold data of it.
  bool clear(RddId rdd);

  // Does that for every RDD, and returns those of which executors may hold data.
  std::vector<RddId> clear_all();

  // Returns every RDD that is computed from one of `sources`, directly or not.
  [[nodiscard]] std::set<RddId> derived_from(const std::set<RddId>& sources) const;

  [[nodiscard]] bool empty() const {
    return parents_.empty() && shuffles_.empty() && blocks_.empty();
  }

 private:
  void reset(ShuffleState& shuffle, std::size_t maps, std::size_t reduce_partitions);
  void remove_outputs(ShuffleState& shuffle, ExecutorId executor);

  std::map<RddId, std::vector<RddId>> parents_;
  std::map<ShuffleId, ShuffleState> shuffles_;
  BlockTracker blocks_;
  Epoch next_epoch_{};
};

}  // namespace iskra::detail
