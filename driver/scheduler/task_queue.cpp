#include "driver/scheduler/task_queue.h"

#include <algorithm>

#include "driver/scheduler/planner.h"

namespace iskra::detail {
namespace {

// Less than this is fetched sooner than a slot comes free.
constexpr std::uint64_t kInputWorthWaitingFor = std::uint64_t{64} << 20;
// A broken executor can fail a whole stage's tasks; it must not make each event cost that many.
constexpr std::ptrdiff_t kMostRetriesTried = 64;

Locality by_input(const std::map<ExecutorId, std::uint64_t>& bytes) {
  std::uint64_t total = 0;
  for (const auto& [executor, held] : bytes) total += held;
  for (const auto& [executor, held] : bytes) {
    if (2 * held > total) return {{executor}, 2 * held - total >= kInputWorthWaitingFor};
  }
  return {};
}

}  // namespace

Locality locality_of(const Plan& plan, int end, int partition, const OutputTracker& outputs,
                     const std::multimap<std::string, ExecutorId>& executors_by_host) {
  Locality found{{}, true};
  std::map<ExecutorId, std::uint64_t> input;
  walk_task(plan, end, partition, [&](const PlanNode& node, int part) {
    if (!found.executors.empty()) return false;
    if (const auto copy =
            node.is_cached() ? outputs.blocks().find({node.id, part}) : std::nullopt) {
      found.executors.push_back(copy->holder);
    } else if (!node.definition->hosts.empty()) {
      for (const std::string& host : node.definition->hosts[part]) {
        const auto [first, last] = executors_by_host.equal_range(host);
        for (auto at = first; at != last; ++at) found.executors.push_back(at->second);
      }
    }
    for (std::size_t edge = 0; edge < node.parents.size(); ++edge) {
      if (!node.is_shuffle(edge)) continue;
      for (const auto& [executor, bytes] :
           outputs.shuffle(plan.nodes[node.parents[edge]].shuffle()).bytes) {
        if (part < std::ssize(bytes)) input[executor] += bytes[part];
      }
    }
    return true;
  });
  return found.executors.empty() ? by_input(input) : found;
}

void TaskQueue::push(int task, const Locality& locality) {
  if (task >= std::ssize(queued_)) queued_.resize(task + 1);
  queued_[task] = true;
  ++size_;
  for (const ExecutorId executor : locality.executors) local_[executor].push_back(task);
  (locality.worth_waiting ? patient_ : impatient_).push_back(task);
}

void TaskQueue::push_retry(int task) {
  retries_.push_back(task);
  ++size_;
}

std::optional<int> TaskQueue::take_retry(const std::function<bool(int task)>& suits) {
  const auto last = retries_.begin() + std::min(std::ssize(retries_), kMostRetriesTried);
  const auto found = std::find_if(retries_.begin(), last, suits);
  if (found == last) return std::nullopt;
  const int task = *found;
  retries_.erase(found);
  --size_;
  return task;
}

std::optional<int> TaskQueue::take_local(ExecutorId executor) {
  const auto list = local_.find(executor);
  return list == local_.end() ? std::nullopt : take(list->second);
}

std::optional<int> TaskQueue::take(std::deque<int>& list) {
  while (!list.empty()) {
    const int task = list.front();
    list.pop_front();
    if (!queued_[task]) continue;
    queued_[task] = false;
    --size_;
    return task;
  }
  return std::nullopt;
}

}  // namespace iskra::detail
