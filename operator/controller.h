// Runs the reconciler: feeds it from the observer, and carries out its actions on threads of its
// own, from construction to destruction.
#pragma once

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
#include "operator/work_queue.h"

namespace iskra::detail::kube {

class Controller {
 public:
  // An empty name stands for all namespaces. `metrics` must outlive it.
  Controller(const ApiClient& api, const std::vector<std::string>& namespaces, JobDefaults defaults,
             Metrics& metrics);
  ~Controller();

  // Whether it has listed every namespace. These two are for any thread.
  [[nodiscard]] bool ready() const { return observer_.synced(); }
  [[nodiscard]] Census census() const;

 private:
  // What a worker keeps of a job between two looks.
  struct Notes {
    int failures = 0;  // In a row.
    int refusals = 0;  // Of a launch, in a row.
    std::chrono::steady_clock::time_point launch_at;
    Observer::Memory memory;
  };

  struct Look {
    const std::string& uid;
    Observed observed;
    Notes& notes;
  };

  void work(const std::stop_token& stop);
  bool look_at(const std::string& uid, Notes& notes);
  void act(const Look& look);
  void perform(const Launch& action, const Look& look);
  void perform(const Confirm& action, const Look& look);
  void perform(const WriteStatus& action, const Look& look);
  void perform(const DeleteJob& action, const Look& look);
  void perform(const ChangePod& action, const Look& look);
  void perform(const Recheck& action, const Look& look);

  const ApiClient api_;
  Metrics& metrics_;
  DriverLauncher launcher_;
  EventRecorder events_;
  WorkQueue queue_;  // Of jobs' uids.
  std::mutex mutex_;
  std::map<std::string, Notes> notes_;  // An entry belongs to the worker that has taken its uid.
  Observer observer_;
  std::vector<std::jthread> workers_;
};

// Removes the outcome finalizer.
void release_pod(const ApiClient& api, const std::string& name_space, const std::string& name);

}  // namespace iskra::detail::kube
