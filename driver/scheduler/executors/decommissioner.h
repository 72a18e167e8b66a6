// Lets executors leave without losing their map output, as Spark's decommissioning does. It has the
// executors that stay copy that output, and says when nothing needs the one that is leaving any
// more. The Scheduler owns it, and only the thread that steps the scheduler may call it.
#pragma once

#include "driver/scheduler/executors/executor_table.h"
#include "driver/scheduler/outputs/output_tracker.h"

namespace iskra::detail::scheduling {

class Decommissioner {
 public:
  // It registers the new places of copied outputs in `outputs`. Both parts must outlive it.
  Decommissioner(OutputTracker& outputs, const ExecutorTable& executors)
      : outputs_(outputs), executors_(executors) {}

  // The executor must have been withdrawn from the ExecutorTable.
  void begin(ExecutorId executor, std::string reason) {
    leaving_[executor].reason = std::move(reason);
  }

  // Returns a MoveOutput for each copy that is due, and a RemoveExecutor for each executor that may
  // go now. `oldest_running` is the lowest id of an attempt that holds a slot.
  std::vector<Command> advance(AttemptId oldest_running);

  // Takes the answer to a MoveOutput. `next_attempt` is the id that the next attempt will get.
  void end_move(const OutputMoved& event, AttemptId next_attempt);

  // The executor is gone, whether it was leaving or copying from one that is.
  void forget(ExecutorId executor);

 private:
  // Map outputs are known here by the attempts that wrote them.
  struct LeavingExecutor {
    std::string reason;
    std::map<AttemptId, ExecutorId> moving;  // With each output's destination.
    std::set<AttemptId> unmovable;           // Their copies failed, so they will be lost.
    // The first attempt that was told the new place of every moved output. Older attempts may
    // still ask this executor for one, so it stays until they have ended.
    AttemptId first_informed{};
  };

  // Returns whether any of the executor's outputs has yet to move.
  bool start_moves(ExecutorId id, LeavingExecutor& executor, std::vector<Command>& commands);

  OutputTracker& outputs_;
  const ExecutorTable& executors_;
  std::map<ExecutorId, LeavingExecutor> leaving_;
  ExecutorId last_destination_{};  // Destinations are chosen round robin.
};

}  // namespace iskra::detail::scheduling
