// Where each cached block lies, which version of it counts, and what has been made from that
// version: the work of Spark's BlockManagerMaster, and what rollback.h needs beyond it. The
// OutputTracker owns it, and only the thread that steps the scheduler may call it.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "driver/scheduler/scheduler_io.h"

namespace iskra::detail {

class BlockTracker {
 public:
  // How the version that a task has used relates to the one that counts.
  enum class Version : std::uint8_t {
    kConsistent,  // It is that version, or it is the first.
    kStale,       // It does not count, so the task must run again.
    kChanged      // The version that counted is gone, and the task has built a different one.
  };

  // Starts to track a cached RDD, unless it is tracked already.
  void add_rdd(RddId rdd) { rdds_[rdd]; }

  // Returns the copy that tasks should read, if an executor holds the block.
  [[nodiscard]] std::optional<BlockCopy> find(PartitionOf block) const;
  [[nodiscard]] bool is_fully_cached(const PlanNode& node) const;
  [[nodiscard]] bool holds_any(ExecutorId executor) const { return held_.contains(executor); }

  [[nodiscard]] Version compare(const BlockUse& use) const;

  // Makes the version that a task on `executor` has used the one that counts, and notes its
  // readers.
  void record(const BlockUse& use, ExecutorId executor);

  // Forgets the block's version, and returns the RDDs that were made directly from it.
  std::set<RddId> forget_version(PartitionOf block);

  // Forgets which blocks went into `reader`, so that no change of theirs rolls it back.
  void forget_inputs(RddId reader) { inputs_.erase(reader); }

  // These forget where blocks lie, and remember their versions. remove_copies returns whether
  // executors may hold blocks of the RDD.
  void remove(const BlockCopy& copy);
  void remove_executor(ExecutorId executor);
  bool remove_copies(RddId rdd);

  // These forget the versions too, and release also stops tracking the RDD. Each returns whether
  // executors may hold blocks of it.
  bool clear(RddId rdd);
  bool release(RddId rdd);

  // Does what clear does for every RDD, without relying on the tables to agree. Returns the RDDs.
  std::vector<RddId> clear_all();

  [[nodiscard]] bool empty() const { return rdds_.empty() && inputs_.empty() && held_.empty(); }

 private:
  // Both maps are by partition.
  struct Rdd {
    std::map<int, std::uint64_t> checksums;  // A checksum stays when its block is lost.
    std::map<int, ExecutorId> holders;
  };

  void remove_holder(Rdd& rdd, int partition);

  std::map<RddId, Rdd> rdds_;  // Every RDD that has been cached, until it is released.
  std::map<RddId, std::set<PartitionOf>> inputs_;  // The blocks that went into each reader.
  std::map<ExecutorId, int> held_;                 // How many blocks each executor holds.
};

}  // namespace iskra::detail
