// Builds a job's Events, and posts them from a bounded queue.
#include "operator/event_recorder.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "core/base/log.h"
#include "operator/schedule/schedule_reconciler.h"

namespace iskra::detail::kube {
namespace {

constexpr std::size_t kMostWaiting = 4096;
constexpr std::size_t kMaxEventBytes = 1024;

// The reasons whose Events have the type Normal. Any other reason is a failure or an obstacle, and
// its Event is a Warning.
constexpr std::array<std::string_view, 9> kNormalReasons{
    "AwaitingAdmission", "ClientStarting", "DriverCompleted", "DriverRunning", "DriverStarting",
    "DriverStopping",    "Replacing",      "RunStarted",      "Suspended"};

// `object` is an IskraJob or an IskraCronJob.
template <class Object>
Json event_for(const Object& object, const std::string& reason, const std::string& message,
               const std::string& name_suffix, Time now) {
  const bool normal = std::ranges::count(kNormalReasons, reason) > 0;
  // Only one status update can succeed against a given resourceVersion of the object, so an Event
  // that is named after that version has a unique name.
  return {{"metadata",
           {{"name", fmt::format("{}.{}{}", object.name, object.resource_version, name_suffix)},
            {"namespace", object.name_space}}},
          {"involvedObject",
           {{"apiVersion", kJobApiVersion},
            {"kind", std::is_same_v<Object, IskraJob> ? kJobKind : kCronJobKind},
            {"name", object.name},
            {"namespace", object.name_space},
            {"uid", object.uid}}},
          {"type", normal ? "Normal" : "Warning"},
          {"reason", reason},
          {"message", bounded_message(message, kMaxEventBytes)},
          {"source", {{"component", "iskra-operator"}}},
          {"count", 1},
          {"firstTimestamp", format_time(now)},
          {"lastTimestamp", format_time(now)}};
}

}  // namespace

EventRecorder::EventRecorder(ApiClient api)
    : api_(std::move(api)), thread_([this](const std::stop_token& stop) { run(stop); }) {}

void EventRecorder::record(const IskraJob& job, const JobStatus& status, Time now) {
  if (status.progress) {
    const std::vector<ExecutorLoss> known = job.status.progress.value_or(JobProgress{}).losses;
    for (const ExecutorLoss& loss : status.progress->losses) {
      if (std::ranges::count(known, loss) != 0) continue;
      add(event_for(job, "ExecutorLost", fmt::format("executor {} {}", loss.executor, loss.cause),
                    fmt::format(".{}", loss.executor), now));
    }
  }
  if (status.reason != job.status.reason || status.phase != job.status.phase)
    add(event_for(job, status.reason, status.message, "", now));
}

void EventRecorder::record(const IskraCronJob& cron_job, const CronStatus& status, Time now) {
  const CronStatus& old = cron_job.status;
  if (status.last_schedule_time && status.last_schedule_time != old.last_schedule_time) {
    add(event_for(cron_job, "RunStarted",
                  "started the run for " + format_time(*status.last_schedule_time), ".run", now));
  }
  if (status.reason != kScheduled && status.message != old.message)
    add(event_for(cron_job, status.reason, status.message, "", now));
}

void EventRecorder::add(const Json& event) {
  std::string text = to_text(event);
  const std::lock_guard lock(mutex_);
  if (waiting_.size() < kMostWaiting) waiting_.push_back(std::move(text));
  added_.notify_one();
}

void EventRecorder::run(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (added_.wait(lock, stop, [&] { return !waiting_.empty(); }) && !stop.stop_requested()) {
    const Json event = parse_or_discard(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    try {
      api_.create(events_in(text_at(event, {"metadata", "namespace"})), event);
    } catch (const Error& error) {
      log(LogLevel::kDebug, "dropped an Event: {}", error.what());
    }
    lock.lock();
  }
}

}  // namespace iskra::detail::kube
