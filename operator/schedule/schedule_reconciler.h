// The operator's decisions about one IskraCronJob. Like reconcile(), this is a pure function of the
// state that exists now, and the operator may die between any two of its actions.
//
// No run starts twice, because of three rules:
//   1. A run's name follows from its time, so creating it again while it exists does nothing.
//   2. A time is due only if it is after status.lastScheduleTime, and a run is created only if the
//      API server still has the status that said so.
//   3. A run gets no driver until status.lastScheduleTime has reached its time (see
//      Observed::awaits_its_schedule).
// So a run that is deleted before the status shows it is created again, but it had never started.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "operator/reconcile/reconciler.h"
#include "operator/schedule/run.h"

namespace iskra::detail::kube {

// The values of status.reason that need no attention.
inline constexpr const char* kScheduled = "Scheduled";
inline constexpr const char* kScheduleSuspended = "Suspended";

// Everything that reconcile_schedule() knows. The Observer assembles it.
struct ObservedSchedule {
  IskraCronJob cron_job;
  // The jobs that it owns, and any of status.active that is gone while its driver still stops.
  std::vector<Run> runs;
  std::optional<std::string> refusal;  // It is set if a StartRun has just failed.
  Time now;
};

// Creates the run for a time, unless the IskraCronJob has changed since it was observed.
struct StartRun {
  std::string name;
  Time scheduled;
  bool operator==(const StartRun&) const = default;
};

struct DeleteRun {
  RunReference run;
  bool operator==(const DeleteRun&) const = default;
};

// Replaces the status. It fails with a conflict if the object has changed since it was observed.
struct WriteCronStatus {
  CronStatus status;
  bool operator==(const WriteCronStatus&) const = default;
};

using ScheduleAction = std::variant<StartRun, DeleteRun, WriteCronStatus, RequeueAt>;
using ScheduleActions = std::vector<ScheduleAction>;

// Returns the actions to perform, in order. The caller stops at the first that fails.
ScheduleActions reconcile_schedule(const ObservedSchedule& observed);

}  // namespace iskra::detail::kube
