// The operator's control loop. The Observer's caches put the uid of each changed job on a work
// queue. A worker takes a uid, gathers the observed state, calls the pure reconcile(), and performs
// the actions that it returns. Schedules go the same way through a ScheduleController.
//
// The leading replica's main() owns the one Controller. Its worker threads run from construction to
// destruction.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "operator/driver_launcher.h"
#include "operator/event_recorder.h"
#include "operator/metrics.h"
#include "operator/observer.h"
#include "operator/reconcile/reconciler.h"
#include "operator/schedule/schedule_controller.h"
#include "operator/work_queue.h"

namespace iskra::detail::kube {

class Controller {
 public:
  // An empty name in `namespaces` stands for all namespaces. `metrics` must outlive the controller.
  Controller(const ApiClient& api, const std::vector<std::string>& namespaces,
             const JobDefaults& defaults, Metrics& metrics);
  ~Controller();

  // Whether the caches of every namespace have synced. Any thread may call this.
  [[nodiscard]] bool ready() const { return observer_.synced(); }
  // The current values of the metrics' gauges. Any thread may call this.
  [[nodiscard]] GaugeValues gauge_values() const;

 private:
  // What the controller remembers about a job from one reconciliation to the next. It only paces
  // retries and timeouts, so a restarted operator can do without it.
  struct JobState {
    int failures = 0;  // The number of reconciliations in a row that have thrown.
    int refusals = 0;  // The number of launches in a row that were refused.
    std::chrono::steady_clock::time_point launch_at;  // No launch is tried before this time.
    Observer::JobHistory history;
  };

  // The job that a worker is reconciling, and what the worker knows about it.
  struct ReconcileContext {
    const std::string& uid;
    Observed observed;
    JobState& state;
  };

  void work(const std::stop_token& stop);
  bool reconcile_job(const std::string& uid, JobState& state);
  void reconcile_and_perform(const ReconcileContext& context);
  void create_or_report(const std::function<void()>& create, const ReconcileContext& context);
  void perform(const Launch& action, const ReconcileContext& context);
  void perform(const Enqueue& action, const ReconcileContext& context);
  void perform(const Dequeue& action, const ReconcileContext& context);
  void perform(const ReportToQueue& action, const ReconcileContext& context);
  void perform(const Confirm& action, const ReconcileContext& context);
  void perform(const WriteStatus& action, const ReconcileContext& context);
  void perform(const DeleteJob& action, const ReconcileContext& context);
  void perform(const ChangePod& action, const ReconcileContext& context);
  void perform(const RequeueAt& action, const ReconcileContext& context);

  const ApiClient api_;
  Metrics& metrics_;
  DriverLauncher launcher_;
  const KueueClient kueue_;
  EventRecorder events_;
  WorkQueue queue_;  // Its keys are the uids of jobs.
  WorkQueue schedule_queue_;
  std::mutex mutex_;
  // `mutex_` guards the map itself. An entry belongs to the worker that has taken its uid from the
  // queue, and that worker uses it without the lock.
  std::map<std::string, JobState> job_states_;
  Observer observer_;
  ScheduleController schedules_;
  std::vector<std::jthread> workers_;
};

// Removes the outcome finalizer from a pod, so that its deletion can complete. Does nothing if the
// pod is gone.
void remove_outcome_finalizer(const ApiClient& api, const std::string& name_space,
                              const std::string& name);

}  // namespace iskra::detail::kube
