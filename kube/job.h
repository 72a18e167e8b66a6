// The IskraJob custom resource as plain values, which the operator and the command line read. Its
// schema is in charts/iskra/templates.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kube/contract.h"
#include "kube/json.h"
#include "kube/time.h"

namespace iskra::detail::kube {

inline constexpr const char* kJobApiVersion = "iskra.dev/v1";
inline constexpr const char* kJobKind = "IskraJob";

// A job's `spec`. The members of type Json are copied into pods nearly unchanged, and are null
// where the job leaves them out.
struct JobSpec {
  std::string image;  // It is empty if the job uses the operator's default image.
  std::string program;
  std::string script;  // The source of a Python program, given in place of `program`.
  std::vector<std::string> args;
  std::map<std::string, std::string> conf;
  Json volumes;
  Json driver_resources;
  Json executor_resources;
  int min_executors = 1;
  int max_executors = 1;
  Json env;
  Json env_from;
  Json driver_template;
  Json executor_template;
  Json shuffle_volume;
  std::string service_account;  // It is empty if the job uses the operator's default account.
  std::string upload_sha256;    // The manifest's hash if the program is uploaded, or empty.
  bool client_mode = false;
  bool suspend = false;
  // Without it, only a driver that is safe to retry is started again, and only after a disruption.
  std::optional<int> backoff_limit;
  std::optional<std::chrono::seconds> active_deadline;
  std::optional<std::chrono::seconds> start_deadline;
  std::optional<std::chrono::seconds> time_to_live;
  // The installation's settings that `conf` does not have. The operator fills this in.
  std::map<std::string, std::string> default_conf{};

  [[nodiscard]] bool is_python() const {
    return !script.empty() || program == kPythonProgram || program.ends_with(".py");
  }

  // The value in `conf`, or else in `default_conf`.
  [[nodiscard]] std::optional<std::string> setting(const std::string& name) const;
};

// A job is kNew until an operator first writes its status.
enum class JobPhase : std::uint8_t { kNew, kPending, kRunning, kComplete, kFailed, kSuspended };

// The phase as status.phase spells it, which is an empty string for kNew.
std::string_view name_of(JobPhase phase);

// An entry of status.conditions. `holds` is its status, and `since` its lastTransitionTime.
struct JobCondition {
  std::string type;
  bool holds = false;
  std::string reason;
  std::string message;
  Time since;
  std::int64_t observed_generation = 0;

  bool operator==(const JobCondition&) const = default;
};

// Why and when an attempt failed. An attempt is one run of the job's driver.
struct AttemptFailure {
  std::string reason;
  std::string message;
  std::string driver_pod;
  Time time;

  bool operator==(const AttemptFailure&) const = default;
};

// The numbers of executor pods of the current attempt.
struct ExecutorCounts {
  int pending = 0;
  int running = 0;

  bool operator==(const ExecutorCounts&) const = default;
};

// A job's `status`, which only the operator writes.
struct JobStatus {
  JobPhase phase = JobPhase::kNew;
  std::string reason;      // One CamelCase word: what the job waits for, or how it ended.
  std::string message;     // The reason in detail, for people to read.
  std::string driver_pod;  // Set once the pod has been seen to exist; empty between attempts.
  std::string start_time;
  std::string completion_time;
  std::optional<JobProgress> progress;
  std::int64_t observed_generation = 0;
  std::string waiting_for;  // What the job waits for, short enough for a column of kubectl.
  int attempts = 0;         // The number of drivers that have been seen to exist.
  int failures = 0;         // The number of failed attempts, which spec.backoffLimit bounds.
  std::optional<int> exit_code;
  std::optional<ExecutorCounts> executors;
  std::optional<AttemptFailure> last_failure;  // The last failure that led to a retry.
  std::vector<JobCondition> conditions;
  // Whether a driver has reported that it is safe to retry, and the current one has not taken that
  // back.
  bool restartable = false;
  // The folder with the event log and the logs of the last driver that has reported one.
  std::string event_log{};
  std::string last_progress_time{};  // When the phase or the number of finished tasks last changed.
  std::string waiting_since{};       // When the wait began that spec.startDeadlineSeconds bounds.
  int priority = 0;                  // That of the driver's pod, from its PriorityClass.

  [[nodiscard]] bool finished() const {
    return phase == JobPhase::kComplete || phase == JobPhase::kFailed;
  }

  // Returns the condition of this type, or null if the status has none.
  [[nodiscard]] const JobCondition* condition(std::string_view type) const;
  // Whether the condition of this type is present and True.
  [[nodiscard]] bool holds(std::string_view type) const;

  [[nodiscard]] Json to_json() const;
  bool operator==(const JobStatus&) const = default;
};

struct IskraJob {
  std::string name;
  std::string name_space;
  std::string uid;
  std::string resource_version;
  std::int64_t generation = 0;
  bool deleting = false;  // The job has a deletionTimestamp.
  JobSpec spec;
  JobStatus status;
  Time created;
  std::map<std::string, std::string> labels{};
  std::string owner{};  // The uid of the job's controller, such as an IskraCronJob, or empty.
  // What a run of an IskraCronJob has in its annotations; see kube/cron_job.h.
  std::optional<Time> scheduled_time{};
  std::string time_zone{};
  bool is_manual = false;

  // Reads a job as the API server sends it. A missing field gets its default.
  static IskraJob from(const Json& object);
  // The key under which a WatchCache files the job.
  [[nodiscard]] const std::string& job_uid() const { return uid; }
};

}  // namespace iskra::detail::kube
