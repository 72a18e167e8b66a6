// The Lease that stands for a driver in client mode. The operator ends the job when it lapses.
#pragma once

#include <string>
#include <thread>

#include "cli/kube/job_watch.h"
#include "cli/kube/remote.h"
#include "kube/contract.h"

namespace iskra::detail {

// The Lease that the operator makes for `job`. Null if the job ends first.
kube::Json await_lease(const Remote& remote, const kube::Json& job, JobWatch& watch);

// Renews the Lease for as long as it lives.
class HeldLease {
 public:
  // Also creates the Secret that the executors mount. Throws IoError.
  HeldLease(const Remote& remote, const kube::Json& lease, const std::string& secret);

  // Tries for a few seconds, and warns if it fails.
  void record(const kube::JobOutcome& outcome) const;

 private:
  void renew() const;

  const kube::ApiClient api_;
  const std::string path_;
  std::jthread renewer_;
};

}  // namespace iskra::detail
