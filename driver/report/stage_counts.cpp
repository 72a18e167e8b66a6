#include "driver/report/stage_counts.h"

#include <algorithm>
#include <utility>

namespace iskra::detail {

void StageCounts::add_job(const JobStarted& job) {
  std::vector<StageId>& own = jobs_[job.job];
  for (const StageInfo& stage : job.stages) ++stages_[own.emplace_back(stage.id)].jobs;
}

void StageCounts::end_job(JobId job) {
  for (const StageId id : jobs_[job]) {
    if (--stages_[id].jobs == 0) stages_.erase(id);
  }
  jobs_.erase(job);
}

void StageCounts::set_missing(StageId id, int missing) {
  Stage& stage = stages_[id];
  if (!std::exchange(stage.is_counted, true)) ++totals_.stages;
  if (std::exchange(stage.is_complete, false)) --totals_.stages_done;
  const int tasks = std::max(stage.tasks, missing);
  totals_.tasks += tasks - std::exchange(stage.tasks, tasks);
  add_done(id, tasks - missing - stage.done);
}

void StageCounts::add_done(StageId id, int partitions) {
  stages_[id].done += partitions;
  totals_.tasks_done += partitions;
}

void StageCounts::complete(StageId id) {
  if (!std::exchange(stages_[id].is_complete, true)) ++totals_.stages_done;
}

void StageCounts::fill_in(Progress& progress) const {
  progress.stages = totals_.stages;
  progress.stages_done = totals_.stages_done;
  progress.tasks = totals_.tasks;
  progress.tasks_done = totals_.tasks_done;
}

}  // namespace iskra::detail
