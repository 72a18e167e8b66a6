// Derives an attempt's phase, reason and message from the driver, and then from its executors.
#include "operator/reconcile/attempt.h"

#include <fmt/core.h>

#include <algorithm>

#include "kube/api_client.h"
#include "operator/objects/job_objects.h"

namespace iskra::detail::kube {
namespace {

Verdict judge_waiting(JobPhase phase, const Pod& pod) {
  const Cause& obstacle = *pod.obstacle;
  return {phase, obstacle.reason,
          fmt::format("{} pod {} is waiting: {}", pod.role, pod.name, obstacle.message),
          fmt::format("{}: {}", pod.role, obstacle.message)};
}

// For an attempt whose driver is running: counts the executors, and gives a verdict that names
// whatever keeps them from starting. `driver` is null in client mode.
void judge_executors(const Observed& observed, const Pod* driver, Attempt& attempt) {
  const Pod* blocked = nullptr;
  for (const Pod& pod : observed.pods) {
    if (pod.role != kExecutorRole || pod.attempt != attempt.number || pod.ending()) continue;
    if (pod.running) {
      ++attempt.executors.running;
    } else {
      ++attempt.executors.pending;
    }
    if (pod.obstacle && blocked == nullptr) blocked = &pod;
    if (pod.preparing_since) attempt.requeue_at = observed.now + kStuckPodThreshold;
  }
  const JobProgress progress = attempt.progress.value_or(JobProgress{});
  const bool none = attempt.executors.running == 0 && progress.executors == 0;
  attempt.starting = none && (attempt.executors.pending > 0 || !progress.waiting.empty()) &&
                     progress.tasks_done == 0 &&
                     !observed.job->status.holds(kExecutorsStartedCondition);
  if (blocked != nullptr) {
    attempt.verdict = judge_waiting(JobPhase::kRunning, *blocked);
  } else if (blames_quota(progress.waiting) && outgrows_quota(progress.waiting, driver)) {
    attempt.verdict = {JobPhase::kRunning, kQuotaTooSmall,
                       "a quota cannot hold an executor beside its driver: " + progress.waiting,
                       "executor: a larger quota"};
  } else if (blames_quota(progress.waiting)) {
    attempt.verdict = {JobPhase::kRunning, kQuotaExceeded,
                       "an executor is waiting: " + progress.waiting, "executor: room in a quota"};
  } else if (!progress.waiting.empty()) {
    attempt.verdict = {JobPhase::kRunning, "ExecutorsWaiting",
                       "an executor is waiting: " + progress.waiting,
                       "executor: " + progress.waiting};
  } else {
    attempt.verdict = {JobPhase::kRunning, "DriverRunning", "the driver is running",
                       attempt.starting ? "executor: its pod to start" : ""};
  }
}

// The kubelet says that it has evicted a pod only once the pod's phase is final, which is after its
// containers have ended.
bool awaits_cause(const Pod& driver) {
  return driver.was_signalled() && !driver.terminal && !driver.deleting &&
         !driver.has_live_containers;
}

void judge_driver(const Observed& observed, const Pod& driver, Attempt& attempt) {
  attempt.priority = driver.priority;
  attempt.progress = driver.progress;
  // A driver announces side effects before it starts them. So one that has said nothing yet is as
  // safe to start again as the one before it.
  const IskraJob& job = *observed.job;
  attempt.has_side_effects = driver.has_side_effects;
  attempt.restartable = (driver.is_restartable || job.status.restartable) && can_start_again(job) &&
                        !driver.has_side_effects;
  if (attempt.restartable && awaits_cause(driver)) {
    attempt.verdict = {JobPhase::kRunning, "DriverStopping",
                       "the driver was stopped by a signal, and its kubelet has yet to say why"};
    return;
  }
  if (const auto ending = driver.ending()) {
    attempt.disrupted = ending->reason == "Disrupted" && !driver.has_passed_storage_limit();
    attempt.verdict = {.phase = driver.exit_code == 0 ? JobPhase::kComplete : JobPhase::kFailed,
                       .reason = "Driver" + ending->reason,
                       .message = "the driver " + ending->message,
                       .exit_code = driver.exit_code};
    return;
  }
  if (driver.running) {
    judge_executors(observed, &driver, attempt);
    const bool silent = !driver.progress && attempt.executors == ExecutorCounts{};
    if (silent && !observed.job->spec.upload_sha256.empty()) {
      attempt.verdict.waiting_for = "driver: its program to be sent";
    }
    return;
  }
  attempt.starting = true;
  if (driver.preparing_since) attempt.requeue_at = observed.now + kStuckPodThreshold;
  attempt.verdict = driver.obstacle
                        ? judge_waiting(JobPhase::kPending, driver)
                        : Verdict{JobPhase::kPending, "DriverStarting",
                                  "the driver pod is starting", "driver: its pod to start"};
}

Verdict judge(const JobOutcome& outcome) {
  const bool good = outcome.exit_code == 0;
  return {.phase = good ? JobPhase::kComplete : JobPhase::kFailed,
          .reason = good ? "DriverCompleted" : "DriverError",
          .message = fmt::format("the driver exited with code {}{}{}", outcome.exit_code,
                                 outcome.message.empty() ? "" : ": ", outcome.message),
          .exit_code = outcome.exit_code};
}

void judge_client(const Observed& observed, const ClientLease& lease, Attempt& attempt) {
  attempt.progress = lease.progress;
  const std::chrono::seconds allowed(kClientLeaseSeconds * (lease.renewal.empty() ? 2 : 1));
  const Time lapses = observed.lease_changed + allowed;
  if (lease.outcome) {
    attempt.verdict = judge(*lease.outcome);
  } else if (observed.now >= lapses) {
    attempt.presumed = true;
    attempt.verdict = {JobPhase::kFailed, "ClientLost",
                       fmt::format("the client has not renewed its Lease for {} s, so it was "
                                   "killed or cut off",
                                   allowed.count())};
  } else if (lease.renewal.empty()) {
    attempt.verdict = {JobPhase::kPending, "ClientStarting",
                       "the client has not taken its Lease yet", "client: to take its Lease"};
  } else {
    judge_executors(observed, nullptr, attempt);
  }
  attempt.requeue_at = std::min(attempt.requeue_at.value_or(lapses), lapses);
}

}  // namespace

std::optional<Attempt> judge_attempt(const Observed& observed) {
  const IskraJob& job = *observed.job;
  Attempt attempt{.number = current_attempt(job)};
  if (job.spec.client_mode) {
    if (observed.lease && observed.lease->owner == job.uid) {
      judge_client(observed, *observed.lease, attempt);
      return attempt;
    }
    attempt.verdict = {JobPhase::kFailed, "ClientLost", "the client's Lease was deleted"};
  } else {
    attempt.driver_pod = driver_pod_name(job, attempt.number);
    const auto driver = std::ranges::find(observed.pods, attempt.driver_pod, &Pod::name);
    if (driver != observed.pods.end() && driver->owner == job.uid) {
      judge_driver(observed, *driver, attempt);
      return attempt;
    }
    // If the status shows that the pod has existed, its program may have had side effects. So the
    // attempt fails, and its pod is never created a second time.
    attempt.verdict = {JobPhase::kFailed, "DriverLost",
                       "the driver pod was removed before its outcome was recorded"};
  }
  if (!in_attempt(job)) return std::nullopt;
  attempt.presumed = true;
  return attempt;
}

}  // namespace iskra::detail::kube
