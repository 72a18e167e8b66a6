// The schedules' workers, and the API request behind each of their actions.
#include "operator/schedule/schedule_controller.h"

#include <fmt/core.h>

#include <utility>

#include "core/base/log.h"
#include "kube/http_status.h"

namespace iskra::detail::kube {
namespace {

constexpr int kScheduleWorkers = 4;
constexpr std::chrono::milliseconds kWaitForRuns{100};

}  // namespace

ScheduleController::ScheduleController(ApiClient api, WorkQueue& queue, const Observer& observer,
                                       EventRecorder& events, Metrics& metrics)
    : api_(std::move(api)), queue_(queue), observer_(observer), events_(events), metrics_(metrics) {
  for (int i = 0; i < kScheduleWorkers; ++i) {
    workers_.emplace_back([this](const std::stop_token& stop) { work(stop); });
  }
}

void ScheduleController::work(const std::stop_token& stop) {
  while (const auto uid = queue_.take(stop)) {
    try {
      if (observer_.lacks_runs_of(*uid)) queue_.add(*uid, kWaitForRuns);
      if (const auto observed = observer_.observe_schedule(*uid)) reconcile_and_perform(*observed);
      const std::lock_guard lock(mutex_);
      failures_.erase(*uid);
    } catch (const std::exception& error) {
      const bool is_routine = is_status(error, kConflict) || is_status(error, kNotFound);
      log(is_routine ? LogLevel::kDebug : LogLevel::kWarn,
          "will try the schedule with uid {} again: {}", *uid, error.what());
      metrics_.reconcile_failed(error);
      const std::lock_guard lock(mutex_);
      queue_.retry(*uid, retry_delay(++failures_[*uid], error));
    }
    queue_.done(*uid);
  }
}

void ScheduleController::reconcile_and_perform(const ObservedSchedule& observed) {
  for (const ScheduleAction& action : reconcile_schedule(observed)) {
    std::visit([&](const auto& each) { this->perform(each, observed); }, action);
  }
}

// The template is read only now, so that a thousand schedules keep none in memory.
void ScheduleController::perform(const StartRun& action, const ObservedSchedule& observed) {
  const IskraCronJob& cron_job = observed.cron_job;
  const Json whole = api_.get(cron_jobs_in(cron_job.name_space).path_of(cron_job.name));
  if (text_at(whole, {"metadata", "resourceVersion"}) != cron_job.resource_version) return;
  const Collection jobs = jobs_in(cron_job.name_space);
  try {
    if (api_.create(jobs, run_of(whole, action.name, action.scheduled))) return;
    if (controller_of(api_.get(jobs.path_of(action.name))) == cron_job.uid) return;
    throw ApiError(kConflict,
                   fmt::format("an IskraJob named {} exists, and does not belong to this "
                               "schedule",
                               action.name));
  } catch (const ApiError& error) {
    ObservedSchedule refused = observed;
    refused.refusal = error.what();
    reconcile_and_perform(refused);
    throw;
  }
}

void ScheduleController::perform(const DeleteRun& action, const ObservedSchedule& observed) {
  api_.remove(jobs_in(observed.cron_job.name_space).path_of(action.run.name),
              {{"preconditions", {{"uid", action.run.uid}}}});
}

void ScheduleController::perform(const WriteCronStatus& action, const ObservedSchedule& observed) {
  const IskraCronJob& cron_job = observed.cron_job;
  api_.replace(
      cron_jobs_in(cron_job.name_space).path_of(cron_job.name) + "/status",
      {{"apiVersion", kJobApiVersion},
       {"kind", kCronJobKind},
       {"metadata", {{"name", cron_job.name}, {"resourceVersion", cron_job.resource_version}}},
       {"status", action.status.to_json()}});
  events_.record(cron_job, action.status, observed.now);
}

void ScheduleController::perform(const RequeueAt& action, const ObservedSchedule& observed) {
  queue_.add_at(observed.cron_job.uid, action.at);
}

}  // namespace iskra::detail::kube
