// The steps of a Workload's life that fall to its owner.
#include "operator/reconcile/admission.h"

#include <fmt/core.h>

#include <algorithm>

namespace iskra::detail::kube {

bool needs_admission(const Observed& observed, bool has_attempt) {
  const IskraJob& job = *observed.job;
  if (observed.queue.workload) return true;
  if (!observed.queue.is_installed) return false;
  return has_attempt ? job.status.holds(kAdmittedCondition) : !queue_of(job).empty();
}

bool is_admitted(const Observed& observed) {
  return observed.queue.workload && observed.queue.workload->is_admitted;
}

Verdict judge_unadmitted(const Observed& observed) {
  const std::optional<Workload>& workload = observed.queue.workload;
  const std::string queue = workload ? workload->queue : queue_of(*observed.job);
  Verdict verdict{.phase = JobPhase::kSuspended,
                  .reason = kAwaitingAdmission,
                  .message = "the job waits in the queue " + queue,
                  .waiting_for = "admission to the queue " + queue};
  if (workload && workload->eviction) {
    verdict.reason = kPreempted;
    verdict.message = fmt::format("Kueue has taken back the job's room ({}): {}",
                                  workload->eviction->reason, workload->eviction->message);
  } else if (workload && !workload->why_waiting.empty()) {
    verdict.message += ": " + workload->why_waiting;
  }
  return verdict;
}

std::optional<Action> next_step_in_queue(const Observed& observed) {
  const IskraJob& job = *observed.job;
  const std::optional<Workload>& workload = observed.queue.workload;
  if (!have_pods_stopped(observed)) return std::nullopt;
  if (!workload) return job.spec.suspend ? std::nullopt : std::optional<Action>(Enqueue{});
  if (workload->deleting) return std::nullopt;
  const bool is_unwanted =
      job.spec.suspend || workload->is_finished || workload->queue != queue_of(job);
  if (!is_unwanted && !(workload->eviction && workload->is_reserved)) return std::nullopt;
  // A driver that was created a moment ago may be missing from the cache.
  if (!observed.confirmed) return Confirm{};
  if (is_unwanted) return Dequeue{};
  return ReportToQueue{WorkloadReport::kStopped};
}

bool have_pods_stopped(const Observed& observed) {
  return std::ranges::all_of(observed.pods, [&](const Pod& pod) {
    return pod.owner != observed.job->uid || pod.terminal ||
           (pod.exit_code && !pod.has_live_containers);
  });
}

}  // namespace iskra::detail::kube
