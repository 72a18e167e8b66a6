// Parses a cron schedule, and finds its times day by day.
#include "operator/schedule/timetable.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "iskra/error.h"

namespace iskra::detail::kube {
namespace {

struct Field {
  const char* what;
  int least;
  int most;
  std::string_view names;  // Three letters for each value, from the least on.
};

constexpr Field kMinute{"minute", 0, 59, ""};
constexpr Field kHour{"hour", 0, 23, ""};
constexpr Field kDay{"day of the month", 1, 31, ""};
constexpr Field kMonth{"month", 1, 12, "janfebmaraprmayjunjulaugsepoctnovdec"};
constexpr Field kWeekday{"day of the week", 0, 6, "sunmontuewedthufrisat"};

constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kShortForms{
    {{"@yearly", "0 0 1 1 *"},
     {"@annually", "0 0 1 1 *"},
     {"@monthly", "0 0 1 * *"},
     {"@weekly", "0 0 * * 0"},
     {"@daily", "0 0 * * *"},
     {"@midnight", "0 0 * * *"},
     {"@hourly", "0 * * * *"}}};

// Every date that exists occurs in a leap year, and on a date that exists a schedule runs at least
// once in eight years.
constexpr absl::CivilDay kFirstDayOfLeapYear(2024, 1, 1);
constexpr int kDaysOfLeapYear = 366;

std::vector<std::string> pieces_of(const std::string& text, char separator) {
  return absl::StrSplit(text, separator);
}

std::optional<int> number_in(std::string_view text) {
  int number = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  return error == std::errc() && stop == end ? std::optional(number) : std::nullopt;
}

int value_in(const Field& field, std::string_view text) {
  for (std::size_t at = 0; at < field.names.size(); at += 3) {
    if (field.names.substr(at, 3) == text) return field.least + static_cast<int>(at / 3);
  }
  const std::optional<int> number = number_in(text);
  if (number && *number >= field.least && *number <= field.most) return *number;
  throw ConfigError(fmt::format("'{}' is no {}, which goes from {} to {}", text, field.what,
                                field.least, field.most));
}

struct ParsedField {
  std::bitset<64> values;
  bool is_open = false;  // It has a `*` without a step, and so leaves the choice to other fields.
};

// Adds one entry of a list: `*`, `5`, `1-5`, or any of those with a step. `5/10` goes to the end.
void add_range(const Field& field, const std::string& text, ParsedField& parsed) {
  const std::vector<std::string> parts = pieces_of(text, '/');
  const std::vector<std::string> ends = pieces_of(parts[0], '-');
  const std::optional<int> step = parts.size() == 1 ? 1 : number_in(parts[1]);
  if (parts.size() > 2 || ends.size() > 2 || !step || *step < 1)
    throw ConfigError(fmt::format("'{}' is no range for the {}", text, field.what));
  const bool is_star = parts[0] == "*" || parts[0] == "?";
  const int first = is_star ? field.least : value_in(field, ends.front());
  const bool runs_to_end = is_star || (ends.size() == 1 && parts.size() == 2);
  const int last = runs_to_end ? field.most : value_in(field, ends.back());
  if (first > last) throw ConfigError(fmt::format("the range '{}' ends before it starts", text));
  for (int value = first; value <= last; ++value) {
    if ((value - first) % *step == 0) parsed.values.set(value);
  }
  parsed.is_open = parsed.is_open || (is_star && *step == 1);
}

ParsedField parse_field(const Field& field, const std::string& text) {
  ParsedField parsed;
  for (const std::string& range : pieces_of(text, ',')) add_range(field, range, parsed);
  return parsed;
}

// Abseil would also take a path, or the machine's own zone.
absl::TimeZone zone_named(const std::string& name) {
  absl::TimeZone zone = absl::UTCTimeZone();
  if (name.empty()) return zone;
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("/_+-").find(c) != std::string_view::npos;
  };
  if (absl::ascii_isupper(name[0]) && std::ranges::all_of(name, is_plain) &&
      absl::LoadTimeZone(name, &zone)) {
    return zone;
  }
  throw ConfigError(
      fmt::format("'{}' is not the name of a time zone, such as Europe/Berlin", name));
}

absl::Time to_absl(Time time) { return absl::FromUnixSeconds(time.time_since_epoch().count()); }
Time from_absl(absl::Time time) { return Time(std::chrono::seconds(absl::ToUnixSeconds(time))); }

}  // namespace

Timetable::Timetable(std::string_view schedule, const std::string& zone) : zone_(zone_named(zone)) {
  std::string text(schedule);
  absl::StripAsciiWhitespace(&text);
  absl::AsciiStrToLower(&text);
  for (const auto& [name, meaning] : kShortForms) {
    if (text == name) text = meaning;
  }
  const std::vector<std::string> fields =
      absl::StrSplit(text, absl::ByAnyChar(" \t"), absl::SkipEmpty());
  if (fields.size() != 5) {
    throw ConfigError(
        "a schedule has five fields: minute, hour, day of the month, month and day of the week");
  }
  minutes_ = parse_field(kMinute, fields[0]).values;
  hours_ = parse_field(kHour, fields[1]).values;
  const ParsedField days = parse_field(kDay, fields[2]);
  months_ = parse_field(kMonth, fields[3]).values;
  const ParsedField weekdays = parse_field(kWeekday, fields[4]);
  days_ = days.values;
  weekdays_ = weekdays.values;
  takes_either_day_ = !days.is_open && !weekdays.is_open;
  for (int day = 0; day < kDaysOfLeapYear; ++day) {
    if (runs_on(kFirstDayOfLeapYear + day)) return;
  }
  throw ConfigError("the schedule never runs, since none of its months has such a day");
}

bool Timetable::runs_on(absl::CivilDay day) const {
  const int weekday = (static_cast<int>(absl::GetWeekday(day)) + 1) % 7;  // Abseil's Monday is 0.
  const bool by_date = days_[day.day()];
  const bool by_weekday = weekdays_[weekday];
  return months_[day.month()] &&
         (takes_either_day_ ? by_date || by_weekday : by_date && by_weekday);
}

std::vector<Time> Timetable::times_on(absl::CivilDay day) const {
  using Kind = absl::TimeZone::TimeInfo::CivilKind;
  const bool follows_real_time = hours_.count() == kHour.most + 1;
  std::vector<Time> times;
  if (!runs_on(day)) return times;
  for (int hour = 0; hour <= kHour.most; ++hour) {
    for (int minute = 0; hours_[hour] && minute <= kMinute.most; ++minute) {
      if (!minutes_[minute]) continue;
      const auto found =
          zone_.At(absl::CivilSecond(day.year(), day.month(), day.day(), hour, minute));
      if (found.kind != Kind::SKIPPED || !follows_real_time) times.push_back(from_absl(found.pre));
      if (found.kind == Kind::REPEATED && follows_real_time) times.push_back(from_absl(found.post));
    }
  }
  return times;
}

// A change of the clocks can move a time past one of the next day. So the search starts a day
// early, and ends a day after its first find.
Time Timetable::nearest(Time time, int direction) const {
  std::optional<Time> best;
  for (auto day = absl::ToCivilDay(to_absl(time), zone_) - direction;; day += direction) {
    const bool is_last = best.has_value();
    for (const Time each : times_on(day)) {
      const bool is_beyond = direction > 0 ? each > time : each <= time;
      if (is_beyond && (!best || (each < *best) == (direction > 0))) best = each;
    }
    if (best && is_last) return *best;
  }
}

Time Timetable::next_after(Time time) const { return nearest(time, 1); }

Time Timetable::last_until(Time time) const { return nearest(time, -1); }

std::string format_in_zone(Time time, const std::string& zone) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%S%Ez", to_absl(time), zone_named(zone));
}

}  // namespace iskra::detail::kube
