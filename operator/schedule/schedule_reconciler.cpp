// The life of a schedule: which time is due, whether its run may start, and which old runs go.
#include "operator/schedule/schedule_reconciler.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "iskra/error.h"
#include "operator/reconcile/status.h"
#include "operator/schedule/timetable.h"

namespace iskra::detail::kube {
namespace {

using namespace std::chrono_literals;

constexpr const char* kMissed = "Missed";
constexpr std::size_t kMaxScheduleMessageBytes = 1024;

// A driver's pod does not trigger its schedule's reconciliation, so its end is polled for.
constexpr auto kStoppingPeriod = 1s;

class ScheduleReconciler {
 public:
  explicit ScheduleReconciler(const ObservedSchedule& observed)
      : cron_job_(observed.cron_job),
        runs_(observed.runs),
        refusal_(observed.refusal),
        now_(observed.now),
        status_(cron_job_.status) {
    std::ranges::sort(runs_, {},
                      [](const Run& run) { return std::tie(run.created, run.job.name); });
  }

  ScheduleActions run() {
    record_runs();
    try {
      follow(Timetable(cron_job_.schedule, cron_job_.time_zone));
    } catch (const ConfigError& error) {
      status_.next_schedule_time.reset();
      say("InvalidSchedule", error.what());
    }
    status_.observed_generation = cron_job_.generation;
    // The status comes first and alone, so that no run is deleted before the status has taken note
    // of it, and none is started from a status that is about to change.
    if (status_ != cron_job_.status) return {WriteCronStatus{status_}};
    trim_history(JobPhase::kComplete, cron_job_.successful_history);
    trim_history(JobPhase::kFailed, cron_job_.failed_history);
    return actions_;
  }

 private:
  void record_runs() {
    status_.active.clear();
    for (const Run& run : runs_) {
      if (run.is_active()) status_.active.push_back(run.job);
      if (run.has_ended() && run.has_driver)
        actions_.emplace_back(RequeueAt{now_ + kStoppingPeriod});
      if (run.scheduled && *run.scheduled <= now_)
        status_.last_schedule_time = std::max(status_.last_schedule_time, run.scheduled);
      if (run.phase == JobPhase::kComplete) {
        status_.last_successful_time =
            std::max(status_.last_successful_time, std::optional(run.completed));
      }
    }
  }

  // Only the latest time can be due. It is not if it lies before status.nextScheduleTime, so a
  // schedule or zone that is changed applies from then on, and does not repeat the day's run.
  [[nodiscard]] std::optional<Time> due_time(const Timetable& timetable) const {
    const Time latest = timetable.last_until(now_);
    if (latest <= status_.last_schedule_time.value_or(cron_job_.created)) return std::nullopt;
    const bool is_new = cron_job_.status.observed_generation == 0;
    if (!is_new && (!status_.next_schedule_time || latest < *status_.next_schedule_time))
      return std::nullopt;
    return latest;
  }

  void follow(const Timetable& timetable) {
    // If the clock has been set back, the next time is the first that has had no run.
    const Time next =
        timetable.next_after(std::max(now_, status_.last_schedule_time.value_or(now_)));
    const std::optional<Time> due = due_time(timetable);
    const auto& deadline = cron_job_.starting_deadline;
    const bool is_late = due && deadline && now_ > *due + *deadline;
    status_.next_schedule_time = due && !is_late ? *due : next;
    if (cron_job_.suspend) return say(kScheduleSuspended, "spec.suspend is true");
    actions_.emplace_back(RequeueAt{next});
    // Whoever suspends a schedule means to leave out its runs.
    if (is_late && status_.reason != kScheduleSuspended) {
      const bool was_held =
          status_.reason != kScheduled && status_.reason != kMissed && !status_.message.empty();
      return say(kMissed, fmt::format("the run for {} did not start within {} s{}", local(*due),
                                      deadline->count(), was_held ? ": " + status_.message : ""));
    }
    if (due && !is_late && deadline) actions_.emplace_back(RequeueAt{*due + *deadline + 1s});
    if (due && !is_late) return start(*due);
    // A missed run stays in view until there has been another, or the spec has changed.
    const CronStatus& old = cron_job_.status;
    if (old.reason == kMissed && old.last_schedule_time == status_.last_schedule_time &&
        old.observed_generation == cron_job_.generation) {
      return;
    }
    say(kScheduled, "the next run is at " + local(next));
  }

  void start(Time due) {
    const auto active = std::ranges::find_if(runs_, &Run::is_active);
    if (active != runs_.end() && cron_job_.concurrency == ConcurrencyPolicy::kForbid) {
      return say("RunActive",
                 fmt::format("the run for {} waits for {} to end", local(due), active->job.name));
    }
    if (active != runs_.end() && cron_job_.concurrency == ConcurrencyPolicy::kReplace) {
      for (const Run& run : runs_) {
        if (!run.has_ended()) actions_.emplace_back(DeleteRun{run.job});
      }
      return say("Replacing",
                 fmt::format("the run for {} waits for {} to stop", local(due), active->job.name));
    }
    if (refusal_) {
      return say("RunNotCreated",
                 fmt::format("the run for {} cannot be created: {}", local(due), *refusal_));
    }
    const auto minutes = std::chrono::floor<std::chrono::minutes>(due.time_since_epoch());
    actions_.emplace_back(StartRun{fmt::format("{}-{}", cron_job_.name, minutes.count()), due});
  }

  void trim_history(JobPhase phase, int limit) {
    const auto counts = [&](const Run& run) {
      return run.phase == phase && !run.deleting && !run.has_driver;
    };
    auto surplus = std::ranges::count_if(runs_, counts) - limit;
    for (const Run& run : runs_) {
      if (counts(run) && surplus-- > 0) actions_.emplace_back(DeleteRun{run.job});
    }
  }

  void say(const char* reason, const std::string& message) {
    status_.reason = reason;
    status_.message = fit_message(message, kMaxScheduleMessageBytes);
  }

  [[nodiscard]] std::string local(Time time) const {
    return format_in_zone(time, cron_job_.time_zone);
  }

  const IskraCronJob& cron_job_;
  std::vector<Run> runs_;  // The oldest is first.
  const std::optional<std::string>& refusal_;
  const Time now_;
  CronStatus status_;
  ScheduleActions actions_;
};

}  // namespace

ScheduleActions reconcile_schedule(const ObservedSchedule& observed) {
  if (observed.cron_job.deleting) return {};
  return ScheduleReconciler(observed).run();
}

}  // namespace iskra::detail::kube
