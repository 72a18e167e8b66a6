// How a job's current attempt is going, judged from its pods or its client's Lease. Pure.
#pragma once

#include <optional>
#include <string>

#include "operator/reconcile/reconciler.h"
#include "operator/reconcile/status.h"

namespace iskra::detail::kube {

struct Attempt {
  int number = 1;
  std::string driver_pod;  // Empty in client mode.
  Time created;
  Verdict verdict;
  bool presumed = false;  // The verdict rests on something not being seen.
  bool starting = false;  // No driver runs, or it has asked for executors and none has run.
  std::optional<JobProgress> progress;
  ExecutorCounts executors;
  std::optional<Time> look_again;
};

// Empty if the attempt has yet to be launched. There must be a job.
std::optional<Attempt> judge_attempt(const Observed& observed);

}  // namespace iskra::detail::kube
