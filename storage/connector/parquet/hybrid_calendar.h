// Spark 2, and later releases in their LEGACY mode, count days in the hybrid calendar, which is
// Julian before 15 October 1582. These functions give the count that has the same year, month, day
// and time of day in the Gregorian calendar, as Spark does when it reads such a file.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace iskra::detail::connector {

// The Gregorian day with the same year, month and day as `hybrid_day`. Both count days since 1970.
std::int64_t gregorian_day(std::int64_t hybrid_day);

// The time zone of the Spark process that wrote a file. It does not change after construction.
class WritersZone {
 public:
  // No timestamp from this moment on, which is the start of 1900, needs a correction.
  static constexpr std::int64_t kFirstUnchangedSecond = -2'208'988'800;

  // Takes a name such as Europe/Paris, or an offset such as GMT+02:00. Throws ParseError.
  explicit WritersZone(const std::string& name);

  // The seconds to add to a timestamp in this second since 1970, which must lie before 1900.
  [[nodiscard]] std::int64_t correction(std::int64_t hybrid_second) const;

 private:
  // A span of the zone's history: until the local time `local_end`, its clocks were `offset`
  // seconds ahead of UTC.
  struct Period {
    std::int64_t offset;
    std::int64_t local_end;
  };

  // The hybrid calendar's classes in Java know no history before 1900, and use today's offset.
  std::int64_t standard_offset_ = 0;
  std::vector<Period> history_;
};

}  // namespace iskra::detail::connector
