#include "driver/scheduler/jobs/stage_graph.h"

#include <algorithm>
#include <stdexcept>

#include "driver/scheduler/planner.h"

namespace iskra::detail::scheduling {
namespace {

TaskId add_task(Stage& stage, const TaskSpec& spec) {
  const TaskId task{static_cast<int>(stage.tasks.size())};
  stage.tasks.push_back(spec);
  for (int i = 0; i < spec.count; ++i) stage.task_of.at(raw(spec.first) + i) = task;
  return task;
}

// Gives the stage the planned tasks. A wrong plan would hang the job or compute a partition twice,
// so it is checked here. If the tasks are as long as the partitions are many, and leave none of
// them out, they cannot overlap or hold another.
void add_tasks(Stage& stage, const std::vector<TaskSpec>& tasks,
               std::span<const PartitionIndex> unplanned) {
  std::size_t covered = 0;
  for (const TaskSpec& spec : tasks) {
    add_task(stage, spec);
    covered += spec.count;
  }
  const auto has_task = [&](PartitionIndex index) { return stage.task_of[raw(index)].has_value(); };
  if (covered != unplanned.size() || !std::ranges::all_of(unplanned, has_task)) {
    throw std::logic_error("the planned tasks do not cover each missing partition exactly once");
  }
}

}  // namespace

JobStarted StageGraph::add_job(const JobSubmitted& submitted) {
  const Plan& plan = *submitted.plan;
  const bool ends_in_shuffle = plan.nodes.back().definition->writes_shuffle();
  auto job = std::make_unique<Job>(
      submitted.plan, ends_in_shuffle ? 0 : static_cast<int>(submitted.partitions.size()));
  JobEntry& entry = jobs_.emplace(plan.id, JobEntry{std::move(job)}).first->second;
  JobStarted notice{.job = plan.id, .plan = submitted.plan, .labels = submitted.labels};
  for (const StageCut& cut : cut_stages(plan)) {
    const PlanNode& last_node = plan.nodes[cut.end];
    Stage& stage = find_or_add_stage(last_node, submitted.partitions);
    stage.jobs[plan.id] = {entry.job.get(), cut.end};
    entry.stages.push_back(&stage);
    StageInfo info{.id = stage.id,
                   .name = describe(*last_node.definition),
                   .shuffle = stage.shuffle,
                   .tasks = stage.shuffle ? last_node.definition->partitions : stage.partitions,
                   .end = cut.end,
                   .complete = stage.shuffle && is_complete(stage)};
    for (const int writer : cut.parents) {
      info.parents.push_back(map_stages_.at(plan.nodes[writer].shuffle())->id);
    }
    notice.stages.push_back(std::move(info));
  }
  return notice;
}

Stage& StageGraph::find_or_add_stage(const PlanNode& last_node, const std::vector<int>& requested) {
  const bool is_map_stage = last_node.definition->writes_shuffle();
  if (is_map_stage && map_stages_.contains(last_node.shuffle())) {
    return *map_stages_.at(last_node.shuffle());
  }
  const StageId id = take_next(next_stage_);
  Stage& stage = *stages_.emplace(id, std::make_unique<Stage>()).first->second;
  stage.id = id;
  if (is_map_stage) {
    stage.shuffle = last_node.shuffle();
    const ShuffleState& shuffle = outputs_.shuffle(last_node.shuffle());
    stage.partitions = static_cast<int>(shuffle.outputs.size());
    stage.pieces = shuffle.pieces;
    map_stages_[last_node.shuffle()] = &stage;
  } else {
    stage.requested = requested;
    stage.partitions = static_cast<int>(requested.size());
  }
  return stage;
}

Job* StageGraph::find_job(JobId id) const {
  const auto found = jobs_.find(id);
  return found == jobs_.end() ? nullptr : found->second.job.get();
}

std::vector<Job*> StageGraph::jobs() const {
  std::vector<Job*> all;
  all.reserve(jobs_.size());
  for (const auto& [id, entry] : jobs_) all.push_back(entry.job.get());
  return all;
}

std::vector<Stage*> StageGraph::stages() const {
  std::vector<Stage*> all;
  all.reserve(stages_.size());
  for (const auto& [id, stage] : stages_) all.push_back(stage.get());
  return all;
}

std::vector<Stage*> StageGraph::needed_stages() const {
  std::vector<Stage*> needed = stages();
  std::erase_if(needed, [](const Stage* stage) { return stage->state == Stage::State::kIdle; });
  return needed;
}

std::vector<Job*> StageGraph::jobs_of(const Stage& stage) {
  std::vector<Job*> found;
  if (stage.has_ended()) return found;
  for (const auto& [id, membership] : stage.jobs) found.push_back(membership.job);
  return found;
}

std::vector<Job*> StageGraph::jobs_ending_in(const Stage& stage) const {
  std::vector<Job*> found = jobs_of(stage);
  std::erase_if(found, [&](const Job* job) { return &last_stage(*job) != &stage; });
  return found;
}

StageGraph::EndedJob StageGraph::end_job(const Job& job) {
  JobEntry& entry = jobs_.at(job.id());
  EndedJob ended;
  for (Stage* const stage : entry.stages) {
    if (stage->jobs.size() > 1) {
      stage->jobs.erase(job.id());
      ended.shared_stages = true;
    } else {
      runnable_.erase({job.id(), stage->id});
      end_stage(*stage);
      ended.stages.push_back(stage);
    }
  }
  ended_jobs_.push_back(std::move(entry.job));
  jobs_.erase(job.id());
  return ended;
}

void StageGraph::end_stage(Stage& stage) {
  stage.state = Stage::State::kEnded;
  if (stage.shuffle) map_stages_.erase(*stage.shuffle);
  ended_stages_.push_back(std::move(stages_.at(stage.id)));
  stages_.erase(stage.id);
}

std::vector<Stage*> StageGraph::end_all() {
  runnable_.clear();
  for (Stage* const stage : stages()) end_stage(*stage);
  for (auto& [id, entry] : jobs_) ended_jobs_.push_back(std::move(entry.job));
  jobs_.clear();
  std::vector<Stage*> ended;
  ended.reserve(ended_stages_.size());
  for (const std::unique_ptr<Stage>& stage : ended_stages_) ended.push_back(stage.get());
  return ended;
}

std::vector<StageId> StageGraph::free_ended() {
  std::vector<StageId> freed;
  freed.reserve(ended_stages_.size());
  for (const std::unique_ptr<Stage>& stage : ended_stages_) freed.push_back(stage->id);
  ended_stages_.clear();
  ended_jobs_.clear();
  return freed;
}

std::vector<Stage*> StageGraph::activate(Stage& stage) {
  std::vector<Stage*> runnable;
  activate(stage, runnable);
  return runnable;
}

void StageGraph::activate(Stage& first, std::vector<Stage*>& runnable) {
  // A stage does not read the shuffles behind an RDD of which every partition is cached.
  const auto is_cached = [this](const PlanNode& node) {
    return outputs_.blocks().is_fully_cached(node);
  };
  for (std::vector<Stage*> needed{&first}; !needed.empty();) {
    Stage& stage = *needed.back();
    needed.pop_back();
    if (stage.state != Stage::State::kIdle || is_complete(stage)) continue;
    std::vector<int> writers;
    if (!stage.shuffle || !outputs_.can_restore(*stage.shuffle)) {
      writers = shuffles_read(stage.plan(), stage.end(), is_cached);
    }
    for (const int writer : writers) {
      Stage& parent = *map_stages_.at(stage.plan().nodes[writer].shuffle());
      if (is_complete(parent)) continue;
      stage.state = Stage::State::kWaiting;
      parent.waiting_children.insert(stage.id);
      needed.push_back(&parent);
    }
    if (stage.state == Stage::State::kWaiting) continue;
    stage.state = Stage::State::kRunnable;
    runnable_[{stage.job().id(), stage.id}] = &stage;
    runnable.push_back(&stage);
  }
}

std::vector<Stage*> StageGraph::activate_children(Stage& parent) {
  std::vector<Stage*> runnable;
  for (const StageId id : std::exchange(parent.waiting_children, {})) {
    const auto child = stages_.find(id);
    if (child == stages_.end() || child->second->state != Stage::State::kWaiting) continue;
    child->second->state = Stage::State::kIdle;
    activate(*child->second, runnable);
  }
  return runnable;
}

void StageGraph::deactivate(Stage& stage) {
  if (stage.has_ended()) return;
  stage.state = Stage::State::kIdle;
  runnable_.erase({stage.job().id(), stage.id});
}

StageGraph::Replanned StageGraph::replan() {
  runnable_.clear();
  for (const auto& [id, stage] : stages_) {
    stage->state = Stage::State::kIdle;
    stage->waiting_children.clear();
  }
  Replanned result;
  for (const auto& [id, entry] : jobs_) activate(*entry.stages.back(), result.runnable);
  for (const auto& [id, stage] : stages_) {
    if (stage->state == Stage::State::kIdle && stage->announced) {
      result.unneeded.push_back(stage.get());
    }
  }
  return result;
}

void StageGraph::split(Stage& stage, const PieceList& pieces) {
  stage.pieces = pieces;
  stage.partitions = static_cast<int>(pieces->size());
  if (!stage.shuffle) stage.job().split(pieces);
}

StageGraph::MissingWork StageGraph::plan_missing(Stage& stage, int slots) {
  // This is sized only now, because most stages of a long lineage are skipped.
  stage.task_of.resize(stage.partitions);
  const ShuffleState* const shuffle = stage.shuffle ? &outputs_.shuffle(*stage.shuffle) : nullptr;
  std::vector<PartitionIndex> missing;
  std::vector<PartitionIndex> unplanned;
  for (int index = 0; index < stage.partitions; ++index) {
    const PartitionIndex partition{index};
    if (is_done(stage, partition)) continue;
    missing.push_back(partition);
    if (stage.task_of[index]) continue;
    if (shuffle != nullptr && shuffle->records[index]) {
      add_task(stage, {partition, shuffle->records[index]->partitions});
    } else {
      unplanned.push_back(partition);
    }
  }

  MissingWork work;
  if (!unplanned.empty()) {
    const std::vector<TaskSpec> planned = planner_(stage, unplanned, outputs_, slots);
    add_tasks(stage, planned, unplanned);
    for (const TaskSpec& task : planned) {
      if (task.count == 1) continue;
      ++work.packed_tasks;
      work.packed_partitions += task.count;
    }
  }
  for (const PartitionIndex partition : missing) {
    // A task's partitions are consecutive, so it can only repeat the task just before it.
    const TaskId task = *stage.task_of[raw(partition)];
    if (work.tasks.empty() || work.tasks.back() != task) work.tasks.push_back(task);
  }
  return work;
}

std::vector<TaskId> StageGraph::cut_task(Stage& stage, TaskId task, int count) {
  const TaskSpec whole = stage.tasks[raw(task)];
  stage.tasks[raw(task)].count = count;
  std::vector<TaskId> rest;
  for (int done = count; done < whole.count; done += count) {
    rest.push_back(add_task(
        stage, {PartitionIndex{raw(whole.first) + done}, std::min(count, whole.count - done)}));
  }
  return rest;
}

bool StageGraph::is_fixed(const Stage& stage, TaskId task) const {
  return stage.shuffle &&
         outputs_.shuffle(*stage.shuffle).records[raw(stage.tasks[raw(task)].first)].has_value();
}

std::optional<PartitionIndex> StageGraph::next_partition(const Stage& stage, TaskId task) const {
  const PartitionIndex first = stage.tasks[raw(task)].first;
  return is_done(stage, first) ? std::nullopt : std::optional(first);
}

bool StageGraph::is_done(const Stage& stage, PartitionIndex partition) const {
  if (stage.shuffle) return outputs_.shuffle(*stage.shuffle).outputs[raw(partition)].has_value();
  return stage.job().has_result(partition);
}

bool StageGraph::is_complete(const Stage& stage) const {
  if (stage.shuffle) return outputs_.shuffle(*stage.shuffle).missing == 0;
  return stage.job().has_all_results();
}

}  // namespace iskra::detail::scheduling
