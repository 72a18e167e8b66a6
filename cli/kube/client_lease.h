// The client's side of the Lease that stands in for a driver pod in client mode. The client renews
// the Lease as a heartbeat, and the operator fails the job if it expires.
#pragma once

#include <string>
#include <thread>

#include "cli/kube/job_watch.h"
#include "cli/kube/remote.h"
#include "kube/contract.h"

namespace iskra::detail {

// Waits for the Lease that the operator creates for `job`, and returns it. Returns null if the job
// ends first.
kube::Json await_lease(const Remote& remote, const kube::Json& job, JobWatch& watch);

// Renews the Lease on a thread of its own, from construction to destruction. run_as_client owns it
// while the driver runs.
class HeldLease {
 public:
  // Creates the Secret that the executors mount, and renews the Lease for the first time. Throws
  // IoError.
  HeldLease(const Remote& remote, const kube::Json& lease, const std::string& secret);

  // Writes the driver's outcome into the Lease's annotation, from which the operator finishes the
  // job. It retries a few times, and then only logs a warning.
  void record(const kube::JobOutcome& outcome) const;

 private:
  void renew() const;

  const kube::ApiClient api_;
  const std::string path_;
  std::jthread renewer_;
};

}  // namespace iskra::detail
