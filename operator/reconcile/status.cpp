// Maintains a status's conditions and times, and bounds the size of its texts.
#include "operator/reconcile/status.h"

#include <algorithm>

namespace iskra::detail::kube {
namespace {

constexpr std::size_t kMaxReasonBytes = 128;
constexpr std::size_t kMaxColumnBytes = 80;

// An upper bound on what one byte takes in a string written by Go's JSON encoder.
std::size_t escaped_size(unsigned char byte) {
  // Go escapes U+2028 and U+2029 as six bytes. Their first byte counts as four, and their other two
  // as one each. Other characters that start with this byte are overestimated.
  constexpr unsigned char kStartsLineSeparator = 0xE2;
  if (byte == '"' || byte == '\\' || byte == '\n') return 2;
  if (byte == kStartsLineSeparator) return 4;
  return byte < ' ' || byte == '<' || byte == '>' || byte == '&' ? 6 : 1;
}

class Conditions {
 public:
  Conditions(JobStatus& status, Time now) : status_(status), now_(now) {}

  // Sets a condition, unless its truth is unchanged. A condition is added only when `holds` first
  // differs from `usual`, and from then on it stays in the list.
  void set(const std::string& type, bool holds, const std::string& reason,
           const std::string& message, bool usual = false) {
    auto& all = status_.conditions;
    auto found = std::ranges::find(all, type, &JobCondition::type);
    if (found == all.end() ? holds == usual : holds == found->holds) return;
    if (found == all.end()) found = all.emplace(all.end());
    *found = {type, holds, reason, message, now_, status_.observed_generation};
  }

 private:
  JobStatus& status_;
  Time now_;
};

std::int64_t tasks_done(const JobStatus& status) {
  return status.progress ? status.progress->tasks_done : 0;
}

void update_conditions(JobStatus& status, std::optional<bool> is_admitted, Time now) {
  Conditions conditions(status, now);
  if (is_admitted) {
    conditions.set(kAdmittedCondition, *is_admitted, *is_admitted ? "Admitted" : status.reason,
                   *is_admitted ? "Kueue has admitted the job" : "the job holds no admission",
                   !*is_admitted);
  }
  const bool running = status.phase == JobPhase::kRunning;
  conditions.set(kRunningCondition, running, running ? "DriverRunning" : status.reason,
                 running ? "the driver is running" : "no driver is running");

  const bool working = (status.executors && status.executors->running > 0) ||
                       (status.progress && status.progress->tasks_done > 0);
  if (working) {
    conditions.set(kExecutorsStartedCondition, true, "ExecutorStarted", "an executor has run");
  } else if (!running && !status.finished()) {
    conditions.set(kExecutorsStartedCondition, false, "NewAttempt", "no executor has run yet");
  }

  const bool suspended = status.phase == JobPhase::kSuspended;
  conditions.set(kSuspendedCondition, suspended, suspended ? "JobSuspended" : "JobResumed",
                 suspended ? "the job is suspended" : "the job was resumed");

  if (status.reason == kDriverRoleMissing) {
    conditions.set(kDriverAuthorizedCondition, false, status.reason, status.message, true);
  } else if (!status.driver_pod.empty()) {
    conditions.set(kDriverAuthorizedCondition, true, "DriverRoleFound",
                   "the driver's service account may create pods", true);
  }
  if (status.finished()) {
    conditions.set(std::string(name_of(status.phase)), true, status.reason, status.message);
  }
}

}  // namespace

bool in_attempt(const IskraJob& job) {
  return job.spec.client_mode ? job.status.attempts > 0 : !job.status.driver_pod.empty();
}

int current_attempt(const IskraJob& job) {
  return in_attempt(job) ? std::max(1, job.status.attempts) : job.status.attempts + 1;
}

JobStatus with_verdict(JobStatus status, const IskraJob& job, const Verdict& verdict, Time now) {
  status.phase = verdict.phase;
  status.reason = fit_message(verdict.reason, kMaxReasonBytes);
  status.message = fit_message(verdict.message, kMaxMessageBytes);
  status.waiting_for =
      fit_message(verdict.waiting_for.substr(0, verdict.waiting_for.find('\n')), kMaxColumnBytes);
  status.exit_code = verdict.exit_code;
  status.observed_generation = job.generation;
  // As in a Kubernetes Job, suspending stops the active deadline's clock, and resuming restarts it
  // from zero.
  if (verdict.phase == JobPhase::kSuspended) {
    status.start_time.clear();
  } else if (status.start_time.empty()) {
    status.start_time = format_time(now);
  }
  if (status.phase != job.status.phase || tasks_done(status) != tasks_done(job.status))
    status.last_progress_time = format_time(now);
  if (!verdict.is_timed) {
    status.waiting_since.clear();
  } else if (status.waiting_since.empty()) {
    status.waiting_since = format_time(now);
  }
  update_conditions(status, verdict.is_admitted, now);
  if (status.finished()) {
    status.completion_time = format_time(now);
    status.executors = ExecutorCounts{};
  }
  return status;
}

std::string fit_message(const std::string& text, std::size_t limit) {
  std::size_t escaped = 0;
  for (std::size_t size = 0; size < text.size(); ++size) {
    escaped += escaped_size(text[size]);
    if (escaped > limit) return bounded_message(text, size);
  }
  return text;
}

}  // namespace iskra::detail::kube
