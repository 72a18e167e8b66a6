// `iskra submit --deploy-mode cluster` and `iskra trigger`: creates the job or attaches to it,
// uploads the program if it is a local file, and follows the driver's log.
#include <atomic>
#include <csignal>

#include "cli/kube/attachment.h"
#include "cli/kube/commands.h"
#include "cli/kube/driver_log.h"
#include "cli/kube/manual_run.h"
#include "cli/kube/terminal.h"
#include "cli/kube/upload.h"
#include "core/base/log.h"
#include "core/os/signals.h"

namespace iskra::detail {
namespace {

void say_that_job_goes_on(const Remote& remote, const std::string& name, int signal) {
  if (signal == SIGPIPE) return;
  log(LogLevel::kWarn,
      "job {0} goes on; see `iskra logs -f -n {1} {0}`, or `iskra kill -n {1} {0}`", name,
      remote.name_space());
}

}  // namespace

int run_in_cluster(const Remote& remote, const JobRequest& request, const JobOptions& options) {
  SubmittedJob submitted;
  // Until its upload is complete, a job cannot go on without a submitter. If this command is the
  // only one that it can count on, a signal then deletes the job.
  std::atomic<bool> depends_on_us = false;
  TerminationSignals signals;
  submitted = create_or_attach(remote, request);
  const kube::Json& job = submitted.job;
  const std::string name = kube::text_at(job, {"metadata", "name"});
  depends_on_us = request.bundle && submitted.is_new && !submitted.has_heir;
  signals.on_signal([&, name](int signal) {
    if (depends_on_us) return remote.withdraw_job(submitted.job);
    say_that_job_goes_on(remote, name, signal);
  });
  log(LogLevel::kInfo, "{} the job {} in the namespace {}",
      submitted.is_new ? "created" : "attached to", name, remote.name_space());
  if (options.no_wait && !request.bundle) {
    print_out(name + "\n");
    return 0;
  }

  JobWatch watch(remote, job);
  try {
    if (request.bundle) upload_bundle(remote, *request.bundle, watch, !submitted.is_new);
  } catch (const Error&) {
    signals.block_if_terminating();
    if (submitted.is_new) remote.withdraw_job(job);
    throw;
  }
  depends_on_us = false;
  if (!options.no_wait) return follow_job(remote, watch);
  print_out(name + "\n");
  const JobView now = watch.now();
  return now.ended() ? report_end(now) : 0;
}

int trigger_run(const Remote& remote, const std::string& cron_job, const TriggerOptions& options) {
  TerminationSignals signals;
  const kube::Json job = remote.create_job(manual_run_of(remote, cron_job, options));
  const std::string name = kube::text_at(job, {"metadata", "name"});
  signals.on_signal([&remote, name](int signal) { say_that_job_goes_on(remote, name, signal); });
  log(LogLevel::kInfo, "created the job {} in the namespace {}", name, remote.name_space());
  print_out(name + "\n");
  if (options.no_wait) return 0;
  JobWatch watch(remote, job);
  return follow_job(remote, watch);
}

}  // namespace iskra::detail
