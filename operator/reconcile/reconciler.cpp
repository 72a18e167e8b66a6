#include "operator/reconcile/reconciler.h"

#include <fmt/core.h>

#include <algorithm>

#include "kube/api_client.h"
#include "operator/reconcile/attempt.h"
#include "operator/reconcile/status.h"

namespace iskra::detail::kube {
namespace {

using namespace std::chrono_literals;
using How = ChangePod::How;

// A kubelet that has not confirmed a deletion this long after the grace period is taken for lost.
constexpr auto kKubeletPatience = 10s;

// How often a job that depends on the others of its namespace looks at them.
constexpr auto kContentionPeriod = 2s;

constexpr std::size_t kMaxFailureBytes = 1024;

// As for a Job: 10 s, doubled with each failure, and at most six minutes.
std::chrono::seconds back_off(int failures) {
  return std::min<std::chrono::seconds>(10s * (1 << std::clamp(failures - 1, 0, 6)), 6min);
}

// A driver that has run stays for its log, unless it was cut short to be run again.
std::optional<How> way_to_end(const IskraJob& job, const Pod& pod) {
  if (pod.deleting) return std::nullopt;
  if (pod.role == kExecutorRole) return How::kDelete;
  if (pod.owner != job.uid || pod.over || pod.stopping) return std::nullopt;
  if (!pod.exit_code && !(pod.running && job.status.finished())) return How::kDelete;
  if (pod.busy) return How::kStop;
  return std::nullopt;
}

// A driver is let go only here, once its outcome has been seen in the job or matters no more.
// The pods of a deleted job are left to the garbage collector, which honours --cascade=orphan.
void clean_up(const Observed& observed, Actions& actions) {
  const IskraJob* job = observed.job && !observed.job->deleting ? &*observed.job : nullptr;
  for (const Pod& pod : observed.pods) {
    const auto change = [&](How how) {
      actions.emplace_back(ChangePod{how, pod.name, pod.name_space});
    };
    if (pod.grace_ends && observed.now >= *pod.grace_ends + kKubeletPatience) {
      change(How::kForceDelete);
    } else if (pod.grace_ends) {
      actions.emplace_back(Recheck{*pod.grace_ends + kKubeletPatience});
    }
    if (job != nullptr && !job->status.finished() && pod.attempt >= current_attempt(*job)) continue;
    if (pod.held) change(How::kRelease);
    if (const auto how = job == nullptr ? std::nullopt : way_to_end(*job, pod)) change(*how);
  }
}

Verdict judge(const Refusal& refusal) {
  const std::string message = "the driver cannot be created: " + refusal.message;
  if (refusal.kind == Refusal::Kind::kForGood) return {JobPhase::kFailed, "InvalidSpec", message};
  if (refusal.kind == Refusal::Kind::kUnauthorized) {
    return {JobPhase::kPending, kDriverRoleMissing, refusal.message, "driver: its role"};
  }
  if (blames_quota(refusal.message)) {
    return {JobPhase::kPending, kQuotaExceeded, message, "driver: room in a quota"};
  }
  return {JobPhase::kPending, "DriverNotCreated", message, "driver: " + refusal.message};
}

Verdict judge_back_off(const JobStatus& status) {
  return {JobPhase::kPending, "BackOff",
          fmt::format("attempt {} failed: {}", status.attempts, status.last_failure->message),
          "a retry at " + format_time(status.last_failure->time + back_off(status.failures))};
}

// One step of a job that has not finished.
class Step {
 public:
  Step(const Observed& observed, Actions& actions)
      : observed_(observed),
        job_(*observed.job),
        now_(observed.now),
        status_(job_.status),
        actions_(actions) {}

  void take() {
    const std::optional<Attempt> attempt = judge_attempt(observed_);
    if (attempt) note(*attempt);
    if (attempt && attempt->verdict.ends()) return conclude(*attempt);
    if (job_.spec.suspend) {
      leave_attempt();
      return impose({JobPhase::kSuspended, "Suspended", "spec.suspend is true", "to be resumed"});
    }
    if (job_.spec.active_deadline && !status_.start_time.empty() &&
        due(parse_time(status_.start_time) + *job_.spec.active_deadline)) {
      return impose({JobPhase::kFailed, "DeadlineExceeded",
                     fmt::format("the job was active for longer than its deadline of {} s",
                                 job_.spec.active_deadline->count())});
    }
    return attempt ? supervise(*attempt) : launch();
  }

 private:
  void note(const Attempt& attempt) {
    status_.attempts = attempt.number;
    status_.driver_pod = attempt.driver_pod;
    status_.executors = attempt.executors;
    if (attempt.progress) {
      status_.progress = attempt.progress;
      status_.progress->waiting.clear();  // The message has it.
    }
  }

  void leave_attempt() {
    status_.driver_pod.clear();
    status_.executors.reset();
    status_.progress.reset();
  }

  void conclude(const Attempt& attempt) {
    Verdict verdict = attempt.verdict;
    if (verdict.phase == JobPhase::kFailed && ++status_.failures <= job_.spec.backoff_limit) {
      status_.last_failure = {verdict.reason, fit_message(verdict.message, kMaxFailureBytes),
                              attempt.driver_pod, now_};
      leave_attempt();
      verdict = judge_back_off(status_);
    } else if (verdict.phase == JobPhase::kFailed && job_.spec.backoff_limit > 0) {
      verdict.reason = "BackoffLimitExceeded";
      verdict.message =
          fmt::format("{} attempts failed; in the last, {}", status_.failures, verdict.message);
    }
    return attempt.presumed ? impose(verdict) : record(verdict);
  }

  void supervise(const Attempt& attempt) {
    if (attempt.starting && job_.spec.start_deadline &&
        due(attempt.created + *job_.spec.start_deadline)) {
      return impose({JobPhase::kFailed, "StartDeadlineExceeded",
                     fmt::format("the job did not start within {} s: {}",
                                 job_.spec.start_deadline->count(), attempt.verdict.message)});
    }
    if (attempt.starting && must_yield(job_, observed_.contention, now_)) {
      const std::string message =
          "the driver was stopped, to make room for an older job's executors";
      if (!job_.spec.upload_sha256.empty()) return impose({JobPhase::kFailed, kYielded, message});
      leave_attempt();
      return impose({JobPhase::kPending, kYielded, message, "older jobs to get executors"});
    }
    if (is_starved(job_)) actions_.emplace_back(Recheck{now_ + kContentionPeriod});
    if (attempt.look_again) actions_.emplace_back(Recheck{*attempt.look_again});
    record(attempt.verdict);
  }

  void launch() {
    if (status_.last_failure && !due(status_.last_failure->time + back_off(status_.failures))) {
      return record(judge_back_off(status_));
    }
    if (is_queued(job_) && observed_.contention.older_is_starved) {
      actions_.emplace_back(Recheck{now_ + kContentionPeriod});
      if (status_.reason == kYielded) return;
      return record({JobPhase::kPending, kQueued, "an older job's executors need the room first",
                     "older jobs to get executors"});
    }
    // Two drivers would write the same output.
    if (std::ranges::any_of(observed_.pods, [&](const Pod& pod) {
          return pod.role == kDriverRole && pod.owner == job_.uid && pod.running && !pod.over;
        })) {
      return record({JobPhase::kPending, "DriverStopping", "an earlier driver is still stopping",
                     "the earlier driver to stop"});
    }
    if (observed_.refusal) return record(judge(*observed_.refusal));
    actions_.emplace_back(Launch{current_attempt(job_)});
  }

  // If it is not, asks to be called then.
  bool due(Time time) {
    if (now_ < time) actions_.emplace_back(Recheck{time});
    return now_ >= time;
  }

  void record(const Verdict& verdict) {
    JobStatus next = with_verdict(status_, job_, verdict, now_);
    if (next != job_.status) actions_.emplace_back(WriteStatus{std::move(next)});
  }

  // Records a verdict that the driver has not given itself, and may have overtaken.
  void impose(const Verdict& verdict) {
    if (observed_.confirmed || with_verdict(status_, job_, verdict, now_) == job_.status) {
      return record(verdict);
    }
    actions_ = {Confirm{}};
  }

  const Observed& observed_;
  const IskraJob& job_;
  const Time now_;
  JobStatus status_;
  Actions& actions_;
};

}  // namespace

Actions reconcile(const Observed& observed) {
  Actions actions;
  clean_up(observed, actions);
  if (!observed.job || observed.job->deleting) return actions;
  const IskraJob& job = *observed.job;
  if (!job.status.finished()) {
    Step(observed, actions).take();
  } else if (job.spec.time_to_live) {
    const Time expires = parse_time(job.status.completion_time) + *job.spec.time_to_live;
    if (observed.now >= expires) {
      actions.emplace_back(DeleteJob{});
    } else {
      actions.emplace_back(Recheck{expires});
    }
  }
  return actions;
}

}  // namespace iskra::detail::kube
