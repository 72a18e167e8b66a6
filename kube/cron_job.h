// The IskraCronJob custom resource as plain values, and the IskraJob that is one run of it. Its
// schema is in charts/iskra/templates.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kube/job.h"

namespace iskra::detail::kube {

inline constexpr const char* kCronJobKind = "IskraCronJob";

// Every run has this label, with the name of its IskraCronJob.
inline constexpr const char* kCronJobLabel = "iskra.dev/cron-job";
// Every run has these annotations: the time that it is for, in UTC, and the schedule's zone if it
// has one. The operator gives the job's pods that time as it reads in that zone.
inline constexpr const char* kScheduledTimeAnnotation = "iskra.dev/scheduled-time";
inline constexpr const char* kTimeZoneAnnotation = "iskra.dev/time-zone";
// A run that a user has asked for has this annotation, as "true".
inline constexpr const char* kManualAnnotation = "iskra.dev/manual";

enum class ConcurrencyPolicy : std::uint8_t { kAllow, kForbid, kReplace };

// An entry of status.active.
struct RunReference {
  std::string name;
  std::string uid;

  bool operator==(const RunReference&) const = default;
};

// An IskraCronJob's `status`, which only the operator writes.
struct CronStatus {
  std::string reason;   // One CamelCase word: what the schedule is doing, or what is wrong with it.
  std::string message;  // The reason in detail, for people to read.
  std::vector<RunReference> active;
  std::optional<Time> last_schedule_time;  // The scheduled time of the last run that was started.
  std::optional<Time> last_successful_time;
  std::optional<Time> next_schedule_time;
  std::int64_t observed_generation = 0;

  [[nodiscard]] Json to_json() const;
  bool operator==(const CronStatus&) const = default;
};

// It lacks the job template, which is large and is read only to start a run.
struct IskraCronJob {
  std::string name;
  std::string name_space;
  std::string uid;
  std::string resource_version;
  std::int64_t generation = 0;
  Time created;
  bool deleting = false;  // It has a deletionTimestamp.

  std::string schedule;
  std::string time_zone;  // Empty for UTC.
  ConcurrencyPolicy concurrency = ConcurrencyPolicy::kAllow;
  std::optional<std::chrono::seconds> starting_deadline;
  bool suspend = false;
  int successful_history = 0;
  int failed_history = 0;

  CronStatus status;

  // Reads the object as the API server sends it.
  static IskraCronJob from(const Json& object);
  // The key under which a WatchCache files it.
  [[nodiscard]] const std::string& job_uid() const { return uid; }
};

// The IskraJob that runs the template of `cron_job`, a whole IskraCronJob, for the time
// `scheduled`. The IskraCronJob owns it.
Json run_of(const Json& cron_job, const std::string& name, Time scheduled);

}  // namespace iskra::detail::kube
