// The times of a cron schedule in a time zone. A Timetable is an immutable value.
//
// When the clocks change, a schedule that names its hours runs once for each time that it names. A
// time that occurs twice runs at the first, and one that is skipped runs as much later as the
// clocks have jumped: 02:30 becomes 03:30. A schedule for every hour follows real time instead, so
// it runs in both of the repeated hours.
#pragma once

#include <absl/time/civil_time.h>
#include <absl/time/time.h>

#include <bitset>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kube/time.h"

namespace iskra::detail::kube {

class Timetable {
 public:
  // `schedule` is written as for a batch/v1 CronJob, and an empty `zone` is UTC. Throws ConfigError
  // if either is bad, or if the schedule names a date that does not exist.
  Timetable(std::string_view schedule, const std::string& zone);

  // The first time after `time`.
  [[nodiscard]] Time next_after(Time time) const;
  // The last time that is not after `time`.
  [[nodiscard]] Time last_until(Time time) const;

 private:
  using Values = std::bitset<64>;

  [[nodiscard]] bool runs_on(absl::CivilDay day) const;
  [[nodiscard]] std::vector<Time> times_on(absl::CivilDay day) const;
  [[nodiscard]] Time nearest(Time time, int direction) const;

  absl::TimeZone zone_;
  Values minutes_;
  Values hours_;
  Values days_;
  Values months_;
  Values weekdays_;  // Sunday is 0.
  // Both the day of the month and the day of the week are given, so that either one is enough.
  bool takes_either_day_ = false;
};

// Formats a time as RFC 3339 with the offset of `zone`, such as 2027-01-05T02:00:00+01:00. An empty
// zone is UTC. Throws ConfigError if the zone is unknown.
std::string format_in_zone(Time time, const std::string& zone);

}  // namespace iskra::detail::kube
