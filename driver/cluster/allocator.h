// How many executors an application should have, between its least and its most. Pure.
#pragma once

#include <algorithm>
#include <optional>

#include "driver/scheduler/scheduler_io.h"

namespace iskra::detail {

// What the scheduler has to do, and with whom.
struct Load {
  std::int64_t running = 0;
  std::int64_t waiting = 0;
  int executors = 0;                              // That take tasks.
  std::vector<std::pair<ExecutorId, Time>> idle;  // Since when. They hold no cached block.
};

class Allocator {
 public:
  struct Limits {
    int least = 1;
    int most = 1;
    int slots = 1;  // Of each executor.
    Time backlog_timeout{0};
    Time idle_timeout{0};
  };

  explicit Allocator(Limits limits) : limits_(limits), target_(limits.least) {}

  // Counting those that are starting, and not those that are leaving.
  [[nodiscard]] int target() const { return target_; }

  // Updates the target, and returns the executors that should leave.
  std::vector<ExecutorId> step(Time now, const Load& load);

 private:
  Limits limits_;
  int target_;
  std::optional<Time> backlog_since_;
};

}  // namespace iskra::detail
