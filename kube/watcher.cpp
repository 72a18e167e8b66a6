// The list-and-watch loop, with its backoff.
#include "kube/watcher.h"

#include <utility>

#include "core/base/log.h"
#include "kube/http_status.h"
#include "kube/time.h"

namespace iskra::detail::kube {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Each watch is ended and reopened after this long, which bounds how long a dead connection goes
// unnoticed.
constexpr auto kWatchDuration = 45s;

// Watches start at least this far apart, so that a server which ends each one at once does not
// cause a busy loop.
constexpr auto kLeastBetweenWatches = 250ms;

}  // namespace

Watcher::Watcher(ApiClient api, Collection collection, WatchSink& sink)
    : api_(std::move(api)),
      collection_(std::move(collection)),
      sink_(sink),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void Watcher::run(const std::stop_token& stop) {
  int failures = 0;
  while (!stop.stop_requested()) {
    try {
      for (std::string version = list(stop); !stop.stop_requested(); failures = 0) {
        const auto started = Clock::now();
        version = watch(version, stop);
        pause_until(started + kLeastBetweenWatches, stop);
      }
    } catch (const std::exception& error) {
      if (stop.stop_requested()) return;
      // 410 Gone is routine: it only says that the resourceVersion is too old to watch from.
      log(is_status(error, kGone) ? LogLevel::kDebug : LogLevel::kWarn, "listing {} again: {}",
          collection_.path, error.what());
      pause_until(Clock::now() + retry_delay(++failures, error), stop);
    }
  }
}

std::string Watcher::list(const std::stop_token& stop) {
  sink_.begin_list();
  std::string version =
      api_.list(collection_, [this](const Json& object) { sink_.listed(object); }, stop);
  sink_.end_list();
  return version;
}

std::string Watcher::watch(std::string version, const std::stop_token& stop) {
  const auto on_event = [&](const Json& event) {
    const std::string type = text_at(event, {"type"});
    const Json& object = field(event, {"object"});
    if (type == "ADDED" || type == "MODIFIED") sink_.changed(object);
    if (type == "DELETED") sink_.deleted(object);
    version = text_at(object, {"metadata", "resourceVersion"});
  };
  api_.watch(collection_, version, kWatchDuration, on_event, stop);
  return version;
}

}  // namespace iskra::detail::kube
