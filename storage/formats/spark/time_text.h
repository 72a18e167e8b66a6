// Dates and timestamps as Spark reads and writes them: by one of Java's patterns, or by the lenient
// rule that Spark has where no pattern is given. Any thread may use these.
#pragma once

#include <absl/time/time.h>

#include <optional>
#include <string>
#include <vector>

namespace iskra::detail::spark {

// The reading of a clock, and its zone if the text has named one.
struct ClockTime {
  absl::CivilSecond civil;
  int micros = 0;
  std::optional<absl::TimeZone> zone{};
};

// The zone of a name such as "UTC", "+01:00" or "Europe/Berlin", or nothing if there is none.
std::optional<absl::TimeZone> find_zone(std::string_view name);

// Reads 2024, 2024-2 or 2024-2-29, and ignores what follows a space or a T after the day.
std::optional<ClockTime> parse_usual_date(std::string_view text);
// Reads those dates too, and after a whole one a time such as 13, 13:05 or 13:05:00.25+01:00.
std::optional<ClockTime> parse_usual_timestamp(std::string_view text);

// A pattern such as "dd/MM/yyyy HH:mm[:ss]", in English.
class TimePattern {
 public:
  enum class Use : std::uint8_t { kReading, kWriting };

  // Throws UsageError for a pattern that is malformed, or that has a letter which Iskra lacks.
  TimePattern(std::string_view pattern, Use use);

  [[nodiscard]] std::optional<ClockTime> parse(std::string_view text) const;
  // `offset` is the seconds by which the clock is ahead of UTC, if it has a zone.
  void print(const ClockTime& time, std::optional<int> offset, std::string& out) const;

  // A run of one letter, a bracket, or with the letter zero a literal text.
  struct Part {
    char letter = 0;
    int count = 0;
    std::string literal{};
  };

 private:
  std::vector<Part> parts_;
};

}  // namespace iskra::detail::spark
