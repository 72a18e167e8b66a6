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

// What stays known of a map output when it is lost, so that it is computed again in the same way.
struct MapRecord {
  int partitions = 0;  // How many map partitions it holds, from its own on.
  std::uint64_t checksum = 0;
  bool is_whole = false;  // It is a piece's, but holds all of the partition or nothing.
  std::shared_ptr<const OutputCopy> copy{};  // Null unless it can be restored.
  bool has_existed = false;  // False for an earlier run's output until this run has had it.
};

struct ShuffleState {
  // These two are by map partition, or by piece if the stage has been split. A task that computes
  // several partitions writes one output. That stands in `outputs` for each of them, and has its
  // record under the first.
  std::vector<std::optional<MapOutput>> outputs;
  std::vector<std::optional<MapRecord>> records;
  PieceList pieces;
  std::uint64_t version = 0;  // Stands for the checksums of all `records`, in any run.

  int missing = 0;                    // How many of `outputs` are empty.
  Epoch epoch{};                      // Changes whenever `outputs` does.
  std::map<ExecutorId, int> holders;  // How many of `outputs` each executor has.

  // The size of each reduce partition, summed over the first output of each map partition.
  std::vector<std::uint64_t> partition_bytes;
  // Its records, likewise. This is empty if an output comes from an earlier run, which has not
  // recorded them.
  std::vector<std::uint64_t> partition_rows;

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

  // Has a shuffle of which nothing has been computed written in these pieces, from now on.
  void split(ShuffleId id, PieceList pieces);

  // Registers the output of missing map partitions, from `map` on. After kChanged, the caller must
  // roll back what derives from the shuffle.
  enum class Registered : std::uint8_t { kConsistent, kChanged };
  [[nodiscard]] Registered add_map_output(ShuffleId id, int map, MapOutput output,
                                          const TaskSuccess& success, bool is_whole = false);

  // Gives map partitions without a record that of an output which an earlier run has written.
  void add_lost_output(ShuffleId id, int map, const TaskSuccess& success, bool is_whole);

  // Registers a missing output that has been restored from its copy.
  void add_restored_output(ShuffleId id, int map, MapOutput output);

  // Returns the copy of the output that starts at `map`, or null.
  [[nodiscard]] std::shared_ptr<const OutputCopy> copy_of(ShuffleId id, int map) const;
  void forget_copy(ShuffleId id, int map) { shuffles_.at(id).records[map].value().copy.reset(); }

  // Whether every missing output has a copy, so that the map stage needs none of its input.
  [[nodiscard]] bool can_restore(ShuffleId id) const;
  [[nodiscard]] bool has_records(ShuffleId id) const;

  // The pieces of a partition fit together only if all were computed as pieces, or none. This drops
  // those that disagree with the one at `map`, with their copies, and returns whether there were
  // any.
  bool remove_mismatched_pieces(ShuffleId id, int map);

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
  void place(ShuffleState& shuffle, int map, MapOutput output);
  void remove_outputs(ShuffleState& shuffle, ExecutorId executor);

  std::map<RddId, std::vector<RddId>> parents_;
  std::map<ShuffleId, ShuffleState> shuffles_;
  BlockTracker blocks_;
  Epoch next_epoch_{};
};

}  // namespace iskra::detail
