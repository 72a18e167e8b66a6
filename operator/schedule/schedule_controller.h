// Performs what reconcile_schedule() decides. It has a queue and workers of its own, so that a run
// is created on time however many jobs wait for a look.
//
// The Controller owns it. Its worker threads run from construction to destruction.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "operator/event_recorder.h"
#include "operator/metrics.h"
#include "operator/observer.h"
#include "operator/schedule/schedule_reconciler.h"
#include "operator/work_queue.h"

namespace iskra::detail::kube {

class ScheduleController {
 public:
  // The keys of `queue` are the uids of IskraCronJobs. Every reference must outlive the controller.
  ScheduleController(ApiClient api, WorkQueue& queue, const Observer& observer,
                     EventRecorder& events, Metrics& metrics);

 private:
  void work(const std::stop_token& stop);
  void reconcile_and_perform(const ObservedSchedule& observed);
  void perform(const StartRun& action, const ObservedSchedule& observed);
  void perform(const DeleteRun& action, const ObservedSchedule& observed);
  void perform(const WriteCronStatus& action, const ObservedSchedule& observed);
  void perform(const RequeueAt& action, const ObservedSchedule& observed);

  const ApiClient api_;
  WorkQueue& queue_;
  const Observer& observer_;
  EventRecorder& events_;
  Metrics& metrics_;
  std::mutex mutex_;
  std::map<std::string, int> failures_;  // How many reconciliations in a row have thrown, by uid.
  std::vector<std::jthread> workers_;
};

}  // namespace iskra::detail::kube
