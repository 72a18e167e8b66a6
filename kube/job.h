// An IskraJob as plain values. Its schema is in charts/iskra/templates.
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

// What is JSON here goes into pods nearly as it is, and is null where the job says nothing.
struct JobSpec {
  std::string image;  // Empty for the operator's default.
  std::string program;
  std::string script;  // Python, in place of a program.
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
  std::string service_account;  // Empty for the operator's default.
  std::string upload_sha256;    // Empty unless the program is sent along.
  bool client_mode = false;
  bool suspend = false;
  int backoff_limit = 0;
  std::optional<std::chrono::seconds> active_deadline;
  std::optional<std::chrono::seconds> start_deadline;
  std::optional<std::chrono::seconds> time_to_live;

  [[nodiscard]] bool is_python() const {
    return !script.empty() || program == kPythonProgram || program.ends_with(".py");
  }
};

enum class JobPhase : std::uint8_t { kNew, kPending, kRunning, kComplete, kFailed, kSuspended };

// Empty for kNew.
std::string_view name_of(JobPhase phase);

struct JobCondition {
  std::string type;
  bool holds = false;
  std::string reason;
  std::string message;
  Time since;
  std::int64_t observed_generation = 0;

  bool operator==(const JobCondition&) const = default;
};

struct AttemptFailure {
  std::string reason;
  std::string message;
  std::string driver_pod;
  Time time;

  bool operator==(const AttemptFailure&) const = default;
};

// Pods of the current attempt.
struct ExecutorCounts {
  int pending = 0;
  int running = 0;

  bool operator==(const ExecutorCounts&) const = default;
};

struct JobStatus {
  JobPhase phase = JobPhase::kNew;
  std::string reason;      // One CamelCase word: what the job waits for, or how it ended.
  std::string message;     // The same for people.
  std::string driver_pod;  // Set once the pod has been seen to exist; empty between attempts.
  std::string start_time;
  std::string completion_time;
  std::optional<JobProgress> progress;
  std::int64_t observed_generation = 0;
  std::string waiting_for;  // Short enough for a column.
  int attempts = 0;         // Drivers that have been seen to exist.
  int failures = 0;         // Attempts that count against the back-off limit.
  std::optional<int> exit_code;
  std::optional<ExecutorCounts> executors;
  std::optional<AttemptFailure> last_failure;  // Only one that was followed by a retry.
  std::vector<JobCondition> conditions;

  [[nodiscard]] bool finished() const {
    return phase == JobPhase::kComplete || phase == JobPhase::kFailed;
  }

  // Null if there is none of that type.
  [[nodiscard]] const JobCondition* condition(std::string_view type) const;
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
  bool deleting = false;
  JobSpec spec;
  JobStatus status;
  Time created;

  static IskraJob from(const Json& object);
  [[nodiscard]] const std::string& job_uid() const { return uid; }
};

}  // namespace iskra::detail::kube
