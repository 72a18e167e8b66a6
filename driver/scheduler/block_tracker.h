// Where cached blocks lie, which version of each counts, and what has been made from that version.
// Part of the scheduler's state, and as pure.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "driver/scheduler/scheduler_io.h"

namespace iskra::detail {

class BlockTracker {
 public:
  enum class Verdict : std::uint8_t {
    kConsistent,
    kStale,   // Another version counts, so the task must run again with that.
    kChanged  // The version that counted is gone, and came out differently this time.
  };

  void add_rdd(RddId rdd) { rdds_[rdd]; }

  [[nodiscard]] std::optional<BlockCopy> find(PartitionOf block) const;
  [[nodiscard]] bool is_fully_cached(const PlanNode& node) const;
  [[nodiscard]] bool holds_any(ExecutorId executor) const { return held_.contains(executor); }

  [[nodiscard]] Verdict judge(const BlockUse& use) const;
  void record(const BlockUse& use, ExecutorId executor);

  // Forgets the block's version, and returns the RDDs that were made from it.
  std::set<RddId> forget_version(PartitionOf block);

  void forget_inputs(RddId reader) { inputs_.erase(reader); }
  void remove(const BlockCopy& copy);
  void remove_executor(ExecutorId executor);

  // Each returns whether executors may hold blocks of the RDD. The first keeps the versions.
  bool remove_copies(RddId rdd);
  bool clear(RddId rdd);
  bool release(RddId rdd);

  [[nodiscard]] bool empty() const { return rdds_.empty() && inputs_.empty() && held_.empty(); }

 private:
  struct Rdd {
    std::map<int, std::uint64_t> checksums;  // Kept when a block is lost.
    std::map<int, ExecutorId> holders;
  };

  void remove_holder(Rdd& rdd, int partition);

  std::map<RddId, Rdd> rdds_;                      // Every one that was ever cached.
  std::map<RddId, std::set<PartitionOf>> inputs_;  // The blocks that went into each reader.
  std::map<ExecutorId, int> held_;
};

}  // namespace iskra::detail
