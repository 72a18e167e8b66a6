// Applies records to the model of an application. A record that names an unknown job, stage or task
// is ignored, since that may have been forgotten already, or the log may be damaged.
#include "ui/model/application.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "ui/model/findings.h"

namespace iskra::detail::ui {
namespace {

template <class Value>
Value* entry_of(std::map<int, Value>& map, int key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

void add(Totals& totals, const Task& task, std::uint64_t shuffle_remote_bytes) {
  --totals.running;
  totals.complete += task.state == State::kComplete ? 1 : 0;
  totals.failed += task.state == State::kFailed ? 1 : 0;
  totals.cancelled += task.state == State::kCancelled ? 1 : 0;
  totals.task_seconds += static_cast<double>(task.duration) / 1e6;
  totals.shuffle_read_bytes += task.shuffle_read_bytes;
  totals.shuffle_remote_bytes += shuffle_remote_bytes;
  totals.shuffle_written_bytes += task.shuffle_written_bytes;
  totals.spilled_bytes += task.spilled_bytes;
}

void set_missing(Stage& stage, int missing) {
  stage.outline.tasks = std::max(stage.outline.tasks, missing);
  stage.done = stage.outline.tasks - std::max<std::int64_t>(missing, 0);
}

// Counts a complete attempt in its stage's progress and rows.
void add_success(Stage& stage, const Task& task) {
  stage.done = std::min<std::int64_t>(stage.done + task.partitions, stage.outline.tasks);
  if (!stage.counted_and_lost.contains(task.partition)) {
    stage.rows_read += task.rows_read;
    stage.rows_written += task.rows_written;
  }
  stage.losses.regain(task.partition, task.partitions);
}

}  // namespace

const char* name_of(State state) {
  static constexpr std::array kNames{"pending",   "running", "complete",   "failed",
                                     "cancelled", "skipped", "unfinished", "unreadable"};
  return kNames.at(static_cast<std::size_t>(state));
}

void Application::apply(const Record& record) {
  advance(record.time);
  std::visit([this](const auto& event) { this->on(event); }, record.event);
}

void Application::close() {
  if (state == State::kRunning) state = State::kUnfinished;
  for (auto& [id, job] : jobs) {
    if (job.state == State::kRunning) job.state = State::kUnfinished;
  }
  for (auto& [id, stage] : stages) {
    if (stage.state != State::kRunning) continue;
    stage.findings = examine(*this, stage);
    stage.state = State::kUnfinished;
  }
  for (auto& [attempt, task] : running_) task.state = State::kUnfinished;
  for (auto& [id, executor] : executors) {
    if (!executor.span.end) executor.state = name_of(State::kUnfinished);
  }
}

std::vector<Task> Application::tasks_of(std::optional<int> stage) const {
  std::vector<Task> all;
  for (auto at = stage ? stages.find(*stage) : stages.begin(); at != stages.end(); ++at) {
    all.insert(all.end(), at->second.tasks.begin(), at->second.tasks.end());
    if (stage) break;
  }
  for (const auto& [attempt, task] : running_) {
    if (stage.value_or(task.stage) == task.stage)
      all.emplace_back(task).duration = now - task.start;
  }
  return all;
}

std::int64_t Application::slots() const {
  std::int64_t count = 0;
  for (const auto& [id, executor] : executors)
    count += executor.span.end ? 0 : executor.joined.slots;
  return count;
}

void Application::on(const record::ApplicationEnded& event) {
  error = event.error;
  state = error.empty() ? State::kComplete : State::kFailed;
  // Most often a job's error ends the program, and that is listed already.
  if (!error.empty() && (failures.empty() || failures.back().message != error))
    add_failure({now, "application", error});
  for (auto& [id, executor] : executors) {
    if (executor.span.end) continue;
    executor.span.end = now;
    executor.state = "ended";
  }
}

void Application::on(const record::JobStarted& event) {
  if (event.stages.empty() || jobs.contains(event.job)) return;
  Job& job = jobs[event.job];
  job = {.name = event.stages.back().name,
         .span = {now},
         .omitted_stages = event.omitted_stages,
         .group = event.group,
         .description = event.description};
  language = event.language;
  for (const record::Stage& outline : event.stages) {
    const auto [entry, is_new] = stages.try_emplace(outline.id);
    Stage& stage = entry->second;
    if (stage.jobs.insert(event.job).second) job.stages.push_back(outline.id);
    if (!is_new) continue;
    stage.outline = outline;
    if (outline.skipped) stage.state = State::kSkipped;
    note_persisted(stage);
  }
  forget_old_jobs();
}

// Enters the stage's persisted RDDs into `cache`, and notes which of them are fully cached already.
void Application::note_persisted(Stage& stage) {
  for (const record::Rdd& rdd : stage.outline.rdds) {
    if (rdd.storage_level.empty()) continue;
    CachedRdd& cached = cache[rdd.id];
    cached.outline = rdd;
    if (std::ssize(cached.blocks) == rdd.partitions) stage.from_cache.insert(rdd.id);
  }
  for (auto at = cache.begin(); cache.size() > retention_.others && at != cache.end();)
    at = at->second.blocks.empty() ? cache.erase(at) : std::next(at);
}

void Application::on(const record::JobEnded& event) {
  Job* const job = entry_of(jobs, event.job);
  if (job == nullptr || job->span.end) return;
  job->span.end = now;
  job->error = event.error;
  job->state = event.cancelled ? State::kCancelled : State::kFailed;
  if (event.error.empty()) job->state = State::kComplete;
  ++ended_jobs[job->state];
  if (job->state == State::kFailed) add_failure({now, "job", event.error, event.job});
  for (const int id : job->stages) {
    Stage& stage = stages.at(id);
    if (std::ranges::any_of(stage.jobs, [&](int other) { return !jobs.at(other).span.end; }))
      continue;
    if (stage.state == State::kPending) {
      const State unneeded = stage.runs > 0 ? State::kComplete : State::kSkipped;
      stage.state = event.error.empty() ? unneeded : State::kCancelled;
    }
    if (stage.state == State::kCancelled && job->state == State::kFailed && stage.totals.failed > 0)
      stage.state = State::kFailed;
  }
}

// An unknown stage is one that its job's record omitted as skipped. It runs after all, because its
// output has been lost, and so it is added here, without a name or tasks.
Stage* Application::stage_that_runs(int id) {
  if (Stage* const known = entry_of(stages, id)) return known;
  const auto job = std::ranges::find_if(jobs, [](const auto& entry) {
    return !entry.second.span.end && entry.second.omitted_stages > 0;
  });
  if (job == jobs.end()) return nullptr;
  --job->second.omitted_stages;
  job->second.stages.insert(job->second.stages.begin(), id);
  return &(stages[id] = {.outline = {.id = id, .writes_shuffle = true}, .jobs = {job->first}});
}

void Application::on(const record::StageStarted& event) {
  Stage* const stage = stage_that_runs(event.stage);
  if (stage == nullptr) return;
  if (stage->outline.name.empty()) stage->outline.name = event.name;
  stage->state = State::kRunning;
  stage->span = {stage->span.start.value_or(now)};
  set_missing(*stage, event.tasks);
  ++stage->runs;
}

void Application::on(const record::TasksPlanned& event) {
  // A stage that runs again keeps its choices, and its later record tells only of what is missing.
  Stage* const stage = entry_of(stages, event.stage);
  if (stage != nullptr && stage->choices.empty()) stage->choices = event.choices;
}

void Application::on(const record::SkewFound& event) {
  if (Stage* const stage = entry_of(stages, event.stage)) stage->skew = event;
}

void Application::on(const record::OutputLost& event) {
  Stage* const stage = stage_that_runs(event.stage);
  if (stage == nullptr) return;
  if (stage->state != State::kRunning) stage->state = State::kPending;
  set_missing(*stage, event.missing);
  for (const int partition : event.partitions) {
    stage->losses.lose(partition, now);
    if (stage->runs > 0) stage->counted_and_lost.insert(partition);
  }
}

void Application::on(const record::StageEnded& event) {
  Stage* const stage = entry_of(stages, event.stage);
  if (stage == nullptr || stage->state != State::kRunning) return;
  stage->span.end = now;
  stage->state = event.complete ? State::kComplete : State::kCancelled;
  ended_with_tasks_.push_back(event.stage);
  if (ended_with_tasks_.size() > retention_.stages)
    std::erase_if(ended_with_tasks_, [&](int id) { return !stages.contains(id); });
  if (stage->runs > 1) return;
  stage->findings = examine(*this, *stage);
  // Making up for lost output is no repetition that the program could have avoided.
  if (!event.complete || stage->losses.count() > 0) return;
  if (auto repeat = note_computed(*this, *stage, computed_in_))
    stage->findings.push_back(std::move(*repeat));
}

std::vector<Totals*> Application::totals_of(const Task& task) {
  std::vector<Totals*> all{&totals};
  if (Stage* const stage = entry_of(stages, task.stage)) all.push_back(&stage->totals);
  if (Executor* const holder = entry_of(executors, task.executor)) all.push_back(&holder->totals);
  return all;
}

void Application::on(const record::TaskStarted& event) {
  Task task{event.attempt,     event.stage, event.partition, event.executor, State::kRunning,
            event.speculative, now};
  task.partitions = std::max(event.partitions, 1);
  const Stage* const stage = entry_of(stages, event.stage);
  task.is_repeat = stage != nullptr && stage->losses.lacks(event.partition);
  if (!running_.emplace(event.attempt, task).second) return;
  for (Totals* const each : totals_of(task)) ++each->running;
}

void Application::on(const record::TaskEnded& event) {
  auto known = running_.extract(event.attempt);
  if (!known) return;
  Task& task = known.mapped();
  task.state = event.error.empty() ? State::kComplete : State::kFailed;
  if (event.killed) task.state = State::kCancelled;
  task.duration = now - task.start;
  task.shuffle_read_bytes = event.shuffle_read_bytes;
  task.shuffle_written_bytes = event.shuffle_written_bytes;
  task.spilled_bytes = event.spilled_bytes;
  task.rows_read = event.rows_read;
  task.rows_written = event.rows_written;
  task.restored = event.restored;
  if (task.state == State::kComplete) task.partitions = std::max(event.partitions, 0);
  for (Totals* const each : totals_of(task)) add(*each, task, event.shuffle_remote_bytes);
  if (Executor* const executor = entry_of(executors, task.executor))
    executor->peak_memory_bytes = std::max(executor->peak_memory_bytes, event.peak_memory_bytes);
  if (task.state == State::kFailed)
    add_failure({now, "task", event.error, {}, task.stage, task.partition, task.executor});
  if (Stage* const stage = entry_of(stages, task.stage)) keep(*stage, task);
}

// Adds an attempt that has ended to its stage. At the limit, the attempts of the stages that ended
// first are dropped to make room; if there are no such stages, this attempt is not kept.
void Application::keep(Stage& stage, const Task& task) {
  if (task.state == State::kComplete) add_success(stage, task);
  for (; kept_tasks_ >= retention_.tasks; ended_with_tasks_.pop_front()) {
    if (ended_with_tasks_.empty()) return;
    if (Stage* const old = entry_of(stages, ended_with_tasks_.front()))
      kept_tasks_ -= std::exchange(old->tasks, {}).size();
  }
  stage.tasks.push_back(task);
  ++kept_tasks_;
}

void Application::on(const record::ExecutorJoined& event) {
  executors.try_emplace(event.executor, Executor{.joined = event, .span = {now}});
}

void Application::on(const record::ExecutorLeaving& event) {
  Executor* const executor = entry_of(executors, event.executor);
  if (executor == nullptr) return;
  executor->state = "leaving";
  executor->reason = event.reason;
}

void Application::on(const record::ExecutorEnded& event) {
  Executor* const executor = entry_of(executors, event.executor);
  if (executor == nullptr) return;
  executor->state = event.lost ? "lost" : "left";
  executor->reason = event.reason;
  executor->span.end = now;
  for (auto& [id, rdd] : cache) {
    drop_blocks(rdd, [&, &losses = rdd.losses](const record::BlockCached& block) {
      if (block.executor == event.executor) losses.lose(block.partition, now);
      return block.executor == event.executor;
    });
  }
  if (event.lost) {
    ++lost_executors;
    add_failure({.time = now,
                 .kind = "executor",
                 .message = fmt::format("executor {} {}", event.executor, event.reason),
                 .executor = event.executor});
  }
  gone_executors_.push_back(event.executor);
  if (gone_executors_.size() <= retention_.others) return;
  executors.erase(gone_executors_.front());
  gone_executors_.pop_front();
}

void Application::on(const record::BlockCached& event) {
  CachedRdd& rdd = cache[event.rdd];
  drop_block(rdd, event.partition);
  rdd.blocks[event.partition] = event;
  rdd.losses.regain(event.partition, 1);
  rdd.evictions.regain(event.partition, 1);
  rdd.bytes += event.bytes;
  rdd.most_blocks = std::max(rdd.most_blocks, rdd.blocks.size());
  rdd.most_bytes = std::max(rdd.most_bytes, rdd.bytes);
  if (Executor* const holder = entry_of(executors, event.executor))
    holder->cached_bytes += event.bytes;
}

void Application::drop_block(CachedRdd& rdd, int partition) {
  const auto block = rdd.blocks.extract(partition);
  if (!block) return;
  rdd.bytes -= block.mapped().bytes;
  if (Executor* const holder = entry_of(executors, block.mapped().executor))
    holder->cached_bytes -= block.mapped().bytes;
}

template <class Chosen>
void Application::drop_blocks(CachedRdd& rdd, Chosen chosen) {
  for (auto at = rdd.blocks.begin(); at != rdd.blocks.end();) {
    const auto& [partition, block] = *at++;
    if (chosen(block)) drop_block(rdd, partition);
  }
}

void Application::on(const record::BlockDropped& event) {
  CachedRdd* const rdd = entry_of(cache, event.rdd);
  const auto* const block = rdd == nullptr ? nullptr : entry_of(rdd->blocks, event.partition);
  if (block == nullptr || block->executor != event.executor) return;
  drop_block(*rdd, event.partition);
  rdd->evictions.lose(event.partition, now);
}

void Application::on(const record::RddDropped& event) {
  if (CachedRdd* const rdd = entry_of(cache, event.rdd))
    drop_blocks(*rdd, [](const auto& /*block*/) { return true; });
}

void Application::on(const record::RolledBack& event) {
  add_failure(
      {.time = now,
       .kind = "rollback",
       .message = fmt::format("partition {} of {} came out differently when it was computed "
                              "again, so what was made from it was computed again too",
                              event.partition, event.name),
       .partition = event.partition});
}

void Application::on(const record::Resumed& event) {
  resumed_tasks += event.tasks;
  Stage* const stage = event.stage ? entry_of(stages, *event.stage) : nullptr;
  if (stage != nullptr) stage->resumed_tasks += event.tasks;
  resumed.push_back(event);
  if (resumed.size() > retention_.others) resumed.pop_front();
}

void Application::on(const record::AccumulatorChanged& event) {
  accumulators[event.id] = {event, now};
  if (accumulators.size() <= retention_.others) return;
  accumulators.erase(std::ranges::min_element(accumulators, {},
                                              [](const auto& entry) { return entry.second.time; }));
}

void Application::add_failure(Failure failure) {
  failures.push_back(std::move(failure));
  if (failures.size() > retention_.others) failures.pop_front();
}

void Application::forget_old_jobs() {
  const auto is_over = [&] {
    return jobs.size() > retention_.jobs || stages.size() > retention_.stages;
  };
  for (auto job = jobs.begin(); is_over() && job != jobs.end();) {
    if (!job->second.span.end) {
      ++job;
      continue;
    }
    for (const int id : job->second.stages) {
      Stage& stage = stages.at(id);
      stage.jobs.erase(job->first);
      if (!stage.jobs.empty()) continue;
      forget_computed(stage, computed_in_);
      kept_tasks_ -= stage.tasks.size();
      stages.erase(id);
    }
    job = jobs.erase(job);
  }
}

}  // namespace iskra::detail::ui
