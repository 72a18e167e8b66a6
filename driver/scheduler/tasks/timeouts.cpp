#include "driver/scheduler/tasks/timeouts.h"

#include <fmt/core.h>

namespace iskra::detail::scheduling {
namespace {

// The time that an attempt has, after its timeout, to notice that it is cancelled and to return.
constexpr std::chrono::seconds kGraceAfterTimeout{1};

std::int64_t in_ms(Time time) { return time / std::chrono::milliseconds(1); }

ExecutorLost ended_because(ExecutorId executor, const std::string& cause) {
  return {executor, "was ended because " + cause, ExecutorLost::Cause::kTakenAway};
}

}  // namespace

std::vector<AttemptId> Timeouts::expired(Time now) const {
  std::vector<AttemptId> found;
  if (limits_.task_timeout == Time{0}) return found;
  for (const auto& [id, attempt] : attempts_.all()) {
    if (attempt.is_live() && now - attempt.since >= limits_.task_timeout) found.push_back(id);
  }
  return found;
}

TaskFailure Timeouts::time_out(const Attempt& attempt) {
  if (limits_.can_replace_executors) {
    timed_out_[attempt.id] =
        fmt::format("stage {}, partition {}", raw(attempt.stage->id), attempt.partition_number());
  }
  return {
      fmt::format("it ran for more than {} ms (iskra.task.timeout)", in_ms(limits_.task_timeout))};
}

std::vector<ExecutorLost> Timeouts::reap_timed_out(Time now) {
  std::vector<ExecutorLost> losses;
  for (auto entry = timed_out_.begin(); entry != timed_out_.end();) {
    const auto& [id, task] = *entry;
    const bool has_ended = !attempts_.all().contains(id);
    if (!has_ended && now - attempts_.at(id).since < kGraceAfterTimeout) {
      ++entry;
      continue;
    }
    if (!has_ended) {
      losses.push_back(
          ended_because(attempts_.at(id).executor, task + " passed iskra.task.timeout"));
    }
    entry = timed_out_.erase(entry);
  }
  return losses;
}

Timeouts::Reaping Timeouts::reap_killed(Time now) const {
  Reaping reaping;
  if (limits_.kill_timeout == Time{0}) return reaping;
  std::map<ExecutorId, int> stuck_slots;
  for (const auto& [id, attempt] : attempts_.all()) {
    if (!attempt.is_live() && now - attempt.since >= limits_.kill_timeout) {
      ++stuck_slots[attempt.executor];
    }
  }
  for (const auto& [executor, slots] : stuck_slots) {
    const std::string problem =
        fmt::format("ignored its cancellation for {} ms (iskra.task.reaper.killTimeout)",
                    in_ms(limits_.kill_timeout));
    if (limits_.can_replace_executors) {
      reaping.end_executors.push_back(ended_because(executor, "a task " + problem));
    } else if (slots == executors_.at(executor).slots) {
      reaping.abort_jobs = "every thread is held by a task that has " + problem;
    }
  }
  return reaping;
}

}  // namespace iskra::detail::scheduling
