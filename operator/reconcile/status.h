// Turns a verdict on a job into its next status, whose size is bounded whatever the verdict says.
#pragma once

#include <optional>
#include <string>

#include "kube/job.h"

namespace iskra::detail::kube {

// The types of a job's conditions, besides Complete and Failed.
inline constexpr const char* kRunningCondition = "Running";
inline constexpr const char* kExecutorsStartedCondition = "ExecutorsStarted";
inline constexpr const char* kSuspendedCondition = "Suspended";
inline constexpr const char* kDriverAuthorizedCondition = "DriverAuthorized";
inline constexpr const char* kAdmittedCondition = "Admitted";

// The values of status.reason that later reconciliations read back and act on.
inline constexpr const char* kYielded = "Yielded";
inline constexpr const char* kQueued = "Queued";
inline constexpr const char* kQuotaExceeded = "QuotaExceeded";
inline constexpr const char* kQuotaTooSmall = "QuotaTooSmall";
inline constexpr const char* kDriverRoleMissing = "DriverRoleMissing";
inline constexpr const char* kAwaitingAdmission = "AwaitingAdmission";
inline constexpr const char* kPreempted = "Preempted";

// What the reconciler has concluded about a job: the fields of its next status that say how it is
// doing.
struct Verdict {
  JobPhase phase = JobPhase::kPending;
  std::string reason;
  std::string message;
  std::string waiting_for;
  std::optional<int> exit_code;
  // The job waits for something that may never come, so its start deadline runs.
  bool is_timed = false;
  std::optional<bool> is_admitted{};  // Whether Kueue lets the job run, if it has a say.

  [[nodiscard]] bool ends() const {
    return phase == JobPhase::kComplete || phase == JobPhase::kFailed;
  }
};

// Whether the status still refers to a launched attempt: one that is under way, or the one that
// finished the job. It is false before the first attempt and between two attempts.
bool in_attempt(const IskraJob& job);

// The number of the attempt that the status refers to, or else of the next one to launch. Pods with
// a lower number only remain to be cleaned up.
int current_attempt(const IskraJob& job);

// Returns `status` with the verdict applied, and with its conditions and times updated to match.
// The caller passes the job's own status, with the current attempt's counts and progress filled in.
JobStatus with_verdict(JobStatus status, const IskraJob& job, const Verdict& verdict, Time now);

// Shortens `text` so that it takes at most about `limit` bytes as a JSON string, after the escaping
// that the API server applies.
std::string fit_message(const std::string& text, std::size_t limit);

}  // namespace iskra::detail::kube
