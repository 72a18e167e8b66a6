// What the scheduler does about tasks that take too long.
#include <fmt/core.h>

#include <algorithm>

#include "driver/scheduler/scheduler.h"

namespace iskra::detail {
namespace {

constexpr std::chrono::milliseconds kShortestSpeculated{100};
// For a task that has passed its time limit, to see that it is cancelled.
constexpr std::chrono::seconds kGraceAfterTimeout{1};

std::int64_t in_ms(Time time) { return time / std::chrono::milliseconds(1); }

}  // namespace

void Scheduler::end_overdue_tasks() {
  std::vector<AttemptId> overdue;
  std::map<ExecutorId, int> stuck;
  for (auto& [id, attempt] : attempts_) {
    if (!attempt.overdue.empty() && now_ - attempt.since >= kGraceAfterTimeout) {
      give_up_on_executor(attempt.executor,
                          fmt::format("was ended because {} passed iskra.task.timeout",
                                      std::exchange(attempt.overdue, {})));
    }
    const Time limit = attempt.stage ? limits_.task_timeout : limits_.kill_timeout;
    if (limit == Time{0} || now_ - attempt.since < limit) continue;
    attempt.stage ? overdue.push_back(id) : void(++stuck[attempt.executor]);
  }
  for (const AttemptId id : overdue) time_out(attempts_.at(id));
  for (const auto& [executor, slots] : stuck) {
    const std::string problem =
        fmt::format("ignored its cancellation for {} ms (iskra.task.reaper.killTimeout)",
                    in_ms(limits_.kill_timeout));
    if (limits_.can_replace_executors) {
      give_up_on_executor(executor, "was ended because a task " + problem);
    } else if (slots == executors_.at(executor).slots) {
      fail_all_jobs("every thread is held by a task that has " + problem);
    }
  }
}

void Scheduler::time_out(Attempt attempt) {
  const TaskFailure failure{
      fmt::format("it ran for more than {} ms (iskra.task.timeout)", in_ms(limits_.task_timeout))};
  Stage* const stage = detach(attempt, failure.message, {});
  if (stage == nullptr) return;  // Its job has just failed.
  kill(attempt.id);
  if (limits_.can_replace_executors) {
    attempts_.at(attempt.id).overdue =
        fmt::format("stage {}, partition {}", raw(stage->id), stage->tasks[attempt.task].partition);
  }
  on(*stage, attempt, failure);
}

// Nothing else stops a function that does not return. The executor's other tasks are not to blame.
void Scheduler::give_up_on_executor(ExecutorId executor, std::string reason) {
  executors_.withdraw(executor);
  effects_.commands.emplace_back(
      RemoveExecutor{{executor, std::move(reason), ExecutorLost::Cause::kTakenAway}});
}

void Scheduler::speculate() {
  if (!limits_.speculation || executors_.with_free_slots().empty()) return;
  std::map<StageId, std::vector<Attempt>> running;
  for (const auto& [id, attempt] : attempts_) {
    if (attempt.stage) running[*attempt.stage].push_back(attempt);
  }
  for (const auto& [id, attempts] : running) {
    Stage& stage = stages_.at(id);
    if (stage.state == Stage::State::kRunnable && stage.queue.empty() && !stage.durations.empty() &&
        !end_of(stage).definition->has_effects) {
      speculate(stage, attempts, *limits_.speculation);
    }
  }
}

void Scheduler::speculate(Stage& stage, const std::vector<Attempt>& running,
                          const Speculation& rule) {
  std::set<int> unfinished;
  for (const Attempt& attempt : running) unfinished.insert(attempt.task);
  const auto enough =
      static_cast<std::size_t>(rule.quantile * static_cast<double>(stage.tasks.size()));
  if (stage.tasks.size() - unfinished.size() < enough) return;
  const auto median = stage.durations.begin() + std::ssize(stage.durations) / 2;
  std::ranges::nth_element(stage.durations, median);
  const Time limit = std::max<Time>(std::chrono::duration_cast<Time>(*median * rule.multiplier),
                                    kShortestSpeculated);
  for (const Attempt& attempt : running) {
    TaskState& task = stage.tasks[attempt.task];
    if (task.was_speculated || now_ - attempt.since <= limit) continue;
    const std::set<ExecutorId>& free = executors_.with_free_slots();
    const auto other = std::ranges::find_if(
        free, [&](ExecutorId id) { return id != attempt.executor && may_retry_on(task, id); });
    if (other == free.end()) continue;
    task.was_speculated = true;
    launch(stage, attempt.task, *other);
  }
}

}  // namespace iskra::detail
