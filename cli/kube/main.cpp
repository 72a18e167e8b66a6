// `iskra-kube`, which serves every command that works on Kubernetes. The `iskra` command executes
// this program with its own arguments.
#include <cstdio>
#include <cstdlib>

#include "cli/kube/commands.h"
#include "cli/kube/job_request.h"
#include "cli/kube/terminal.h"
#include "cli/submitted_settings.h"
#include "kube/http_status.h"
#include "kube/login/kubeconfig.h"

namespace iskra::detail {
namespace {

int submit(Invocation call) {
  Conf conf = resolve_settings(call);
  const Submission& submission = call.submission;
  const JobRequest request = make_job_request(submission, std::move(conf));
  ClusterOptions& options = call.cluster;
  if (submission.job.dry_run) {
    // A URL is checked here too. That reads the kubeconfig, and contacts nothing.
    if (!options.server.empty()) {
      (void)kube::load_kubeconfig(options.kubeconfig, options.context, options.server);
    }
    print_out(request.job.dump(2) + "\n");
    return 0;
  }
  if (options.name_space.empty()) options.name_space = request.name_space;
  const Remote remote(options);
  return submission.is_in_cluster() ? run_in_cluster(remote, request, submission.job)
                                    : run_as_client(remote, request, submission.job);
}

int run(const Invocation& call) {
  using Verb = Invocation::Verb;
  if (call.verb == Verb::kSubmit) return submit(call);
  // No job's name has a slash.
  if (call.verb == Verb::kLogs && call.jobs.at(0).find('/') != std::string::npos)
    return print_logs_in(call.jobs.at(0), call.logs);
  const Remote remote(call.cluster);
  if (call.verb == Verb::kLogs) return print_logs(remote, call);
  if (call.verb == Verb::kKill) return kill_jobs(remote, call.jobs);
  if (call.verb == Verb::kWait) return wait_for_job(remote, call.jobs.at(0), call.timeout);
  if (call.verb == Verb::kTrigger) return trigger_run(remote, call.jobs.at(0), call.trigger);
  if (call.verb == Verb::kUi) forward_ui(remote, call);
  if (call.verb == Verb::kList) list_jobs(remote, call.all_namespaces);
  if (call.verb == Verb::kStatus) print_status(remote, call.jobs.at(0));
  return 0;
}

}  // namespace
}  // namespace iskra::detail

int main(int argc, char** argv) try {
  const auto call = iskra::detail::parse_command_line(argc, argv);
  return call ? iskra::detail::run(*call) : 0;
} catch (const std::exception& error) {
  const bool unknown = iskra::detail::kube::is_status(error, iskra::detail::kube::kUnauthorized);
  iskra::detail::print_error(unknown ? "the cluster does not accept your credentials (Unauthorized)"
                                     : error.what());
  return iskra::detail::kCommandFailed;
}
