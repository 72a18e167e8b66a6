// The scheduler: a pure state machine with no socket, thread, clock or randomness inside. Its
// owner calls it from one thread at a time.
//
// What should run is derived from what is missing: a stage runs when a job needs output of it that
// does not exist, and all that it reads does. After any loss, that is derived again.
#pragma once

#include <map>
#include <set>

#include "driver/cluster/allocator.h"
#include "driver/scheduler/hand_offs.h"
#include "driver/scheduler/task_queue.h"

namespace iskra::detail {

struct Speculation {
  double quantile = 0;    // Of a stage's tasks must be done.
  double multiplier = 0;  // Of their median time, after which a task gets a second attempt.
};

struct SchedulerLimits {
  int task_attempts = 4;
  int stage_attempts = 4;
  std::uint64_t result_bytes = 0;  // For one job; zero means no limit, here and for the timeouts.
  Time locality_wait{0};
  std::optional<int> executor_failures;  // Else it follows from the executors and the attempts.
  Time task_timeout{0};
  Time kill_timeout{0};
  std::optional<Speculation> speculation;
  bool can_replace_executors = false;
  bool shared_volume = false;
};

class Scheduler {
 public:
  explicit Scheduler(SchedulerLimits limits) : limits_(limits) {}

  Effects step(Time now, Event event);

  [[nodiscard]] const OutputTracker& outputs() const { return outputs_; }
  [[nodiscard]] Load load() const;

  // Whether a task that was killed still runs.
  [[nodiscard]] bool awaits_killed() const;

  // Whether nothing is left of any job.
  [[nodiscard]] bool idle() const {
    return jobs_.empty() && stages_.empty() && shuffle_stages_.empty() && attempts_.empty() &&
           runnable_.empty();
  }
  // Nor of any RDD.
  [[nodiscard]] bool empty() const {
    return idle() && outputs_.empty() && handed_out_.empty() && outdated_.empty();
  }

 private:
  struct Job {
    [[nodiscard]] const PlanNode& end() const { return plan->nodes.back(); }

    std::shared_ptr<const Plan> plan;
    std::vector<StageId> stages;  // The last is the one that the job is for.
    std::vector<std::optional<std::string>> results;
    int missing_results = 0;
    std::uint64_t result_bytes = 0;
    // By cached block, or by a stage's end and task, so that a second run replaces the first.
    std::map<PartitionOf, std::vector<AccumulatorUpdate>> accumulators;
    std::map<PartitionOf, int> changes;  // Of cached blocks, that caused a rollback.
  };

  struct TaskState {
    int partition = 0;
    int attempts = 0;
    int lost_blocks = 0;  // Attempts that missed a cached block.
    bool has_succeeded = false;
    bool was_speculated = false;
    std::vector<ExecutorId> failed_on;  // One for each failure since it last succeeded.
    std::vector<AttemptId> running;     // Two, if it is speculated.
  };

  struct Stage {
    enum class State : std::uint8_t { kIdle, kWaiting, kRunnable };

    // The oldest job that has the stage gives it its priority and its plan.
    [[nodiscard]] JobId owner() const { return ends.begin()->first; }
    [[nodiscard]] int end() const { return ends.begin()->second; }

    StageId id{};
    std::optional<ShuffleId> shuffle;
    std::map<JobId, int> ends;  // Its last node, in the plan of each job that has it.
    std::vector<TaskState> tasks;
    State state = State::kIdle;
    bool announced = false;
    int fetch_failures = 0;  // Since a task last succeeded.
    int single_losses = 0;   // From the shared volume, since then too.
    std::set<ExecutorId> distrusted;
    std::map<ExecutorId, std::set<ExecutorId>> unread;  // The holders that each could not read.
    std::set<StageId> waiting_children;
    TaskQueue queue;
    Time last_local_launch{0};
    std::vector<Time> durations;  // Only for speculation.
  };

  struct Attempt {
    AttemptId id;
    ExecutorId executor;
    std::optional<StageId> stage;  // None once it is killed; it keeps its slot until it ends.
    int task = 0;
    Time since;           // When it was launched, or killed.
    std::string overdue;  // Names its task, if it was killed for passing its time limit.
  };

  // Events of jobs and RDDs (scheduler.cpp).
  void on(JobSubmitted& event);
  void on(JobAborted& event);
  void on(RddUnpersisted& event);
  void on(LineageCut& event) { outputs_.cut_lineage(event.rdd); }
  void on(RddsReleased& event);
  void on(Tick& event);

  // Events of executors (scheduler_executors.cpp).
  void on(ExecutorJoined& event);
  void on(ExecutorUnreachable& event);
  void on(ExecutorLeaving& event);
  void on(ExecutorLost& event);
  void on(OutputMoved& event);
  void count_executor_failure(const ExecutorLost& loss);
  void set_aside(ExecutorId executor, std::string reason);

  // The ways in which a task ends (scheduler_tasks.cpp).
  void on(TaskEnded& event);
  Stage* detach(const Attempt& attempt, std::optional<std::string> error,
                const TaskMetrics& metrics);
  void on(Stage& stage, const Attempt& attempt, TaskSuccess& outcome);
  void on(Stage& stage, const Attempt& attempt, const TaskFailure& outcome);
  void on(Stage& stage, const Attempt& attempt, const FetchFailure& outcome);
  void on(Stage& stage, const Attempt& attempt, const OversizedResult& outcome);
  bool blame_reader(Stage& stage, ExecutorId reader, ExecutorId holder);
  int lose_map_output(Stage& stage, const FetchFailure& failure);
  void settle_success(Stage& stage, const Attempt& attempt);
  void add_result(Stage& stage, int task, std::string result);
  void refuse_result(const Stage& stage);

  // Output that comes out differently a second time (scheduler_rollback.cpp).
  bool accept_blocks(Stage& stage, const Attempt& attempt, const std::vector<BlockUse>& uses);
  [[nodiscard]] RolledBack change_of(const Stage& stage, PartitionOf block) const;
  void run_again(Stage& stage, int task, PartitionOf changed);
  void roll_back_for_block(Stage& stage, PartitionOf block, std::set<RddId> readers);
  void roll_back(const std::set<RddId>& rdds, const RolledBack& cause);
  void fail_if_outdated(JobId id);

  // Tasks that take too long (scheduler_stragglers.cpp).
  void end_overdue_tasks();
  void time_out(Attempt attempt);
  void give_up_on_executor(ExecutorId executor, std::string reason);
  void speculate();
  void speculate(Stage& stage, const std::vector<Attempt>& running, const Speculation& rule);

  // Jobs and stages (scheduler_stages.cpp).
  Stage& add_stage(const Plan& plan, int end, const std::vector<int>& partitions);
  void activate(StageId first);
  void make_runnable(Stage& stage);
  void deactivate(Stage& stage, bool complete);
  void complete_map_stage(Stage& stage);
  void replan();
  void fail_jobs_of(const Stage& stage, const std::string& problem);
  void fail_all_jobs(const std::string& problem);
  void finish_job(FinishJob finish);
  [[nodiscard]] const PlanNode& end_of(const Stage& stage) const;
  [[nodiscard]] bool is_done(const Stage& stage, int task) const;
  [[nodiscard]] bool is_complete(const Stage& stage) const;

  // Tasks and slots (scheduler_slots.cpp).
  void enqueue(Stage& stage, int task);
  void fill_slots();
  template <class Take>
  void offer_slots(Stage& stage, Take take);
  [[nodiscard]] bool may_retry_on(const TaskState& task, ExecutorId executor) const;
  void launch(Stage& stage, int task, ExecutorId executor);
  void kill(AttemptId id);
  void kill_attempts(Stage& stage, int task);

  SchedulerLimits limits_;
  Time now_{0};
  Effects effects_;
  bool must_replan_ = false;

  OutputTracker outputs_;
  ExecutorTable executors_;
  HandOffs hand_offs_;
  int executor_failures_ = 0;  // Since a job last got further than before.

  std::map<JobId, Job> jobs_;
  std::map<StageId, Stage> stages_;
  std::map<ShuffleId, StageId> shuffle_stages_;
  std::set<std::pair<JobId, StageId>> runnable_;  // First in, first out.
  std::map<AttemptId, Attempt> attempts_;
  StageId next_stage_{};
  AttemptId next_attempt_{};

  // Actions whose results have left the scheduler, and those of them whose input has changed since.
  std::set<RddId> handed_out_;
  std::map<RddId, RolledBack> outdated_;
};

}  // namespace iskra::detail
