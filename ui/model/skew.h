// When a skewed partition is worth a word, and those words. The driver's warning and the UI's
// finding share them. It is the scheduler that finds skew (driver/scheduler/jobs/shuffle_input.h).
#pragma once

#include <algorithm>

#include "ui/model/application.h"

namespace iskra::detail::ui {

// A skewed partition is reported at once if it is large, and otherwise once its task has run for
// this long.
bool is_large(const record::SkewFound& skew);
inline constexpr Micros kLongSkewedTask = 2'000'000;

// Whether the partition is one of those of a task.
bool covers(const auto& task, int partition) {
  return partition >= task.partition &&
         std::int64_t{partition} - task.partition < std::max(task.partitions, 1);
}

// Completes the sentence "partition 5 ...".
std::string describe(const record::SkewFound& skew);

// Finds skew in the bytes that complete tasks have read, for a log without the map side's counts.
std::optional<record::SkewFound> skew_among(const std::vector<Task>& tasks);

// Such as "1.5 MiB".
std::string size_text(std::uint64_t bytes);

}  // namespace iskra::detail::ui
