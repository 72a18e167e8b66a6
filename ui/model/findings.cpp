// The rules that produce findings: skew, a slow task, spills, too many or too few tasks, and an RDD
// that was computed twice.
#include "ui/model/findings.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "ui/model/skew.h"

namespace iskra::detail::ui {
namespace {

// These thresholds suppress findings about problems that cost too little to be worth acting on.
constexpr std::uint64_t kLeastSpill = std::uint64_t{16} << 20;
constexpr Micros kLeastSlowTask = 5'000'000;
constexpr Micros kSlowFactor = 5;
constexpr std::int64_t kLeastManyTasks = 2000;
constexpr std::int64_t kManyTasksPerSlot = 50;
constexpr Micros kShortTask = 10'000;
constexpr Micros kLeastTimeOnFewSlots = 2'000'000;
constexpr double kLeastRepeatedSeconds = 0.5;

std::string size_text(std::uint64_t bytes) {
  static constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB"};
  auto value = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; value >= 1024 && unit + 1 < kUnits.size(); ++unit) value /= 1024;
  return fmt::format("{:.{}f} {}", value, unit == 0 ? 0 : 1, kUnits.at(unit));
}

std::string time_text(Micros time) {
  const double seconds = static_cast<double>(time) / 1e6;
  return seconds < 1 ? fmt::format("{:.3g} ms", seconds * 1e3) : fmt::format("{:.1f} s", seconds);
}

// What the rules need to know of a stage's attempts. Failed and cancelled attempts are left out.
// `inputs` and `median` cover the complete attempts, and `longest` also those that still run.
struct Evidence {
  Evidence(const Application& application, const Stage& stage)
      : stage(stage), id(stage.outline.id), slots(application.slots()) {
    std::vector<Micros> times;
    for (const Task& task : application.tasks_of(id)) {
      if (task.state == State::kFailed || task.state == State::kCancelled) continue;
      if (task.duration >= longest.duration) longest = task;
      if (task.state != State::kComplete) continue;
      inputs.emplace_back(task.shuffle_read_bytes, task.partition);
      times.push_back(task.duration);
    }
    if (times.empty()) return;
    const auto middle = times.begin() + (std::ssize(times) - 1) / 2;
    std::ranges::nth_element(times, middle);
    median = *middle;
  }

  // A median says little until half of the tasks are done.
  [[nodiscard]] bool is_half_done() const { return 2 * stage.done >= stage.outline.tasks; }

  const Stage& stage;
  int id;
  std::int64_t slots;
  std::vector<std::pair<std::uint64_t, int>> inputs;
  Task longest;
  Micros median = 0;
};

std::optional<Finding> uneven(const Evidence& seen) {
  if (!seen.is_half_done() || seen.inputs.empty()) return std::nullopt;
  if (const std::optional<Skew> skew = find_skew(seen.inputs)) {
    return Finding{"skew", seen.id,
                   fmt::format("Partition {} is skewed: it read {}, and the median is {}.",
                               skew->partition, size_text(skew->bytes), size_text(skew->median)),
                   "A few keys probably hold most of the records. Reduce by key in place of "
                   "grouping, filter those keys out first, or spread them with a salt, as "
                   "reduce_by_key_salted and join_salted do in C++.",
                   skew->partition};
  }
  const Task& task = seen.longest;
  if (task.duration < std::max(kLeastSlowTask, kSlowFactor * seen.median)) return std::nullopt;
  return Finding{
      "slow_task", seen.id,
      fmt::format("Partition {} {} {} on executor {}, and the median is {}.", task.partition,
                  task.state == State::kComplete ? "took" : "has run for", time_text(task.duration),
                  task.executor, time_text(seen.median)),
      "If its input is larger than the others', repartition first. If its executor is "
      "slow, set iskra.speculation. If it may hang, set iskra.task.timeout.",
      task.partition};
}

std::optional<Finding> spill(const Evidence& seen) {
  const Totals& totals = seen.stage.totals;
  const std::uint64_t shuffled = std::max(totals.shuffle_read_bytes, totals.shuffle_written_bytes);
  if (totals.spilled_bytes < std::max(kLeastSpill, shuffled / 2)) return std::nullopt;
  return Finding{"spill", seen.id,
                 fmt::format("Its tasks did not fit in memory, and spilled {} to disk.",
                             size_text(totals.spilled_bytes)),
                 "Use more partitions, so that each is smaller. Or give each task more memory: a "
                 "larger executor, fewer cores in each, or a lower iskra.memory.storageFraction."};
}

std::optional<Finding> task_count(const Evidence& seen) {
  const std::int64_t tasks = seen.stage.outline.tasks;
  const bool is_packed = seen.stage.done > seen.stage.totals.complete;
  if (tasks >= std::max(kLeastManyTasks, kManyTasksPerSlot * seen.slots) && seen.is_half_done() &&
      !is_packed && !seen.inputs.empty() && seen.median < kShortTask) {
    return Finding{"too_many_tasks", seen.id,
                   fmt::format("It has {} tasks for {} slots, and the median task takes only {}.",
                               tasks, seen.slots, time_text(seen.median)),
                   "Use fewer partitions: pass a smaller count to the operation that makes them, "
                   "or call coalesce."};
  }
  const std::vector<record::Rdd>& rdds = seen.stage.outline.rdds;
  // An action such as take runs only some partitions, and its few tasks are no problem.
  const bool runs_only_some = !rdds.empty() && tasks < rdds.back().partitions;
  if (runs_only_some || 2 * tasks > seen.slots || seen.longest.duration < kLeastTimeOnFewSlots)
    return std::nullopt;
  return Finding{
      "too_few_tasks", seen.id,
      fmt::format("It has {} task{} for {} slots, so the others have no work for {}.", tasks,
                  tasks == 1 ? "" : "s", seen.slots, time_text(seen.longest.duration)),
      fmt::format("Use at least {} partitions: pass a larger count to the source or the "
                  "shuffle, or call repartition. A compressed file is always one.",
                  seen.slots)};
}

Finding repeated(const record::Rdd& rdd, const Stage& stage, int earlier) {
  return {
      "computed_twice", stage.outline.id,
      fmt::format("It computed {} at {} again, as stage {} had done.",
                  rdd.name.empty() ? rdd.operation : rdd.name, rdd.site, earlier),
      "Call cache() on that RDD before its first action, or persist it to memory and disk if it "
      "is large."};
}

}  // namespace

std::vector<Finding> examine(const Application& application, const Stage& stage) {
  const Evidence seen(application, stage);
  std::vector<Finding> findings;
  for (const auto rule : {&uneven, &spill, &task_count}) {
    if (std::optional<Finding> finding = rule(seen)) findings.push_back(std::move(*finding));
  }
  return findings;
}

std::optional<Finding> note_computed(const Application& application, const Stage& stage,
                                     std::map<int, int>& computed_in) {
  const record::Stage& outline = stage.outline;
  // A stage that ran only some partitions, as for take, has not computed a whole RDD.
  if (outline.rdds.empty() || stage.done < outline.rdds.back().partitions) return std::nullopt;
  std::optional<Finding> finding;
  std::set<int> needed{outline.rdds.back().id};
  for (auto rdd = outline.rdds.rbegin(); rdd != outline.rdds.rend(); ++rdd) {
    if (!needed.contains(rdd->id) || stage.from_cache.contains(rdd->id)) continue;
    const auto [entry, is_first] = computed_in.try_emplace(rdd->id, outline.id);
    if (is_first) {
      needed.insert(rdd->parents.begin(), rdd->parents.end());
      continue;
    }
    const int earlier = std::exchange(entry->second, outline.id);
    const record::Stage& first = application.stages.at(earlier).outline;
    // Stages are timed and RDDs are not, but the RDD took no longer than the quicker of the two
    // stages.
    const double seconds =
        std::min(stage.totals.task_seconds, application.stages.at(earlier).totals.task_seconds);
    // A sort samples its input in a job of its own before it shuffles it, which is not reported.
    const bool was_sample = outline.writes_shuffle && !first.writes_shuffle &&
                            first.rdds.back().site == outline.rdds.back().site;
    const bool is_free = rdd->operation == "parallelize" || rdd->operation == "range";
    if (finding || was_sample || is_free || !rdd->storage_level.empty() ||
        rdd == outline.rdds.rbegin() || seconds < kLeastRepeatedSeconds) {
      continue;
    }
    finding = repeated(*rdd, stage, earlier);
  }
  return finding;
}

}  // namespace iskra::detail::ui
