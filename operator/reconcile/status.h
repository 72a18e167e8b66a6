// Turns a verdict on a job into its next status, whose size is bounded whatever the verdict says.
#pragma once

#include <optional>
#include <string>

#include "kube/job.h"

namespace iskra::detail::kube {

// Beside Complete and Failed.
inline constexpr const char* kRunningCondition = "Running";
inline constexpr const char* kExecutorsStartedCondition = "ExecutorsStarted";
inline constexpr const char* kSuspendedCondition = "Suspended";
inline constexpr const char* kDriverAuthorizedCondition = "DriverAuthorized";

// The reasons that later decisions depend on.
inline constexpr const char* kYielded = "Yielded";
inline constexpr const char* kQueued = "Queued";
inline constexpr const char* kQuotaExceeded = "QuotaExceeded";
inline constexpr const char* kDriverRoleMissing = "DriverRoleMissing";

struct Verdict {
  JobPhase phase = JobPhase::kPending;
  std::string reason;
  std::string message;
  std::string waiting_for;
  std::optional<int> exit_code;

  [[nodiscard]] bool ends() const {
    return phase == JobPhase::kComplete || phase == JobPhase::kFailed;
  }
};

// Whether the status names an attempt whose end it does not hold yet, or that ended the job.
bool in_attempt(const IskraJob& job);

// That attempt's number, or else the next one's. The pods of earlier ones are history.
int current_attempt(const IskraJob& job);

// `status` is the job's own, with the facts of the current attempt brought up to date.
JobStatus with_verdict(JobStatus status, const IskraJob& job, const Verdict& verdict, Time now);

// Cut so that it takes at most `limit` bytes as a JSON string, however a server escapes it.
std::string fit_message(const std::string& text, std::size_t limit);

}  // namespace iskra::detail::kube
