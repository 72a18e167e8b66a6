// What the operator and a driver agree on, as docs/contract.md describes it. Drivers are compiled
// into users' programs and outlive operators, so version 1 may gain names but never lose one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "kube/json.h"
#include "kube/programs.h"

namespace iskra::detail::kube {

inline constexpr int kContractVersion = 1;

inline constexpr const char* kJobFileVariable = "ISKRA_JOB_FILE";
inline constexpr const char* kTerminationFileVariable = "ISKRA_TERMINATION_FILE";
inline constexpr const char* kPodIpVariable = "ISKRA_POD_IP";
inline constexpr const char* kNodeNameVariable = "ISKRA_NODE_NAME";

// For a program that is sent along, the launcher is the command, and reads these.
inline constexpr const char* kLauncherProgram = "iskra-launcher";
inline constexpr const char* kUploadSha256Variable = "ISKRA_UPLOAD_SHA256";
inline constexpr const char* kProgramVariable = "ISKRA_PROGRAM";
inline constexpr const char* kScratchVariable = "ISKRA_SCRATCH";
inline constexpr const char* kUploadPortName = "upload";
inline constexpr std::uint16_t kUploadPort = 7079;

inline constexpr const char* kJobNameLabel = "iskra.dev/job-name";
inline constexpr const char* kJobUidLabel = "iskra.dev/job-uid";
inline constexpr const char* kRoleLabel = "iskra.dev/role";
inline constexpr const char* kExecutorIdLabel = "iskra.dev/executor-id";
inline constexpr const char* kAttemptLabel = "iskra.dev/attempt";
inline constexpr const char* kJobFileAnnotation = "iskra.dev/job-file";
inline constexpr const char* kProgressAnnotation = "iskra.dev/progress";
inline constexpr const char* kOutcomeAnnotation = "iskra.dev/outcome";
inline constexpr const char* kOutcomeFinalizer = "iskra.dev/outcome";

// The key, in the job's Secret, of the secret.
inline constexpr const char* kSecretKey = "secret";

// How long a client may leave its Lease unrenewed. The first renewal may take twice as long.
inline constexpr int kClientLeaseSeconds = 15;

// The values of the role label. A pod's main container has its role's name.
inline constexpr const char* kDriverRole = "driver";
inline constexpr const char* kExecutorRole = "executor";

// The kubelet keeps no more of a termination message, and would drop its beginning.
inline constexpr std::size_t kMaxMessageBytes = 4096;

// What a driver needs to make its executors.
struct JobFile {
  std::string name_space;
  std::string job_uid;
  std::string driver_pod;      // Empty in client mode.
  std::string secret_file;     // The same path in every pod of the job.
  std::string scratch_folder;  // In which each executor makes a folder of its own.
  int min_executors = 0;
  int max_executors = 0;
  int slots = 0;
  std::string executor_prefix;     // With an executor's id, its pod's name.
  std::string executor_selector;   // Matches this driver's executors, and nothing else.
  Json executor_pod;               // Lacks only the name, the id label and the arguments.
  std::string lease;               // In client mode, the name of the Lease and of the Secret.
  std::string upload_sha256;       // Empty unless the program is sent along.
  int start_deadline_seconds = 0;  // 0 for none.
  std::map<std::string, std::string> conf;

  // Throws ConfigError if the text is damaged or of another version.
  static JobFile parse(std::string_view text);
  [[nodiscard]] Json to_json() const;
};

// The driver's progress annotation, and the job's status.progress.
struct JobProgress {
  int stages_done = 0;
  int stages = 0;
  std::int64_t tasks_done = 0;
  std::int64_t tasks = 0;
  int executors = 0;
  std::string waiting;  // Why executors are not coming, if they are not.

  static std::optional<JobProgress> from(const Json& object);
  [[nodiscard]] Json to_json() const;
  bool operator==(const JobProgress&) const = default;
};

// How a driver in client mode ended: its Lease's outcome annotation.
struct JobOutcome {
  int exit_code = 0;
  std::string message;

  static std::optional<JobOutcome> from(const Json& object);
  [[nodiscard]] Json to_json() const;
};

// Keeps the kubelet from expanding $(NAME) in a container's command, arguments or variables.
std::string escape_variables(std::string_view text);

// At most `limit` bytes, cut between characters.
std::string bounded_message(std::string_view text, std::size_t limit = kMaxMessageBytes);

}  // namespace iskra::detail::kube
