// The scheduler: a pure state machine, with no socket, thread, clock or randomness inside, so that
// a test can drive it through any order of failures. The Driver owns it, and calls it from one
// thread at a time.
//
// Its state is divided among parts, each of which answers one question:
//
//   StageGraph      Which stages of which jobs should run, and as which tasks?
//   OutputTracker   Where do map outputs and cached blocks lie?
//   Rollback        What must go when a partition comes out differently a second time?
//   Resumption      Which tasks of earlier runs still count?
//   AttemptTracker  Which attempts hold a slot, and do their outcomes still count?
//   ProgressTracker Which partitions do listeners count as done, and which of those are lost?
//   Placement       Which task gets which free slot?
//   Speculator      Which attempts are slow enough to get a second one?
//   Timeouts        Which attempts have run too long, or ignore that they were killed?
//   FailurePolicy   When is a stage or an executor given up?
//   ExecutorTable   Which executors are there, and how many of their slots are free?
//   Decommissioner  When may an executor that is leaving go?
//
// This class only routes each event to the parts, and turns their verdicts into commands and
// notices.
#pragma once

#include "driver/scheduler/executors/decommissioner.h"
#include "driver/scheduler/jobs/progress_tracker.h"
#include "driver/scheduler/outputs/resumption.h"
#include "driver/scheduler/outputs/rollback.h"
#include "driver/scheduler/tasks/placement.h"
#include "driver/scheduler/tasks/speculator.h"
#include "driver/scheduler/tasks/timeouts.h"

namespace iskra::detail::scheduling {

class Scheduler {
 public:
  explicit Scheduler(const SchedulerLimits& limits, TaskPlanner planner = plan_tasks);

  // The parts refer to each other, so the scheduler stays where it was made.
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  // Handles one event, fills the free slots, and returns what the caller must do and tell. `now`
  // must never go back.
  //
  // An exception in a part is a bug in Iskra, and does not leave this call. Every running job fails
  // with an internal error, and all map output and cached blocks are dropped, since their tables
  // may be half changed. The executors stay, and later jobs run as usual.
  Effects step(Time now, Event event);

  [[nodiscard]] const OutputTracker& outputs() const { return outputs_; }
  [[nodiscard]] Load load() const;

  // Whether an attempt that was killed still runs.
  [[nodiscard]] bool has_killed_attempts() const { return attempts_.has_killed(); }

  // Whether nothing is left of any job.
  [[nodiscard]] bool idle() const;

  // Whether nothing is left of any job or of any RDD.
  [[nodiscard]] bool empty() const {
    return idle() && outputs_.empty() && rollback_.empty() && resumption_.empty();
  }

 private:
  void on(JobSubmitted& event);
  void on(JobResumed& event);
  void on(JobAborted& event);
  void on(ExecutorJoined& event);
  void on(ExecutorUnreachable& event);
  void on(ExecutorLeaving& event);
  void on(ExecutorLost& event);
  void on(OutputMoved& event);
  void on(TaskEnded& event);
  void on(RddUnpersisted& event);
  void on(LineageCut& event);
  void on(RddsReleased& event);
  void on(Tick& event);

  // The outcomes of an attempt that was live until it ended.
  void succeed(const Attempt& attempt, TaskSuccess& success);
  // `position` is that of the partition that failed, within the task, if it is known.
  void fail(const Attempt& attempt, const TaskFailure& failure, std::optional<int> position = {});
  void end_restoring(const Attempt& attempt, bool has_succeeded);
  [[nodiscard]] MapOutput place_of(const Attempt& attempt) const {
    return {shared_volume_ ? kSharedVolume : attempt.executor, attempt.id};
  }
  void register_map_output(const Attempt& attempt, const TaskSuccess& success);
  void fail_fetch(const Attempt& attempt, const FetchFailure& failure);

  // From the parts' verdicts to commands and notices.
  void apply(FailurePolicy::Verdict verdict, const Stage& stage);
  void resolve(const Rollback::BlockConflict& conflict, const Attempt& attempt);
  void roll_back(const std::set<RddId>& rdds, const RolledBack& cause);
  void enforce_timeouts();
  void speculate();

  // Attempts.
  void enqueue(const Stage& stage, TaskId task);
  void cut_into_partitions(const Attempt& attempt);
  void launch(const Assignment& assignment);
  void kill(const std::vector<AttemptId>& ids);
  void notify_finished(const Attempt& attempt, std::optional<std::string> error,
                       const TaskMetrics& metrics = {}, int partitions = 0);

  // Stages and jobs.
  void start_job(const JobSubmitted& submitted, std::vector<FinishedTask> earlier);
  void take_up(Job& job, std::vector<FinishedTask> earlier, JobStarted notice);
  void replan();
  void start_stages(const std::vector<Stage*>& stages);
  void announce_loss(const Stage& stage);
  void split_if_skewed(Stage& stage);
  void announce_choices(const Stage& stage, const StageGraph::MissingWork& work);
  void stop_stage(Stage& stage, bool complete);
  void complete_stage(Stage& stage);
  void abort_all_jobs(const std::string& problem);
  bool fail_if_outdated(Job& job);
  void finish_job(Job& job, FinishJob outcome = {});
  void answer(FinishJob outcome);

  // The end of a step.
  void recover(const std::string& problem);
  void free_ended();

  void emit(Command command) { effects_.commands.push_back(std::move(command)); }
  void notify(Notice notice) { effects_.notices.push_back(std::move(notice)); }

  // A part may refer to those above it.
  OutputTracker outputs_;
  ExecutorTable executors_;
  StageGraph graph_;
  AttemptTracker attempts_;
  ProgressTracker progress_;
  FailurePolicy failures_;
  Rollback rollback_;
  Resumption resumption_;
  Placement placement_;
  Speculator speculator_;
  Timeouts timeouts_;
  Decommissioner decommissioner_;

  bool shared_volume_;
  bool adaptive_;
  bool has_journal_;
  // The jobs that have had no FinishJob. It is kept apart from the graph, so that every job gets
  // its answer even if an exception strikes while the graph adds or ends it.
  std::set<JobId> unanswered_;

  // These last for one step.
  Time now_{0};
  Effects effects_;
  bool must_replan_ = false;  // Output has gone, or a stage has changed hands.
};

}  // namespace iskra::detail::scheduling

namespace iskra::detail {
using scheduling::Scheduler;
}  // namespace iskra::detail
