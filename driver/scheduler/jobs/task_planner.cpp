#include "driver/scheduler/jobs/task_planner.h"

#include <algorithm>

#include "driver/scheduler/jobs/join_planner.h"
#include "driver/scheduler/planner.h"

namespace iskra::detail::scheduling {
namespace {

// Fewer partitions than this cost too little to be worth packing.
constexpr std::int64_t kFewestPacked = 64;
// Each slot gets at least this many tasks, so that the slots end at about the same time.
constexpr std::int64_t kTasksPerSlot = 4;
constexpr std::uint64_t kMostTaskBytes = std::uint64_t{64} << 20;
// Splits, which hold the records of `parallelize`, stay in the executor's memory for the whole
// task.
constexpr std::uint64_t kMostSplitBytes = std::uint64_t{2} << 20;
constexpr std::uint64_t kSmallTaskBytes = std::uint64_t{1} << 20;

// What one partition reads. A task holds only partitions that would run in the same place.
struct Input {
  std::uint64_t bytes = 0;
  std::uint64_t split_bytes = 0;
  std::optional<ExecutorId> cache_holder;
  std::string_view host;
};

Input input_of(const Stage& stage, PartitionIndex index, const OutputTracker& outputs) {
  const Plan& plan = stage.plan();
  Input input;
  const auto visit = [&](const PlanNode& node, int part) {
    const NodeDefinition& definition = *node.definition;
    if (const auto copy =
            node.is_cached() ? outputs.blocks().find({node.id, part}) : std::nullopt) {
      if (!input.cache_holder) input.cache_holder = copy->holder;
      return false;
    }
    if (!definition.split_bytes.empty()) input.bytes += definition.split_bytes[part];
    if (!definition.hosts.empty() && !definition.hosts[part].empty()) {
      input.host = definition.hosts[part].front();
    }
    for_each_shuffle(plan, node, [&](const PlanNode& writer) {
      const std::vector<std::uint64_t>& sizes = outputs.shuffle(writer.shuffle()).partition_bytes;
      if (part < std::ssize(sizes)) input.bytes += sizes[part];
    });
    return true;
  };
  walk_task(plan, stage.end(), stage.partition_number(index), std::cref(visit));
  // A task is sent the splits behind its cached blocks too.
  const auto add_split = [&](const PlanNode& node, int part) {
    if (!node.definition->splits.empty()) input.split_bytes += node.definition->splits[part].size();
    return true;
  };
  walk_task(plan, stage.end(), stage.partition_number(index), std::cref(add_split));
  return input;
}

}  // namespace

std::vector<TaskSpec> plan_tasks(const Stage& stage, std::span<const PartitionIndex> missing,
                                 const OutputTracker& outputs, int slots) {
  std::vector<TaskSpec> tasks;
  const std::int64_t fewest_tasks = kTasksPerSlot * slots;
  // A retry of a task with effects must not repeat a partition that has finished.
  if (slots == 0 || stage.has_effects() ||
      std::ssize(missing) < std::max(kFewestPacked, 2 * fewest_tasks)) {
    tasks.reserve(missing.size());
    for (const PartitionIndex partition : missing) tasks.push_back({partition, 1});
    return tasks;
  }

  std::vector<Input> inputs;
  inputs.reserve(missing.size());
  std::uint64_t total_bytes = 0;
  for (const PartitionIndex partition : missing) {
    total_bytes += inputs.emplace_back(input_of(stage, partition, outputs)).bytes;
  }
  const std::int64_t most_partitions = (std::ssize(missing) + fewest_tasks - 1) / fewest_tasks;
  const std::uint64_t most_bytes =
      std::clamp<std::uint64_t>(2 * total_bytes / fewest_tasks, kSmallTaskBytes, kMostTaskBytes);
  const int group = feeds_join(stage) ? map_group_size(stage.partitions) : stage.partitions;

  Input last;  // What the last task reads.
  for (std::size_t i = 0; i < missing.size(); ++i) {
    const int index = raw(missing[i]);
    const Input& input = inputs[i];
    const bool continues = i > 0 && raw(missing[i - 1]) + 1 == index && index % group != 0 &&
                           !stage.maps_of(missing[i - 1]) && !stage.maps_of(missing[i]) &&
                           input.cache_holder == inputs[i - 1].cache_holder &&
                           input.host == inputs[i - 1].host;
    if (continues && tasks.back().count < most_partitions &&
        last.bytes + input.bytes <= most_bytes &&
        last.split_bytes + input.split_bytes <= kMostSplitBytes) {
      ++tasks.back().count;
      last.bytes += input.bytes;
      last.split_bytes += input.split_bytes;
    } else {
      tasks.push_back({missing[i], 1});
      last = input;
    }
  }
  return tasks;
}

void put_largest_first(const Stage& stage, std::vector<TaskId>& tasks, const OutputTracker& outputs,
                       int slots) {
  // With more tasks than this for each slot, the last one matters little.
  constexpr std::int64_t kMostTasksPerSlot = 32;
  if (std::ssize(tasks) <= slots || std::ssize(tasks) > kMostTasksPerSlot * slots) return;
  std::vector<std::pair<std::uint64_t, TaskId>> sized;
  std::uint64_t total = 0;
  for (const TaskId id : tasks) {
    const TaskSpec& task = stage.tasks[raw(id)];
    // A packed task is small, and a piece of a partition is no larger than the others.
    if (task.count != 1 || stage.maps_of(task.first)) return;
    total += sized.emplace_back(input_of(stage, task.first, outputs).bytes, id).first;
  }
  const std::uint64_t usual = total / tasks.size() * 9 / 8 + kSmallTaskBytes;
  std::ranges::stable_sort(sized, std::greater(),
                           [usual](const auto& task) { return std::max(task.first, usual); });
  std::ranges::transform(sized, tasks.begin(), &decltype(sized)::value_type::second);
}

}  // namespace iskra::detail::scheduling
