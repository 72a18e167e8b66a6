#include "cli/kube/manual_run.h"

#include <fmt/core.h>

#include "core/base/quote.h"
#include "core/os/file.h"
#include "kube/cron_job.h"

namespace iskra::detail {
namespace {

kube::Time scheduled_time(const std::optional<std::string>& given) {
  using namespace std::chrono_literals;
  if (!given) return kube::current_time();
  // Text that is no time gives the epoch, and "infinite-future" a time beyond any year.
  const kube::Time time = kube::parse_time(*given);
  if (time > kube::Time() && time < std::chrono::sys_days(10000y / 1 / 1)) return time;
  throw UsageError(fmt::format(
      "--time takes a time after 1970 with its zone, such as 2026-03-01T02:00:00+01:00, not {}",
      quote(*given)));
}

// Asks for the jobs, since the IskraCronJob's status may not show one that has just been created.
void check_no_run_is_active(const Remote& remote, const kube::IskraCronJob& cron_job) {
  kube::Collection runs = kube::jobs_in(remote.name_space());
  runs.selector = fmt::format("{}={}", kube::kCronJobLabel, cron_job.name);
  std::vector<std::string> active;
  remote.for_each_job(runs, [&](const kube::Json& object) {
    const kube::IskraJob run = kube::IskraJob::from(object);
    if (run.owner == cron_job.uid && !run.status.finished()) active.push_back(run.name);
  });
  if (active.empty()) return;
  throw UsageError(fmt::format(
      "{} has the concurrencyPolicy {}, and its run {} has not ended; wait for that with iskra "
      "wait, or pass --force to start another beside it",
      cron_job.name,
      cron_job.concurrency == kube::ConcurrencyPolicy::kForbid ? "Forbid" : "Replace",
      active.front()));
}

}  // namespace

kube::Json manual_run_of(const Remote& remote, const std::string& name,
                         const TriggerOptions& options) {
  const kube::Time time = scheduled_time(options.time);
  const kube::Json object = remote.get_cron_job(name);
  const kube::IskraCronJob cron_job = kube::IskraCronJob::from(object);
  if (cron_job.deleting)
    throw UsageError(fmt::format("the IskraCronJob {} is being deleted", name));
  if (cron_job.concurrency != kube::ConcurrencyPolicy::kAllow && !options.force) {
    check_no_run_is_active(remote, cron_job);
  }
  kube::Json run = kube::run_of(object, name + "-m" + random_token(3), time);
  run["metadata"]["annotations"][kube::kManualAnnotation] = "true";
  return run;
}

}  // namespace iskra::detail
