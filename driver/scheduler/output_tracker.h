// Where the data that outlives a task lies: map outputs and cached blocks. Part of the scheduler's
// state, and as pure.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "driver/scheduler/block_tracker.h"

namespace iskra::detail {

struct MapOutput {
  ExecutorId executor;
  AttemptId attempt;

  bool operator==(const MapOutput&) const = default;
};

struct ShuffleState {
  std::vector<std::optional<MapOutput>> outputs;
  std::vector<std::optional<std::uint64_t>> checksums;  // Kept when an output is lost.
  int missing = 0;
  Epoch epoch{};
  std::map<ExecutorId, int> holders;       // With the count of outputs that each has.
  std::vector<std::uint64_t> block_bytes;  // Summed over each map task's first output.

  // The same by holder, for locality. Given up once there are too many for one to have most.
  std::map<ExecutorId, std::vector<std::uint64_t>> bytes;
  bool is_spread = false;
};

class OutputTracker {
 public:
  // Learns the plan's RDDs, and how they derive from each other.
  void add_plan(const Plan& plan);
  void cut_lineage(RddId rdd);
  // Returns whether executors may hold data of it.
  bool release(RddId rdd);

  [[nodiscard]] const BlockTracker& blocks() const { return blocks_; }
  BlockTracker& blocks() { return blocks_; }

  [[nodiscard]] bool knows(ShuffleId id) const { return shuffles_.contains(id); }
  [[nodiscard]] const ShuffleState& shuffle(ShuffleId id) const { return shuffles_.at(id); }

  // Returns false if the map task had given another output before.
  bool add_map_output(ShuffleId id, int map, MapOutput output, const TaskSuccess& success);

  [[nodiscard]] bool is_at(ShuffleId id, int map, MapOutput place) const;
  void remove_output(ShuffleId id, int map);
  void remove_outputs(ShuffleId id, ExecutorId holder) { remove_outputs(shuffles_.at(id), holder); }

  // Its map outputs, as moves that lack a destination.
  [[nodiscard]] std::vector<Move> held_by(ExecutorId executor) const;
  // Returns false if the output has been lost or replaced since.
  bool relocate(const Move& move);

  void remove_executor(ExecutorId executor);

  // Forgets all that was computed of the RDD. Returns whether executors may hold any.
  bool clear(RddId rdd);

  // Every RDD that is computed from one of these, directly or not.
  [[nodiscard]] std::set<RddId> derived_from(const std::set<RddId>& sources) const;

  [[nodiscard]] bool empty() const {
    return parents_.empty() && shuffles_.empty() && blocks_.empty();
  }

 private:
  void reset(ShuffleState& shuffle, std::size_t maps, std::size_t blocks);
  void remove_outputs(ShuffleState& shuffle, ExecutorId executor);

  std::map<RddId, std::vector<RddId>> parents_;
  std::map<ShuffleId, ShuffleState> shuffles_;
  BlockTracker blocks_;
  Epoch next_epoch_{};
};

}  // namespace iskra::detail
