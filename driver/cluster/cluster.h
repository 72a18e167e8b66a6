// An application's executors, wherever they run: threads, processes or pods. The Session owns its
// cluster. The executors report to the Driver by themselves.
#pragma once

#include <chrono>

#include "driver/cluster/executor_backend.h"

namespace iskra::detail {

class Cluster {
 public:
  virtual ~Cluster() = default;

  // These return how many executors the cluster starts with, and how many slots it has in all when
  // it is at its largest. Any thread may call them.
  [[nodiscard]] virtual int executors() const = 0;
  [[nodiscard]] virtual int slots() const = 0;

  // Called every kTickPeriod, from the Session's ticker thread.
  virtual void tick(const Progress& /*progress*/) {}

  // Ends every executor, and removes their scratch files. Called once, after the last tick.
  virtual void stop(const Progress& progress) = 0;
};

// How often the Session tells the scheduler and the cluster that time has passed.
inline constexpr std::chrono::milliseconds kTickPeriod{50};

}  // namespace iskra::detail
