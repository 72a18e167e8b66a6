// Computes quantiles, histograms and timelines of tasks.
#include "ui/server/shapes.h"

#include <algorithm>

namespace iskra::detail::ui {
namespace {

constexpr std::size_t kBuckets = 24;
constexpr Micros kTimelineSteps = 400;
constexpr std::size_t kMostExecutors = 64;
constexpr std::size_t kMostLanes = 64;

// Appends a task to a lane. It joins the last bar if both have the same state and together last no
// longer than `step`, which bounds the number of bars.
void add_to_lane(std::vector<Bar>& lane, const Task& task, Micros step) {
  const Micros end = task.start + task.duration;
  if (!lane.empty()) {
    Bar& last = lane.back();
    if (last.first.state == task.state && end - last.first.start <= step) {
      last.end = std::max(last.end, end);
      ++last.tasks;
      return;
    }
  }
  lane.push_back({task, end});
}

}  // namespace

Distribution distribution_of(std::vector<double> values) {
  Distribution result;
  if (values.empty()) return result;
  std::ranges::sort(values);
  for (std::size_t quarter = 0; quarter <= 4; ++quarter)
    result.quantiles.push_back(values[(values.size() - 1) * quarter / 4]);
  result.histogram.resize(kBuckets);
  for (const double value : values) {
    const double share = values.back() > 0 ? value / values.back() : 0;
    ++result.histogram[std::min(static_cast<std::size_t>(share * kBuckets), kBuckets - 1)];
  }
  return result;
}

Timeline timeline_of(std::vector<Task> tasks) {
  Timeline result;
  if (tasks.empty()) return result;
  std::ranges::sort(tasks, {},
                    [](const Task& task) { return std::pair(task.start, task.attempt); });
  result.start = tasks.front().start;
  for (const Task& task : tasks) result.end = std::max(result.end, task.start + task.duration);
  const Micros step = (result.end - result.start) / kTimelineSteps;
  std::set<int> omitted;
  for (const Task& task : tasks) {
    if (result.lanes.size() == kMostExecutors && !result.lanes.contains(task.executor)) {
      omitted.insert(task.executor);
      continue;
    }
    auto& lanes = result.lanes[task.executor];
    auto lane =
        std::ranges::find_if(lanes, [&](auto& bars) { return bars.back().end <= task.start; });
    if (lane == lanes.end()) {
      if (lanes.size() < kMostLanes) lanes.emplace_back();
      lane = lanes.end() - 1;
    }
    add_to_lane(*lane, task, step);
  }
  result.omitted_executors = static_cast<int>(omitted.size());
  return result;
}

}  // namespace iskra::detail::ui
