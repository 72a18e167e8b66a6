// A stage that some running job has, and its tasks. The StageGraph owns it and changes its state;
// the other parts only read it. Only the thread that steps the scheduler may use it.
//
// Three words must be kept apart:
//
//   A partition is the unit of output. It is done or missing, and it alone succeeds or fails.
//   A task is the unit of scheduling: a range of the stage's partitions, computed in turn.
//   An attempt is one run of a task in one slot. It works on one partition at a time.
#pragma once

#include "driver/scheduler/jobs/job.h"

namespace iskra::detail::scheduling {

// A task's position among the tasks of its stage.
enum class TaskId : std::int32_t {};

// What one task computes: `count` consecutive partitions of its stage, from `first` on.
struct TaskSpec {
  PartitionIndex first{};
  int count = 1;
};

struct Stage {
  enum class State : std::uint8_t {
    kIdle,      // It is complete, or no job needs its output at present.
    kWaiting,   // It is needed, but map output that it reads is missing.
    kRunnable,  // It is needed, and all that it reads exists.
    kEnded      // Its last job has ended in this step.
  };

  // A job that has the stage, and the stage's last node as an index into that job's plan.
  struct Membership {
    Job* job;
    int end;
  };

  // Jobs that read the same shuffle share its map stage. The oldest of them gives the stage its
  // priority and its plan, and gets its accumulator updates.
  [[nodiscard]] Job& job() const { return *jobs.begin()->second.job; }
  [[nodiscard]] const Plan& plan() const { return *job().plan(); }
  [[nodiscard]] int end() const { return jobs.begin()->second.end; }
  [[nodiscard]] const PlanNode& last_node() const { return plan().nodes[end()]; }
  [[nodiscard]] std::string name() const { return describe(*last_node().definition); }

  [[nodiscard]] bool is_runnable() const { return state == State::kRunnable; }
  [[nodiscard]] bool has_ended() const { return state == State::kEnded; }

  // Whether its tasks act on the outside world, as those of foreach do, which cannot be undone.
  [[nodiscard]] bool has_effects() const { return !shuffle && last_node().definition->has_effects; }

  // Returns the number by which the user and the executors know the partition.
  [[nodiscard]] int partition_number(PartitionIndex index) const {
    return shuffle ? raw(index) : requested[raw(index)];
  }

  StageId id{};
  std::optional<ShuffleId>
      shuffle;                 // The shuffle that a map stage writes. A result stage has none.
  int partitions = 0;          // How many it computes.
  std::vector<int> requested;  // The numbers of a result stage's partitions.
  std::map<JobId, Membership> jobs;  // Never empty: a stage that has ended keeps its last job.

  State state = State::kIdle;
  bool announced = false;  // Listeners have had a StageStarted, and no StageEnded since.
  std::set<StageId> waiting_children;

  // A partition gets its task when it is first found missing, and keeps it through every loss.
  std::vector<TaskSpec> tasks;  // By TaskId.
  std::vector<std::optional<TaskId>>
      task_of;  // By PartitionIndex; empty until the stage first runs.
};

}  // namespace iskra::detail::scheduling
