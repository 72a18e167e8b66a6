#include "driver/journal/earlier_tasks.h"

#include <algorithm>

namespace iskra::detail {
namespace {

std::int64_t end_of(const FinishedTask& task) { return task.first + std::ssize(task.results); }

}  // namespace

void EarlierTasks::add(FinishedTask task) {
  std::map<int, Entry>& tasks = stages_[task.stage];
  size_ -= std::ssize(tasks);
  auto overlapping = tasks.lower_bound(task.first);
  if (overlapping != tasks.begin() && end_of(std::prev(overlapping)->second.task) > task.first) {
    --overlapping;
  }
  while (overlapping != tasks.end() && overlapping->first < end_of(task)) {
    overlapping = tasks.erase(overlapping);
  }
  const int first = task.first;
  tasks.emplace(first, Entry{added_++, std::move(task)});
  size_ += std::ssize(tasks);
}

std::vector<FinishedTask> EarlierTasks::take(const Plan& plan) {
  std::vector<Entry> entries;
  for (const PlanNode& node : plan.nodes) {
    const auto stage = stages_.extract(node.fingerprint);
    if (!stage) continue;
    for (auto& [first, entry] : stage.mapped()) entries.push_back(std::move(entry));
  }
  size_ -= std::ssize(entries);
  std::ranges::sort(entries, {}, &Entry::order);
  std::vector<FinishedTask> tasks;
  tasks.reserve(entries.size());
  for (Entry& entry : entries) tasks.push_back(std::move(entry.task));
  return tasks;
}

}  // namespace iskra::detail
