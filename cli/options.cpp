// Declares the commands and options of `iskra` with CLI11.
#include "cli/options.h"

#include <iskra/error.h>
#include <iskra/version.h>

#include <algorithm>

#include <CLI/CLI.hpp>

#include "core/base/quote.h"

namespace iskra::detail {
namespace {

using Verb = Invocation::Verb;

constexpr const char* kOnKubernetes = "With --master k8s";

void add_cluster_options(CLI::App& command, ClusterOptions& cluster) {
  command.add_option("-n,--namespace", cluster.name_space, "In place of the context's namespace")
      ->type_name("NAME");
  command.add_option("--context", cluster.context, "In place of the kubeconfig's current context")
      ->type_name("NAME");
  command
      .add_option("--kubeconfig", cluster.kubeconfig, "In place of KUBECONFIG or ~/.kube/config")
      ->type_name("FILE");
}

void add_job_options(CLI::App& submit, JobOptions& job) {
  const auto add = [&](const char* name, const char* type, auto& value, const char* help) {
    submit.add_option(name, value, help)->type_name(type)->allow_extra_args(false);
  };
  add("--job-name", "NAME", job.job_name, "Default: the application's, with a random ending");
  add("--job-template", "FILE", job.job_template, "An IskraJob in YAML, which the options amend");
  add("--image", "IMAGE", job.image, "Of the pods (default: the installation's)");
  add("--num-executors", "N", job.executors, "How many executors always run (default: 1)");
  add("--max-executors", "N", job.most_executors, "A backlog of tasks adds some up to this");
  add("--executor-cores", "CPUS", job.executor.cores, "Also its task slots (default: 1)");
  add("--executor-memory", "SIZE", job.executor.memory, "Such as 512m or 4g (default: 1g)");
  add("--driver-cores", "CPUS", job.driver.cores, "In cluster mode (default: 0.1)");
  add("--driver-memory", "SIZE", job.driver.memory, "In cluster mode (default: no limit)");
  add("--volume", "SOURCE:PATH[:ro]", job.volumes,
      "Mounts a claim, or a /folder of the nodes; repeatable");
  add("--env", "NAME=VALUE", job.variables, "A variable of driver and executors; repeatable");
  add("--service-account", "NAME", job.service_account, "Of every pod");
  add("--driver-host", "IP", job.driver_host, "In client mode, where the pods reach this machine");
  submit.add_flag("--no-wait", job.no_wait, "In cluster mode, print the job's name and return");
  submit.add_flag("--dry-run", job.dry_run, "Print the IskraJob, and create nothing");
}

void add_submit_options(CLI::App& submit, Invocation& call) {
  Submission& job = call.submission;
  submit.set_version_flag("--version", "iskra " + std::string(version()));
  submit
      .add_option("--master", job.master,
                  "Where it runs (default: local[*])\n"
                  "  local[N]                    N threads; * means all cores\n"
                  "  local[N,F]                  the same, with F attempts for each task\n"
                  "  local-cluster[N,cores,MiB]  N executor processes\n"
                  "  k8s                         executors in Kubernetes pods")
      ->type_name("MASTER");
  submit
      .add_option_function<std::string>(
          "--deploy-mode",
          [&job](const std::string& mode) { job.cluster_mode = mode == "cluster"; },
          "Where the driver runs: here (the default), or in a pod")
      ->type_name("")
      ->check(CLI::IsMember({"client", "cluster"}));
  submit.add_option("--name", job.name, "The application's name")->type_name("NAME");
  submit
      .add_option("-c,--conf", job.settings,
                  "A setting, such as iskra.default.parallelism=8; repeatable")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  submit.add_option("--py-files", job.py_files, "Modules and .zip files that Python imports")
      ->type_name("FILE,...");
  submit.option_defaults()->group(kOnKubernetes);
  add_cluster_options(submit, call.cluster);
  add_job_options(submit, job.job);
  if (job.is_shell) return;
  submit.footer(
      "After the options: PROGRAM or PROGRAM.py, and then its own arguments.\n"
      "With --master k8s, ./PROGRAM is sent along, and local:PROGRAM is already in the image.");
  submit.prefix_command();
}

void add_port_option(CLI::App& command, ViewOptions& view, std::uint16_t usual) {
  view.port = usual;
  command.add_option("--port", view.port, "Where it listens; 0 for any free port")
      ->type_name("PORT")
      ->capture_default_str();
}

void add_history_options(CLI::App& command, ViewOptions& view) {
  constexpr std::uint16_t kUsualPort = 18080;
  command.add_option("DIR", view.log, "A job's iskra.eventLog.dir, or one log in it")->required();
  add_port_option(command, view, kUsualPort);
  command.add_option("--host", view.host, "The address to listen on; anyone there may read")
      ->type_name("IP")
      ->capture_default_str();
}

void add_report_options(CLI::App& command, ViewOptions& view) {
  command.add_option("LOG", view.log, "An application's folder in iskra.eventLog.dir")->required();
  command.add_option("-o,--output", view.output, "Default: the application's id, with .html")
      ->type_name("FILE");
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
    command.add_flag("-A,--all-namespaces", call.all_namespaces, "Those of every namespace");
    return;
  }
  CLI::Option& jobs = *command.add_option("JOB", call.jobs, "As iskra list shows it")->required();
  if (call.verb != Verb::kKill) jobs.expected(1)->allow_extra_args(false);
  if (call.verb == Verb::kUi) add_port_option(command, call.view, 0);
  if (call.verb != Verb::kLogs) return;
  command.add_flag("-f,--follow", call.logs.follow, "Until the job ends; exits with its code");
  command.add_option("--executor", call.logs.executor, "An executor's log, while its pod exists")
      ->type_name("ID");
  command.add_option("--tail", call.logs.tail, "Only the last lines")->type_name("N");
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
  add(Verb::kKill, "kill", "End jobs, and delete them with their logs.");
  add(Verb::kUi, "ui", "Reach the web UI of a job on Kubernetes.");
  add(Verb::kHistory, "history", "Serve the web UI from event logs.");
  add(Verb::kReport, "report", "Write an event log as one HTML file.");
  add(Verb::kFinishSave, "finish-save", "Finish or undo a save that was cut off in its commit.");
  return chosen;
}

void take_program(const CLI::App& submit, const std::vector<std::string>& rest, Submission& job) {
  std::vector<std::string>& command = job.command = submit.remaining();
  command.insert(command.end(), rest.begin(), rest.end());
  if (!command.empty() && command.front() == "--") command.erase(command.begin());
  if (job.is_shell) {
    if (job.cluster_mode)
      throw UsageError("the shell is the driver, so it runs in client mode only");
    if (!command.empty()) throw UsageError("the shell takes no program; use iskra submit");
    command = {"--shell"};
  } else if (command.empty()) {
    throw UsageError("submit needs a program; see iskra submit --help");
  } else if (command.front().starts_with('-')) {
    throw UsageError("unknown option " + quote(command.front()) + "; see iskra submit --help");
  }
  if (!job.py_files.empty() && !job.is_python())
    throw UsageError("--py-files needs a program that ends in .py");
  for (const CLI::Option* option : submit.parse_order()) {
    if (option->get_group() == kOnKubernetes) job.kubernetes_option = option->get_name();
  }
  if (job.cluster_mode) job.kubernetes_option = "--deploy-mode cluster";
}

}  // namespace

std::optional<Invocation> parse_command_line(int argc, char** argv) {
  CLI::App app("Iskra runs programs written in Spark's RDD model.", "iskra");
  app.set_version_flag("--version", "iskra " + std::string(version()));
  app.require_subcommand(1);
  Invocation call;
  const CLI::App* const command = add_commands(app, call, argc > 1 ? argv[1] : "");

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
