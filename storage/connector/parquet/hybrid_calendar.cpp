// Converts days and seconds from the hybrid Julian calendar to the Gregorian one, which Spark calls
// rebasing.
#include "storage/connector/parquet/hybrid_calendar.h"

#include <fmt/core.h>
#include <iskra/error.h>

#include <algorithm>
#include <array>
#include <optional>
#include <regex>
#include <sstream>

namespace iskra::detail::connector {
namespace {

// Each line has a zone's names, a colon, and its standard offset. Pairs of an offset and the local
// time at which it ended follow, and last the offset at the start of 1900. All are in seconds.
constexpr std::string_view kZones =
#include "storage/connector/parquet/zones_before_1900.inc"
    ;

std::int64_t floor_divide(std::int64_t value, std::int64_t by) {
  return value / by - static_cast<std::int64_t>(value % by < 0);
}

// The part of the zone's line in kZones that follows the colon, or nothing for an unknown zone.
std::optional<std::string> zone_line(const std::string& name) {
  const std::size_t found = kZones.find(" " + name + " ");
  if (found == std::string_view::npos || name.find_first_of(" :\n") != std::string::npos) return {};
  const std::string_view line = kZones.substr(found, kZones.find('\n', found) - found);
  const std::size_t colon = line.find(':');
  return colon == std::string_view::npos ? std::nullopt
                                         : std::optional(std::string(line.substr(colon + 1)));
}

// The offset in seconds of a name such as UTC, Z, +02, GMT+1 or UTC+05:30, and nothing for any
// other name. Java's TimeZone, which Spark asks, understands an offset only after GMT, and takes
// the other forms for UTC.
std::optional<std::int64_t> fixed_offset(const std::string& name) {
  constexpr std::size_t kLongest = 16;
  const std::regex form(R"(Z|UTC?|GMT|(?:UTC?|GMT)?([+-])(\d\d?)(?::?(\d\d))?)");
  std::smatch parts;
  if (name.size() > kLongest || !std::regex_match(name, parts, form)) return std::nullopt;
  if (!name.starts_with("GMT")) return 0;
  const auto number = [&](int part) { return parts[part].matched ? std::stoi(parts[part]) : 0; };
  return (parts[1] == "-" ? -1 : 1) * (3600 * number(2) + 60 * number(3));
}

}  // namespace

std::int64_t gregorian_day(std::int64_t hybrid_day) {
  constexpr std::int64_t kFirstGregorianDay = -141'427;
  constexpr std::int64_t kJulianMarchOfYearZero = -719'470;
  constexpr std::int64_t kDaysInFourYears = 1461;
  if (hybrid_day >= kFirstGregorianDay) return hybrid_day;
  // Counted from March, a year ends with its leap day. The calendars agree in the third century,
  // and drift by a day in each century year that is no multiple of 400. So a Julian 29 February
  // that the Gregorian calendar lacks becomes 1 March.
  const std::int64_t year =
      floor_divide(4 * (hybrid_day - kJulianMarchOfYearZero) + 3, kDaysInFourYears);
  return hybrid_day + 2 - floor_divide(year, 100) + floor_divide(year, 400);
}

WritersZone::WritersZone(const std::string& name) {
  if (const std::optional<std::int64_t> offset = fixed_offset(name)) {
    standard_offset_ = *offset;
    history_ = {{*offset, INT64_MAX}};
    return;
  }
  const std::optional<std::string> line = zone_line(name);
  if (!line) {
    throw ParseError(
        fmt::format("it has a timestamp before 1900 in Spark's legacy calendar, and its time zone "
                    "\"{}\" is unknown; have Spark rewrite it with the rebase mode CORRECTED",
                    name));
  }
  std::istringstream numbers(*line);
  numbers >> standard_offset_;
  for (Period period{}; numbers >> period.offset; history_.push_back(period)) {
    if (!(numbers >> period.local_end)) period.local_end = INT64_MAX;
  }
}

std::int64_t WritersZone::correction(std::int64_t hybrid_second) const {
  constexpr std::int64_t kDay = 86'400;
  // Recover the local date and time that the writer meant, and then ask which moment that is in the
  // Gregorian calendar, with the offset that the zone really had then.
  const std::int64_t day = floor_divide(hybrid_second + standard_offset_, kDay);
  const std::int64_t local = hybrid_second + standard_offset_ + (gregorian_day(day) - day) * kDay;
  const auto period = std::ranges::upper_bound(history_, local, {}, &Period::local_end);
  return local - period->offset - hybrid_second;
}

}  // namespace iskra::detail::connector
