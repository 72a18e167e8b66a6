// The commands that work on Kubernetes. One that returns a number gives its exit code.
#pragma once

#include <string>
#include <vector>

#include "cli/kube/job_request.h"
#include "cli/kube/remote.h"
#include "cli/options.h"

namespace iskra::detail {

int run_in_cluster(const Remote& remote, const JobRequest& request, const JobOptions& options);
int run_as_client(const Remote& remote, const JobRequest& request, const JobOptions& options);

void list_jobs(const Remote& remote, bool all_namespaces);
void print_status(const Remote& remote, const std::string& name);
int print_logs(const Remote& remote, const std::string& name, const LogOptions& options);
int kill_jobs(const Remote& remote, const std::vector<std::string>& names);

// Becomes `kubectl port-forward`.
[[noreturn]] void forward_ui(const Remote& remote, const Invocation& call);

}  // namespace iskra::detail
