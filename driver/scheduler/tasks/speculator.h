// Finds stragglers: attempts that are so much slower than the rest of their stage that a second
// attempt elsewhere may end sooner. The Scheduler owns it, and only the thread that steps the
// scheduler may call it.
#pragma once

#include "driver/scheduler/scheduler_limits.h"
#include "driver/scheduler/tasks/attempt_tracker.h"
#include "driver/scheduler/tasks/placement.h"

namespace iskra::detail::scheduling {

class Speculator {
 public:
  // Without a rule it finds no straggler, and keeps nothing.
  explicit Speculator(std::optional<Speculation> rule) : rule_(rule) {}

  // Notes how long a live attempt took for the partition that it has just finished.
  void record_success(const Attempt& attempt, Time now);

  // Returns the attempts that should get a second one. It passes over a stage with effects, which
  // would happen twice, and over a stage whose tasks still wait for slots.
  std::vector<Attempt> stragglers(const AttemptTracker& attempts, const Placement& placement,
                                  Time now);

  // Notes that the attempt has got its second one. No task is speculated twice.
  void record_speculation(const Attempt& slow) {
    stages_.at(slow.stage->id).speculated.insert(slow.task);
  }

  void forget(StageId stage) { stages_.erase(stage); }
  [[nodiscard]] bool empty() const { return stages_.empty(); }

 private:
  struct StageRecord {
    std::vector<Time> durations;  // Of each success, in no order. Never empty.
    std::set<TaskId> speculated;
  };

  // Returns how long an attempt of the stage may run before it is a straggler, or nothing if too
  // few partitions are done to tell. `running` holds the stage's live attempts.
  std::optional<Time> threshold(StageRecord& record, const std::vector<Attempt>& running) const;

  std::optional<Speculation> rule_;
  std::unordered_map<StageId, StageRecord> stages_;
};

}  // namespace iskra::detail::scheduling
