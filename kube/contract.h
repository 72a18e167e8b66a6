// What the operator and a driver agree on, as docs/contract.md describes it. Drivers are compiled
// into users' programs and outlive operators, so version 1 may gain names but never lose one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kube/json.h"
#include "kube/programs.h"

namespace iskra::detail::kube {

inline constexpr int kContractVersion = 1;

// The environment variables that the operator sets in a job's pods.
inline constexpr const char* kJobFileVariable = "ISKRA_JOB_FILE";
inline constexpr const char* kTerminationFileVariable = "ISKRA_TERMINATION_FILE";
inline constexpr const char* kPodIpVariable = "ISKRA_POD_IP";
inline constexpr const char* kNodeNameVariable = "ISKRA_NODE_NAME";
// The name of the driver's port for metrics.
inline constexpr const char* kMetricsPortName = "metrics";

// In a run of an IskraCronJob: the time that the run is for, as RFC 3339 in the schedule's zone.
inline constexpr const char* kScheduledTimeVariable = "ISKRA_SCHEDULED_TIME";

// When the program is uploaded by `iskra submit` or lies at a URL, a pod's command is the launcher
// (launcher/main.cpp), which fetches the program first. These names configure the launcher.
inline constexpr const char* kLauncherProgram = "iskra-launcher";
inline constexpr const char* kUploadSha256Variable = "ISKRA_UPLOAD_SHA256";
inline constexpr const char* kProgramVariable = "ISKRA_PROGRAM";
inline constexpr const char* kScratchVariable = "ISKRA_SCRATCH";
// A folder that outlives the pod, in which the driver's launcher keeps an uploaded program.
inline constexpr const char* kUploadFolderVariable = "ISKRA_UPLOAD_FOLDER";
inline constexpr const char* kUploadPortName = "upload";
inline constexpr std::uint16_t kUploadPort = 7079;

// The labels, annotations and finalizer on a job's objects.
inline constexpr const char* kJobNameLabel = "iskra.dev/job-name";
inline constexpr const char* kJobUidLabel = "iskra.dev/job-uid";
inline constexpr const char* kRoleLabel = "iskra.dev/role";
inline constexpr const char* kExecutorIdLabel = "iskra.dev/executor-id";
inline constexpr const char* kAttemptLabel = "iskra.dev/attempt";
// The first digit of the job's uid, by which the admission policy narrows its search for a driver.
inline constexpr const char* kShardLabel = "iskra.dev/shard";
inline constexpr const char* kJobFileAnnotation = "iskra.dev/job-file";
// What the admission policy lets the driver give to an executor, one fact on each line.
inline constexpr const char* kGrantsAnnotation = "iskra.dev/executor-grants";
inline constexpr const char* kProgressAnnotation = "iskra.dev/progress";
// A driver sets the first of these to "true" if its saves are safe to retry, and the second before
// it starts work that is not, such as a foreach. Neither is ever removed.
inline constexpr const char* kRestartableAnnotation = "iskra.dev/restartable";
inline constexpr const char* kSideEffectsAnnotation = "iskra.dev/side-effects";
inline constexpr const char* kOutcomeAnnotation = "iskra.dev/outcome";
inline constexpr const char* kOutcomeFinalizer = "iskra.dev/outcome";

// The key under which the job's Secret holds the secret that driver and executors authenticate
// with.
inline constexpr const char* kSecretKey = "secret";

// How long a client may leave its Lease unrenewed. The first renewal may take twice as long.
inline constexpr int kClientLeaseSeconds = 15;

// The values of the role label. A pod's main container has its role's name.
inline constexpr const char* kDriverRole = "driver";
inline constexpr const char* kExecutorRole = "executor";

// The kubelet keeps only this much of a termination message. It would drop the beginning of a
// longer one, so Iskra cuts the end off first.
inline constexpr std::size_t kMaxMessageBytes = 4096;

// What a driver needs to create its executors. The operator writes it as JSON into an annotation of
// the driver's pod or, in client mode, of the job's Lease.
struct JobFile {
  std::string name_space;
  std::string job_uid;
  std::string driver_pod;      // The name of the driver's pod. It is empty in client mode.
  std::string secret_file;     // The path of the job's secret, which is the same in every pod.
  std::string scratch_folder;  // Each executor makes a folder of its own inside this one.
  int min_executors = 0;
  int max_executors = 0;
  int slots = 0;                   // The number of task slots of each executor.
  std::string executor_prefix;     // An executor's pod is named with this prefix and its id.
  std::string executor_selector;   // A label selector that matches only this driver's executors.
  Json executor_pod;               // A whole Pod, but for its name, id label and arguments.
  std::string lease;               // In client mode, the name of the Lease and of the Secret.
  std::string upload_sha256;       // The manifest's hash if the program is uploaded, or empty.
  int start_deadline_seconds = 0;  // Zero means that the job has no start deadline.
  std::map<std::string, std::string> conf;
  std::string driver_folder;  // A writable folder that lives as long as the driver's pod, or empty.

  // Throws ConfigError if the text is damaged or of another version.
  static JobFile parse(std::string_view text);
  [[nodiscard]] Json to_json() const;
};

// An executor that has failed, or that the cluster has taken away.
struct ExecutorLoss {
  int executor = 0;
  std::string cause;  // It completes "executor 3 ...".

  bool operator==(const ExecutorLoss&) const = default;
};

// A driver's progress. The driver publishes it in an annotation, and the operator copies it to the
// job's status.progress.
struct JobProgress {
  int stages_done = 0;
  int stages = 0;
  std::int64_t tasks_done = 0;
  std::int64_t tasks = 0;
  int executors = 0;
  std::string waiting;      // Why executors cannot start, or empty if nothing holds them up.
  std::string resumed;      // What was taken up from an earlier attempt, and why anything was not.
  std::string event_log{};  // The application's folder in iskra.eventLog.dir, or empty.
  int executors_lost = 0;
  std::vector<ExecutorLoss> losses{};  // The latest few of those, with the oldest first.

  // Counts a loss, and keeps the first line of its cause.
  void add_loss(int executor, std::string_view cause);

  // Returns nothing if `object` is not a JSON object. Missing counts are read as zero.
  static std::optional<JobProgress> from(const Json& object);
  [[nodiscard]] Json to_json() const;
  bool operator==(const JobProgress&) const = default;
};

// How a driver in client mode ended. The client writes it into its Lease's outcome annotation.
struct JobOutcome {
  int exit_code = 0;
  std::string message;

  // Returns nothing if `object` has no exit code.
  static std::optional<JobOutcome> from(const Json& object);
  [[nodiscard]] Json to_json() const;
};

// Doubles each `$`, which keeps the kubelet from expanding $(NAME) in a container's command,
// arguments or variables.
std::string escape_variables(std::string_view text);

// Shortens `text` to at most `limit` bytes. Text that is too long is cut between two UTF-8
// characters, and ends in "...".
std::string bounded_message(std::string_view text, std::size_t limit = kMaxMessageBytes);

}  // namespace iskra::detail::kube
