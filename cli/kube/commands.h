// The commands of `iskra` that work on Kubernetes. cli/kube/main.cpp calls one of them, on the main
// thread. Those that return an int return the process's exit code, and all throw an Error if they
// cannot do their work.
#pragma once

#include <string>
#include <vector>

#include "cli/kube/job_request.h"
#include "cli/kube/remote.h"
#include "cli/options.h"

namespace iskra::detail {

// `iskra submit` in cluster mode: the driver runs in a pod.
int run_in_cluster(const Remote& remote, const JobRequest& request, const JobOptions& options);
// `iskra submit` in client mode: the driver runs as a child of this process.
int run_as_client(const Remote& remote, const JobRequest& request, const JobOptions& options);

// `iskra trigger`: starts a run of the IskraCronJob with this name.
int trigger_run(const Remote& remote, const std::string& cron_job, const TriggerOptions& options);
// `iskra wait`. `timeout` is the option's text, if it was given.
int wait_for_job(const Remote& remote, const std::string& name,
                 const std::optional<std::string>& timeout);

// `iskra list`, `iskra status` and `iskra kill`.
void list_jobs(const Remote& remote, bool all_namespaces);
void print_status(const Remote& remote, const std::string& name);
int kill_jobs(const Remote& remote, const std::vector<std::string>& names);

// `iskra logs` for a job, and for the folder of an application's event log.
int print_logs(const Remote& remote, const Invocation& call);
int print_logs_in(const std::string& folder, const LogOptions& options);

// `iskra ui`: replaces this process with `kubectl port-forward` to the driver's web UI or, once the
// job has ended, to the history server.
[[noreturn]] void forward_ui(const Remote& remote, const Invocation& call);

}  // namespace iskra::detail
