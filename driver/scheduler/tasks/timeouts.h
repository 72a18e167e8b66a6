// Finds attempts that run past iskra.task.timeout, and killed attempts that do not end: the work of
// Spark's task reaper. The Scheduler owns it, and only the thread that steps the scheduler may call
// it.
//
// Killing an attempt only asks it to stop. If its function does not return, the one way to get the
// slot back is to end the whole executor.
#pragma once

#include "driver/scheduler/executors/executor_table.h"
#include "driver/scheduler/scheduler_limits.h"
#include "driver/scheduler/tasks/attempt_tracker.h"

namespace iskra::detail::scheduling {

class Timeouts {
 public:
  // The other parts must outlive it.
  Timeouts(const SchedulerLimits& limits, const AttemptTracker& attempts,
           const ExecutorTable& executors)
      : limits_(limits), attempts_(attempts), executors_(executors) {}

  // Returns the live attempts that have passed iskra.task.timeout.
  [[nodiscard]] std::vector<AttemptId> expired(Time now) const;

  // Notes that such an attempt is about to be killed, and returns the failure to count for it.
  TaskFailure time_out(const Attempt& attempt);

  // Returns the executors to end because an attempt that timed out has not stopped within a second.
  // The losses count as no failure, since the executors' other tasks have done nothing wrong.
  std::vector<ExecutorLost> reap_timed_out(Time now);

  // Says what to do about killed attempts that have outlived iskra.task.reaper.killTimeout.
  struct Reaping {
    std::vector<ExecutorLost> end_executors;
    // Set if executors cannot be replaced, and such attempts hold every slot: no job can go on.
    std::optional<std::string> abort_jobs;
  };
  [[nodiscard]] Reaping reap_killed(Time now) const;

 private:
  SchedulerLimits limits_;
  const AttemptTracker& attempts_;
  const ExecutorTable& executors_;
  // The attempts that were killed for a timeout, each with its stage and partition in words.
  std::map<AttemptId, std::string> timed_out_;
};

}  // namespace iskra::detail::scheduling
