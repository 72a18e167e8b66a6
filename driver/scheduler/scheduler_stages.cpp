// Which stages the scheduler's jobs need, and how stages and jobs end.
#include <fmt/core.h>

#include "driver/scheduler/planner.h"
#include "driver/scheduler/scheduler.h"

namespace iskra::detail {

const PlanNode& Scheduler::end_of(const Stage& stage) const {
  return jobs_.at(stage.owner()).plan->nodes[stage.end()];
}

bool Scheduler::is_done(const Stage& stage, int task) const {
  return stage.shuffle ? outputs_.shuffle(*stage.shuffle).outputs[task].has_value()
                       : jobs_.at(stage.owner()).results[task].has_value();
}

bool Scheduler::is_complete(const Stage& stage) const {
  return stage.shuffle ? outputs_.shuffle(*stage.shuffle).missing == 0
                       : jobs_.at(stage.owner()).missing_results == 0;
}

Scheduler::Stage& Scheduler::add_stage(const Plan& plan, int end,
                                       const std::vector<int>& partitions) {
  const PlanNode& node = plan.nodes[end];
  StageId id = next_stage_;
  if (node.definition->writes_shuffle())
    id = shuffle_stages_.try_emplace(node.shuffle(), id).first->second;
  Stage& stage = stages_[id];
  stage.ends[plan.id] = end;
  if (id != next_stage_) return stage;
  stage.id = take_next(next_stage_);
  if (node.definition->writes_shuffle()) {
    stage.shuffle = node.shuffle();  // Its tasks are listed if it ever runs.
  } else {
    for (const int partition : partitions) stage.tasks.push_back({partition});
  }
  return stage;
}

void Scheduler::activate(StageId first) {
  const auto is_cached = [this](const PlanNode& node) {
    return outputs_.blocks().is_fully_cached(node);
  };
  for (std::vector<StageId> needed{first}; !needed.empty();) {
    Stage& stage = stages_.at(needed.back());
    needed.pop_back();
    if (stage.state != Stage::State::kIdle || is_complete(stage)) continue;
    const Plan& plan = *jobs_.at(stage.owner()).plan;
    for (const int writer : shuffles_read(plan, stage.end(), is_cached)) {
      Stage& parent = stages_.at(shuffle_stages_.at(plan.nodes[writer].shuffle()));
      if (is_complete(parent)) continue;
      stage.state = Stage::State::kWaiting;
      parent.waiting_children.insert(stage.id);
      needed.push_back(parent.id);
    }
    if (stage.state == Stage::State::kIdle) make_runnable(stage);
  }
}

void Scheduler::make_runnable(Stage& stage) {
  const NodeDefinition& end = *end_of(stage).definition;
  if (stage.shuffle && stage.tasks.empty()) {
    for (int partition = 0; partition < end.partitions; ++partition)
      stage.tasks.push_back({partition});
  }
  stage.state = Stage::State::kRunnable;
  stage.last_local_launch = now_;
  stage.queue = {};
  runnable_.emplace(stage.owner(), stage.id);
  for (int task = 0; task < std::ssize(stage.tasks); ++task) {
    if (!is_done(stage, task)) enqueue(stage, task);
  }
  if (std::exchange(stage.announced, true)) return;
  effects_.notices.emplace_back(StageStarted{stage.id, describe(end), stage.queue.size()});
}

void Scheduler::deactivate(Stage& stage, bool complete) {
  for (int task = 0; task < std::ssize(stage.tasks); ++task) kill_attempts(stage, task);
  stage.state = Stage::State::kIdle;
  stage.queue = {};
  runnable_.erase({stage.owner(), stage.id});
  if (std::exchange(stage.announced, false)) {
    effects_.notices.emplace_back(StageEnded{stage.id, complete});
  }
}

void Scheduler::complete_map_stage(Stage& stage) {
  deactivate(stage, true);
  for (const StageId id : std::exchange(stage.waiting_children, {})) {
    const auto child = stages_.find(id);
    if (child == stages_.end() || child->second.state != Stage::State::kWaiting) continue;
    child->second.state = Stage::State::kIdle;
    activate(id);
  }
  std::vector<JobId> served;
  for (const auto& [job, end] : stage.ends) {
    if (jobs_.at(job).stages.back() == stage.id) served.push_back(job);
  }
  for (const JobId job : served) finish_job({job});
}

void Scheduler::replan() {
  runnable_.clear();
  for (auto& [id, stage] : stages_) {
    stage.state = Stage::State::kIdle;
    stage.waiting_children.clear();
  }
  for (const auto& [id, job] : jobs_) activate(job.stages.back());
  for (auto& [id, stage] : stages_) {
    if (stage.state == Stage::State::kIdle && stage.announced) deactivate(stage, false);
  }
}

void Scheduler::fail_jobs_of(const Stage& stage, const std::string& problem) {
  const std::string cause =
      fmt::format("stage {} ({}): {}", raw(stage.id), describe(*end_of(stage).definition), problem);
  const std::map<JobId, int> victims = stage.ends;  // The stage goes with the last of them.
  for (const auto& [job, end] : victims)
    finish_job({job, fmt::format("job {} failed in {}", raw(job), cause)});
}

void Scheduler::fail_all_jobs(const std::string& problem) {
  while (!jobs_.empty()) {
    const JobId job = jobs_.begin()->first;
    finish_job({job, fmt::format("job {} failed: {}", raw(job), problem)});
  }
}

void Scheduler::finish_job(FinishJob finish) {
  const JobId id = finish.job;
  Job& job = jobs_.at(id);
  executor_failures_ = 0;
  if (!finish.error && job.end().definition->writes_shuffle()) {
    finish.results.push_back(encoded(outputs_.shuffle(job.end().shuffle()).block_bytes));
  }
  for (std::optional<std::string>& result : job.results) {
    if (!finish.error && result) finish.results.push_back(std::move(*result));
  }
  for (auto& [task, updates] : job.accumulators) {
    for (AccumulatorUpdate& update : updates) finish.accumulators.push_back(std::move(update));
  }
  for (const StageId stage_id : job.stages) {
    Stage& stage = stages_.at(stage_id);
    if (stage.ends.size() > 1) {
      stage.ends.erase(id);
      must_replan_ = true;  // It has a new owner, which may not need it.
      continue;
    }
    deactivate(stage, false);
    if (stage.shuffle) shuffle_stages_.erase(*stage.shuffle);
    stages_.erase(stage_id);
  }
  jobs_.erase(id);
  effects_.notices.emplace_back(JobEnded{id, finish.error, finish.cancelled});
  effects_.commands.emplace_back(std::move(finish));
}

}  // namespace iskra::detail
