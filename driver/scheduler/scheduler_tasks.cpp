// What the scheduler does when a task ends.
#include <fmt/core.h>

#include "driver/scheduler/scheduler.h"

namespace iskra::detail {
namespace {

constexpr int kMostStrikes = 3;
constexpr int kMostSingleLosses = 8;

std::optional<std::string> error_of(const TaskOutcome& outcome) {
  if (const auto* failure = std::get_if<TaskFailure>(&outcome)) return failure->message;
  if (const auto* failure = std::get_if<FetchFailure>(&outcome)) return failure->message;
  if (std::holds_alternative<OversizedResult>(outcome)) return "its result is too large";
  return std::nullopt;
}

}  // namespace

void Scheduler::on(TaskEnded& event) {
  const auto known = attempts_.extract(event.attempt);
  if (!known) return;  // Late, or repeated.
  const Attempt& attempt = known.mapped();
  executors_.free_slot(attempt.executor, now_);
  for (const BlockCopy& copy : event.gone) {
    outputs_.blocks().remove(copy);
    effects_.notices.emplace_back(BlockGone{copy.block, copy.holder});
  }
  Stage* const stage = detach(attempt, error_of(event.outcome), event.metrics);
  if (stage == nullptr) return;
  const auto* const failure = std::get_if<FetchFailure>(&event.outcome);
  const auto has_left = [&](auto& copy) { return !executors_.accepting().contains(copy.holder); };
  if (failure != nullptr && failure->map < 0 && std::ranges::any_of(event.gone, has_left)) {
    must_replan_ = true;  // A cached block went with its executor, which spends no budget.
    return;
  }
  std::visit([&](auto& outcome) { on(*stage, attempt, outcome); }, event.outcome);
}

// Takes the attempt from its stage, and returns that; null if it was killed before.
Scheduler::Stage* Scheduler::detach(const Attempt& attempt, std::optional<std::string> error,
                                    const TaskMetrics& metrics) {
  if (!attempt.stage) return nullptr;
  Stage& stage = stages_.at(*attempt.stage);
  TaskState& task = stage.tasks[attempt.task];
  std::erase(task.running, attempt.id);
  task.running.shrink_to_fit();
  effects_.notices.emplace_back(TaskFinished{stage.id, task.partition, attempt.id, attempt.executor,
                                             now_ - attempt.since, std::move(error), metrics});
  return &stage;
}

void Scheduler::on(Stage& stage, const Attempt& attempt, TaskSuccess& outcome) {
  if (!accept_blocks(stage, attempt, outcome.blocks)) return;
  settle_success(stage, attempt);
  const PlanNode& end = end_of(stage);
  auto& accumulators = jobs_.at(stage.owner()).accumulators;
  const auto keep = [&](PartitionOf place, std::vector<AccumulatorUpdate>& updates) {
    accumulators.erase(place);
    if (!updates.empty()) accumulators.emplace(place, std::move(updates));
  };
  keep({end.id, attempt.task}, outcome.accumulators);
  for (BlockUse& use : outcome.blocks) {
    if (use.built) keep(use.block, use.accumulators);
  }
  if (!stage.shuffle) return add_result(stage, attempt.task, std::move(outcome.result));
  const MapOutput output{limits_.shared_volume ? kSharedVolume : attempt.executor, attempt.id};
  const StageId id = stage.id;
  if (!outputs_.add_map_output(*stage.shuffle, attempt.task, output, outcome)) {
    roll_back(outputs_.derived_from({end.id}), {describe(*end.definition), attempt.task});
  }
  // A rollback can fail the last job that had the stage.
  if (stages_.contains(id) && is_complete(stage)) complete_map_stage(stage);
}

// What a success says about the task and about executors.
void Scheduler::settle_success(Stage& stage, const Attempt& attempt) {
  kill_attempts(stage, attempt.task);
  TaskState& task = stage.tasks[attempt.task];
  stage.fetch_failures = stage.single_losses = task.lost_blocks = 0;
  stage.unread.erase(attempt.executor);
  if (!std::exchange(task.has_succeeded, true)) executor_failures_ = 0;
  if (limits_.speculation) stage.durations.push_back(now_ - attempt.since);
  for (const ExecutorId other : std::set(task.failed_on.begin(), task.failed_on.end())) {
    if (other == attempt.executor || !executors_.contains(other)) continue;
    if (++executors_.at(other).strikes < kMostStrikes) continue;
    set_aside(other, fmt::format("it failed {} tasks in a row that others finished", kMostStrikes));
  }
  task.failed_on.clear();
  ExecutorTable::Entry& executor = executors_.at(attempt.executor);
  executor.has_succeeded = true;
  executor.strikes = 0;
}

void Scheduler::add_result(Stage& stage, int task, std::string result) {
  Job& job = jobs_.at(stage.owner());
  job.result_bytes += result.size();
  if (limits_.result_bytes != 0 && job.result_bytes > limits_.result_bytes)
    return refuse_result(stage);
  job.results[task] = std::move(result);
  if (--job.missing_results > 0) return;
  handed_out_.insert(job.end().id);
  deactivate(stage, true);
  finish_job({stage.owner()});
}

void Scheduler::on(Stage& stage, const Attempt& attempt, const TaskFailure& outcome) {
  TaskState& task = stage.tasks[attempt.task];
  task.failed_on.push_back(attempt.executor);
  const auto failures = std::ssize(task.failed_on);
  if (failures >= limits_.task_attempts) {
    const std::string where = failures == 1 ? fmt::format("on executor {}", raw(attempt.executor))
                                            : fmt::format("{} times, last on executor {}", failures,
                                                          raw(attempt.executor));
    return fail_jobs_of(
        stage, fmt::format("partition {} failed {}: {}", task.partition, where, outcome.message));
  }
  // With no other executor to show whose fault it is, the last attempt goes to a new one.
  if (failures == limits_.task_attempts - 1 &&
      executors_.accepting() == std::set{attempt.executor} &&
      !executors_.at(attempt.executor).has_succeeded) {
    set_aside(attempt.executor, "it has failed every task");
  }
  enqueue(stage, attempt.task);
}

void Scheduler::on(Stage& stage, const Attempt& attempt, const FetchFailure& outcome) {
  must_replan_ = true;
  int losses = 0;
  if (outcome.map < 0) {
    losses = ++stage.tasks[attempt.task].lost_blocks;
  } else if (outputs_.is_at(outcome.shuffle, outcome.map, {outcome.holder, outcome.attempt}) &&
             !blame_reader(stage, attempt.executor, outcome.holder)) {
    losses = lose_map_output(stage, outcome);
  }
  if (losses < limits_.stage_attempts) return;
  fail_jobs_of(stage, fmt::format("its input was lost {} times in a row; last, on executor {}, {}",
                                  losses, raw(attempt.executor), outcome.message));
}

// An executor that can read from no peer would otherwise have them all set aside.
bool Scheduler::blame_reader(Stage& stage, ExecutorId reader, ExecutorId holder) {
  if (!limits_.can_replace_executors || holder == reader ||
      !executors_.accepting().contains(holder)) {
    return false;
  }
  std::set<ExecutorId>& holders = stage.unread[reader];
  holders.insert(holder);
  if (holders.size() < 2) return false;
  set_aside(reader, "it could not read from two of its peers");
  return true;
}

// Returns how often in a row the stage has lost input, or zero if this loss does not count.
int Scheduler::lose_map_output(Stage& stage, const FetchFailure& failure) {
  const bool shared = failure.holder == kSharedVolume;
  if (shared && ++stage.single_losses <= kMostSingleLosses) {
    outputs_.remove_output(failure.shuffle, failure.map);
    return 0;
  }
  outputs_.remove_outputs(failure.shuffle, failure.holder);
  // Once the stage waits, its other tasks tell of the same loss. One that leaves is no news.
  if (stage.state != Stage::State::kRunnable) return 0;
  if (!shared && !executors_.accepting().contains(failure.holder)) return 0;
  if (!stage.distrusted.insert(failure.holder).second) {
    set_aside(failure.holder, "its map output could not be read twice");
  }
  return ++stage.fetch_failures;
}

void Scheduler::on(Stage& stage, const Attempt& /*attempt*/, const OversizedResult& /*outcome*/) {
  refuse_result(stage);
}

void Scheduler::refuse_result(const Stage& stage) {
  fail_jobs_of(
      stage,
      fmt::format(
          "its results are larger than iskra.driver.maxResultSize ({} bytes) or than 2 GiB in one "
          "partition; save them instead, read them with to_local_iterator, or raise the setting",
          limits_.result_bytes));
}

}  // namespace iskra::detail
