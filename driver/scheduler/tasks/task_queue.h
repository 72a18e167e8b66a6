// The tasks of one stage that wait for a slot, listed by where they would rather run. Placement
// owns it, and only the thread that steps the scheduler may call it.
#pragma once

#include <deque>
#include <functional>

#include "driver/scheduler/jobs/stage.h"

namespace iskra::detail::scheduling {

// Where a task would rather run: Spark's preferred locations.
struct Locality {
  std::vector<ExecutorId> executors;
  // Whether the task waits iskra.locality.wait for one of them. If not, it takes any slot at once.
  bool worth_waiting = false;
};

// A task must not be pushed while it is in the queue. Each take_ method removes and returns the
// oldest task of its kind, if there is one.
class TaskQueue {
 public:
  void push(TaskId task, const Locality& locality);
  // For a task that has failed. It has no preference, and only take_retry returns it.
  void push_retry(TaskId task);

  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] int size() const { return size_; }

  // Takes a task that has failed, and for which `suits` is true.
  std::optional<TaskId> take_retry(const std::function<bool(TaskId)>& suits);
  // Takes a task that prefers this executor.
  std::optional<TaskId> take_local(ExecutorId executor);
  // Takes a task that does not wait for a preferred executor.
  std::optional<TaskId> take_no_preference() { return take(no_preference_); }
  // Takes a task that has been waiting for a preferred executor, so that it runs elsewhere.
  std::optional<TaskId> take_non_local() { return take(waiting_for_locality_); }

 private:
  std::optional<TaskId> take(std::deque<TaskId>& list);

  // A task is on the list of each executor that it prefers, and on one of the two lists after
  // those. Taking it from one list leaves stale entries on the others, which `queued_` tells apart.
  std::map<ExecutorId, std::deque<TaskId>> local_;
  std::deque<TaskId> no_preference_;
  std::deque<TaskId> waiting_for_locality_;
  std::vector<bool> queued_;  // By TaskId.

  std::deque<TaskId> retries_;  // These are on no other list.
  int size_ = 0;
};

}  // namespace iskra::detail::scheduling
