// What the operator knows of the cluster: watch caches of the jobs, and of the pods and Leases that
// carry a job's label. From these it assembles the input of reconcile().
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

  // An empty name in `namespaces` stands for all namespaces. `on_change` is called on a cache's
  // thread, with the uid of a job whose objects may have changed.
  Observer(const ApiClient& api, const std::vector<std::string>& namespaces,
           const std::function<void(const std::string&)>& on_change);
  ~Observer();

  // Whether every cache has received its first list.
  [[nodiscard]] bool synced() const;
  // Counts the cached jobs and pods. The other gauges are left at their defaults.
  [[nodiscard]] GaugeValues gauge_values() const;

  // Returns the cached state of the job with this uid, or nothing while the caches of its namespace
  // have not synced. It may read a stuck pod's Events from the API server, and then can throw
  // IoError.
  [[nodiscard]] std::optional<Observed> observe(const std::string& uid, JobHistory& history) const;

  // Returns `observed` with its pods and Lease read from the API server, bypassing the caches.
  // `observed` must have a job. Throws IoError.
  [[nodiscard]] Observed confirm(Observed observed, JobHistory& history) const;

 private:
  struct NamespaceCaches;

  void add_history(Observed& observed, JobHistory& history) const;
  [[nodiscard]] std::optional<Cause> last_warning(const Pod& pod) const;

  const ApiClient api_;
  std::vector<std::unique_ptr<NamespaceCaches>> caches_;
};

}  // namespace iskra::detail::kube
