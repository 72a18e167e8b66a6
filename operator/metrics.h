// The operator's Prometheus metrics. main() owns them, and any thread may use them.
#pragma once

#include <chrono>
#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "kube/job.h"

namespace iskra::detail::kube {

// A job that is pending or running, and has made no progress for a while.
struct StalledJob {
  std::string name_space;
  std::string name;
  JobPhase phase;
  std::chrono::seconds duration;
};

// The values of the gauges. They are not kept up to date, but counted afresh for each scrape.
struct GaugeValues {
  bool leader = false;
  std::map<std::pair<std::string, JobPhase>, int> jobs;          // Counted by namespace and phase.
  std::map<std::pair<std::string, std::string>, int> schedules;  // By namespace and reason.
  std::size_t pods = 0;
  std::size_t queue_depth = 0;
  std::vector<StalledJob> stalled;

  void count(const IskraJob& job, Time now);
};

class Metrics {
 public:
  // The counters of these namespaces exist from the start, because Prometheus sees no increase in a
  // counter that first appears with the value 1. An empty name stands for all, whose counters
  // appear with their first job.
  explicit Metrics(const std::vector<std::string>& namespaces = {});
  ~Metrics();

  // Records that one reconciliation took `time`, whether or not it succeeded.
  void reconciled(std::chrono::duration<double> time);
  // Counts a reconciliation that threw `error`, by its HTTP status.
  void reconcile_failed(const std::exception& error);

  // Records a successful status update from `job.status` to `status`: counts a job that has
  // finished, and measures the time until a job's first executor.
  void status_written(const IskraJob& job, const JobStatus& status);

  // Returns all metrics in Prometheus' text format.
  [[nodiscard]] std::string scrape(const GaugeValues& gauges) const;

 private:
  struct Families;

  void add_counters_of(const std::string& name_space);

  std::unique_ptr<Families> families_;
};

}  // namespace iskra::detail::kube
