#include "driver/scheduler/scheduler.h"

#include <fmt/format.h>

#include "driver/scheduler/jobs/join_planner.h"
#include "driver/scheduler/jobs/shuffle_input.h"

namespace iskra::detail::scheduling {
namespace {

std::optional<std::string> error_of(const TaskOutcome& outcome) {
  if (const auto* failure = std::get_if<TaskFailure>(&outcome)) return failure->message;
  if (const auto* failure = std::get_if<FetchFailure>(&outcome)) return failure->message;
  if (const auto* failure = std::get_if<MissingBlock>(&outcome)) return failure->message;
  if (std::holds_alternative<OversizedResult>(outcome)) return "its result is too large";
  return std::nullopt;
}

}  // namespace

Scheduler::Scheduler(const SchedulerLimits& limits, TaskPlanner planner)
    : graph_(outputs_, std::move(planner)),
      attempts_(limits.first_attempt),
      progress_(graph_, outputs_),
      failures_(limits, executors_),
      rollback_(outputs_, graph_),
      resumption_(outputs_, failures_),
      placement_(limits.locality_wait, executors_, graph_, outputs_, failures_),
      speculator_(limits.speculation),
      timeouts_(limits, attempts_, executors_, graph_),
      decommissioner_(outputs_, executors_),
      shared_volume_(limits.shared_volume),
      adaptive_(limits.adaptive),
      has_journal_(limits.has_journal) {}

Effects Scheduler::step(Time now, Event event) {
  now_ = now;
  effects_.notices.reserve(2);  // The usual step ends one attempt and starts another.
  try {
    std::visit([this](auto& held) { on(held); }, event);
    if (must_replan_) replan();
    for (const Assignment& assignment : placement_.assign(now_)) launch(assignment);
  } catch (const std::exception& error) {
    recover(fmt::format("internal error in Iskra's scheduler: {}; please report it", error.what()));
  }
  must_replan_ = false;
  free_ended();
  for (const Command& command : effects_.commands) {
    if (const auto* drop = std::get_if<DropRdd>(&command)) notify(*drop);
  }
  return std::exchange(effects_, {});
}

Load Scheduler::load() const {
  Load load{.running = std::ssize(attempts_.all()),
            .waiting = placement_.waiting(),
            .executors = static_cast<int>(executors_.accepting().size())};
  for (const ExecutorId id : executors_.with_free_slots()) {
    const ExecutorTable::Entry& executor = executors_.at(id);
    if (executor.running == 0 && !outputs_.blocks().holds_any(id)) {
      load.idle.emplace_back(id, executor.idle_since);
    }
  }
  return load;
}

bool Scheduler::idle() const {
  return unanswered_.empty() && graph_.empty() && attempts_.empty() && placement_.empty() &&
         speculator_.empty() && progress_.empty() && failures_.has_no_jobs();
}

// ---- Events

void Scheduler::on(JobSubmitted& event) { start_job(event, {}); }

void Scheduler::on(JobResumed& event) { start_job(event.job, std::move(event.tasks)); }

void Scheduler::on(JobAborted& event) {
  if (Job* const job = graph_.find_job(event.job)) {
    finish_job(*job, {.error = event.reason, .cancelled = event.cancelled});
  }
}

void Scheduler::on(ExecutorJoined& event) {
  if (executors_.add(event, now_)) notify(std::move(event));
}

void Scheduler::on(ExecutorUnreachable& event) { executors_.withdraw(event.executor); }

void Scheduler::on(ExecutorLeaving& event) {
  if (!executors_.withdraw(event.executor)) return;
  decommissioner_.begin(event.executor, event.reason);
  notify(event);
}

void Scheduler::on(ExecutorLost& event) {
  if (!executors_.remove(event.executor)) return;
  decommissioner_.forget(event.executor);
  failures_.forget(event.executor);
  outputs_.remove_executor(event.executor);
  notify(event);
  must_replan_ = true;
  const TaskFailure failure{"the executor " + event.reason};
  for (const AttemptId id : attempts_.on_executor(event.executor)) {
    const Attempt attempt = attempts_.remove(id).value();
    if (!attempt.is_live()) continue;
    notify_finished(attempt, failure.message);
    attempts_.note_started(attempt, attempt.count);
    if (FailurePolicy::counts_against(event, id)) fail(attempt, failure);
  }
  if (!graph_.has_jobs()) return;
  if (const auto problem = failures_.executor_lost(event)) abort_all_jobs(*problem);
}

void Scheduler::on(OutputMoved& event) {
  decommissioner_.end_move(event, attempts_.next_id());
  // The copy may have arrived after its shuffle was dropped, and would then stay for ever.
  if (!outputs_.knows(event.move.shuffle)) emit(DropRdd{RddId{raw(event.move.shuffle)}});
}

void Scheduler::on(TaskEnded& event) {
  const std::optional<Attempt> attempt = attempts_.remove(event.attempt);
  if (!attempt) return;  // The report is repeated, or its executor has been lost since.
  executors_.free_slot(attempt->executor, now_);
  for (const BlockCopy& copy : event.gone) {
    outputs_.blocks().remove(copy);
    notify(BlockGone{copy.block, copy.holder});
  }
  if (!attempt->is_live()) return;
  auto* const success = std::get_if<TaskSuccess>(&event.outcome);
  if (success != nullptr) count_shuffled_rows(*attempt, *success, outputs_, event.metrics);
  notify_finished(*attempt, error_of(event.outcome), event.metrics,
                  success != nullptr ? static_cast<int>(success->results.size()) : 0);
  attempts_.note_started(*attempt, event.last_started + 1);
  if (attempt->restores) {
    end_restoring(*attempt, success != nullptr);
  } else if (success != nullptr) {
    succeed(*attempt, *success);
  } else if (const auto* const failure = std::get_if<TaskFailure>(&event.outcome)) {
    fail(*attempt, *failure, event.last_started);
  } else if (const auto* const fetch = std::get_if<FetchFailure>(&event.outcome)) {
    fail_fetch(*attempt, *fetch);
  } else if (const auto* const missing = std::get_if<MissingBlock>(&event.outcome)) {
    must_replan_ = true;  // The stages that the block had made unnecessary are needed again.
    cut_into_partitions(*attempt);
    apply(failures_.block_missing(*attempt, *missing, event.gone), *attempt->stage);
  } else if (std::holds_alternative<OversizedResult>(event.outcome)) {
    apply(failures_.result_too_large(), *attempt->stage);
  }
}

void Scheduler::on(RddUnpersisted& event) {
  if (outputs_.blocks().remove_copies(event.rdd)) emit(DropRdd{event.rdd});
  resumption_.forget(event.rdd);
  must_replan_ = true;
}

void Scheduler::on(LineageCut& event) { outputs_.cut_lineage(event.rdd); }

void Scheduler::on(RddsReleased& event) {
  for (const RddId rdd : event.rdds) {
    rollback_.release(rdd);
    resumption_.forget(rdd);
    if (outputs_.release(rdd)) emit(DropRdd{rdd});
  }
}

void Scheduler::on(Tick& event) {
  enforce_timeouts();
  speculate();
  for (Command& command : decommissioner_.advance(attempts_.oldest())) emit(std::move(command));
  notify(event);
}

// ---- The outcomes of attempts

void Scheduler::succeed(const Attempt& attempt, TaskSuccess& success) {
  Stage& stage = *attempt.stage;
  const auto count = static_cast<int>(success.results.size());
  if (count < 1 || count > attempt.count)
    throw std::logic_error("a task has a wrong count of results");
  if (const auto conflict = rollback_.check_blocks(stage, success.blocks)) {
    return resolve(*conflict, attempt);
  }
  for (const BlockUse& use : success.blocks) {
    outputs_.blocks().record(use, attempt.executor);
    if (use.kept) notify(BlockKept{use.block, attempt.executor, use.bytes});
  }
  kill(attempts_.live(stage, attempt.task));  // Of two speculative attempts, the first one wins.
  speculator_.record_success(attempt, now_);
  apply(failures_.task_succeeded(attempt), stage);
  if (has_journal_) {
    if (std::optional<FinishedTask> task = resumption_.describe(attempt, success)) {
      emit(RecordTask{stage.last_node().id, std::move(*task)});
    }
    resumption_.drop_repeated_updates(stage, attempt.partition, success);
  }
  stage.job().add_accumulators(stage.last_node().id, attempt.partition, success);
  for (const TaskId rest : StageGraph::cut_task(stage, attempt.task, count)) enqueue(stage, rest);

  if (stage.shuffle) {
    register_map_output(attempt, success);
  } else if (failures_.has_room_for(stage.job(), success)) {
    stage.job().add_results(attempt.partition, std::move(success.results));
  } else {
    apply(failures_.result_too_large(), stage);
  }
  // A rollback or the result's size may have failed the stage's last job.
  if (!stage.has_ended() && graph_.is_complete(stage)) complete_stage(stage);
}

// A copy that cannot be restored spends no budget, because it can fail only once.
void Scheduler::end_restoring(const Attempt& attempt, bool has_succeeded) {
  Stage& stage = *attempt.stage;
  const ShuffleId shuffle = stage.shuffle.value();
  const int map = raw(attempt.partition);
  kill(attempts_.live(stage, attempt.task));
  if (has_succeeded && outputs_.copy_of(shuffle, map)) {
    outputs_.add_restored_output(shuffle, map, place_of(attempt));
    if (graph_.is_complete(stage)) complete_stage(stage);
  } else {
    outputs_.forget_copy(shuffle, map);
    must_replan_ = true;  // The stage needs its input after all.
  }
}

void Scheduler::register_map_output(const Attempt& attempt, const TaskSuccess& success) {
  const Stage& stage = *attempt.stage;
  const ShuffleId shuffle = stage.shuffle.value();
  const int map = raw(attempt.partition);
  const auto registered =
      outputs_.add_map_output(shuffle, map, place_of(attempt), success, attempt.is_whole);
  if (outputs_.remove_mismatched_pieces(shuffle, map)) must_replan_ = true;
  if (registered == OutputTracker::Registered::kChanged) {
    roll_back(outputs_.derived_from({stage.last_node().id}),
              {stage.name(), attempt.partition_number()});
  }
}

// Each partition of a task that fails gets a task of its own, and so attempts of its own. Otherwise
// a long task would rarely get through partitions that each fail now and then. A failure that names
// no partition, such as a crash, then counts against none.
void Scheduler::fail(const Attempt& attempt, const TaskFailure& failure,
                     std::optional<int> position) {
  const Stage& stage = *attempt.stage;
  const PartitionIndex failed{raw(attempt.partition) +
                              std::clamp(position.value_or(0), 0, attempt.count - 1)};
  Attempt blamed = attempt;
  const bool is_cut = attempt.count > 1 && !graph_.is_fixed(stage, attempt.task);
  if (is_cut) blamed.partition = failed;
  if (!is_cut || position) apply(failures_.task_failed(blamed, failed, failure), stage);
  cut_into_partitions(attempt);
  enqueue(stage, attempt.task);
}

void Scheduler::cut_into_partitions(const Attempt& attempt) {
  Stage& stage = *attempt.stage;
  if (attempt.count == 1 || stage.has_ended() || graph_.is_fixed(stage, attempt.task)) return;
  kill(attempts_.live(stage, attempt.task));  // A speculative twin would cover the new tasks too.
  for (const TaskId rest : StageGraph::cut_task(stage, attempt.task, 1)) enqueue(stage, rest);
}

void Scheduler::fail_fetch(const Attempt& attempt, const FetchFailure& failure) {
  must_replan_ = true;  // That also queues the task again, once its input exists.
  // The output may have moved or been computed again since the attempt was told where to look.
  if (!outputs_.is_at(failure.shuffle, failure.map, {failure.holder, failure.attempt})) return;
  // The damage may be older than the copy, which would then be restored again and again.
  if (failure.is_damaged) outputs_.forget_copy(failure.shuffle, failure.map);
  auto [lost, verdict] = failures_.fetch_failed(attempt, failure);
  if (lost == FailurePolicy::LostOutputs::kThatOne) {
    outputs_.remove_output(failure.shuffle, failure.map);
  } else if (lost == FailurePolicy::LostOutputs::kAllOfItsHolder) {
    outputs_.remove_outputs(failure.shuffle, failure.holder);
  }
  apply(std::move(verdict), *attempt.stage);
}

// ---- Verdicts

void Scheduler::apply(FailurePolicy::Verdict verdict, const Stage& stage) {
  for (ExecutorLeaving& excluded : verdict.exclude) {
    on(excluded);
    emit(ReplaceExecutor{excluded.executor});
  }
  if (!verdict.abort_stage) return;
  const std::string cause =
      fmt::format("stage {} ({}): {}", raw(stage.id), stage.name(), *verdict.abort_stage);
  for (Job* const job : StageGraph::jobs_of(stage)) {
    finish_job(*job, {.error = fmt::format("job {} failed in {}", raw(job->id()), cause)});
  }
}

void Scheduler::resolve(const Rollback::BlockConflict& conflict, const Attempt& attempt) {
  const Stage& stage = *attempt.stage;
  if (!conflict.invalid.empty()) {
    auto verdict = failures_.block_changed(stage.job(), conflict.block, conflict.cause);
    roll_back(conflict.invalid, conflict.cause);
    apply(std::move(verdict), stage);
  }
  if (stage.has_ended()) return;
  announce_loss(stage);  // Listeners have just been told of this success.
  if (stage.has_effects()) {
    // The task has already had its effects, from rows that do not count, so it cannot run again.
    rollback_.mark_outdated(stage.job(), conflict.cause);
    fail_if_outdated(stage.job());
  } else {
    enqueue(stage, attempt.task);
  }
}

void Scheduler::roll_back(const std::set<RddId>& rdds, const RolledBack& cause) {
  notify(cause);
  must_replan_ = true;
  const Rollback::Consequences consequences = rollback_.roll_back(rdds, cause);
  for (const Stage* const stage : consequences.kill) kill(attempts_.live(*stage));
  for (const RddId rdd : consequences.drop) emit(DropRdd{rdd});
  for (Job* const job : consequences.reset) fail_if_outdated(*job);
}

void Scheduler::enforce_timeouts() {
  const auto end_executors = [this](std::vector<ExecutorLost> losses) {
    for (ExecutorLost& loss : losses) {
      executors_.withdraw(loss.executor);
      emit(RemoveExecutor{std::move(loss)});
    }
  };
  end_executors(timeouts_.reap_timed_out(now_));
  for (const AttemptId id : timeouts_.expired(now_)) {
    const Attempt attempt = attempts_.at(id);
    if (!attempt.is_live()) continue;  // An earlier timeout in this loop has failed its job.
    const TaskFailure failure = timeouts_.time_out(attempt);
    // Listeners see a timeout as a failure, so there is no TaskKilled.
    notify_finished(attempt, failure.message);
    attempts_.note_started(attempt, attempt.count);
    attempts_.kill(id, now_);
    emit(KillTask{attempt.executor, id});
    fail(attempt, failure);
  }
  Timeouts::Reaping reaping = timeouts_.reap_killed(now_);
  end_executors(std::move(reaping.end_executors));
  if (reaping.abort_jobs) abort_all_jobs(*reaping.abort_jobs);
}

void Scheduler::speculate() {
  if (executors_.with_free_slots().empty()) return;
  for (const Attempt& slow : speculator_.stragglers(attempts_, placement_, now_)) {
    if (const std::optional<Assignment> assignment = placement_.assign_speculative(slow)) {
      speculator_.record_speculation(slow);
      launch(*assignment);
    }
  }
}

// ---- Attempts

void Scheduler::enqueue(const Stage& stage, TaskId task) {
  // A stage that is not runnable queues its tasks when it becomes so, and a task that still has a
  // live attempt is queued if that one fails.
  if (stage.is_runnable() && !attempts_.is_running(stage, task)) placement_.enqueue(stage, task);
}

void Scheduler::launch(const Assignment& assignment) {
  const Stage& stage = *assignment.stage;
  const PartitionIndex first = stage.tasks[raw(assignment.task)].first;
  // If an RDD of the stage has been cached or checkpointed since its shuffle was split, the first
  // piece of a partition computes all of it, and the others nothing.
  const bool is_whole = stage.maps_of(first) && splittable_join(stage) == nullptr;
  const auto copy = stage.shuffle ? outputs_.copy_of(*stage.shuffle, raw(first)) : nullptr;
  const Attempt& attempt = attempts_.launch(assignment, is_whole, copy != nullptr, now_);
  if (stage.has_effects()) rollback_.mark_handed_out(stage.job());
  LaunchTask task{.executor = attempt.executor,
                  .attempt = attempt.id,
                  .stage = stage.id,
                  .plan = stage.job().plan(),
                  .node = stage.end(),
                  .attempt_number = attempt.number,
                  .result_limit = failures_.result_limit(stage.job()),
                  .map = raw(first),
                  .piece = is_whole ? std::nullopt : stage.maps_of(first),
                  .is_empty = is_whole && !stage.starts_partition(first),
                  .adapts_joins = adaptive_,
                  .restore = copy};
  for (int i = 0; i < attempt.count; ++i) {
    task.partitions.push_back(stage.partition_number(PartitionIndex{raw(first) + i}));
  }
  if (attempt.count > 1 && !graph_.is_fixed(stage, attempt.task)) task.time_slice = kTimeSlice;
  emit(std::move(task));
  notify(TaskStarted{stage.id, attempt.partition_number(), attempt.id, attempt.executor,
                     attempt.is_speculative, attempt.count});
}

void Scheduler::kill(const std::vector<AttemptId>& ids) {
  for (const AttemptId id : ids) {
    const Attempt attempt = attempts_.at(id);
    attempts_.kill(id, now_);
    emit(KillTask{attempt.executor, id});
    notify(TaskKilled{attempt.stage->id, attempt.partition_number(), id});
  }
}

void Scheduler::notify_finished(const Attempt& attempt, std::optional<std::string> error,
                                const TaskMetrics& metrics, int partitions) {
  notify(TaskFinished{attempt.stage->id, attempt.partition_number(), attempt.id, attempt.executor,
                      now_ - attempt.since, std::move(error), metrics,
                      progress_.count_done(*attempt.stage, attempt.partition, partitions),
                      attempt.restores});
}

// ---- Stages and jobs

void Scheduler::start_job(const JobSubmitted& submitted, std::vector<FinishedTask> earlier) {
  unanswered_.insert(submitted.plan->id);
  outputs_.add_plan(*submitted.plan);
  JobStarted notice = graph_.add_job(submitted);
  Job& job = *graph_.find_job(submitted.plan->id);
  if (earlier.empty()) {
    notify(std::move(notice));
  } else {
    take_up(job, std::move(earlier), std::move(notice));
  }
  if (fail_if_outdated(job)) return;
  Stage& last = graph_.last_stage(job);
  if (graph_.is_complete(last)) {
    finish_job(job);
  } else {
    start_stages(graph_.activate(last));
  }
}

void Scheduler::take_up(Job& job, std::vector<FinishedTask> earlier, JobStarted notice) {
  const std::vector<Resumption::Outcome> outcomes =
      resumption_.take_up(graph_.stages_of(job), std::move(earlier), [this](Stage& stage) {
        if (adaptive_) split_if_skewed(stage);
      });
  std::set<StageId> finished;
  for (const Resumption::Outcome& outcome : outcomes) {
    const Stage& stage = *outcome.stage;
    const bool is_finished = outcome.partitions == stage.partitions;
    if (is_finished) finished.insert(stage.id);
    if (!stage.shuffle && (is_finished || (stage.has_effects() && outcome.tasks > 0))) {
      rollback_.mark_handed_out(job);
    }
  }
  for (StageInfo& stage : notice.stages) stage.complete |= finished.contains(stage.id);
  notify(std::move(notice));
  for (const Resumption::Outcome& outcome : outcomes) {
    notify(Resumed{describe(outcome), outcome.tasks, outcome.refused > 0, outcome.stage->id});
  }
}

void Scheduler::replan() {
  const StageGraph::Replanned stages = graph_.replan();
  for (const Stage* const stage : graph_.needed_stages()) {
    if (!stage->is_runnable()) announce_loss(*stage);
  }
  start_stages(stages.runnable);
  for (Stage* const stage : stages.unneeded) stop_stage(*stage, /*complete=*/false);
}

void Scheduler::start_stages(const std::vector<Stage*>& stages) {
  for (Stage* const stage : stages) {
    if (adaptive_) split_if_skewed(*stage);
    const int slots = adaptive_ ? std::max(executors_.slots(), 1) : 0;
    StageGraph::MissingWork missing = graph_.plan_missing(*stage, slots);
    put_largest_first(*stage, missing.tasks, outputs_, slots);
    placement_.open_queue(*stage, now_);
    for (const TaskId task : missing.tasks) enqueue(*stage, task);
    announce_loss(*stage);
    if (stage->announced) continue;
    notify(StageStarted{stage->id, stage->name(), progress_.missing(*stage)});
    stage->announced = true;
    if (adaptive_) announce_choices(*stage, missing);
    if (auto skew = find_skew(*stage, missing.tasks, outputs_)) notify(std::move(*skew));
  }
}

void Scheduler::announce_loss(const Stage& stage) {
  if (std::optional<OutputLost> loss = progress_.take_loss(stage)) notify(std::move(*loss));
}

// The choice is made once, before anything of the stage is computed, and then holds for good.
void Scheduler::split_if_skewed(Stage& stage) {
  if (stage.pieces || !stage.tasks.empty()) return;
  if (stage.shuffle && outputs_.has_records(*stage.shuffle)) return;
  const PieceList pieces = plan_pieces(stage, outputs_);
  if (!pieces) return;
  if (stage.shuffle) outputs_.split(*stage.shuffle, pieces);
  StageGraph::split(stage, pieces);
}

void Scheduler::announce_choices(const Stage& stage, const StageGraph::MissingWork& work) {
  std::vector<std::string> choices = describe_joins(stage, outputs_);
  if (work.packed_tasks > 0) {
    choices.push_back(fmt::format("{} small partitions are packed into {} tasks",
                                  work.packed_partitions, work.packed_tasks));
  }
  if (choices.empty()) return;
  const PlanNode& end = stage.last_node();
  const bool is_own_rdd = stage.shuffle || end.parents.empty();
  notify(TasksPlanned{stage.id, is_own_rdd ? end.id : stage.plan().nodes[end.parents[0]].id,
                      fmt::format("{}", fmt::join(choices, "; "))});
}

void Scheduler::stop_stage(Stage& stage, bool complete) {
  kill(attempts_.live(stage));
  graph_.deactivate(stage);
  placement_.close_queue(stage.id);
  if (std::exchange(stage.announced, false)) notify(StageEnded{stage.id, complete});
}

void Scheduler::complete_stage(Stage& stage) {
  if (!stage.shuffle) rollback_.mark_handed_out(stage.job());
  stop_stage(stage, /*complete=*/true);
  start_stages(graph_.activate_children(stage));
  for (Job* const job : graph_.jobs_ending_in(stage)) finish_job(*job);
}

void Scheduler::abort_all_jobs(const std::string& problem) {
  for (Job* const job : graph_.jobs()) {
    finish_job(*job, {.error = fmt::format("job {} failed: {}", raw(job->id()), problem)});
  }
}

bool Scheduler::fail_if_outdated(Job& job) {
  std::optional<std::string> error = rollback_.outdated_error(job);
  if (!error) return false;
  finish_job(job, {.error = std::move(error), .input_changed = true});
  return true;
}

void Scheduler::finish_job(Job& job, FinishJob outcome) {
  outcome.job = job.id();
  outcome.accumulators = job.take_accumulators();
  if (!outcome.error && job.last_node().definition->writes_shuffle()) {
    outcome.results = {encoded(outputs_.shuffle(job.last_node().shuffle()).partition_bytes)};
  } else if (!outcome.error) {
    outcome.results = job.take_results();
  }
  const StageGraph::EndedJob ended = graph_.end_job(job);
  for (Stage* const stage : ended.stages) stop_stage(*stage, /*complete=*/false);
  if (ended.shared_stages) must_replan_ = true;
  answer(std::move(outcome));
}

void Scheduler::answer(FinishJob outcome) {
  const JobId job = outcome.job;
  failures_.job_ended(job);
  notify(JobEnded{job, outcome.error, outcome.cancelled});
  emit(std::move(outcome));
  unanswered_.erase(job);
}

// ---- The end of a step

// The exception may have struck between any two changes, so this relies on as little as it can. The
// commands and notices from before the exception stand, since the parts have recorded them as done.
void Scheduler::recover(const std::string& problem) {
  emit(LogInternalError{problem});
  // Slots are counted anew, because Placement takes them before their attempts are launched.
  executors_.free_all_slots();
  for (const auto& [id, attempt] : std::map(attempts_.all())) {
    if (attempt.is_live()) kill({id});
    if (executors_.contains(attempt.executor)) {
      executors_.take_slot(attempt.executor);
    } else {
      attempts_.remove(id);  // The event was the loss of its executor, so no report will come.
    }
  }
  for (Stage* const stage : graph_.end_all()) {
    if (std::exchange(stage->announced, false)) notify(StageEnded{stage->id, false});
  }
  for (const RddId rdd : rollback_.roll_back_everything()) emit(DropRdd{rdd});
  while (!unanswered_.empty()) {
    const JobId job = *unanswered_.begin();
    answer({job, fmt::format("job {} failed: {}", raw(job), problem)});
  }
}

void Scheduler::free_ended() {
  for (const StageId stage : graph_.free_ended()) {
    attempts_.forget(stage);
    failures_.forget(stage);
    placement_.close_queue(stage);
    progress_.forget(stage);
    resumption_.forget(stage);
    speculator_.forget(stage);
  }
}

}  // namespace iskra::detail::scheduling
