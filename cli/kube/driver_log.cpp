// Switches between the logs of a job's drivers, and decides which errors in reading them matter.
#include "cli/kube/driver_log.h"

#include <cstdio>
#include <set>
#include <utility>

#include "cli/kube/pod_log.h"
#include "cli/kube/terminal.h"
#include "core/base/log.h"
#include "kube/http_status.h"

namespace iskra::detail {
namespace {

using namespace std::chrono_literals;

// The log of the job's current driver pod. An error in reading it does not end the command, but an
// error in writing to stdout does.
class DriverLog {
 public:
  DriverLog(const Remote& remote, std::optional<int> tail) : remote_(remote), tail_(tail) {}

  // Prints the rest of the previous pod's log and moves on to `pod`, unless `pod` was seen before.
  void switch_to(const std::string& pod) {
    if (pod.empty() || !seen_.insert(pod).second) return;
    finish();
    log_.emplace(remote_.api(), kube::pods_in(remote_.name_space()).path_of(pod), kube::kDriverRole,
                 std::exchange(tail_, {}), print_out);
  }

  void follow(const std::stop_token& stop) try {
    if (log_) log_->follow(stop);
  } catch (const IoError& error) {
    if (std::ferror(stdout) != 0) throw;
    const bool forbidden = kube::is_status(error, kube::kForbidden);
    log(forbidden ? LogLevel::kWarn : LogLevel::kDebug, "cannot follow the driver's log: {}",
        printable(error.what()));
    if (forbidden) log_.reset();
  }

  void finish() {
    try {
      if (log_) log_->catch_up();
    } catch (const IoError& error) {
      if (std::ferror(stdout) != 0) throw;
      // The status 400 means that the container never started, and 404 that the pod is gone.
      if (!kube::is_status(error, kube::kBadRequest) && !kube::is_status(error, kube::kNotFound)) {
        log(LogLevel::kWarn, "cannot read the end of the driver's log: {}",
            printable(error.what()));
      }
    }
    log_.reset();
  }

 private:
  const Remote& remote_;
  std::optional<int> tail_;
  std::set<std::string> seen_;
  std::optional<PodLog> log_;
};

}  // namespace

std::string latest_driver(const kube::JobStatus& status) {
  const bool between = status.driver_pod.empty() && status.last_failure;
  return between ? status.last_failure->driver_pod : status.driver_pod;
}

int follow_job(const Remote& remote, JobWatch& watch, std::optional<int> tail) {
  DriverLog driver(remote, tail);
  for (;;) {
    const JobView job = watch.now();
    // A driver that fails at once may appear in the status only as the last failure.
    driver.switch_to(latest_driver(job.status));
    if (job.ended() || job.status.driver_pod.empty()) driver.finish();
    if (job.ended()) return report_end(job);
    if (job.status.phase == kube::JobPhase::kRunning) driver.follow(job.outdated);
    job.wait(1s);
  }
}

}  // namespace iskra::detail
