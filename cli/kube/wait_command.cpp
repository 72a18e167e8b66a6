// `iskra wait`.
#include <absl/time/time.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "cli/kube/commands.h"
#include "cli/kube/job_watch.h"
#include "cli/kube/terminal.h"
#include "core/base/quote.h"
#include "core/os/signals.h"

namespace iskra::detail {
namespace {

constexpr int kTimedOut = 124;  // As the command `timeout` has it.

absl::Duration parse_timeout(const std::optional<std::string>& given) {
  if (!given) return absl::InfiniteDuration();
  absl::Duration timeout;
  const bool is_number = given->find_first_not_of("0123456789") == std::string::npos;
  if (absl::ParseDuration(is_number ? *given + "s" : *given, &timeout) &&
      timeout >= absl::ZeroDuration()) {
    return timeout;
  }
  throw UsageError("--timeout takes a duration such as 90s, 30m or 1h30m, not " + quote(*given));
}

// A server that throttles can keep a request for minutes. Even a timeout of zero allows for a look.
kube::Json get_job_within(const Remote& remote, const std::string& name, absl::Duration limit) {
  const auto patience = std::clamp(limit, absl::Seconds(10), absl::Hours(1));
  const auto deadline = std::chrono::steady_clock::now() + absl::ToChronoMilliseconds(patience);
  const std::jthread watchdog([&](const std::stop_token& done) {
    kube::pause_until(deadline, done);
    if (done.stop_requested()) return;
    print_error("the API server has not answered in time");
    std::_Exit(kTimedOut);
  });
  return remote.get_job(name);
}

}  // namespace

int wait_for_job(const Remote& remote, const std::string& name,
                 const std::optional<std::string>& timeout) {
  const absl::Duration limit = parse_timeout(timeout);
  const auto start = std::chrono::steady_clock::now();
  // A container's first process ignores every signal for which it has no handler.
  TerminationSignals signals;
  signals.on_signal([](int /*signal*/) {});
  JobWatch watch(remote, get_job_within(remote, name, limit));
  for (;;) {
    const JobView job = watch.now();
    if (job.ended()) return report_end(job);
    const absl::Duration left = limit - absl::FromChrono(std::chrono::steady_clock::now() - start);
    if (left <= absl::ZeroDuration()) break;
    job.wait(absl::ToChronoMilliseconds(std::min(left, absl::Seconds(1))));
  }
  print_error(
      fmt::format("job {} has not ended after {}, and goes on", name, absl::FormatDuration(limit)));
  return kTimedOut;
}

}  // namespace iskra::detail
