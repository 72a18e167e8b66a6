#include "driver/cluster/allocator.h"

namespace iskra::detail {

std::vector<ExecutorId> Allocator::step(Time now, const Load& load) {
  const std::int64_t tasks = load.running + load.waiting;
  const auto needed = static_cast<int>(std::clamp<std::int64_t>(
      (tasks + limits_.slots - 1) / limits_.slots, limits_.least, limits_.most));
  if (load.waiting == 0) {
    backlog_since_.reset();
  } else if (!backlog_since_) {
    backlog_since_ = now;
  } else if (now - *backlog_since_ >= limits_.backlog_timeout) {
    // The target at most doubles, since the waiting tasks may take only a millisecond each.
    target_ = std::max(target_, std::min(needed, std::max(2 * target_, 1)));
    backlog_since_ = now;
  }
  std::vector<ExecutorId> leaving;
  int staying = load.executors;
  for (const auto& [executor, since] : load.idle) {
    if (staying <= std::max(needed, 1) || now - since < limits_.idle_timeout) continue;
    leaving.push_back(executor);
    --staying;
  }
  target_ = std::min(target_, std::max(needed, staying));
  return leaving;
}

}  // namespace iskra::detail
