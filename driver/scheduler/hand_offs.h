// Executors that are leaving, and the moves of their map output to those that stay. Part of the
// scheduler's state, and as pure.
#pragma once

#include "driver/scheduler/executor_table.h"
#include "driver/scheduler/output_tracker.h"

namespace iskra::detail {

class HandOffs {
 public:
  void begin(ExecutorId executor, std::string reason) {
    leavers_[executor].reason = std::move(reason);
  }

  // Starts the moves that are due, and removes each executor that nothing needs any more.
  void advance(const OutputTracker& outputs, const ExecutorTable& executors,
               AttemptId oldest_running, std::vector<Command>& commands);

  void end_move(const OutputMoved& event, OutputTracker& outputs, AttemptId next_attempt);

  // The executor is gone, whether it was leaving or taking over.
  void forget(ExecutorId executor);

 private:
  struct Leaver {
    std::string reason;
    std::map<AttemptId, ExecutorId> moving;  // With the destination.
    std::set<AttemptId> unmovable;
    AttemptId first_informed{};  // Older attempts may still look for its outputs here.
  };

  // Returns whether any of its outputs has yet to move.
  bool start_moves(Leaver& leaver, const std::vector<Move>& held,
                   const std::set<ExecutorId>& targets, std::vector<Command>& commands);

  std::map<ExecutorId, Leaver> leavers_;
  ExecutorId last_target_{};
};

}  // namespace iskra::detail
