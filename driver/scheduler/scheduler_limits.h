// The settings that the scheduler follows. They are plain values, and never change after its start.
#pragma once

#include "driver/scheduler/scheduler_io.h"

namespace iskra::detail {

// When a slow task gets a second attempt beside its first.
struct Speculation {
  double quantile = 0;    // This share of the stage's partitions must be done.
  double multiplier = 0;  // The task must have run for this many times their median duration.
};

struct SchedulerLimits {
  int task_attempts = 4;           // iskra.task.maxFailures
  int stage_attempts = 4;          // iskra.stage.maxConsecutiveAttempts
  std::uint64_t result_bytes = 0;  // iskra.driver.maxResultSize, for one job; zero is no limit.
  Time locality_wait{0};           // iskra.locality.wait
  // iskra.executor.maxNumFailures. The default grows with the number of executors.
  std::optional<int> executor_failures;
  Time task_timeout{0};  // iskra.task.timeout; zero is no limit.
  Time kill_timeout{0};  // iskra.task.reaper.killTimeout; zero is no limit.
  std::optional<Speculation> speculation;
  bool can_replace_executors = false;  // False where the one executor is the driver's own process.
  bool shared_volume = false;          // Map output goes to iskra.shuffle.sharedDir.
  bool adaptive = false;               // iskra.adaptive.enabled
  bool has_journal = false;            // iskra.resume.dir
  AttemptId first_attempt{};  // Attempts name files, so the runs of one journal share no id.
};

}  // namespace iskra::detail
