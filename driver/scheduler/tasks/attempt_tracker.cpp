#include "driver/scheduler/tasks/attempt_tracker.h"

#include <algorithm>

namespace iskra::detail::scheduling {

const Attempt& AttemptTracker::launch(const Assignment& assignment, bool is_whole, bool restores,
                                      Time now) {
  const Stage& stage = *assignment.stage;
  StageAttempts& record = stages_[stage.id];
  record.live.resize(stage.tasks.size());
  record.started.resize(stage.partitions);
  std::vector<AttemptId>& siblings = record.live[raw(assignment.task)];
  const TaskSpec& spec = stage.tasks[raw(assignment.task)];
  const Attempt attempt{.id = std::exchange(next_id_, AttemptId{raw(next_id_) + spec.count}),
                        .executor = assignment.executor,
                        .stage = assignment.stage,
                        .task = assignment.task,
                        .partition = spec.first,
                        .count = spec.count,
                        .number = record.started[raw(spec.first)]++,
                        .is_speculative = !siblings.empty(),
                        .is_whole = is_whole,
                        .restores = restores,
                        .since = now};
  siblings.push_back(attempt.id);
  return attempts_.emplace_hint(attempts_.end(), attempt.id, attempt)->second;
}

void AttemptTracker::note_started(const Attempt& attempt, int partitions) {
  std::vector<int>& started = stages_.at(attempt.stage->id).started;
  for (int i = 1; i < std::min(partitions, attempt.count); ++i)
    ++started[raw(attempt.partition) + i];
}

void AttemptTracker::kill(AttemptId id, Time now) {
  Attempt& attempt = attempts_.at(id);
  unlink(attempt);
  attempt.stage = nullptr;
  attempt.since = now;
}

std::optional<Attempt> AttemptTracker::remove(AttemptId id) {
  const auto entry = attempts_.extract(id);
  if (!entry) return std::nullopt;
  if (entry.mapped().is_live()) unlink(entry.mapped());
  return entry.mapped();
}

void AttemptTracker::unlink(const Attempt& attempt) {
  std::vector<AttemptId>& siblings = stages_.at(attempt.stage->id).live[raw(attempt.task)];
  std::erase(siblings, attempt.id);
  siblings.shrink_to_fit();  // A stage of a million tasks must not keep a million allocations.
}

const std::vector<AttemptId>* AttemptTracker::find_live(const Stage& stage, TaskId task) const {
  const auto record = stages_.find(stage.id);
  if (record == stages_.end() || raw(task) >= std::ssize(record->second.live)) return nullptr;
  return &record->second.live[raw(task)];
}

std::vector<AttemptId> AttemptTracker::live(const Stage& stage, TaskId task) const {
  const std::vector<AttemptId>* const ids = find_live(stage, task);
  return ids == nullptr ? std::vector<AttemptId>() : *ids;
}

std::vector<AttemptId> AttemptTracker::live(const Stage& stage) const {
  std::vector<AttemptId> found;
  const auto record = stages_.find(stage.id);
  if (record == stages_.end()) return found;
  for (const std::vector<AttemptId>& ids : record->second.live) {
    found.insert(found.end(), ids.begin(), ids.end());
  }
  return found;
}

std::vector<AttemptId> AttemptTracker::on_executor(ExecutorId executor) const {
  std::vector<AttemptId> found;
  for (const auto& [id, attempt] : attempts_) {
    if (attempt.executor == executor) found.push_back(id);
  }
  return found;
}

bool AttemptTracker::is_running(const Stage& stage, TaskId task) const {
  const std::vector<AttemptId>* const ids = find_live(stage, task);
  return ids != nullptr && !ids->empty();
}

bool AttemptTracker::has_killed() const {
  return std::ranges::any_of(attempts_, [](const auto& entry) { return !entry.second.is_live(); });
}

}  // namespace iskra::detail::scheduling
