// The operator's Prometheus metrics. main() owns them, and any thread may use them.
#pragma once

#include <chrono>
#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "kube/job.h"

namespace iskra::detail::kube {

// The values of the gauges. They are not kept up to date, but counted afresh for each scrape.
struct GaugeValues {
  bool leader = false;
  std::map<std::pair<std::string, JobPhase>, int> jobs;  // Counted by namespace and phase.
  std::size_t pods = 0;
  std::size_t queue_depth = 0;
};

class Metrics {
 public:
  Metrics();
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
  std::unique_ptr<Families> families_;
};

}  // namespace iskra::detail::kube
