// The pure scheduler, with a lock, a clock and connections to executors around it. The Session owns
// it, and any thread may call it.
//
// The driver has no thread of its own. Whichever thread brings an event takes the lock, steps the
// scheduler and carries out its commands, so a finished task starts the next with no thread switch.
// The Session's lock and the cluster's lock are taken before the driver's. Listeners and executors'
// links run under the driver's lock, so any lock of theirs comes after it.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>

#include "driver/dispatcher.h"
#include "driver/scheduler/scheduler.h"

namespace iskra::detail {

// Gets each of the scheduler's notices. It runs under the driver's lock, so it must not call the
// driver.
using Listener = std::function<void(Time, const Notice&)>;

class Driver {
 public:
  explicit Driver(const SchedulerLimits& limits, bool is_python = false)
      : is_python_(is_python), scheduler_(limits) {}

  void add_listener(Listener listener);

  // Gives the tasks that finish to `record`, which runs under the driver's lock, and has map tasks
  // copy their output into `folder`. Call it before any job, if SchedulerLimits::has_journal is
  // set.
  void use_journal(std::function<void(RecordTask)> record, std::string folder,
                   bool is_authenticated);

  // Gives the listeners a notice that does not come from the scheduler.
  void announce(const Notice& notice);

  // Tells the listeners the totals of the accumulators to which these updates have been added.
  void announce_totals(const std::vector<AccumulatorUpdate>& updates);

  // Starts a job, and returns the id that it gives the plan. Every submitted job must be awaited.
  // `earlier` are the tasks that earlier runs have finished of its stages. The job gets the calling
  // thread's group and description.
  JobId submit(Plan plan, std::vector<int> partitions, std::vector<FinishedTask> earlier = {});

  // Blocks until the job has ended, and returns its outcome. Call it once for each job.
  FinishJob await(JobId job);

  // Ends every running job, and every later one, with this reason. Only the first call counts.
  void refuse_jobs(const std::string& reason, bool cancelled);

  // Ignores every later event, and drops the listeners and the links to executors.
  void shut_down();

  // Steps the scheduler. An executor's joining and its loss go through the two methods below
  // instead, which also tell the dispatcher.
  void handle(Event event);

  void executor_joined(const wire::Hello& hello, ExecutorLink link);
  void executor_lost(ExecutorLost loss);

  // Takes an executor's report of a task or of a move, or its request for a broadcast.
  void receive(ExecutorId executor, wire::ToDriver& message);

  // Returns what adaptive planning last chose for the stage of this shuffle's writer, or for an
  // action on this RDD. It is empty if there was nothing to choose, or if no such stage has run.
  [[nodiscard]] std::string choices_for(RddId rdd);

  // Tells every executor to drop its copy.
  void drop_broadcast(BroadcastId id);

  // Returns what the scheduler has asked of the cluster since the last call. The cluster has to
  // ask, because its lock comes before the driver's, and so the driver cannot call the cluster.
  using Request = std::variant<ReplaceExecutor, RemoveExecutor>;
  std::vector<Request> take_requests();

  // Returns the scheduler's time. That leaves out the time for which this process was frozen.
  [[nodiscard]] Time now() const;

  // Returns once `count` executors have joined, jobs are refused, or the time is up.
  void await_executors(int count, std::chrono::milliseconds limit);

  // Returns once no task that was killed still runs, or the time is up.
  void await_killed(std::chrono::milliseconds limit);

  // Calls `look` with the scheduler, under the driver's lock, and returns what it returns.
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
  void carry_out(RecordTask& command) { record_(std::move(command)); }
  void carry_out(FinishJob& command);
  static void carry_out(LogInternalError& command);

  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  const bool is_python_;
  std::atomic<Time> paused_{Time{0}};  // How long the process has been frozen in all.

  std::mutex mutex_;  // Guards everything below.
  std::condition_variable changed_;
  Time last_step_{0};
  Scheduler scheduler_;
  Dispatcher dispatcher_;
  std::vector<Listener> listeners_;
  std::function<void(RecordTask)> record_;
  // Each job has a condition of its own, so that its end wakes no other job's thread.
  struct AwaitedJob {
    std::optional<FinishJob> outcome;
    std::condition_variable ended;
  };
  std::map<JobId, AwaitedJob> jobs_;
  std::map<RddId, std::string> choices_;
  std::vector<Request> requests_;
  std::optional<JobAborted> refusal_;  // How later jobs end, once refuse_jobs has been called.
  JobId next_job_{};
  int joined_ = 0;
  bool shut_down_ = false;
};

}  // namespace iskra::detail
