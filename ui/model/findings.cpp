// The rules that produce findings: skew, a slow task, spills, too many or too few tasks, and an RDD
// that was computed twice.
#include "ui/model/findings.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "ui/model/remedies.h"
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

std::string time_text(Micros time) {
  const double seconds = static_cast<double>(time) / 1e6;
  return seconds < 1 ? fmt::format("{:.3g} ms", seconds * 1e3) : fmt::format("{:.1f} s", seconds);
}

// What the rules need to know of a stage's attempts. `median` covers the complete attempts, and
// `longest` also those that still run.
struct Evidence {
  Evidence(const Application& application, const Stage& stage)
      : stage(stage),
        id(stage.outline.id),
        slots(application.slots()),
        language(application.language),
        tasks(application.tasks_of(id)) {
    std::vector<Micros> times;
    for (const Task& task : tasks) {
      // A task that hangs is cancelled when its job is stopped, and is then the reason for that.
      const bool was_overtaken =
          task.state == State::kCancelled && stage.done == stage.outline.tasks;
      if (task.state == State::kFailed || was_overtaken) continue;
      if (task.duration >= longest.duration) longest = task;
      if (task.state == State::kComplete) times.push_back(task.duration);
    }
    if (times.empty()) return;
    const auto middle = times.begin() + (std::ssize(times) - 1) / 2;
    std::ranges::nth_element(times, middle);
    median = *middle;
  }

  // A median says little until half of the tasks are done.
  [[nodiscard]] bool has_median() const { return median && 2 * stage.done >= stage.outline.tasks; }

  const Stage& stage;
  int id;
  std::int64_t slots;
  std::string_view language;
  std::vector<Task> tasks;
  Task longest;
  std::optional<Micros> median;
};

// What has become of the attempts at a skewed partition, as a sentence.
std::string fate_of(const std::vector<Task>& attempts) {
  const auto failed = std::ranges::count(attempts, State::kFailed, &Task::state);
  const Task last = std::ranges::max(attempts, {}, &Task::attempt);
  if (last.state == State::kComplete)
    return fmt::format("Its task took {}.", time_text(last.duration));
  if (failed == 1) return "Its task has failed.";
  if (failed > 1) return fmt::format("Its task has failed {} times.", failed);
  return fmt::format("Its task has run for {}.", time_text(last.duration));
}

std::optional<Finding> skew(const Evidence& seen) {
  const std::optional<record::SkewFound> skew =
      seen.language.empty() ? skew_among(seen.tasks) : seen.stage.skew;
  if (!skew) return std::nullopt;
  std::vector<Task> attempts = seen.tasks;
  std::erase_if(attempts, [&](const Task& task) { return !covers(task, skew->partition); });
  const auto is_long = [](const Task& task) { return task.duration >= kLongSkewedTask; };
  if (!is_large(*skew) && std::ranges::none_of(attempts, is_long)) return std::nullopt;
  std::string text =
      fmt::format("Partition {} is skewed: it {}.", skew->partition, describe(*skew));
  if (!attempts.empty()) text += " " + fate_of(attempts);
  return Finding{"skew", seen.id, text, remedy_for_skew(skew->operation).in(seen.language),
                 skew->partition};
}

std::optional<Finding> slow_task(const Evidence& seen) {
  const Task& task = seen.longest;
  const Micros median = seen.median.value_or(0);
  if (!seen.has_median() || task.duration < std::max(kLeastSlowTask, kSlowFactor * median))
    return std::nullopt;
  return Finding{
      "slow_task", seen.id,
      fmt::format("Partition {} {} {} on executor {}, and the median is {}.", task.partition,
                  task.state == State::kComplete ? "took" : "has run for", time_text(task.duration),
                  task.executor, time_text(median)),
      kSlowTaskRemedy.in(seen.language), task.partition};
}

std::optional<Finding> spill(const Evidence& seen) {
  // Python's worker takes so much of a task's time that ending the spill gains nothing measurable.
  if (seen.language == kPython) return std::nullopt;
  const Totals& totals = seen.stage.totals;
  const std::uint64_t shuffled = std::max(totals.shuffle_read_bytes, totals.shuffle_written_bytes);
  if (totals.spilled_bytes < std::max(kLeastSpill, shuffled / 2)) return std::nullopt;
  return Finding{"spill", seen.id,
                 fmt::format("Its tasks did not fit in memory, and spilled {} to disk.",
                             size_text(totals.spilled_bytes)),
                 kSpillRemedy.in(seen.language)};
}

std::optional<Finding> task_count(const Evidence& seen) {
  const std::int64_t tasks = seen.stage.outline.tasks;
  const bool is_packed = seen.stage.done > seen.stage.totals.complete;
  if (tasks >= std::max(kLeastManyTasks, kManyTasksPerSlot * seen.slots) && seen.has_median() &&
      !is_packed && seen.median < kShortTask) {
    return Finding{"too_many_tasks", seen.id,
                   fmt::format("It has {} tasks for {} slots, and the median task takes only {}.",
                               tasks, seen.slots, time_text(seen.median.value_or(0))),
                   kManyTasksRemedy.in(seen.language)};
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
      kFewTasksRemedy.in(seen.language)};
}

// Looks for what a complete stage has computed that an earlier one had computed too.
class Repetition {
 public:
  Repetition(const Application& application, const Stage& stage)
      : application_(application), stage_(stage) {}

  // Enters an RDD or a step into `computed_in`, and returns whether it is new there. The first one
  // that is not new, and that `may_cache`, gives the finding.
  template <class Id, class Operation>
  bool is_new(std::map<Id, int>& computed_in, const Operation& made, const std::string& name,
              bool may_cache) {
    const auto [entry, is_first] = computed_in.try_emplace(made.id, stage_.outline.id);
    if (is_first) return true;
    const int earlier = std::exchange(entry->second, stage_.outline.id);
    const bool is_free = made.operation == "parallelize" || made.operation == "range";
    if (!finding && may_cache && !is_free && is_costly(application_.stages.at(earlier))) {
      finding = {"computed_twice", stage_.outline.id,
                 fmt::format("It computed {} at {} again, as stage {} had done.",
                             name.empty() ? made.operation : name, made.site, earlier),
                 kRepetitionRemedy.in(application_.language)};
    }
    return false;
  }

  std::optional<Finding> finding;

 private:
  [[nodiscard]] bool is_costly(const Stage& earlier) const {
    // A sort samples its input in jobs of its own before it shuffles it, which is not reported.
    const record::Rdd& end = stage_.outline.rdds.back();
    const bool was_sample = !earlier.outline.writes_shuffle &&
                            earlier.outline.rdds.back().site == end.site &&
                            (stage_.outline.writes_shuffle || end.operation.starts_with("sort"));
    // Stages are timed and RDDs are not, but the RDD took no longer than the quicker of the two
    // stages.
    return !was_sample && earlier.outline.id != stage_.outline.id &&
           std::min(stage_.totals.task_seconds, earlier.totals.task_seconds) >=
               kLeastRepeatedSeconds;
  }

  const Application& application_;
  const Stage& stage_;
};

}  // namespace

std::vector<Finding> examine(const Application& application, const Stage& stage) {
  const Evidence seen(application, stage);
  // Skew explains a slow task, a spill and idle slots, and their remedies do nothing for it.
  if (std::optional<Finding> finding = skew(seen)) return {std::move(*finding)};
  std::vector<Finding> findings;
  for (const auto rule : {&slow_task, &spill, &task_count}) {
    if (std::optional<Finding> finding = rule(seen)) findings.push_back(std::move(*finding));
  }
  return findings;
}

std::optional<Finding> note_computed(const Application& application, const Stage& stage,
                                     ComputedIn& computed_in) {
  const record::Stage& outline = stage.outline;
  // A stage that ran only some partitions, as for take, has not computed a whole RDD.
  if (outline.rdds.empty() || stage.done < outline.rdds.back().partitions) return std::nullopt;
  Repetition repetition(application, stage);
  std::set<int> needed{outline.rdds.back().id};
  for (auto rdd = outline.rdds.rbegin(); rdd != outline.rdds.rend(); ++rdd) {
    if (!needed.contains(rdd->id) || stage.from_cache.contains(rdd->id)) continue;
    const bool may_cache = rdd->storage_level.empty() && rdd != outline.rdds.rbegin();
    const auto is_new_step = [&](const record::Step& step) {
      return repetition.is_new(computed_in.steps, step, {}, true);
    };
    if (repetition.is_new(computed_in.rdds, *rdd, rdd->name, may_cache) &&
        std::all_of(rdd->steps.rbegin(), rdd->steps.rend(), is_new_step)) {
      needed.insert(rdd->parents.begin(), rdd->parents.end());
    }
  }
  return repetition.finding;
}

void forget_computed(const Stage& stage, ComputedIn& computed_in) {
  const auto forget = [&](auto& stages, auto id) {
    const auto entry = stages.find(id);
    if (entry != stages.end() && entry->second == stage.outline.id) stages.erase(entry);
  };
  for (const record::Rdd& rdd : stage.outline.rdds) {
    forget(computed_in.rdds, rdd.id);
    for (const record::Step& step : rdd.steps) forget(computed_in.steps, step.id);
  }
}

}  // namespace iskra::detail::ui
