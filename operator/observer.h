// What the operator knows of the cluster: watch caches of the jobs and schedules, and of the pods,
// Leases and Workloads that carry a job's label. From these it assembles the input of reconcile()
// and of reconcile_schedule().
//
// The Controller owns the observer. Any thread may call it, but only one at a time with the same
// JobHistory.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kube/api_client.h"
#include "operator/metrics.h"
#include "operator/reconcile/reconciler.h"
#include "operator/schedule/schedule_reconciler.h"

namespace iskra::detail::kube {

class Observer {
 public:
  // What earlier observations of one job have shown. The caller keeps it between calls. Losing it,
  // as in a restart, only delays a decision.
  struct JobHistory {
    std::optional<std::string> renewal;  // The last renewTime seen on the client's Lease.
    Time renewal_seen;                   // When that value was first seen, by the operator's clock.
    std::string stuck_pod;               // The pod whose Events were read last.
    std::optional<Cause> warning;        // The Warning that those Events showed, if any.
    Time warning_read;                   // When those Events were read.
  };

  // Each is called on a cache's thread, with the uid of a job or of an IskraCronJob whose objects
  // may have changed.
  struct Listeners {
    std::function<void(const std::string&)> on_job;
    std::function<void(const std::string&)> on_schedule;
  };

  // An empty name in `namespaces` stands for all namespaces.
  Observer(const ApiClient& api, const std::vector<std::string>& namespaces, DefaultLayers defaults,
           const Listeners& listeners);
  ~Observer();

  // Whether every cache that jobs need has received its first list.
  [[nodiscard]] bool synced() const;
  // Counts the cached jobs, schedules and pods. The other gauges are left at their defaults.
  [[nodiscard]] GaugeValues gauge_values() const;

  // Returns the cached state of the job with this uid, with its defaults applied, or nothing while
  // the caches of its namespace have not synced. It may read a stuck pod's Events or a Workload
  // from the API server, and then can throw IoError.
  [[nodiscard]] std::optional<Observed> observe(const std::string& uid, JobHistory& history) const;

  // Returns `observed` with its pods, Lease and Workload read from the API server, bypassing the
  // caches. `observed` must have a job. Throws IoError.
  [[nodiscard]] Observed confirm(Observed observed, JobHistory& history) const;

  // Whether the IskraCronJob with this uid is known, and the caches that have its runs are not yet.
  [[nodiscard]] bool lacks_runs_of(const std::string& uid) const;

  // Returns nothing if the IskraCronJob with this uid is gone, or while lacks_runs_of() holds. It
  // may read a run from the API server, and then can throw IoError.
  [[nodiscard]] std::optional<ObservedSchedule> observe_schedule(const std::string& uid) const;

 private:
  struct NamespaceCaches;

  void add_history(Observed& observed, JobHistory& history) const;
  [[nodiscard]] std::optional<Cause> last_warning(const Pod& pod) const;

  const ApiClient api_;
  const DefaultLayers defaults_;
  std::vector<std::unique_ptr<NamespaceCaches>> caches_;
};

}  // namespace iskra::detail::kube
