// Dynamic allocation: how many executors an application should have, between its least and its
// most. It is pure. The ExecutorManager owns it, and calls it from one thread at a time.
#pragma once

#include <algorithm>
#include <optional>

#include "driver/scheduler/scheduler_io.h"

namespace iskra::detail {

class Allocator {
 public:
  struct Limits {
    int least = 1;
    int most = 1;
    int slots = 1;            // How many each executor has.
    Time backlog_timeout{0};  // The target grows each time that tasks have waited for this long.
    Time idle_timeout{0};     // An executor that is not needed leaves after being idle this long.
  };

  explicit Allocator(Limits limits) : limits_(limits), target_(limits.least) {}

  // How many executors there should be, counting those that are starting but not those leaving.
  [[nodiscard]] int target() const { return target_; }

  // Updates the target, and returns the executors that should leave.
  std::vector<ExecutorId> step(Time now, const Load& load);

 private:
  Limits limits_;
  int target_;
  std::optional<Time> backlog_since_;
};

}  // namespace iskra::detail
