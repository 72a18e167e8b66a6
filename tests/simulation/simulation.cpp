#include "tests/simulation/simulation.h"

#include <stdexcept>

#include "driver/dispatcher.h"
#include "driver/scheduler/scheduler.h"
#include "tests/simulation/model_executors.h"

namespace iskra::test {
namespace {

using namespace detail;  // NOLINT(google-build-using-namespace)

constexpr int kMostSteps = 200'000;
constexpr Time kStep = std::chrono::milliseconds(20);

void require(bool holds, const char* otherwise) {
  if (!holds) throw std::logic_error(otherwise);
}

class World {
 public:
  World(std::uint64_t seed, Tally& tally)
      : random_(seed, 0),
        lineage_(random_),
        limits_(random_limits()),
        executors_(lineage_, limits_.shared_volume, tally),
        tally_(tally),
        jobs_left_(1 + below(5)),
        faults_left_(below(3) == 0 ? 0 : below(12)),
        scheduler_(limits_) {
    for (int left = 1 + below(4); left > 0; --left) join();
  }

  void run() {
    for (int steps = 0; jobs_left_ > 0 || !active_.empty() || !is_quiet(); ++steps) {
      require(steps < kMostSteps, "the jobs make no progress");
      act();
    }
    require(scheduler_.idle(), "the scheduler's tables are not empty");
    RddsReleased all;
    for (const PlanNode& node : lineage_.nodes()) all.rdds.push_back(node.id);
    step(all);
    require(scheduler_.empty(), "the scheduler still tracks outputs");
    for (auto& [id, executor] : executors_.alive) {
      while (!executor.inbox.empty()) executor.receive_next();
      require(executor.plans.empty() && executor.map_outputs.empty() && executor.cached.empty() &&
                  executor.locations.empty(),
              "an executor still holds data");
    }
  }

 private:
  int below(std::size_t count) { return static_cast<int>(random_.below(count)); }

  // The budgets outlast the faults, so a job may fail only by being cancelled.
  SchedulerLimits random_limits() {
    return {.task_attempts = 100,
            .stage_attempts = 100,
            .locality_wait = 20 * kStep,
            .speculation = below(3) == 0 ? std::optional(Speculation{0.3, 1}) : std::nullopt,
            .can_replace_executors = true,
            .shared_volume = below(8) == 0};
  }

  template <class Container>
  auto any_of(Container& all) {
    return std::next(all.begin(), below(all.size()));
  }

  [[nodiscard]] bool is_quiet() const {
    for (const auto& [id, executor] : executors_.alive) {
      if (!executor.inbox.empty() || !executor.tasks.empty() || !executor.moves.empty())
        return false;
    }
    return reports_.empty() && unnoticed_.empty() && leaving_.empty();
  }

  void act() {
    for (; replacements_due_ > 0; --replacements_due_) join();
    auto& [id, executor] = *any_of(executors_.alive);
    const int choice = below(100);
    if (choice < 30) {
      for (int left = 1 + below(3); left > 0 && !executor.inbox.empty(); --left)
        executor.receive_next();
    } else if (choice < 34) {
      if (!executor.moves.empty())
        reports_.emplace_back(to_event(executors_.move(id), ExecutorId{id}));
    } else if (choice < 58) {
      if (executor.tasks.empty()) return;
      // The oldest task of an executor is slow, so that much happens between its two steps.
      const int task = below(executor.tasks.size());
      if (task == 0 && executor.tasks[0].rows && below(8) != 0) return;
      auto end = executors_.advance(id, task, spend_fault(80));
      if (end) reports_.emplace_back(to_event(*end));
    } else if (choice < 86) {
      deliver_report();
    } else if (choice < 90) {
      step(Tick{});
    } else if (choice < 93) {
      if (jobs_left_ > 0 && (active_.empty() || below(4) == 0)) submit();
    } else if (choice < 96) {
      notice_loss();
    } else if (spend_fault(8)) {
      inject_fault(id);
    }
  }

  bool spend_fault(int one_in) {
    const bool spends = faults_left_ > 0 && !active_.empty() && below(one_in) == 0;
    faults_left_ -= spends ? 1 : 0;
    return spends;
  }

  // Reports arrive in any order, sometimes twice, and even after their executor was given up.
  void deliver_report() {
    if (reports_.empty()) return;
    const auto report = any_of(reports_);
    Event event = *report;
    if (below(8) != 0) reports_.erase(report);
    step(std::move(event));
  }

  void inject_fault(int id) {
    ModelExecutor& executor = executors_.alive.at(id);
    const int choice = below(13);
    if (choice < 5) {
      end_executor({ExecutorId{id}, "was killed"});
      ++tally_.executors_lost;
    } else if (choice >= 10) {
      carry_out(ReplaceExecutor{ExecutorId{id}});
      step(ExecutorLeaving{ExecutorId{id}, "got SIGTERM"});
    } else if (choice < 7) {
      if (!executor.map_outputs.empty()) executor.map_outputs.erase(any_of(executor.map_outputs));
    } else if (choice < 8) {
      executor.cached.clear();
    } else if (choice < 9) {
      const PlanNode& node = *any_of(lineage_.nodes());
      if (node.is_cached()) step(RddUnpersisted{node.id});
    } else {
      step(JobAborted{any_of(active_)->first, "cancelled"});
    }
  }

  void notice_loss() {
    if (unnoticed_.empty()) return;
    const ExecutorLost loss = unnoticed_.back();
    unnoticed_.pop_back();
    dispatcher_.remove(loss.executor);
    step(loss);
  }

  void end_executor(const ExecutorLost& loss) {
    if (executors_.alive.erase(raw(loss.executor)) == 0) return;
    if (leaving_.erase(raw(loss.executor)) == 0) ++replacements_due_;
    unnoticed_.push_back(loss);
  }

  void join() {
    const int id = next_executor_++;
    executors_.alive[id];
    wire::Peer peer;
    peer.set_id(id);
    dispatcher_.add(peer, [this, id](wire::ToExecutor message) {
      const auto executor = executors_.alive.find(id);
      if (executor != executors_.alive.end()) executor->second.inbox.push_back(std::move(message));
    });
    step(ExecutorJoined{ExecutorId{id}, 1 + below(3)});
  }

  void submit() {
    --jobs_left_;
    const auto plan = std::make_shared<Plan>(lineage_.plan_job(take_next(next_job_)));
    const NodeDefinition& last = *plan->nodes.back().definition;
    std::vector<int> partitions;
    for (int partition = 0; !last.writes_shuffle() && partition < last.partitions; ++partition) {
      if (below(6) != 0) partitions.push_back(partition);
    }
    active_[plan->id] = last.writes_shuffle() ? std::nullopt : std::optional(partitions.size());
    step(JobSubmitted{plan, partitions});
  }

  void step(Event event) {
    const bool is_tick = std::holds_alternative<Tick>(event);
    for (Command& command : scheduler_.step(now_ += kStep, std::move(event)).commands) {
      const auto* const task = std::get_if<LaunchTask>(&command);
      if (is_tick && task != nullptr && task->attempt_number > 0) ++tally_.speculated_tasks;
      std::visit([this](auto& held) { carry_out(held); }, command);
    }
  }

  void carry_out(const LaunchTask& task) { dispatcher_.launch(task, scheduler_.outputs()); }
  void carry_out(const KillTask& task) { dispatcher_.kill(task); }
  void carry_out(const LogInternalError& error) { require(false, error.message.c_str()); }
  void carry_out(const DropRdd& drop) { dispatcher_.drop_rdd(drop.rdd); }
  void carry_out(const MoveOutput& order) { dispatcher_.move(order.move); }
  void carry_out(const RemoveExecutor& order) { end_executor(order.loss); }
  void carry_out(const ReplaceExecutor& order) {
    const int id = raw(order.executor);
    if (executors_.alive.contains(id) && leaving_.insert(id).second) ++replacements_due_;
  }

  void carry_out(const FinishJob& finish) {
    dispatcher_.drop_plan(finish.job);
    const auto job = active_.extract(finish.job);
    require(!job.empty(), "a job ended twice");
    ++(finish.error ? tally_.jobs_failed : tally_.jobs_done);
    require(!finish.error || finish.cancelled, "a job failed within its budgets");
    if (finish.error || !job.mapped()) return;
    require(finish.results.size() == job.mapped(), "a result is missing");
    std::set<std::string> counted;
    for (const AccumulatorUpdate& update : finish.accumulators) {
      require(counted.insert(update.total).second, "a partition added to an accumulator twice");
    }
    require(counted.size() >= finish.results.size(), "an accumulator misses a partition");
    std::map<std::pair<int, int>, int> versions;
    for (const std::string& result : finish.results) {
      for (const auto& [writer, map, version] : decoded<Rows>(result)) {
        require(versions.try_emplace({writer, map}, version).first->second == version,
                "a job's rows mix two versions of a partition");
      }
    }
  }

  Random random_;
  RandomLineage lineage_;
  SchedulerLimits limits_;
  ModelExecutors executors_;
  Tally& tally_;
  int jobs_left_;
  int faults_left_;
  Scheduler scheduler_;
  Dispatcher dispatcher_;
  Time now_{0};
  int next_executor_ = 0;
  JobId next_job_{};
  std::map<JobId, std::optional<std::size_t>> active_;  // With the count of results, if any.
  std::vector<Event> reports_;
  std::vector<ExecutorLost> unnoticed_;
  std::set<int> leaving_;
  int replacements_due_ = 0;
};

}  // namespace

void simulate(std::uint64_t seed, Tally& tally) { World(seed, tally).run(); }

}  // namespace iskra::test
