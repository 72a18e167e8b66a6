// Writes a Kubernetes Event whenever a job's phase or reason changes, or it loses an executor, and
// whenever a schedule starts a run or cannot. The Controller owns the recorder, which has a thread
// of its own so that reconciliation never waits for it. Events are only informative: one that
// cannot be written, or finds the queue full, is dropped.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <string>
#include <thread>

#include "kube/api_client.h"
#include "kube/cron_job.h"

namespace iskra::detail::kube {

class EventRecorder {
 public:
  explicit EventRecorder(ApiClient api);

  // Queues the Events for the change from `job.status` to `status`. Any thread may call this.
  void record(const IskraJob& job, const JobStatus& status, Time now);
  void record(const IskraCronJob& cron_job, const CronStatus& status, Time now);

 private:
  void add(const Json& event);
  void run(const std::stop_token& stop);

  const ApiClient api_;
  std::mutex mutex_;
  std::condition_variable_any added_;
  std::deque<std::string> waiting_;  // Events wait as text, which is far smaller than parsed JSON.
  std::jthread thread_;
};

}  // namespace iskra::detail::kube
