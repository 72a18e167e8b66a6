#include "python/native/job_statuses.h"

#include "driver/job_scope.h"

namespace iskra::detail::python {
namespace {

int number_of(auto id) { return static_cast<int>(raw(id)); }

template <class Value>
std::optional<Value> copy_of(const std::map<int, Value>& values, int id) {
  const auto found = values.find(id);
  return found == values.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

std::set<std::string>& job_tags() {
  thread_local std::set<std::string> tags;
  return tags;
}

void JobStatuses::notice(const Notice& notice) {
  const std::lock_guard lock(mutex_);
  std::visit([this](const auto& each) { this->take(each); }, notice);
}

void JobStatuses::take(const JobStarted& started) {
  Job& job = jobs_[number_of(started.job)] = {job_group(), job_tags(), {}, "RUNNING"};
  for (const StageInfo& info : started.stages) {
    Stage& stage = stages_[job.stages.emplace_back(number_of(info.id))];
    stage.name = info.name;
    stage.tasks = info.tasks;
    ++stage.jobs;
  }
}

void JobStatuses::take(const JobEnded& ended) {
  constexpr std::size_t kMostKept = 1000;
  jobs_[number_of(ended.job)].status = ended.error ? "FAILED" : "SUCCEEDED";
  ended_jobs_.push_back(number_of(ended.job));
  if (ended_jobs_.size() <= kMostKept) return;
  for (const int stage : jobs_[ended_jobs_.front()].stages) {
    if (--stages_[stage].jobs == 0) stages_.erase(stage);
  }
  jobs_.erase(ended_jobs_.front());
  ended_jobs_.pop_front();
}

void JobStatuses::take(const StageStarted& started) {
  const auto stage = stages_.find(number_of(started.stage));
  if (stage == stages_.end()) return;
  ++stage->second.starts;
  stage->second.completed = std::max(stage->second.tasks - started.tasks, 0);
  active_stages_.insert(stage->first);
}

void JobStatuses::take(const OutputLost& loss) {
  const auto stage = stages_.find(number_of(loss.stage));
  if (stage != stages_.end()) stage->second.completed = stage->second.tasks - loss.missing;
}

void JobStatuses::take(const TaskStarted& started) {
  const auto stage = stages_.find(number_of(started.stage));
  if (stage != stages_.end() && attempts_.insert(started.attempt).second) ++stage->second.active;
}

void JobStatuses::take(const TaskFinished& finished) {
  Stage* const stage = end_attempt(finished.stage, finished.attempt);
  if (stage == nullptr) return;
  if (finished.error) {
    ++stage->failed;
  } else {
    stage->completed += finished.partitions;
  }
}

JobStatuses::Stage* JobStatuses::end_attempt(StageId stage, AttemptId attempt) {
  const auto found = stages_.find(number_of(stage));
  if (attempts_.erase(attempt) == 0 || found == stages_.end()) return nullptr;
  --found->second.active;
  return &found->second;
}

std::map<int, JobStatuses::Job> JobStatuses::jobs() {
  const std::lock_guard lock(mutex_);
  return jobs_;
}

std::optional<JobStatuses::Job> JobStatuses::job(int id) {
  const std::lock_guard lock(mutex_);
  return copy_of(jobs_, id);
}

std::optional<JobStatuses::Stage> JobStatuses::stage(int id) {
  const std::lock_guard lock(mutex_);
  return copy_of(stages_, id);
}

std::vector<int> JobStatuses::active_stages() {
  const std::lock_guard lock(mutex_);
  return {active_stages_.begin(), active_stages_.end()};
}

}  // namespace iskra::detail::python
