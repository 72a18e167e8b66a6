// Keeps the snapshot of a watched job current, and explains the job's end to the user.
#include "cli/kube/job_watch.h"

#include <csignal>

#include "cli/kube/terminal.h"
#include "core/base/log.h"
#include "core/os/signals.h"
#include "kube/programs.h"
#include "kube/time.h"

namespace iskra::detail {
namespace {

using Clock = std::chrono::steady_clock;
using kube::Json;
using kube::text_at;

constexpr std::chrono::seconds kNoOperatorWarningDelay{10};

kube::Collection only(const std::string& name_space, const std::string& name) {
  kube::Collection jobs = kube::jobs_in(name_space);
  jobs.field_selector = "metadata.name=" + name;
  return jobs;
}

// Whether the status deserves a warning. The reasons of a normal start, such as DriverStarting and
// DriverRunning, do not.
bool is_obstacle(const kube::JobStatus& status) {
  return !status.finished() && !status.reason.empty() && !status.reason.ends_with("Starting") &&
         !status.reason.ends_with("Running");
}

void warn_of_obstacle(const std::string& name, const kube::JobStatus& status) {
  if (!is_obstacle(status)) return;
  log(LogLevel::kWarn, "job {} is waiting ({}): {}", name, printable(status.reason),
      printable(status.message));
}

// The first snapshot. What holds the job up already gets its warning here.
JobView first_view_of(const Json& job) {
  JobView view{.name = text_at(job, {"metadata", "name"}),
               .status = kube::IskraJob::from(job).status};
  warn_of_obstacle(view.name, view.status);
  return view;
}

}  // namespace

void JobView::wait(std::chrono::milliseconds longest) const {
  kube::pause_until(Clock::now() + longest, outdated);
}

JobWatch::JobWatch(const Remote& remote, const Json& job)
    : name_space_(remote.name_space()),
      uid_(text_at(job, {"metadata", "uid"})),
      view_(first_view_of(job)),
      warn_at_(Clock::now() + kNoOperatorWarningDelay),
      watcher_(remote.api(), only(name_space_, view_.name), *this) {}

JobView JobWatch::now() {
  const std::lock_guard lock(mutex_);
  if (view_.status.phase == kube::JobPhase::kNew && warn_at_ && Clock::now() >= *warn_at_) {
    warn_at_.reset();
    log(LogLevel::kWarn, "no operator has taken up the job {}; does one serve the namespace {}?",
        view_.name, name_space_);
  }
  view_.outdated = current_.get_token();
  return view_;
}

void JobWatch::listed(const Json& object) {
  was_listed_ = was_listed_ || is_ours(object);
  changed(object);
}

void JobWatch::end_list() {
  if (!was_listed_) mark_deleted();
}

void JobWatch::changed(const Json& object) {
  if (!is_ours(object)) return;
  const kube::JobStatus status = kube::IskraJob::from(object).status;
  const std::lock_guard lock(mutex_);
  const kube::JobStatus before = std::exchange(view_.status, status);
  if (status.reason != before.reason) warn_of_obstacle(view_.name, status);
  if (status.phase != before.phase || status.driver_pod != before.driver_pod) outdate();
}

void JobWatch::deleted(const Json& object) {
  changed(object);
  if (is_ours(object)) mark_deleted();
}

// Compares uids, because a later job may have the same name.
bool JobWatch::is_ours(const Json& object) const {
  return text_at(object, {"metadata", "uid"}) == uid_;
}

void JobWatch::mark_deleted() {
  const std::lock_guard lock(mutex_);
  view_.deleted = true;
  outdate();
}

void JobWatch::outdate() { std::exchange(current_, {}).request_stop(); }

int report_end(const JobView& job) {
  const kube::JobStatus& status = job.status;
  if (status.phase == kube::JobPhase::kComplete) {
    log(LogLevel::kInfo, "job {} is complete", job.name);
    return 0;
  }
  if (!status.finished()) {
    print_error(fmt::format("job {} was deleted", job.name));
    return 1;
  }
  const int code = status.exit_code.value_or(0);
  const std::string advice = advice_for(code, status.message);
  print_error(fmt::format("job {} failed ({}): {}{}{}", job.name, status.reason, status.message,
                          advice.empty() ? "" : "; ", advice));
  return code > 0 && code <= UINT8_MAX ? code : 1;
}

std::string advice_for(int exit_code, const std::string& message) {
  const auto says = [&](const std::string& part) {
    return message.find(part) != std::string::npos;
  };
  if (says(fmt::format("\"{}\": executable file not found", kube::kLauncherProgram))) {
    return "a program can be sent only to an image that is built FROM iskra-executor; for one that "
           "is in the image, write local:PROGRAM";
  }
  if (says("cannot reach the driver")) {
    return "the pods must be able to reach the driver on any port; in client mode, name this "
           "machine's address with --driver-host, or use --deploy-mode cluster";
  }
  constexpr int kIllegal = exit_code_for_signal(SIGILL);
  if (exit_code == kIllegal || says(fmt::format("exited with code {}", kIllegal))) {
    return "that is an illegal instruction, so was it built for a newer processor than the node's?";
  }
  return "";
}

}  // namespace iskra::detail
