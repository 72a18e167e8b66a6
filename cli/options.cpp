// Declares the commands and options of `iskra` with CLI11.
#include "cli/options.h"

#include <iskra/error.h>
#include <iskra/version.h>

#include <algorithm>
#include <array>

#include <CLI/CLI.hpp>

#include "core/base/quote.h"

namespace iskra::detail {
namespace {

using Verb = Invocation::Verb;

constexpr const char* kOnKubernetes = "With --master k8s";

// The options of spark-submit that configure its JVM.
constexpr std::array<std::string_view, 8> kForJvm{"--class",
                                                  "--jars",
                                                  "--packages",
                                                  "--exclude-packages",
                                                  "--repositories",
                                                  "--driver-class-path",
                                                  "--driver-java-options",
                                                  "--driver-library-path"};

void add_cluster_options(CLI::App& command, ClusterOptions& cluster) {
  command
      .add_option("-n,--namespace", cluster.name_space, "The namespace, in place of the context's")
      ->type_name("NAME");
  command
      .add_option("--context", cluster.context,
                  "The kubeconfig's context to use, in place of the current one")
      ->type_name("NAME");
  command
      .add_option("--kubeconfig", cluster.kubeconfig,
                  "The file to read, in place of KUBECONFIG or ~/.kube/config")
      ->type_name("FILE");
}

// Returns a function that declares an option of `command` which takes one value at a time.
auto option_adder(CLI::App& command) {
  return [&command](const char* name, const char* type, auto& value, const char* help) {
    command.add_option(name, value, help)->type_name(type)->allow_extra_args(false);
  };
}

// The options that spark-submit takes with any master.
void add_spark_options(CLI::App& submit, Submission& submission) {
  const auto add = option_adder(submit);
  JobOptions& job = submission.job;
  add("--name", "NAME", submission.name, "The application's name");
  add("-c,--conf", "KEY=VALUE", submission.settings,
      "A setting, such as iskra.default.parallelism=8; repeatable");
  add("--properties-file", "FILE", submission.properties_file, "Settings, which --conf overrides");
  add("--py-files", "FILE,...", submission.py_files, "Modules and .zip files that Python imports");
  add("--files", "FILE[#NAME],...", submission.files, "Files that Python finds by SparkFiles.get");
  add("--archives", "FILE[#NAME],...", submission.archives,
      "Archives that are unpacked for Python, such as a packed environment");
  add("--executor-memory", "SIZE", job.executor.memory,
      "The memory of each executor, such as 512m or 4g (on k8s, default: 1g)");
  add("--executor-cores", "CPUS", job.executor.cores,
      "On k8s, the CPUs and task slots of each executor (default: 1)");
  add("--num-executors", "N", job.executors, "On k8s, how many executors always run (default: 1)");
  add("--driver-cores", "CPUS", job.driver.cores,
      "In cluster mode, the driver's CPUs (default: 0.1)");
  add("--driver-memory", "SIZE", job.driver.memory,
      "In cluster mode, the driver's memory (default: no limit)");
}

void add_job_options(CLI::App& submit, JobOptions& job) {
  const auto add = option_adder(submit);
  add("--job-name", "NAME", job.job_name,
      "The IskraJob's name (default: the application's, with a random ending)");
  add("--job-template", "FILE", job.job_template, "An IskraJob in YAML, which the options amend");
  add("--image", "IMAGE", job.image, "The image of every pod (default: the installation's)");
  add("--max-executors", "N", job.most_executors, "Add executors up to N while tasks wait");
  add("--volume", "SOURCE:PATH[:ro]", job.volumes,
      "Mounts a claim, or a /folder of the nodes; repeatable");
  add("--env", "NAME=VALUE", job.variables, "A variable of driver and executors; repeatable");
  add("--service-account", "NAME", job.service_account, "The service account of every pod");
  add("--driver-host", "IP", job.driver_host, "In client mode, where the pods reach this machine");
  submit.add_flag("--no-wait", job.no_wait, "In cluster mode, print the job's name and return");
  submit.add_flag("--dry-run", job.dry_run, "Print the IskraJob, and create nothing");
}

void add_submit_options(CLI::App& submit, Invocation& call) {
  Submission& job = call.submission;
  submit.add_flag("-v,--verbose")->description("No effect; iskra.log.level=debug shows more");
  submit.set_version_flag("--version", "iskra " + std::string(version()));
  submit
      .add_option("--master", job.master,
                  "Where it runs (default: local[*])\n"
                  "  local[N]                    N threads; * means all cores\n"
                  "  local[N,F]                  the same, with F attempts for each task\n"
                  "  local-cluster[N,cores,MiB]  N executor processes\n"
                  "  k8s                         executors in Kubernetes pods\n"
                  "  k8s://URL                   the same, on the kubeconfig's cluster at URL")
      ->type_name("MASTER");
  submit
      .add_option("--deploy-mode", job.deploy_mode,
                  "Where the driver runs: here (the default), or in a pod")
      ->type_name("")
      ->check(CLI::IsMember({"client", "cluster"}));
  add_spark_options(submit, job);
  submit.option_defaults()->group(kOnKubernetes);
  add_cluster_options(submit, call.cluster);
  add_job_options(submit, job.job);
  submit.prefix_command();
  if (job.is_shell) return;
  submit.footer(
      "After the options: PROGRAM or PROGRAM.py, and then its own arguments.\n"
      "With --master k8s, ./PROGRAM is sent along, and local:PROGRAM is already in the image.");
}

void add_port_option(CLI::App& command, ViewOptions& view, std::uint16_t usual) {
  view.port = usual;
  command.add_option("--port", view.port, "Where it listens; 0 for any free port")
      ->type_name("PORT")
      ->capture_default_str();
}

void add_history_options(CLI::App& command, ViewOptions& view) {
  command.add_option("DIR", view.log, "A job's iskra.eventLog.dir, or one log in it")->required();
  add_port_option(command, view, kHistoryPort);
  command.add_option("--host", view.host, "The address to listen on; anyone there may read")
      ->type_name("IP")
      ->capture_default_str();
  command.add_flag("--allow-missing", view.allows_missing, "Start even if DIR does not exist yet");
}

void add_report_options(CLI::App& command, ViewOptions& view) {
  command.add_option("LOG", view.log, "An application's folder in iskra.eventLog.dir")->required();
  command
      .add_option("-o,--output", view.output,
                  "The file to write (default: the application's id, with .html)")
      ->type_name("FILE");
}

void add_trigger_options(CLI::App& command, Invocation& call) {
  command.add_option("CRONJOB", call.jobs, "The name of an IskraCronJob, which may be suspended")
      ->required()
      ->expected(1)
      ->allow_extra_args(false);
  TriggerOptions& trigger = call.trigger;
  option_adder(command)("--time", "TIME", trigger.time,
                        "The scheduled time, such as 2026-03-01T02:00:00Z (default: now)");
  command.add_flag("--force", trigger.force, "Start the run whatever the concurrencyPolicy says");
  command.add_flag("--no-wait", trigger.no_wait, "Print the job's name and return");
}

void add_options(CLI::App& command, Invocation& call) {
  if (call.verb == Verb::kSubmit) return add_submit_options(command, call);
  if (call.verb == Verb::kHistory) return add_history_options(command, call.view);
  if (call.verb == Verb::kReport) return add_report_options(command, call.view);
  if (call.verb == Verb::kFinishSave) {
    command.add_option("FOLDER", call.folder, "The save's destination")->required();
    return;
  }
  add_cluster_options(command, call.cluster);
  if (call.verb == Verb::kList) {
    command.add_flag("-A,--all-namespaces", call.all_namespaces,
                     "List the jobs of every namespace");
    return;
  }
  if (call.verb == Verb::kTrigger) return add_trigger_options(command, call);
  CLI::Option& jobs =
      *command.add_option("JOB", call.jobs, "The job's name, as iskra list shows it")->required();
  if (call.verb != Verb::kKill) jobs.expected(1)->allow_extra_args(false);
  if (call.verb == Verb::kUi) add_port_option(command, call.view, 0);
  if (call.verb == Verb::kWait) {
    option_adder(command)("--timeout", "DURATION", call.timeout,
                          "Exit with 124 after this long, such as 90s or 2h; the job goes on");
  }
  if (call.verb != Verb::kLogs) return;
  jobs.description("The job's name, or the path of an application's event log");
  command.add_flag("-f,--follow", call.logs.follow,
                   "Follow the log until the job ends, and exit with its code");
  command
      .add_option("--executor", call.logs.executor, "An executor's log, in place of the driver's")
      ->type_name("ID");
  command.add_option("--tail", call.logs.tail, "Print only the last N lines")->type_name("N");
}

// Declares every command, and returns the one called `named`, or null. Only that one gets its
// options, because declaring options takes time at every start.
CLI::App* add_commands(CLI::App& app, Invocation& call, std::string_view named) {
  CLI::App* chosen = nullptr;
  const auto add = [&](Verb verb, const char* name, const char* help) {
    CLI::App* const command = app.add_subcommand(name, help);
    if (named != name) return;
    chosen = command;
    call.verb = verb;
    call.submission.is_shell = named == "shell";
    add_options(*command, call);
  };
  add(Verb::kSubmit, "submit", "Run a program built with Iskra, or a Python one.");
  add(Verb::kSubmit, "shell", "Open Python with a SparkContext.");
  add(Verb::kList, "list", "List the jobs on Kubernetes.");
  add(Verb::kStatus, "status", "Show where a job is, and why.");
  add(Verb::kLogs, "logs", "Print a job's log.");
  add(Verb::kWait, "wait", "Wait until a job ends, and exit with its code.");
  add(Verb::kTrigger, "trigger", "Start a run of an IskraCronJob now.");
  add(Verb::kKill, "kill", "End jobs, and delete them with their logs.");
  add(Verb::kUi, "ui", "Reach the web UI of a job on Kubernetes.");
  add(Verb::kHistory, "history", "Serve the web UI from event logs.");
  add(Verb::kReport, "report", "Write an event log as one HTML file.");
  add(Verb::kFinishSave, "finish-save", "Finish or undo a save that was cut off in its commit.");
  return chosen;
}

[[noreturn]] void throw_unknown_option(const std::string& word) {
  const std::string name = word.substr(0, word.find('='));
  if (std::ranges::count(kForJvm, name) == 0) {
    throw UsageError("unknown option " + quote(name) + "; see iskra submit --help");
  }
  throw UsageError(name +
                   " is for Spark's JVM, and Iskra runs no Java or Scala. Leave it out: object "
                   "stores, Parquet and Delta need no package, and Python's go in --archives");
}

void take_program(const CLI::App& submit, const std::vector<std::string>& rest, Submission& job) {
  std::vector<std::string>& command = job.command = submit.remaining();
  command.insert(command.end(), rest.begin(), rest.end());
  if (!command.empty() && command.front() == "--") command.erase(command.begin());
  if (!command.empty() && command.front().starts_with('-')) throw_unknown_option(command.front());
  if (job.is_shell) {
    if (job.is_in_cluster())
      throw UsageError("the shell is the driver, so it runs in client mode only");
    if (!command.empty()) throw UsageError("the shell takes no program; use iskra submit");
    command = {"--shell"};
  } else if (command.empty()) {
    throw UsageError("submit needs a program; see iskra submit --help");
  }
  for (const std::string option : {"--py-files", "--files", "--archives"}) {
    if (submit.count(option) != 0 && !job.is_python())
      throw UsageError(option + " needs a program that ends in .py");
  }
  for (const CLI::Option* option : submit.parse_order()) {
    if (option->get_group() == kOnKubernetes) job.kubernetes_option = option->get_name();
  }
  if (job.is_in_cluster()) job.kubernetes_option = "--deploy-mode cluster";
}

}  // namespace

std::optional<Invocation> parse_command_line(int argc, char** argv) {
  CLI::App app("Iskra runs programs written in Spark's RDD model.", "iskra");
  app.set_version_flag("--version", "iskra " + std::string(version()));
  app.require_subcommand(1);
  Invocation call;
  const CLI::App* const command = add_commands(app, call, argc > 1 ? argv[1] : "");
  // It is set last, since the commands would inherit it.
  app.footer("A release has the manual in share/doc/iskra, beside the bin folder of this command.");

  // CLI11 would go on reading options after "--", so it sees only what comes before.
  char** const end = argv + argc;
  char** const rest =
      call.verb == Verb::kSubmit ? std::find(argv, end, std::string_view("--")) : end;
  try {
    app.parse(static_cast<int>(rest - argv), argv);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) {
      app.exit(error);
      return std::nullopt;
    }
    if (command != nullptr) {
      throw UsageError(error.what() + ("; see iskra " + command->get_name() + " --help"));
    }
  }
  if (command == nullptr) {
    throw UsageError((argc > 1 ? "unknown command " + quote(argv[1]) : "a command is required") +
                     "; see iskra --help");
  }
  if (call.verb == Verb::kSubmit) take_program(*command, {rest, end}, call.submission);
  return call;
}

}  // namespace iskra::detail
