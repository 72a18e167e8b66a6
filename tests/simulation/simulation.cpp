#include "tests/simulation/simulation.h"

#include "driver/dispatcher.h"
#include "driver/scheduler/scheduler.h"
#include "tests/driver/packing_planner.h"
#include "tests/simulation/model_cluster.h"
#include "tests/simulation/model_journal.h"

namespace iskra::test {
namespace {

using namespace detail;  // NOLINT(google-build-using-namespace)

constexpr int kMostSteps = 200'000;
constexpr Time kStep = std::chrono::milliseconds(20);
constexpr const char* kInjectedError = "an injected exception";

struct DriverKilled {};

class World final : public ModelCluster::Driver {
 public:
  World(std::uint64_t seed, Tally& tally)
      : random_(seed, 0),
        lineage_(random_),
        limits_(random_limits()),
        executors_(random_, lineage_, limits_.shared_volume, tally),
        cluster_(std::in_place, random_, executors_, *this, tally),
        tally_(tally),
        job_count_(1 + below(5)),
        jobs_left_(job_count_),
        jobs_overlap_(!lineage_.has_joins() || below(2) == 0),
        faults_left_(below(3) == 0 ? 0 : below(12)),
        partitions_per_task_(below(2) == 0 ? 2 + below(4) : 1),
        plans_before_throw_(below(8) == 0 ? below(6) : -1),
        journal_(random_, executors_.copies, tally) {}

  // Gives the drivers a journal, and has some of them killed.
  void plan_kills() {
    limits_.has_journal = true;
    kills_left_ = 1 + below(4);
    is_calm_ = below(4) == 0;
    is_journal_whole_ = below(is_calm_ ? 2 : 4) == 0;
    executors_.copying_can_fail = !is_journal_whole_;
    if (!is_calm_) return;
    lineage_.make_stable();
    jobs_overlap_ = false;
    faults_left_ = 0;
    plans_before_throw_ = -1;
  }

  void run() {
    while (!run_driver()) replace_driver();
    require(scheduler_->idle(), "the scheduler's tables are not empty");
    require(started_stages_.empty(), "a stage that started never ended");
    cluster_->stop();
    RddsReleased all;
    for (const PlanNode& node : lineage_.nodes()) all.rdds.push_back(node.id);
    step(all);
    require(scheduler_->empty(), "the scheduler still tracks outputs");
    for (auto& [id, executor] : executors_.alive) {
      while (!executor.inbox.empty()) executor.receive_next(tally_);
      require(executor.plans.empty() && executor.map_outputs.empty() && executor.cached.empty() &&
                  executor.locations.empty(),
              "an executor still holds data");
    }
  }

 private:
  struct ProgramJob {
    JobSubmitted submitted;
    bool starts_alone;  // No other job ran when it was first submitted.
  };

  int below(std::size_t count) { return static_cast<int>(random_.below(count)); }

  // Returns false if the driver is killed. One that is due to be does not get past its last job.
  bool run_driver() try {
    scheduler_.emplace(limits_, std::bind_front(&World::plan, this));
    if (limits_.has_journal) dispatcher_.keep_copies("copies", false);
    commands_before_kill_ = kills_left_ > 0 ? below(1 + below(60)) : -1;
    cluster_->start();
    for (int steps = 0; jobs_left_ > 0 || !active_.empty() || !is_quiet(); ++steps) {
      require(steps < kMostSteps, "the jobs make no progress");
      act();
      if (limits_.has_journal && below(8) == 0) journal_.flush();
      if (commands_before_kill_ == 0 && below(8) == 0) return false;
    }
    return kills_left_ == 0;
  } catch (const DriverKilled&) {
    ++tally_.kills_inside_steps;
    return false;
  }

  // The next driver has other executors, and packs its tasks differently.
  void replace_driver() {
    --kills_left_;
    ++tally_.drivers_killed;
    if (active_.empty() && next_job_ != JobId{}) ++tally_.kills_between_jobs;
    for (const auto& [id, executor] : executors_.alive) {
      for (const ModelExecutor::Task& task : executor.tasks) {
        if (task.launch.has_restore()) ++tally_.kills_while_restoring;
      }
    }
    executors_.lose_all();
    journal_.reopen(!is_journal_whole_);
    cluster_.emplace(random_, executors_, *this, tally_);
    dispatcher_ = {};
    limits_.first_attempt = journal_.first_attempt();
    partitions_per_task_ = 1 + below(3);
    if (!is_calm_) {
      faults_left_ += below(3);
      limits_.adaptive = below(4) != 0;
    }
    jobs_left_ = job_count_;
    next_job_ = {};
    active_.clear();
    reports_.clear();
    started_stages_.clear();
    missing_.clear();
    counted_in_run_.clear();
    has_resumed_ = false;
  }

  // The limits outlast the faults. So a job may fail only if it is cancelled, if the cluster gives
  // up, or if the planner throws.
  SchedulerLimits random_limits() {
    return {.task_attempts = 100,
            .stage_attempts = 100,
            .locality_wait = 20 * kStep,
            .speculation = below(3) == 0 ? std::optional(Speculation{0.3, 1}) : std::nullopt,
            .can_replace_executors = true,
            .shared_volume = below(8) == 0,
            .adaptive = below(8) != 0};
  }

  // The scheduler's TaskPlanner. In some seeds it packs partitions into tasks, and in some it
  // throws once, in the middle of whatever event has made a stage runnable.
  std::vector<scheduling::TaskSpec> plan(const scheduling::Stage& stage,
                                         std::span<const scheduling::PartitionIndex> missing,
                                         const OutputTracker& outputs, int slots) {
    if (plans_before_throw_-- == 0) throw std::runtime_error(kInjectedError);
    if (partitions_per_task_ == 1) return scheduling::plan_tasks(stage, missing, outputs, slots);
    return pack_partitions(stage, missing, partitions_per_task_);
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
    return reports_.empty() && cluster_->is_quiet();
  }

  // Lets one thing happen, in an executor, on the network or in the driver.
  void act() {
    const int choice = below(100);
    if (choice < 58) {
      if (!executors_.alive.empty()) act_in_executor(any_of(executors_.alive)->first);
    } else if (choice < 84) {
      deliver_report();
    } else if (choice < 88) {
      step(Tick{});
      cluster_->tick();
    } else if (choice < 91) {
      if (jobs_left_ > 0 && (active_.empty() || (may_overlap() && below(4) == 0))) submit();
    } else if (choice < 96) {
      cluster_->deliver_news();
    } else if (!executors_.alive.empty() && spend_fault(8)) {
      inject_fault(any_of(executors_.alive)->first);
    }
  }

  void act_in_executor(int id) {
    ModelExecutor& executor = executors_.alive.at(id);
    const int choice = below(58);
    if (choice < 30) {
      for (int left = 1 + below(3); left > 0 && !executor.inbox.empty(); --left)
        executor.receive_next(tally_);
    } else if (choice < 34) {
      if (!executor.moves.empty())
        reports_.emplace_back(to_event(executors_.move(id), ExecutorId{id}));
    } else if (!executor.tasks.empty()) {
      // The oldest task of an executor is slow, so that much happens between its two steps.
      const int task = below(executor.tasks.size());
      if (task == 0 && !executor.tasks[0].rows.empty() && below(8) != 0) return;
      // A task of several partitions fails more often, and most of all beside a second attempt.
      const wire::Launch& launch = executor.tasks[task].launch;
      const bool may_have_twin = limits_.speculation && launch.attempt_number() > 0;
      int one_in = 80;
      if (launch.partitions_size() > 1) one_in = may_have_twin ? 2 : 20;
      auto end = executors_.advance(id, task, spend_fault(one_in));
      if (end) reports_.emplace_back(to_event(*end));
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
      cluster_->destroy(id);
      ++tally_.executors_lost;
    } else if (choice >= 10) {
      cluster_->send_sigterm(id);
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

  void executor_joined(ExecutorId joined) override {
    const int id = raw(joined);
    wire::Peer peer;
    peer.set_id(id);
    const auto send = [this, id](wire::ToExecutor message) {
      const auto executor = executors_.alive.find(id);
      if (executor != executors_.alive.end()) executor->second.inbox.push_back(std::move(message));
    };
    dispatcher_.add(peer, {send});
    step(ExecutorJoined{joined, 1 + below(3)});
  }

  void executor_lost(const ExecutorLost& loss) override {
    dispatcher_.remove(loss.executor);
    step(loss);
  }

  void refuse_jobs(const std::string& reason) override {
    jobs_left_ = 0;
    while (!active_.empty()) step(JobAborted{active_.rbegin()->first, reason, false});
  }

  void handle(Event event) override { step(std::move(event)); }
  [[nodiscard]] Load load() const override { return scheduler_->load(); }
  [[nodiscard]] Time now() const override { return now_; }

  // The next job may have to make up for a lost piece of a join that it can no longer split.
  void change_between_jobs() {
    if (is_next_job_new()) lineage_.change(active_.empty());
    for (auto& [holder, executor] : executors_.alive) {
      std::erase_if(executor.map_outputs, [this](const auto& entry) {
        const ShuffleId id{entry.first.first};
        return scheduler_->outputs().shuffle(id).pieces && below(3) == 0;
      });
    }
  }

  [[nodiscard]] bool is_next_job_new() const { return raw(next_job_) == std::ssize(program_); }
  [[nodiscard]] bool may_overlap() const {
    return jobs_overlap_ && (is_next_job_new() || !program_[raw(next_job_)].starts_alone);
  }

  JobSubmitted new_job() {
    const auto plan = std::make_shared<Plan>(lineage_.plan_job(next_job_));
    const NodeDefinition& last = *plan->nodes.back().definition;
    std::vector<int> partitions;
    for (int partition = 0; !last.writes_shuffle() && partition < last.partitions; ++partition) {
      if (below(6) != 0) partitions.push_back(partition);
    }
    return {plan, partitions};
  }

  void submit() {
    --jobs_left_;
    if (next_job_ != JobId{} && lineage_.has_joins() && !is_calm_) change_between_jobs();
    if (is_next_job_new()) program_.push_back({new_job(), active_.empty()});
    const JobSubmitted job = program_[raw(take_next(next_job_))].submitted;
    active_[job.plan->id] = job;
    const bool runs_nothing =
        job.partitions.empty() && !job.plan->nodes.back().definition->writes_shuffle();
    // The scheduler must not rely on getting a stage's earlier tasks with its first job.
    if (!limits_.has_journal || runs_nothing || (!is_calm_ && below(6) == 0)) return step(job);
    step(JobResumed{job, journal_.take_tasks(*job.plan)});
  }

  void step(Event event) {
    const bool is_tick = std::holds_alternative<Tick>(event);
    Effects effects = scheduler_->step(now_ += kStep, std::move(event));
    for (const Notice& notice : effects.notices) {
      std::visit([this](const auto& held) { check(held); }, notice);
    }
    for (const StageId stage : started_stages_) {
      require(missing_.at(stage) > 0, "a stage runs although its progress is full");
    }
    had_internal_error_ = false;
    for (Command& command : effects.commands) {
      const auto* const task = std::get_if<LaunchTask>(&command);
      if (is_tick && task != nullptr && task->attempt_number > 0) ++tally_.speculated_tasks;
      std::visit([this](auto& held) { carry_out(held); }, command);
      if (commands_before_kill_ <= 0) continue;
      --commands_before_kill_;
      if (commands_before_kill_ == 0 && below(2) == 0) throw DriverKilled{};
    }
  }

  // The driver's listeners rely on a stage's notices to lie between its start and its end.
  void check(const StageStarted& notice) {
    require(started_stages_.insert(notice.stage).second, "a stage started twice");
    const auto known = missing_.try_emplace(notice.stage, notice.tasks).first;
    require(known->second == notice.tasks, "progress has changed without a notice");
  }
  // They count progress from the notices alone, and it must be full just when the stage is.
  void check(const TaskFinished& notice) {
    require(started_stages_.contains(notice.stage), "a task ran outside its stage");
    require((missing_.at(notice.stage) -= notice.partitions) >= 0, "progress is more than full");
  }
  void check(const OutputLost& notice) {
    const auto [known, is_new] = missing_.try_emplace(notice.stage, notice.missing);
    if (!is_new) known->second += static_cast<int>(notice.partitions.size());
    require(known->second == notice.missing, "progress has fallen by other than what was lost");
  }
  void check(const StageEnded& notice) {
    require(started_stages_.erase(notice.stage) == 1, "a stage ended that had not started");
    require(!notice.complete || missing_.at(notice.stage) == 0, "a complete stage lacks progress");
  }
  void check(const RolledBack& /*notice*/) {
    if (has_split_) ++tally_.rollbacks_after_split;
    if (has_resumed_) ++tally_.rollbacks_after_resuming;
  }
  void check(const Resumed& notice) {
    if (notice.is_loss) ++tally_.stages_refused;
    if (notice.tasks == 0) return;
    has_resumed_ = true;
    ++tally_.stages_resumed;
    if (notice.text.find("pieces") != std::string::npos) ++tally_.split_stages_resumed;
  }
  template <class Other>
  void check(const Other& notice) {
    if constexpr (requires { notice.stage; }) {
      require(started_stages_.contains(notice.stage), "a task ran outside its stage");
    }
  }

  void count_adaptive(const LaunchTask& task) {
    const PlanNode* node = &task.plan->nodes[task.node];
    if (task.partitions.size() > 1) {
      ++(task.time_slice == Time{0} ? tally_.fixed_tasks : tally_.tasks_of_many_partitions);
    }
    if (task.piece) {
      has_split_ = true;
      ++(node->definition->writes_shuffle() ? tally_.map_pieces : tally_.result_pieces);
    }
    if (!task.is_empty) return;
    while (node->parents.size() == 1) node = &task.plan->nodes[node->parents[0]];
    ++(node->parents.empty() ? tally_.empty_pieces_after_checkpoint
                             : tally_.empty_pieces_after_cache);
  }

  void carry_out(const LaunchTask& task) {
    count_adaptive(task);
    require(!is_calm_ || !is_journal_whole_ || task.restore ||
                !journal_.had_finished(task.plan->nodes[task.node], task.map),
            "a finished task ran again");
    dispatcher_.launch(task, scheduler_->outputs());
  }
  void carry_out(const RecordTask& order) { journal_.record(order.task); }
  void carry_out(const KillTask& task) { dispatcher_.kill(task); }
  void carry_out(const DropRdd& drop) { dispatcher_.drop_rdd(drop.rdd); }
  void carry_out(const MoveOutput& order) { dispatcher_.move(order.move); }
  void carry_out(const RemoveExecutor& order) { cluster_->request(order); }
  void carry_out(const ReplaceExecutor& order) { cluster_->request(order); }

  void carry_out(const LogInternalError& error) {
    require(error.message.find(kInjectedError) != std::string::npos, error.message.c_str());
    had_internal_error_ = true;
    ++tally_.internal_errors;
  }

  void carry_out(const FinishJob& finish) {
    dispatcher_.drop_plan(finish.job);
    const auto job = active_.extract(finish.job);
    require(!job.empty(), "a job ended twice");
    ++(finish.error ? tally_.jobs_failed : tally_.jobs_done);
    require(
        !finish.error || finish.cancelled || had_internal_error_ || cluster_->has_refused_jobs(),
        "a job failed within its budgets");
    for (const AccumulatorUpdate& update : finish.accumulators) {
      require(!is_calm_ || counted_in_run_.insert(decoded<Count>(update.total).first).second,
              "two jobs counted a partition that a run without faults computes once");
    }
    if (finish.error || job.mapped().plan->nodes.back().definition->writes_shuffle()) return;
    check_rows(job.mapped(), finish);
    check_accumulators(job.mapped(), finish);
  }

  void check_rows(const JobSubmitted& job, const FinishJob& finish) const {
    require(finish.results.size() == job.partitions.size(), "a result is missing");
    const int action = raw(job.plan->nodes.back().id);
    std::map<std::pair<int, int>, int> versions;
    for (std::size_t i = 0; i < finish.results.size(); ++i) {
      const Rows rows = Rows::decode(finish.results[i]);
      require(rows.weight == lineage_.expected_weight(action, job.partitions[i]),
              "a job's rows do not hold each map partition exactly once");
      for (const auto& [writer, map, version] : rows.versions) {
        require(versions.try_emplace({writer, map}, version).first->second == version,
                "a job's rows mix two versions of a partition");
      }
    }
  }

  void check_accumulators(const JobSubmitted& job, const FinishJob& finish) const {
    std::set<Count::first_type> counted;
    std::map<std::pair<int, int>, Weight> weights;
    for (const AccumulatorUpdate& update : finish.accumulators) {
      const auto [source, weight] = decoded<Count>(update.total);
      require(counted.insert(source).second, "a partition added to an accumulator twice");
      weights[{std::get<0>(source), std::get<1>(source)}] += weight;
    }
    const auto require_counted = [&](const PlanNode& node, int partition) {
      require(weights[{raw(node.id), partition}] % kWeightModulus ==
                  lineage_.expected_weight(raw(node.id), partition),
              "an accumulator does not hold a partition exactly once");
    };
    const std::vector<PlanNode>& nodes = job.plan->nodes;
    for (const int partition : job.partitions) require_counted(nodes.back(), partition);

    // The first job gets the updates of all of its map stages, unless a cache lets it skip some.
    if (finish.job != JobId{} || job.partitions.empty() ||
        std::ranges::any_of(nodes, &PlanNode::is_cached)) {
      return;
    }
    for (const PlanNode& node : nodes) {
      if (!node.definition->writes_shuffle()) continue;
      for (int map = 0; map < node.definition->partitions; ++map) require_counted(node, map);
    }
  }

  Random random_;
  RandomLineage lineage_;
  SchedulerLimits limits_;
  ModelExecutors executors_;
  std::optional<ModelCluster> cluster_;
  Tally& tally_;
  int job_count_;
  int jobs_left_;
  bool jobs_overlap_;
  int faults_left_;
  int partitions_per_task_;
  int plans_before_throw_;  // The planner throws when this counts down through zero.

  ModelJournal journal_;
  std::vector<ProgramJob> program_;  // The jobs that any driver has submitted so far.
  int kills_left_ = 0;
  int commands_before_kill_ = -1;
  bool is_calm_ = false;  // Functions are deterministic, and only drivers and the journal are hit.
  bool is_journal_whole_ = false;
  std::set<Count::first_type> counted_in_run_;
  bool has_resumed_ = false;

  std::optional<Scheduler> scheduler_;
  Dispatcher dispatcher_;
  Time now_{0};
  JobId next_job_{};
  std::map<JobId, JobSubmitted> active_;
  std::vector<Event> reports_;
  std::set<StageId> started_stages_;
  std::map<StageId, int> missing_;  // The partitions that listeners do not count as done.
  bool has_split_ = false;
  bool had_internal_error_ = false;  // In the current step.
};

}  // namespace

void simulate(std::uint64_t seed, Tally& tally) { World(seed, tally).run(); }

void simulate_killed_drivers(std::uint64_t seed, Tally& tally) {
  World world(seed, tally);
  world.plan_kills();
  world.run();
}

}  // namespace iskra::test
