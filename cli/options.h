// The command line of `iskra` as plain values. `iskra`, `iskra-kube` and `iskra-history` all parse
// it with this code. docs/submitting.md describes the options for Kubernetes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace iskra::detail {

// The options that choose a cluster and a namespace. An empty one takes kubectl's default.
struct ClusterOptions {
  std::string kubeconfig;
  std::string context;
  std::string name_space;
  std::string server;  // The URL of --master k8s://URL.
};

// The resources of the driver's pod, or of each executor's pod.
struct PodSize {
  std::optional<double> cores;
  std::string memory;
};

// The options of `iskra submit` for a job on Kubernetes. An option that is not given takes its
// value from its twin among the settings (cli/submitted_settings.h), from the job template, or else
// from the installation's defaults.
struct JobOptions {
  std::string job_name;
  std::string job_template;
  std::string image;
  std::string service_account;
  std::optional<int> executors;
  std::optional<int> most_executors;
  PodSize driver;
  PodSize executor;
  std::vector<std::string> volumes;    // Each is SOURCE:PATH[:ro].
  std::vector<std::string> variables;  // Each is NAME=VALUE.
  std::string driver_host;
  bool no_wait = false;
  bool dry_run = false;
};

// The command line of `iskra submit` or `iskra shell`.
struct Submission {
  std::optional<std::string> master;
  std::optional<std::string> name;
  std::vector<std::string> settings;  // Each is KEY=VALUE.
  std::vector<std::string> command;   // The program and its arguments. It is never empty.
  std::string properties_file;
  std::string py_files;  // This and the next two are lists, separated by commas.
  std::string files;
  std::string archives;
  std::string deploy_mode;  // It is "client", "cluster", or empty if it was not given.
  bool is_shell = false;    // This is `iskra shell`, and `command` is just "--shell".
  JobOptions job;
  // The name of a given option that needs the master k8s, for the error under any other master. It
  // is empty if no such option was given.
  std::string kubernetes_option;

  [[nodiscard]] bool is_python() const { return is_shell || command.front().ends_with(".py"); }
  [[nodiscard]] bool is_in_cluster() const { return deploy_mode == "cluster"; }
};

// The options of `iskra logs`.
struct LogOptions {
  bool follow = false;
  std::optional<int> executor;
  std::optional<int> tail;
};

// The options of `iskra trigger`.
struct TriggerOptions {
  std::optional<std::string> time;
  bool force = false;
  bool no_wait = false;
};

// The options of `iskra ui`, `iskra history` and `iskra report`.
struct ViewOptions {
  std::string log;
  std::string output;
  std::string host = "127.0.0.1";
  std::uint16_t port = 0;
  bool allows_missing = false;
};

// The default port of `iskra history`, which the chart's history server has too.
inline constexpr std::uint16_t kHistoryPort = 18080;

// A parsed command line. Only the members that belong to `verb` are filled in.
struct Invocation {
  enum class Verb : std::uint8_t {
    kSubmit,
    kList,
    kStatus,
    kLogs,
    kWait,
    kTrigger,
    kKill,
    kUi,
    kHistory,
    kReport,
    kFinishSave
  };

  Verb verb = Verb::kSubmit;
  ClusterOptions cluster;
  Submission submission;
  std::vector<std::string> jobs;  // For `iskra trigger`, the one IskraCronJob.
  LogOptions logs;
  TriggerOptions trigger;
  std::optional<std::string> timeout;  // How long `iskra wait` waits, as the user wrote it.
  ViewOptions view;
  std::string folder;  // The destination that `iskra finish-save` completes.
  bool all_namespaces = false;
};

// Parses the command line. Returns nothing if it asked for the help or the version, which has then
// been printed. Throws UsageError.
std::optional<Invocation> parse_command_line(int argc, char** argv);

// The exit code of `iskra` when the command itself fails, as opposed to the user's program.
inline constexpr int kCommandFailed = 2;

}  // namespace iskra::detail
