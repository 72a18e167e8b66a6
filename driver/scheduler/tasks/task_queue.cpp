#include "driver/scheduler/tasks/task_queue.h"

#include <algorithm>

namespace iskra::detail::scheduling {
namespace {

// A broken executor can fail every task of a stage, and none of those suits it afterwards. This
// bounds the search, so that offering that executor's slots does not cost a pass over all of them.
constexpr std::ptrdiff_t kMostRetriesTried = 64;

}  // namespace

void TaskQueue::push(TaskId task, const Locality& locality) {
  if (raw(task) >= std::ssize(queued_)) queued_.resize(2 * raw(task) + 1);
  queued_[raw(task)] = true;
  ++size_;
  for (const ExecutorId executor : locality.executors) local_[executor].push_back(task);
  if (locality.worth_waiting) {
    waiting_for_locality_.push_back(task);
  } else {
    no_preference_.push_back(task);
  }
}

void TaskQueue::push_retry(TaskId task) {
  retries_.push_back(task);
  ++size_;
}

std::optional<TaskId> TaskQueue::take_retry(const std::function<bool(TaskId)>& suits) {
  if (retries_.empty()) return std::nullopt;
  const auto last = retries_.begin() + std::min(std::ssize(retries_), kMostRetriesTried);
  const auto found = std::find_if(retries_.begin(), last, suits);
  if (found == last) return std::nullopt;
  const TaskId task = *found;
  retries_.erase(found);
  --size_;
  return task;
}

std::optional<TaskId> TaskQueue::take_local(ExecutorId executor) {
  const auto list = local_.find(executor);
  return list == local_.end() ? std::nullopt : take(list->second);
}

std::optional<TaskId> TaskQueue::take(std::deque<TaskId>& list) {
  while (!list.empty()) {
    const TaskId task = list.front();
    list.pop_front();
    if (!queued_[raw(task)]) continue;
    queued_[raw(task)] = false;
    --size_;
    return task;
  }
  return std::nullopt;
}

}  // namespace iskra::detail::scheduling
