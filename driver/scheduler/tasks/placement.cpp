#include "driver/scheduler/tasks/placement.h"

#include "driver/scheduler/planner.h"

namespace iskra::detail::scheduling {
namespace {

// A task waits for an executor only if that saves it from fetching this many bytes, since fewer
// are fetched sooner than a slot comes free.
constexpr std::uint64_t kInputWorthWaitingFor = std::uint64_t{64} << 20;

// Prefers the executor that holds more than half of a task's shuffle input, if one does.
Locality locality_by_input(const std::map<ExecutorId, std::uint64_t>& bytes) {
  std::uint64_t total = 0;
  for (const auto& [executor, held] : bytes) total += held;
  for (const auto& [executor, held] : bytes) {
    if (2 * held > total) return {{executor}, 2 * held - total >= kInputWorthWaitingFor};
  }
  return {};
}

}  // namespace

void Placement::open_queue(const Stage& stage, Time now) {
  queues_.insert_or_assign(stage.id, StageQueue{.last_local_launch = now});
}

void Placement::enqueue(const Stage& stage, TaskId task) {
  const std::optional<PartitionIndex> partition = graph_.next_partition(stage, task);
  if (!partition) return;
  TaskQueue& queue = queues_.at(stage.id).tasks;
  if (failures_.is_retry(stage, *partition)) {
    queue.push_retry(task);
  } else if (executors_.accepting().size() > 1) {
    queue.push(task, locality_of(stage, *partition));
  } else {
    queue.push(task, {});
  }
}

Locality Placement::locality_of(const Stage& stage, PartitionIndex partition) const {
  const Plan& plan = stage.plan();
  Locality found{.worth_waiting = true};
  std::map<ExecutorId, std::uint64_t> shuffle_input;
  const auto visit = [&](const PlanNode& node, int part) {
    if (!found.executors.empty()) return false;
    if (const auto copy =
            node.is_cached() ? outputs_.blocks().find({node.id, part}) : std::nullopt) {
      found.executors.push_back(copy->holder);
    } else if (!node.definition->hosts.empty()) {
      for (const std::string& host : node.definition->hosts[part]) {
        const auto [first, last] = executors_.by_host().equal_range(host);
        for (auto at = first; at != last; ++at) found.executors.push_back(at->second);
      }
    }
    for (std::size_t edge = 0; edge < node.parents.size(); ++edge) {
      if (!node.is_shuffle(edge)) continue;
      const ShuffleState& shuffle = outputs_.shuffle(plan.nodes[node.parents[edge]].shuffle());
      for (const auto& [executor, bytes] : shuffle.partition_bytes_by_holder) {
        if (part < std::ssize(bytes)) shuffle_input[executor] += bytes[part];
      }
    }
    return true;
  };
  walk_task(plan, stage.end(), stage.partition_number(partition), std::cref(visit));
  return found.executors.empty() ? locality_by_input(shuffle_input) : found;
}

std::vector<Assignment> Placement::assign(Time now) {
  std::vector<Assignment> assignments;
  for (const auto& [priority, stage] : graph_.runnable()) {
    if (executors_.with_free_slots().empty()) break;
    assign(*stage, now, assignments);
  }
  return assignments;
}

void Placement::assign(Stage& stage, Time now, std::vector<Assignment>& assignments) {
  StageQueue& queue = queues_.at(stage.id);
  // Goes round the executors, one slot of each at a time, so that a small stage is spread out.
  // `take_task` returns the task for a slot of the given executor, if it has one.
  const auto offer_slots = [&](auto take_task) {
    const std::set<ExecutorId>& free = executors_.with_free_slots();
    for (bool assigned = true; assigned;) {
      assigned = false;
      for (auto next = free.begin(); next != free.end() && !queue.tasks.empty();) {
        const ExecutorId executor = *next++;  // Taking its last slot removes it from `free`.
        const std::optional<TaskId> task = take_task(executor);
        if (!task) continue;
        executors_.take_slot(executor);
        assignments.push_back(
            {&stage, *task, graph_.next_partition(stage, *task).value(), executor});
        assigned = true;
      }
    }
  };
  offer_slots([&](ExecutorId executor) {
    const auto suits = [&](TaskId task) {
      return failures_.may_run_on(stage, graph_.next_partition(stage, task).value(), executor);
    };
    return queue.tasks.take_retry(std::cref(suits));
  });
  offer_slots([&](ExecutorId executor) {
    const std::optional<TaskId> task = queue.tasks.take_local(executor);
    if (task) queue.last_local_launch = now;
    return task;
  });
  offer_slots([&](ExecutorId /*executor*/) { return queue.tasks.take_no_preference(); });
  if (now - queue.last_local_launch >= locality_wait_) {
    offer_slots([&](ExecutorId /*executor*/) { return queue.tasks.take_non_local(); });
  }
}

std::optional<Assignment> Placement::assign_speculative(const Attempt& slow) {
  for (const ExecutorId executor : executors_.with_free_slots()) {
    if (executor != slow.executor && failures_.may_run_on(*slow.stage, slow.partition, executor)) {
      executors_.take_slot(executor);
      return Assignment{slow.stage, slow.task, slow.partition, executor};
    }
  }
  return std::nullopt;
}

std::int64_t Placement::waiting() const {
  std::int64_t tasks = 0;
  for (const auto& [priority, stage] : graph_.runnable()) tasks += waiting(*stage);
  return tasks;
}

}  // namespace iskra::detail::scheduling
