// Works out the state of a job's current attempt from its pods, or from its client's Lease. An
// attempt is one run of the driver. This is a pure part of reconcile().
#pragma once

#include <optional>
#include <string>

#include "operator/reconcile/reconciler.h"
#include "operator/reconcile/status.h"

namespace iskra::detail::kube {

struct Attempt {
  int number = 1;
  std::string driver_pod;       // Empty in client mode.
  std::optional<int> priority;  // The priority of the driver's pod. A client has none.
  Verdict verdict;              // The status that the attempt's own state calls for.
  // The verdict rests on the absence of a pod, a Lease or a renewal. A stale cache could be the
  // cause, so the verdict must be confirmed before it is recorded.
  bool presumed = false;
  // The driver's pod has yet to run, or the driver has asked for executors and none has run. The
  // start deadline applies only in this state, and not while the job waits its turn for a quota.
  bool starting = false;
  // The driver was evicted, preempted or lost with its node, through no fault of its own.
  bool disrupted = false;
  bool restartable = false;       // What status.restartable is to be.
  bool has_side_effects = false;  // The driver has said so.
  std::optional<JobProgress> progress;
  ExecutorCounts executors;
  std::optional<Time> requeue_at;  // When to judge the attempt again, even if nothing changes.
};

// Returns nothing if the current attempt has yet to be launched. `observed` must have a job.
std::optional<Attempt> judge_attempt(const Observed& observed);

}  // namespace iskra::detail::kube
