// Decides which waiting task gets which free slot, by Spark's delay scheduling. It owns the queue
// of each running stage. The Scheduler owns it, and only the thread that steps the scheduler may
// call it.
//
// Stages of older jobs are served first. Within a stage, free slots go to these tasks in turn:
//
//   1. retries, on an executor where they have not failed;
//   2. tasks that prefer the slot's executor;
//   3. tasks that do not wait for a preferred executor;
//   4. any task, once the stage has had no launch of the second kind for iskra.locality.wait.
//
// A task prefers the holder of its nearest cached block, or else the executors on the hosts of its
// split, or else the executor that holds more than half of its shuffle input.
#pragma once

#include "driver/scheduler/failure_policy.h"
#include "driver/scheduler/jobs/stage_graph.h"
#include "driver/scheduler/tasks/task_queue.h"

namespace iskra::detail::scheduling {

class Placement {
 public:
  // The other parts must outlive it. It takes slots in `executors`, and only reads the rest.
  Placement(Time locality_wait, ExecutorTable& executors, const StageGraph& graph,
            const OutputTracker& outputs, const FailurePolicy& failures)
      : locality_wait_(locality_wait),
        executors_(executors),
        graph_(graph),
        outputs_(outputs),
        failures_(failures) {}

  // Gives a stage that has become runnable an empty queue, in place of any that it had.
  void open_queue(const Stage& stage, Time now);
  void close_queue(StageId stage) { queues_.erase(stage); }

  // Queues a task of a runnable stage, unless the task has no missing partition.
  void enqueue(const Stage& stage, TaskId task);

  // Matches queued tasks with free slots, and takes those slots. The caller launches the tasks.
  std::vector<Assignment> assign(Time now);

  // Takes a slot for a second attempt beside `slow`, if a suitable other executor has one free.
  std::optional<Assignment> assign_speculative(const Attempt& slow);

  // These count the tasks that wait for a slot: of one runnable stage, and of all.
  [[nodiscard]] int waiting(const Stage& stage) const { return queues_.at(stage.id).tasks.size(); }
  [[nodiscard]] std::int64_t waiting() const;

  [[nodiscard]] bool empty() const { return queues_.empty(); }

 private:
  struct StageQueue {
    TaskQueue tasks;
    Time last_local_launch{0};
  };

  void assign(Stage& stage, Time now, std::vector<Assignment>& assignments);
  [[nodiscard]] Locality locality_of(const Stage& stage, PartitionIndex partition) const;

  Time locality_wait_;
  ExecutorTable& executors_;
  const StageGraph& graph_;
  const OutputTracker& outputs_;
  const FailurePolicy& failures_;
  std::unordered_map<StageId, StageQueue> queues_;
};

}  // namespace iskra::detail::scheduling
