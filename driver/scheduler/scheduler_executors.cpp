// What the scheduler does as executors come, leave and fail.
#include <fmt/core.h>

#include "driver/scheduler/scheduler.h"

namespace iskra::detail {
namespace {

constexpr int kLeastExecutorFailures = 8;

}  // namespace

Load Scheduler::load() const {
  Load load{.running = std::ssize(attempts_),
            .executors = static_cast<int>(executors_.accepting().size())};
  for (const auto& [job, stage] : runnable_) load.waiting += stages_.at(stage).queue.size();
  for (const ExecutorId id : executors_.with_free_slots()) {
    const ExecutorTable::Entry& executor = executors_.at(id);
    if (executor.running == 0 && !outputs_.blocks().holds_any(id)) {
      load.idle.emplace_back(id, executor.idle_since);
    }
  }
  return load;
}

bool Scheduler::awaits_killed() const {
  return std::ranges::any_of(attempts_, [](const auto& entry) { return !entry.second.stage; });
}

void Scheduler::on(ExecutorJoined& event) {
  if (executors_.add(event, now_)) effects_.notices.emplace_back(std::move(event));
}

void Scheduler::on(ExecutorUnreachable& event) { executors_.withdraw(event.executor); }

void Scheduler::on(ExecutorLeaving& event) {
  if (!executors_.withdraw(event.executor)) return;
  hand_offs_.begin(event.executor, event.reason);
  effects_.notices.emplace_back(std::move(event));
}

void Scheduler::set_aside(ExecutorId executor, std::string reason) {
  if (!limits_.can_replace_executors || !executors_.accepting().contains(executor)) return;
  ExecutorLeaving leaving{executor, "was set aside because " + std::move(reason)};
  on(leaving);
  effects_.commands.emplace_back(ReplaceExecutor{executor});
}

void Scheduler::on(OutputMoved& event) {
  hand_offs_.end_move(event, outputs_, next_attempt_);
  // The copy may have arrived after its shuffle was dropped.
  if (!outputs_.knows(event.move.shuffle)) {
    effects_.commands.emplace_back(DropRdd{RddId{raw(event.move.shuffle)}});
  }
}

void Scheduler::on(ExecutorLost& event) {
  if (!executors_.remove(event.executor)) return;
  hand_offs_.forget(event.executor);
  outputs_.remove_executor(event.executor);
  effects_.notices.emplace_back(event);
  must_replan_ = true;
  std::vector<AttemptId> victims;
  for (const auto& [id, attempt] : attempts_) {
    if (attempt.executor == event.executor) victims.push_back(id);
  }
  const bool failed = event.cause == ExecutorLost::Cause::kFailed;
  const TaskFailure failure{"the executor " + event.reason};
  for (const AttemptId id : victims) {
    const Attempt attempt = attempts_.extract(id).mapped();
    Stage* const stage = detach(attempt, failure.message, {});
    // It counts as the task's failure, since a task that crashes its executor must not loop.
    if (stage != nullptr && failed && event.culprit.value_or(id) == id)
      on(*stage, attempt, failure);
  }
  if (failed) count_executor_failure(event);
}

// Executors that die between tasks fail none, and could have a job recompute its input for ever.
void Scheduler::count_executor_failure(const ExecutorLost& loss) {
  // By default a task that crashes them runs out of attempts first, as that error says more.
  const int limit = limits_.executor_failures.value_or(
      std::max(kLeastExecutorFailures, limits_.task_attempts * executors_.most_at_once()));
  if (jobs_.empty() || ++executor_failures_ < limit) return;
  fail_all_jobs(fmt::format(
      "{} executors failed while no new task succeeded (iskra.executor.maxNumFailures); the last, "
      "executor {}, {}",
      executor_failures_, raw(loss.executor), loss.reason));
}

}  // namespace iskra::detail
