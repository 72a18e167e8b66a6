// How the scheduler gives tasks to free slots.
#include "driver/scheduler/scheduler.h"

namespace iskra::detail {
namespace {

// A result travels in one message.
constexpr std::uint64_t kLargestResult = (std::uint64_t{2} << 30) - (std::uint64_t{16} << 20);

}  // namespace

void Scheduler::enqueue(Stage& stage, int task) {
  if (stage.state != Stage::State::kRunnable) return;  // It is listed when the stage runs again.
  const TaskState& state = stage.tasks[task];
  if (!state.running.empty()) return;
  if (!state.failed_on.empty()) return stage.queue.push_retry(task);
  Locality locality;
  if (executors_.accepting().size() > 1) {
    locality = locality_of(*jobs_.at(stage.owner()).plan, stage.end(), state.partition, outputs_,
                           executors_.by_host());
  }
  stage.queue.push(task, locality);
}

void Scheduler::fill_slots() {
  for (const auto& [job, id] : runnable_) {
    if (executors_.with_free_slots().empty()) return;
    Stage& stage = stages_.at(id);
    offer_slots(stage, [&](ExecutorId executor) {
      return stage.queue.take_retry(
          [&](int task) { return may_retry_on(stage.tasks[task], executor); });
    });
    offer_slots(stage, [&](ExecutorId executor) {
      const std::optional<int> task = stage.queue.take_local(executor);
      if (task) stage.last_local_launch = now_;
      return task;
    });
    offer_slots(stage, [&](ExecutorId) { return stage.queue.take_impatient(); });
    if (now_ - stage.last_local_launch >= limits_.locality_wait) {
      offer_slots(stage, [&](ExecutorId) { return stage.queue.take_patient(); });
    }
  }
}

// Goes round the executors, one slot of each at a time, so that a small stage is spread out.
template <class Take>
void Scheduler::offer_slots(Stage& stage, Take take) {
  const std::set<ExecutorId>& free = executors_.with_free_slots();
  for (bool launched = true; launched;) {
    launched = false;
    for (auto next = free.begin(); next != free.end() && !stage.queue.empty();) {
      const ExecutorId executor = *next++;
      if (const std::optional<int> task = take(executor)) {
        launch(stage, *task, executor);
        launched = true;
      }
    }
  }
}

// A task avoids the executors on which it has failed, unless that leaves none.
bool Scheduler::may_retry_on(const TaskState& task, ExecutorId executor) const {
  const auto has_failed_on = [&](ExecutorId id) {
    return std::ranges::count(task.failed_on, id) != 0;
  };
  return !has_failed_on(executor) || std::ranges::all_of(executors_.accepting(), has_failed_on);
}

void Scheduler::launch(Stage& stage, int task, ExecutorId executor) {
  const Job& job = jobs_.at(stage.owner());
  TaskState& state = stage.tasks[task];
  const AttemptId id = take_next(next_attempt_);
  state.running.push_back(id);
  executors_.take_slot(executor);
  attempts_.emplace(id, Attempt{id, executor, stage.id, task, now_});
  if (!stage.shuffle && job.end().definition->has_effects) handed_out_.insert(job.end().id);
  std::uint64_t allowance = kLargestResult;
  if (limits_.result_bytes != 0)
    allowance = std::min(allowance, limits_.result_bytes - job.result_bytes);
  effects_.commands.emplace_back(LaunchTask{executor, id, stage.id, job.plan, stage.end(),
                                            state.partition, state.attempts++, allowance});
  effects_.notices.emplace_back(
      TaskStarted{stage.id, state.partition, id, executor, state.running.size() > 1});
}

void Scheduler::kill(AttemptId id) {
  Attempt& attempt = attempts_.at(id);
  attempt.stage.reset();
  attempt.since = now_;
  effects_.commands.emplace_back(KillTask{attempt.executor, id});
}

void Scheduler::kill_attempts(Stage& stage, int task) {
  TaskState& state = stage.tasks[task];
  for (const AttemptId id : std::exchange(state.running, {})) {
    kill(id);
    effects_.notices.emplace_back(TaskKilled{stage.id, state.partition, id});
  }
}

}  // namespace iskra::detail
