// Plans made by hand, and a scheduler whose executors are played by the test.
#pragma once

#include <fmt/core.h>

#include <map>
#include <string>
#include <vector>

#include "driver/scheduler/scheduler.h"
#include "tests/support/matchers.h"

namespace iskra::test {

// One lineage, from which each job takes what it needs. An RDD is known by its index.
class Lineage {
 public:
  int source(int partitions, std::vector<std::vector<std::string>> hosts = {}) {
    return add({.operation = "source", .partitions = partitions, .hosts = std::move(hosts)}, {});
  }
  int narrow(const std::vector<int>& parents) {
    return add({.operation = "narrow", .partitions = partitions(parents[0])}, parents);
  }
  int cached(int parent) {
    const int rdd = narrow({parent});
    persist(rdd);
    return rdd;
  }
  void persist(int rdd, StorageLevel level = StorageLevel::kMemoryOnly) {
    nodes_[rdd].level = level;
  }
  int sized_source(std::vector<std::uint64_t> bytes) {
    const auto count = static_cast<int>(bytes.size());
    return add({.operation = "source", .partitions = count, .split_bytes = std::move(bytes)}, {});
  }

  // The RDD after a shuffle. The stage that writes the shuffle is called `name`.
  int shuffle(int parent, const std::string& name, int reducers) {
    return add({.operation = "read", .partitions = reducers}, {writer(parent, name, reducers)});
  }
  int writer(int parent, const std::string& name, int reducers) {
    return add({.operation = name,
                .kind = detail::NodeKind::kShuffleWriter,
                .partitions = partitions(parent),
                .reduce_partitions = reducers},
               {parent});
  }
  // The join of what two writers have shuffled.
  int join_of(int left, int right, detail::JoinShape shape = {.can_hold_left = true}) {
    return add({.operation = "join",
                .kind = detail::NodeKind::kJoin,
                .partitions = nodes_[left].definition->reduce_partitions,
                .join = shape},
               {left, right});
  }
  static int writer_of(int shuffled) { return shuffled - 1; }

  [[nodiscard]] int partitions(int rdd) const { return nodes_[rdd].definition->partitions; }

  // The plan of an action whose stage is called `name`.
  detail::Plan plan(int rdd, const std::string& name) { return plan(action(rdd, name)); }
  int action(int rdd, const std::string& name) {
    return add({.operation = name,
                .partitions = partitions(rdd),
                .has_effects = name == "foreach",
                .concatenates_results = name == "collect"},
               {rdd});
  }
  detail::Plan plan(int action) {
    std::map<int, int> places{{action, 0}};
    for (auto at = places.rbegin(); at != places.rend(); ++at) {
      for (const int parent : nodes_[at->first].parents) places[parent];
    }
    detail::Plan plan{detail::take_next(next_job_)};
    for (auto& [id, place] : places) {
      place = static_cast<int>(plan.nodes.size());
      for (int& parent : plan.nodes.emplace_back(nodes_[id]).parents) parent = places.at(parent);
    }
    return plan;
  }

 private:
  int add(detail::NodeDefinition definition, const std::vector<int>& parents) {
    definition.site = "job.cpp:1";
    for (const int parent : parents) {
      const bool shuffled = nodes_[parent].definition->writes_shuffle();
      definition.edges.push_back({shuffled ? DependencyKind::kShuffle : DependencyKind::kOneToOne});
    }
    const int id = static_cast<int>(nodes_.size());
    nodes_.push_back({detail::RddId{id},
                      std::make_shared<detail::NodeDefinition>(std::move(definition)), parents});
    nodes_.back().fingerprint = detail::fingerprint_of(id);
    return id;
  }

  std::vector<detail::PlanNode> nodes_;
  detail::JobId next_job_{};
};

// A task is called by its stage's name and its first partition, such as "map 2". A second attempt
// that runs beside the first is "map 2 again". The piece of that partition which starts at map
// output 4 is "map 2 from 4", and a task that only writes an empty output 3 is "empty 3".
class Scenario : public Lineage {
 public:
  explicit Scenario(const detail::SchedulerLimits& limits = {},
                    detail::scheduling::TaskPlanner planner = detail::scheduling::plan_tasks)
      : scheduler_(limits, std::move(planner)) {}
  ~Scenario() { EXPECT_THAT(internal_errors, testing::IsEmpty()); }

  // ---- What happens

  void join(int executor, int slots) {
    step(detail::ExecutorJoined{detail::ExecutorId{executor}, slots,
                                fmt::format("node{}", executor)});
  }
  void lose(int executor) { lose({detail::ExecutorId{executor}, "was lost"}); }
  void lose(const detail::ExecutorLost& loss) {
    std::erase_if(running_,
                  [&](const auto& task) { return task.second.executor == loss.executor; });
    step(loss);
  }
  void pass(detail::Time time) {
    now_ += time;
    step(detail::Tick{});
  }

  int submit(int rdd, const std::string& name, std::vector<int> chosen = {}) {
    if (chosen.empty()) {
      for (int partition = 0; partition < partitions(rdd); ++partition) chosen.push_back(partition);
    }
    return submit_part(action(rdd, name), chosen);
  }
  int submit_part(int action, const std::vector<int>& chosen) {
    const auto job = std::make_shared<detail::Plan>(plan(action));
    step(detail::JobSubmitted{job, chosen});
    return raw(job->id);
  }
  void cancel(int job) { step(detail::JobAborted{detail::JobId{job}, "cancelled"}); }

  void end(const std::string& task, detail::TaskOutcome outcome, int last_started = 0) {
    const detail::AttemptId attempt = launch(task).attempt;
    running_.erase(task);
    step(detail::TaskEnded{
        .attempt = attempt, .outcome = std::move(outcome), .last_started = last_started});
  }
  // Unless the test says otherwise, a task computes all of its partitions, and the result of each
  // is its name.
  void succeed(const std::string& task, detail::TaskSuccess success = {}) {
    if (success.results.empty()) {
      const detail::LaunchTask& launched = launch(task);
      success.results = {task};
      for (std::size_t i = 1; i < launched.partitions.size(); ++i) {
        success.results.push_back(name_of(launched, i));
      }
    }
    if (success.partition_bytes.empty()) success.partition_bytes = {{0, 1}};
    end(task, std::move(success));
  }
  // Every task that runs now succeeds.
  void succeed_all() {
    for (const std::string& task : tasks()) succeed(task);
  }
  // Killed attempts report that they have ended.
  void end_killed() {
    for (const detail::AttemptId attempt : std::exchange(killed_, {})) {
      step(detail::TaskEnded{attempt, detail::TaskFailure{"killed"}});
    }
  }

  void step(detail::Event event) {
    detail::Effects effects = scheduler_.step(now_, std::move(event));
    for (detail::Command& command : effects.commands) {
      std::visit([this](auto& held) { carry_out(held); }, command);
    }
    notices = std::move(effects.notices);
  }

  // ---- What can be seen

  // Such as "map 0 on 1, map 1 on 2".
  [[nodiscard]] std::string running() const {
    std::string text;
    for (const auto& [task, launch] : running_) {
      text += fmt::format("{}{} on {}", text.empty() ? "" : ", ", task, raw(launch.executor));
    }
    return text;
  }
  [[nodiscard]] std::vector<std::string> tasks() const {
    std::vector<std::string> names;
    names.reserve(running_.size());
    for (const auto& [task, launch] : running_) names.push_back(task);
    return names;
  }
  [[nodiscard]] const detail::LaunchTask& launch(const std::string& task) const {
    if (!running_.contains(task)) throw std::logic_error(task + " is not among: " + running());
    return running_.at(task);
  }
  [[nodiscard]] const detail::OutputTracker& outputs() const { return scheduler_.outputs(); }
  [[nodiscard]] bool idle() const { return scheduler_.idle(); }

  std::map<int, detail::FinishJob> finished;
  std::vector<int> dropped;
  std::vector<detail::FinishedTask> recorded;
  std::vector<detail::Move> moves;
  std::vector<int> replaced;
  std::vector<detail::ExecutorLost> removed;
  std::vector<std::string> internal_errors;  // A test that expects some must take them out.
  std::vector<detail::Notice> notices;       // Those of the latest event.

 private:
  static std::string name_of(const detail::LaunchTask& task, std::size_t position) {
    return fmt::format("{} {}{}", task.plan->nodes[task.node].definition->operation,
                       task.partitions[position],
                       task.piece ? fmt::format(" from {}", task.piece->first) : "");
  }

  void carry_out(const detail::LaunchTask& task) {
    const std::string name = task.is_empty ? fmt::format("empty {}", task.map) : name_of(task, 0);
    running_.emplace(running_.contains(name) ? name + " again" : name, task);
  }
  void carry_out(const detail::RecordTask& order) { recorded.push_back(order.task); }
  void carry_out(const detail::MoveOutput& order) { moves.push_back(order.move); }
  void carry_out(const detail::ReplaceExecutor& order) { replaced.push_back(raw(order.executor)); }
  void carry_out(const detail::RemoveExecutor& order) { removed.push_back(order.loss); }
  void carry_out(const detail::LogInternalError& error) {
    internal_errors.push_back(error.message);
  }
  void carry_out(const detail::KillTask& kill) {
    std::erase_if(running_, [&](const auto& task) { return task.second.attempt == kill.attempt; });
    killed_.push_back(kill.attempt);
  }
  void carry_out(const detail::DropRdd& drop) { dropped.push_back(raw(drop.rdd)); }
  void carry_out(const detail::FinishJob& finish) {
    if (!finished.emplace(raw(finish.job), finish).second) throw std::logic_error("it ended twice");
  }

  detail::Scheduler scheduler_;
  detail::Time now_{0};
  std::map<std::string, detail::LaunchTask> running_;
  std::vector<detail::AttemptId> killed_;
};

// Returns the report of a reducer that cannot read the output of this map attempt.
inline detail::FetchFailure missing(int shuffled, const detail::LaunchTask& map) {
  return {detail::ShuffleId{Lineage::writer_of(shuffled)}, map.map, map.attempt, "no such block",
          map.executor};
}

// Expects that the job gave these results, and that the scheduler has nothing left of it.
inline void expect_results(Scenario& s, int job, const std::vector<std::string>& results) {
  s.end_killed();
  EXPECT_TRUE(s.idle());
  ASSERT_TRUE(s.finished.contains(job)) << s.running();
  EXPECT_EQ(s.finished.at(job).error.value_or(""), "");
  EXPECT_EQ(s.finished.at(job).results, results);
}

// Expects that the job failed with an error that holds each of `parts`, and that nothing is left.
inline void expect_failure(Scenario& s, int job, const std::vector<std::string>& parts) {
  s.end_killed();
  EXPECT_TRUE(s.idle());
  ASSERT_TRUE(s.finished.contains(job)) << s.running();
  EXPECT_THAT(s.finished.at(job).error.value_or(""), says(parts));
  EXPECT_TRUE(s.finished.at(job).results.empty());
}

}  // namespace iskra::test
