// The scheduler with a lock, a clock and executors. Whichever thread brings an event steps the
// scheduler and carries out its commands, so a finished task starts the next with no thread switch.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>

#include "driver/dispatcher.h"
#include "driver/scheduler/scheduler.h"

namespace iskra::detail {

// Runs under the driver's lock, so it must not call the driver.
using Listener = std::function<void(Time, const Notice&)>;

// Any thread may call it.
class Driver {
 public:
  explicit Driver(SchedulerLimits limits) : scheduler_(limits) {}

  void add_listener(Listener listener);

  // Gives the plan its id. Every submitted job must be awaited.
  JobId submit(Plan plan, std::vector<int> partitions);
  FinishJob await(JobId job);

  // Ends every job, and every later one, with this reason.
  void refuse_jobs(const std::string& reason, bool cancelled);

  // Takes no more events, and lets go of the executors.
  void shut_down();

  // For events other than those of executors and their tasks.
  void handle(Event event);

  void executor_joined(const wire::Hello& hello, ExecutorLink link);
  void executor_lost(ExecutorLost loss);
  void receive(ExecutorId executor, wire::ToDriver& message);
  void drop_broadcast(BroadcastId id);

  // What the scheduler has asked of the cluster since the last call. The cluster's lock comes
  // before the driver's, so the driver cannot call it.
  using Request = std::variant<ReplaceExecutor, RemoveExecutor>;
  std::vector<Request> take_requests();

  // It leaves out the time for which this process was frozen, which is no task's fault.
  [[nodiscard]] Time now() const;

  // Returns once `count` executors have joined, jobs are refused, or the time is up.
  void await_executors(int count, std::chrono::milliseconds limit);

  // Returns once no task that was killed still runs, or the time is up.
  void await_killed(std::chrono::milliseconds limit);

  template <class Look>
  auto inspect(Look look) {
    const std::lock_guard lock(mutex_);
    return look(std::as_const(scheduler_));
  }

 private:
  void step(Event event);
  void carry_out(LaunchTask& command) { dispatcher_.launch(command, scheduler_.outputs()); }
  void carry_out(KillTask& command) { dispatcher_.kill(command); }
  void carry_out(DropRdd& command) { dispatcher_.drop_rdd(command.rdd); }
  void carry_out(MoveOutput& command) { dispatcher_.move(command.move); }
  void carry_out(ReplaceExecutor& command) { requests_.emplace_back(command); }
  void carry_out(RemoveExecutor& command) { requests_.emplace_back(std::move(command)); }
  void carry_out(FinishJob& command);

  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::atomic<Time> paused_{Time{0}};
  Time last_step_{0};
  std::mutex mutex_;
  std::condition_variable changed_;
  Scheduler scheduler_;
  Dispatcher dispatcher_;
  std::vector<Listener> listeners_;
  std::map<JobId, std::optional<FinishJob>> jobs_;
  std::vector<Request> requests_;
  std::optional<JobAborted> refusal_;
  JobId next_job_{};
  int joined_ = 0;
  bool shut_down_ = false;
};

}  // namespace iskra::detail
