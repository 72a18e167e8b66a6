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

  // Tells whoever could start this driver again that it is about to do what must not be repeated
  // unasked, such as a foreach. Returns once that is on record, and otherwise throws IoError, in
  // which case the work must not start. Any thread may call it, holding no lock of the Session.
  virtual void announce_side_effects() {}

  // Ends every executor, and removes their scratch files. Called once, after the last tick.
  virtual void stop(const Progress& progress) = 0;
};

// How often the Session tells the scheduler and the cluster that time has passed.
inline constexpr std::chrono::milliseconds kTickPeriod{50};

}  // namespace iskra::detail
