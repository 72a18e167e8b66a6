// What the operator knows of the cluster: caches of the jobs, and of the pods and Leases that carry
// a job's label. Any thread may call it, but only one at a time with the same job's Memory.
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
  // What was seen of one job earlier. Losing it only makes a decision later.
  struct Memory {
    std::optional<std::string> renewal;
    Time renewal_seen;
    std::string stuck_pod;
    std::optional<Cause> warning;
    Time warning_read;
  };

  // An empty name stands for all namespaces. `on_change` gets a job's uid, on a cache's thread.
  Observer(const ApiClient& api, const std::vector<std::string>& namespaces,
           const std::function<void(const std::string&)>& on_change);
  ~Observer();

  [[nodiscard]] bool synced() const;
  [[nodiscard]] Census census() const;

  // Empty while the job's namespace has not been listed in full.
  [[nodiscard]] std::optional<Observed> observe(const std::string& uid, Memory& memory) const;

  // The same job, with its pods and Lease read from the API server.
  [[nodiscard]] Observed confirm(Observed observed, Memory& memory) const;

 private:
  struct Scope;

  void add_history(Observed& observed, Memory& memory) const;
  [[nodiscard]] std::optional<Cause> last_warning(const Pod& pod) const;

  const ApiClient api_;
  std::vector<std::unique_ptr<Scope>> scopes_;
};

}  // namespace iskra::detail::kube
