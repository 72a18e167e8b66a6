#pragma once

#include <chrono>

#include "driver/cluster/executor_backend.h"

namespace iskra::detail {

// An application's executors, wherever they run. They report to the Driver by themselves.
class Cluster {
 public:
  virtual ~Cluster() = default;

  [[nodiscard]] virtual int executors() const = 0;
  [[nodiscard]] virtual int slots() const = 0;  // Of all executors together.

  // Called every kTickPeriod, from one thread.
  virtual void tick(const Progress& /*progress*/) {}

  // Ends every executor, and removes their scratch files. Called once, after the last tick.
  virtual void stop(const Progress& progress) = 0;
};

inline constexpr std::chrono::milliseconds kTickPeriod{50};

}  // namespace iskra::detail
