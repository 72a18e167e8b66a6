// The command line of `iskra`. docs/submitting.md describes the options for Kubernetes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace iskra::detail {

// Which cluster and namespace. What is empty follows from the kubeconfig.
struct ClusterOptions {
  std::string kubeconfig;
  std::string context;
  std::string name_space;
};

// Of the driver's pod, or of each executor's.
struct PodSize {
  std::optional<double> cores;
  std::string memory;
};

// What is empty follows from the template, or else from the installation.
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

struct Submission {
  std::optional<std::string> master;
  std::optional<std::string> name;
  std::vector<std::string> settings;  // Each is KEY=VALUE.
  std::vector<std::string> command;   // Never empty.
  std::string py_files;               // Separated by commas.
  bool is_shell = false;              // Then the command is --shell.
  bool cluster_mode = false;
  JobOptions job;
  std::string kubernetes_option;  // One that was given, and that only the master k8s takes.

  [[nodiscard]] bool is_python() const { return is_shell || command.front().ends_with(".py"); }
};

struct LogOptions {
  bool follow = false;
  std::optional<int> executor;
  std::optional<int> tail;
};

// Of `iskra ui`, `history` and `report`.
struct ViewOptions {
  std::string log;
  std::string output;
  std::string host = "127.0.0.1";
  std::uint16_t port = 0;
};

struct Invocation {
  enum class Verb : std::uint8_t {
    kSubmit,
    kList,
    kStatus,
    kLogs,
    kKill,
    kUi,
    kHistory,
    kReport,
    kFinishSave
  };

  Verb verb = Verb::kSubmit;
  ClusterOptions cluster;
  Submission submission;
  std::vector<std::string> jobs;
  LogOptions logs;
  ViewOptions view;
  std::string folder;  // Of `iskra finish-save`.
  bool all_namespaces = false;
};

// Nothing, if it has printed the help or the version. Throws UsageError.
std::optional<Invocation> parse_command_line(int argc, char** argv);

// The exit code of `iskra` when the fault is not the program's.
inline constexpr int kCommandFailed = 2;

}  // namespace iskra::detail
