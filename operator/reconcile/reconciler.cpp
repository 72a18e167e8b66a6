// The life cycle of a job: launching attempts, retries, deadlines, suspension and cleaning up.
#include "operator/reconcile/reconciler.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "kube/api_client.h"
#include "operator/objects/job_objects.h"
#include "operator/reconcile/admission.h"
#include "operator/reconcile/attempt.h"
#include "operator/reconcile/status.h"

namespace iskra::detail::kube {
namespace {

using namespace std::chrono_literals;
using Operation = ChangePod::Operation;

// A pod whose kubelet has not confirmed its deletion this long after the grace period is
// force-deleted, because its node is presumably lost.
constexpr auto kForceDeleteDelay = 10s;

// How often a starved or queued job is requeued. Its next action depends on the other jobs of its
// namespace, whose changes do not trigger its reconciliation.
constexpr auto kContentionPeriod = 2s;

// A driver replaces an executor that is being evicted before its pod shows that, so an executor
// beyond the job's maximum is deleted only at this age.
constexpr auto kSurplusDelay = 30s;

constexpr std::size_t kMaxFailureBytes = 1024;

// How often a job without a backoffLimit is started again after a disruption.
constexpr int kMostRestarts = 6;

// The delay before a retry is that of a Kubernetes Job: 10 s, doubled with each failure, and at
// most six minutes.
std::chrono::seconds back_off(int failures) {
  return std::min<std::chrono::seconds>(10s * (1 << std::clamp(failures - 1, 0, 6)), 6min);
}

// Chooses how to end a pod of a finished job or of an earlier attempt, if anything is needed.
// Executors are deleted. A driver that has run is kept for its log, and only its remaining
// containers are stopped. A driver is deleted if it never started, or if it was interrupted in a
// job that will run again.
std::optional<Operation> cleanup_operation(const IskraJob& job, const Pod& pod) {
  if (pod.deleting) return std::nullopt;
  if (pod.role == kExecutorRole) return Operation::kDelete;
  if (pod.owner != job.uid || pod.terminal || pod.stopping) return std::nullopt;
  if (!pod.exit_code && !(pod.running && job.status.finished())) return Operation::kDelete;
  if (pod.has_live_containers) return Operation::kStop;
  return std::nullopt;
}

// Cleans up the pods of earlier attempts and of finished or deleted jobs, and force-deletes any pod
// whose deletion is stuck.
//
// Only this function removes a driver's finalizer, and only when the observed status already holds
// the driver's outcome or the job is being deleted. So an exit code cannot be lost. The pods of a
// deleted job are left to the garbage collector, which honours --cascade=orphan.
void clean_up(const Observed& observed, Actions& actions) {
  const IskraJob* job = observed.job && !observed.job->deleting ? &*observed.job : nullptr;
  for (const Pod& pod : observed.pods) {
    const auto change = [&](Operation operation) {
      actions.emplace_back(ChangePod{operation, pod.name, pod.name_space});
    };
    if (pod.grace_ends && observed.now >= *pod.grace_ends + kForceDeleteDelay) {
      change(Operation::kForceDelete);
    } else if (pod.grace_ends) {
      actions.emplace_back(RequeueAt{*pod.grace_ends + kForceDeleteDelay});
    }
    if (job != nullptr && !job->status.finished() && pod.attempt >= current_attempt(*job)) continue;
    if (pod.has_finalizer) change(Operation::kRemoveFinalizer);
    if (const auto operation = job == nullptr ? std::nullopt : cleanup_operation(*job, pod))
      change(*operation);
  }
}

// The admission policy sees one pod at a time, so it is for the operator to keep a driver to the
// number of executors that its job has. The youngest go.
void delete_surplus(const Observed& observed, int attempt, Actions& actions) {
  std::vector<const Pod*> executors;
  for (const Pod& pod : observed.pods) {
    if (pod.role == kExecutorRole && pod.attempt == attempt && !pod.deleting && !pod.terminal)
      executors.push_back(&pod);
  }
  const auto most = static_cast<std::size_t>(observed.job->spec.max_executors);
  if (executors.size() <= most) return;
  std::ranges::stable_sort(executors, {}, &Pod::created);
  for (const Pod* pod : std::span(executors).subspan(most)) {
    if (observed.now < pod->created + kSurplusDelay) {
      actions.emplace_back(RequeueAt{pod->created + kSurplusDelay});
      return;
    }
    actions.emplace_back(ChangePod{Operation::kDelete, pod->name, pod->name_space});
  }
}

// `object` is what could not be created: the driver, or its Workload.
Verdict judge(const Refusal& refusal, const char* object) {
  const std::string message = fmt::format("the {} cannot be created: {}", object, refusal.message);
  if (refusal.kind == Refusal::Kind::kPermanent) return {JobPhase::kFailed, "InvalidSpec", message};
  Verdict verdict{.reason = "DriverNotCreated",
                  .message = message,
                  .waiting_for = fmt::format("{}: {}", object, refusal.message),
                  .is_timed = true};
  if (refusal.kind == Refusal::Kind::kUnauthorized) {
    verdict.reason = kDriverRoleMissing;
    verdict.message = refusal.message;
    verdict.waiting_for = "driver: its role";
  } else if (blames_quota(refusal.message)) {
    verdict.is_timed = outgrows_quota(refusal.message, nullptr);
    verdict.reason = verdict.is_timed ? kQuotaTooSmall : kQuotaExceeded;
    verdict.waiting_for =
        fmt::format("{}: {}", object, verdict.is_timed ? "a larger quota" : "room in a quota");
  }
  return verdict;
}

Verdict judge_back_off(const JobStatus& status) {
  return {JobPhase::kPending, "BackOff",
          fmt::format("attempt {} failed: {}", status.attempts, status.last_failure->message),
          "a retry at " + format_time(status.last_failure->time + back_off(status.failures))};
}

std::string_view why_not_restartable(const IskraJob& job, const Attempt& attempt) {
  if (attempt.has_side_effects) return "it had started work with side effects, such as a foreach";
  if (job.spec.client_mode) return "its driver is a client";
  if (!can_start_again(job))
    return "the job has no durable folder for the program that was sent along";
  return "it had not reported that it is safe to retry";
}

// One reconciliation of a job that has not finished. It updates a copy of the job's status, and
// appends its actions to `actions`.
class JobReconciler {
 public:
  JobReconciler(const Observed& observed, Actions& actions)
      : observed_(observed),
        job_(*observed.job),
        now_(observed.now),
        status_(job_.status),
        actions_(actions) {}

  // The order of the checks matters: an attempt that has ended keeps its own outcome, even if the
  // job has meanwhile been suspended or has passed its deadline.
  void run() {
    const std::optional<Attempt> attempt = judge_attempt(observed_);
    needs_admission_ = needs_admission(observed_, attempt.has_value());
    if (attempt) copy_to_status(*attempt);
    if (attempt && attempt->verdict.ends()) return conclude(*attempt);
    if (job_.spec.suspend) {
      clear_attempt();
      record_once_confirmed(
          {JobPhase::kSuspended, "Suspended", "spec.suspend is true", "to be resumed"});
      if (needs_admission_ && !attempt) take_step_in_queue();
      return;
    }
    if (!attempt && observed_.awaits_its_schedule) return;
    if (job_.spec.active_deadline && !status_.start_time.empty() &&
        reached_or_requeue(parse_time(status_.start_time) + *job_.spec.active_deadline)) {
      return record_once_confirmed(
          {JobPhase::kFailed, "DeadlineExceeded",
           fmt::format("the job was active for longer than its deadline of {} s",
                       job_.spec.active_deadline->count())});
    }
    if (needs_admission_ && !is_admitted(observed_)) {
      if (attempt) return give_back_room(*attempt);
      return wait_for_admission();
    }
    if (attempt) return supervise(*attempt);
    launch();
  }

 private:
  void copy_to_status(const Attempt& attempt) {
    status_.attempts = attempt.number;
    status_.driver_pod = attempt.driver_pod;
    status_.executors = attempt.executors;
    status_.restartable = attempt.restartable;
    status_.priority = attempt.priority.value_or(status_.priority);
    if (attempt.progress) {
      status_.progress = attempt.progress;
      status_.progress->waiting.clear();  // The status's message already says this.
      // The folder is needed most when the attempt and its progress are gone.
      const std::string folder = std::exchange(status_.progress->event_log, {});
      if (!folder.empty()) status_.event_log = folder;
    }
  }

  void clear_attempt() {
    status_.driver_pod.clear();
    status_.executors.reset();
    status_.progress.reset();
    status_.waiting_since.clear();
  }

  // Records the end of an attempt. A failure within the backoff limit leads to a retry, and any
  // other end finishes the job. A job that sets no limit has one only for disruptions.
  void conclude(const Attempt& attempt) {
    Verdict verdict = attempt.verdict;
    const int limit = job_.spec.backoff_limit.value_or(
        attempt.disrupted && attempt.restartable ? kMostRestarts : 0);
    if (verdict.phase == JobPhase::kFailed && ++status_.failures <= limit) {
      status_.last_failure = {verdict.reason, fit_message(verdict.message, kMaxFailureBytes),
                              attempt.driver_pod, now_};
      clear_attempt();
      verdict = judge_back_off(status_);
    } else if (verdict.phase == JobPhase::kFailed && limit > 0) {
      verdict.reason = "BackoffLimitExceeded";
      verdict.message =
          fmt::format("{} attempts failed; in the last, {}", status_.failures, verdict.message);
    } else if (attempt.disrupted && !job_.spec.backoff_limit) {
      verdict.message = fmt::format("{} (not started again, since {})", verdict.message,
                                    why_not_restartable(job_, attempt));
    }
    if (attempt.presumed) {
      record_once_confirmed(verdict);
    } else {
      record(verdict);
    }
  }

  // Ends an attempt that has lost its admission. Like a suspension, that is no failure, unless the
  // program cannot run again.
  void give_back_room(const Attempt& attempt) {
    Verdict verdict = judge_unadmitted(observed_);
    if (!can_start_again(job_) || (attempt.has_side_effects && !retries_anything())) {
      verdict = not_started_again(verdict, why_not_restartable(job_, attempt));
    } else {
      clear_attempt();
    }
    record_once_confirmed(verdict);
  }

  void wait_for_admission() {
    if (observed_.refusal) return record_before_deadline(judge(*observed_.refusal, "Workload"));
    // The driver may have announced side effects between the operator's decision and its deletion.
    const auto has_late_effects = [&](const Pod& pod) {
      return pod.has_side_effects && pod.owner == job_.uid && pod.attempt == status_.attempts;
    };
    if (status_.reason == kPreempted && !retries_anything() &&
        std::ranges::any_of(observed_.pods, has_late_effects)) {
      return record(not_started_again(judge_unadmitted(observed_),
                                      why_not_restartable(job_, {.has_side_effects = true})));
    }
    // A job whose Workload is about to be made keeps its status, which may show why that failed.
    if (observed_.queue.workload || !have_pods_stopped(observed_))
      record(judge_unadmitted(observed_));
    take_step_in_queue();
  }

  // The Workload waits until the job's status has come back, so that it never runs ahead of that.
  void take_step_in_queue() {
    const auto is_pending = [](const Action& action) {
      return std::holds_alternative<WriteStatus>(action) || std::holds_alternative<Confirm>(action);
    };
    if (std::ranges::any_of(actions_, is_pending)) return;
    if (const auto step = next_step_in_queue(observed_)) actions_.push_back(*step);
  }

  [[nodiscard]] bool retries_anything() const { return job_.spec.backoff_limit.value_or(0) > 0; }

  static Verdict not_started_again(const Verdict& unadmitted, std::string_view why) {
    const std::string cause =
        unadmitted.reason == kPreempted ? unadmitted.message : "the job has lost its admission";
    return {JobPhase::kFailed, kPreempted,
            fmt::format("{} (not started again, since {})", cause, why)};
  }

  // Handles an attempt that is under way: enforces the start deadline, yields to a job that comes
  // first if that is needed, and otherwise records the attempt's state.
  void supervise(const Attempt& attempt) {
    Verdict verdict = attempt.verdict;
    // The other jobs are looked at only once the status shows the wait.
    const bool waits_its_turn = verdict.reason == kQuotaExceeded &&
                                (observed_.contention.others_take_room || !is_starved(job_));
    verdict.is_timed = attempt.starting && !waits_its_turn;
    if (is_overdue(verdict)) return record_once_confirmed(judge_overdue(verdict));
    if (attempt.starting && must_yield(job_, observed_.contention, now_)) {
      const std::string message =
          "the driver was stopped, to make room for the executors of a job that comes first";
      if (!can_start_again(job_))
        return record_once_confirmed({JobPhase::kFailed, kYielded, message});
      clear_attempt();
      return record_once_confirmed(
          {JobPhase::kPending, kYielded, message, "earlier jobs to get executors"});
    }
    delete_surplus(observed_, attempt.number, actions_);
    if (is_starved(job_)) actions_.emplace_back(RequeueAt{now_ + kContentionPeriod});
    if (attempt.requeue_at) actions_.emplace_back(RequeueAt{*attempt.requeue_at});
    record(verdict);
    const bool is_ready = verdict.phase == JobPhase::kRunning && !attempt.starting;
    if (is_ready && needs_admission_ && !observed_.queue.workload->are_pods_ready)
      actions_.emplace_back(ReportToQueue{WorkloadReport::kPodsReady});
  }

  // Returns whether the start deadline has passed. If it is running, requeues the job for its end.
  bool is_overdue(const Verdict& verdict) {
    if (!verdict.is_timed || !job_.spec.start_deadline) return false;
    const Time since = status_.waiting_since.empty() ? now_ : parse_time(status_.waiting_since);
    return reached_or_requeue(since + *job_.spec.start_deadline);
  }

  [[nodiscard]] Verdict judge_overdue(const Verdict& waiting) const {
    return {JobPhase::kFailed, "StartDeadlineExceeded",
            fmt::format("the job did not start within {} s: {}", job_.spec.start_deadline->count(),
                        waiting.message)};
  }

  void record_before_deadline(const Verdict& verdict) {
    record(is_overdue(verdict) ? judge_overdue(verdict) : verdict);
  }

  // Starts the next attempt, unless it must wait for its backoff, another job or an earlier
  // driver.
  void launch() {
    if (status_.last_failure &&
        !reached_or_requeue(status_.last_failure->time + back_off(status_.failures))) {
      return record(judge_back_off(status_));
    }
    if (is_queued(job_) && observed_.contention.earlier_is_starved && knows_its_priority(job_)) {
      actions_.emplace_back(RequeueAt{now_ + kContentionPeriod});
      if (status_.reason == kYielded) return;
      return record({JobPhase::kPending, kQueued,
                     "the executors of a job that comes first need the room",
                     "earlier jobs to get executors"});
    }
    // Never run two drivers of a job at once, because they would write the same output.
    if (std::ranges::any_of(observed_.pods, [&](const Pod& pod) {
          return pod.role == kDriverRole && pod.owner == job_.uid && pod.running && !pod.terminal;
        })) {
      return record({JobPhase::kPending, "DriverStopping", "an earlier driver is still stopping",
                     "the earlier driver to stop"});
    }
    if (observed_.refusal) return record_before_deadline(judge(*observed_.refusal, "driver"));
    actions_.emplace_back(Launch{current_attempt(job_), needs_admission_});
  }

  // Returns whether `time` has come. If it has not, requeues the job for that time.
  bool reached_or_requeue(Time time) {
    if (now_ < time) actions_.emplace_back(RequeueAt{time});
    return now_ >= time;
  }

  [[nodiscard]] JobStatus status_for(Verdict verdict) const {
    if (needs_admission_ || job_.status.holds(kAdmittedCondition))
      verdict.is_admitted = is_admitted(observed_) && !job_.spec.suspend;
    return with_verdict(status_, job_, verdict, now_);
  }

  // Writes the status that follows from `verdict`, unless the job has that status already.
  void record(const Verdict& verdict) {
    JobStatus next = status_for(verdict);
    if (next != job_.status) actions_.emplace_back(WriteStatus{std::move(next)});
  }

  // Records a verdict that comes from the operator and not from the driver, such as a deadline or a
  // suspension. The driver may have finished since the cache saw it, and its real outcome must win.
  // So if the state came from a cache, this replaces all actions with a Confirm.
  void record_once_confirmed(const Verdict& verdict) {
    if (observed_.confirmed || status_for(verdict) == job_.status) {
      return record(verdict);
    }
    actions_ = {Confirm{}};
  }

  const Observed& observed_;
  const IskraJob& job_;
  const Time now_;
  JobStatus status_;
  Actions& actions_;
  bool needs_admission_ = false;
};

void reconcile_finished(const Observed& observed, Actions& actions) {
  const IskraJob& job = *observed.job;
  const std::optional<Workload>& workload = observed.queue.workload;
  if (workload && !workload->is_finished && have_pods_stopped(observed)) {
    const bool good = job.status.phase == JobPhase::kComplete;
    actions.emplace_back(
        ReportToQueue{good ? WorkloadReport::kSucceeded : WorkloadReport::kFailed});
  }
  if (!job.spec.time_to_live) return;
  const Time expires = parse_time(job.status.completion_time) + *job.spec.time_to_live;
  if (observed.now >= expires) {
    actions.emplace_back(DeleteJob{});
  } else {
    actions.emplace_back(RequeueAt{expires});
  }
}

}  // namespace

Actions reconcile(const Observed& observed) {
  Actions actions;
  clean_up(observed, actions);
  if (!observed.job || observed.job->deleting) return actions;
  if (observed.job->status.finished()) {
    reconcile_finished(observed, actions);
  } else {
    JobReconciler(observed, actions).run();
  }
  return actions;
}

}  // namespace iskra::detail::kube
