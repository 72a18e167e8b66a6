// The running jobs and their stages, and which of those should run: the work of Spark's
// DAGScheduler. The Scheduler owns it, and only the thread that steps the scheduler may call it.
//
// It has one rule. A stage is runnable when a job needs output of it that is missing, and all that
// the stage reads exists. Skipping a finished stage and recovering from a loss both follow from
// that rule, so after any loss replan() derives the state of every stage anew. A map stage reads
// nothing if all its missing output can be restored from copies.
//
// A job or a stage that ends is not destroyed until free_ended(), which the scheduler calls when
// the step is over. So a Job& or a Stage& stays valid through a whole event, whatever it ends.
#pragma once

#include "driver/scheduler/jobs/task_planner.h"

namespace iskra::detail::scheduling {

class StageGraph {
 public:
  // `outputs` says what is missing, and must outlive the graph.
  StageGraph(const OutputTracker& outputs, TaskPlanner planner)
      : outputs_(outputs), planner_(std::move(planner)) {}

  // ---- Jobs

  // Adds the job and those of its stages that no other job has, all idle. The OutputTracker must
  // know the plan already. Returns the notice that describes the job.
  JobStarted add_job(const JobSubmitted& submitted);

  // Returns null if the job has ended.
  [[nodiscard]] Job* find_job(JobId id) const;
  [[nodiscard]] Stage& last_stage(const Job& job) const {
    return *jobs_.at(job.id()).stages.back();
  }

  // Parents first.
  [[nodiscard]] const std::vector<Stage*>& stages_of(const Job& job) const {
    return jobs_.at(job.id()).stages;
  }

  // These return the jobs and the stages that have not ended, oldest first.
  [[nodiscard]] std::vector<Job*> jobs() const;
  [[nodiscard]] std::vector<Stage*> stages() const;

  // Returns the stages that are waiting or runnable.
  [[nodiscard]] std::vector<Stage*> needed_stages() const;

  // Returns the jobs that have the stage, and those of them whose last stage it is.
  [[nodiscard]] static std::vector<Job*> jobs_of(const Stage& stage);
  [[nodiscard]] std::vector<Job*> jobs_ending_in(const Stage& stage) const;

  struct EndedJob {
    std::vector<Stage*> stages;  // Those that no other job has, and that end with it.
    bool shared_stages = false;  // Others pass to a job that may not need them, so replan.
  };
  EndedJob end_job(const Job& job);

  // Ends every job and stage, even if an exception has left them half made. Returns all the stages
  // that have ended in this step.
  std::vector<Stage*> end_all();

  // Destroys the jobs and stages that have ended. Returns the ids of the stages, which the other
  // parts must forget too.
  std::vector<StageId> free_ended();

  // ---- Which stages run

  // Marks the stage as needed, and with it every ancestor whose output it lacks. Returns the stages
  // that have become runnable.
  std::vector<Stage*> activate(Stage& stage);

  // Does that for the stages that waited for `parent`, which is now complete.
  std::vector<Stage*> activate_children(Stage& parent);

  // Marks the stage as not needed, because it is complete or has lost its purpose.
  void deactivate(Stage& stage);

  struct Replanned {
    std::vector<Stage*> runnable;  // Including those that were runnable before.
    std::vector<Stage*> unneeded;  // They have started, but no job needs their output any more.
  };
  Replanned replan();

  // The runnable stages in the order in which they get slots: those of older jobs first.
  using Runnable = std::map<std::pair<JobId, StageId>, Stage*>;
  [[nodiscard]] const Runnable& runnable() const { return runnable_; }

  // ---- What is missing

  // Has a stage that has no tasks yet compute these pieces. A map stage's shuffle must be split
  // too.
  static void split(Stage& stage, const PieceList& pieces);

  struct MissingWork {
    std::vector<TaskId> tasks;  // Those with a missing partition, in the order of the partitions.
    int packed_partitions = 0;  // Those that were put into new tasks of several.
    int packed_tasks = 0;
  };
  // Plans tasks for the missing partitions that have none yet. Throws std::logic_error if the
  // planner does not cover each of those exactly once.
  MissingWork plan_missing(Stage& stage, int slots);

  // Cuts a task after its first `count` partitions, and the rest into new tasks of that many.
  // Returns the new ones.
  static std::vector<TaskId> cut_task(Stage& stage, TaskId task, int count);

  // Whether the task has written a map output before. It must then be computed in one go, since
  // only that gives a checksum to compare.
  [[nodiscard]] bool is_fixed(const Stage& stage, TaskId task) const;

  // Returns the task's first partition, or nothing if the task is done.
  [[nodiscard]] std::optional<PartitionIndex> next_partition(const Stage& stage, TaskId task) const;
  [[nodiscard]] bool is_done(const Stage& stage, PartitionIndex partition) const;
  [[nodiscard]] bool is_complete(const Stage& stage) const;

  [[nodiscard]] bool has_jobs() const { return !jobs_.empty(); }
  [[nodiscard]] bool empty() const {
    return jobs_.empty() && stages_.empty() && map_stages_.empty() && runnable_.empty();
  }

 private:
  struct JobEntry {
    std::unique_ptr<Job> job;
    std::vector<Stage*> stages;  // Parents first, so the last is the one that the job is for.
  };

  Stage& find_or_add_stage(const PlanNode& last_node, const std::vector<int>& requested);
  void activate(Stage& first, std::vector<Stage*>& runnable);
  void end_stage(Stage& stage);

  const OutputTracker& outputs_;
  TaskPlanner planner_;

  std::map<JobId, JobEntry> jobs_;
  std::map<StageId, std::unique_ptr<Stage>> stages_;
  std::map<ShuffleId, Stage*> map_stages_;
  Runnable runnable_;
  StageId next_stage_{};

  std::vector<std::unique_ptr<Job>> ended_jobs_;
  std::vector<std::unique_ptr<Stage>> ended_stages_;
};

}  // namespace iskra::detail::scheduling
