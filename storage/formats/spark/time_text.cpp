#include "storage/formats/spark/time_text.h"

#include <fmt/format.h>
#include <iskra/error.h>

#include <algorithm>
#include <array>
#include <span>

#include "core/base/quote.h"
#include "core/base/strings.h"

namespace iskra::detail::spark {
namespace {

using Part = TimePattern::Part;

constexpr std::array<std::string_view, 12> kMonths{"January",   "February", "March",    "April",
                                                   "May",       "June",     "July",     "August",
                                                   "September", "October",  "November", "December"};
constexpr std::array<std::string_view, 7> kWeekdays{"Monday", "Tuesday",  "Wednesday", "Thursday",
                                                    "Friday", "Saturday", "Sunday"};
constexpr int kFractionDigits = 9;

std::string_view shortened(std::string_view name, int letters) {
  return letters < 4 ? name.substr(0, 3) : name;
}

// The text that is yet to be read. A call that returns false or nothing may have taken some of it.
struct Cursor {
  bool take(std::string_view start) {
    if (rest.size() < start.size() || lower_case(rest.substr(0, start.size())) != lower_case(start))
      return false;
    rest.remove_prefix(start.size());
    return true;
  }
  bool take(char c) {
    if (!rest.starts_with(c)) return false;
    rest.remove_prefix(1);
    return true;
  }
  [[nodiscard]] bool at_digit() const { return !rest.empty() && absl::ascii_isdigit(rest[0]); }

  bool number(int fewest, int most, int& value) {
    int count = 0;
    for (value = 0; count < most && at_digit(); ++count, rest.remove_prefix(1))
      value = 10 * value + (rest[0] - '0');
    return count >= fewest;
  }

  // Takes up to `most` digits after a point.
  bool fraction(int fewest, std::size_t most, int& micros) {
    std::size_t count = 0;
    micros = 0;
    for (int worth = 100'000; count < most && at_digit(); ++count, worth /= 10) {
      micros += worth * (rest[0] - '0');
      rest.remove_prefix(1);
    }
    return std::cmp_greater_equal(count, fewest);
  }

  // Takes Z, +1, +01, +0130 or +01:30.
  std::optional<absl::TimeZone> offset() {
    constexpr int kMostHours = 18;
    if (take('Z')) return absl::UTCTimeZone();
    const int sign = take('-') ? -1 : static_cast<int>(take('+'));
    int hours = 0;
    int minutes = 0;
    if (sign == 0 || !number(1, 2, hours)) return std::nullopt;
    if ((take(':') || at_digit()) && !number(1, 2, minutes)) return std::nullopt;
    if (minutes > 59 || hours * 60 + minutes > kMostHours * 60) return std::nullopt;
    return absl::FixedTimeZone(sign * (hours * 3600 + minutes * 60));
  }

  std::string_view rest;
};

struct Fields {
  // Returns nothing if the fields name no time, as February 30 does.
  [[nodiscard]] std::optional<ClockTime> checked() const {
    constexpr int kLatestYear = 290'000;  // Its microseconds still fit in 64 bits.
    const int whole_hour = hour + (is_afternoon && hour < 12 ? 12 : 0);
    const absl::CivilSecond civil(year, month, day, whole_hour, minute, second);
    if (year > kLatestYear || civil.month() != month || civil.day() != day ||
        civil.hour() != whole_hour || civil.minute() != minute || civil.second() != second) {
      return std::nullopt;
    }
    return ClockTime{civil, micros, zone};
  }

  int year = 1970;
  int month = 1;
  int day = 1;
  int hour = 0;
  int minute = 0;
  int second = 0;
  int micros = 0;
  bool is_afternoon = false;
  std::optional<absl::TimeZone> zone;
};

std::string_view stripped(std::string_view text) {
  while (!text.empty() && static_cast<unsigned char>(text.front()) <= ' ') text.remove_prefix(1);
  while (!text.empty() && static_cast<unsigned char>(text.back()) <= ' ') text.remove_suffix(1);
  return text;
}

// Afterwards the cursor is at its end, or after the space or T that follows a whole date.
bool take_usual_date(Cursor& in, Fields& fields) {
  if (!in.number(4, 6, fields.year)) return false;
  for (int* const field : {&fields.month, &fields.day}) {
    if (in.rest.empty()) return true;
    if (!in.take('-') || !in.number(1, 2, *field)) return false;
  }
  return in.rest.empty() || in.take(' ') || in.take('T');
}

bool take_month_name(Cursor& in, int letters, int& month) {
  for (month = 1; month <= std::ssize(kMonths); ++month) {
    if (in.take(shortened(kMonths[month - 1], letters))) return true;
  }
  return false;
}

bool take_part(const Part& part, Cursor& in, Fields& fields) {
  const int count = part.count;
  const auto small_number = [&](int& value) { return in.number(count, 2, value); };
  switch (part.letter) {
    case 'y':
      if (!in.number(count, count == 2 ? 2 : std::max(count, 4), fields.year)) return false;
      fields.year += count == 2 ? 2000 : 0;
      return true;
    case 'M':
      return count < 3 ? small_number(fields.month) : take_month_name(in, count, fields.month);
    case 'h':
      if (!small_number(fields.hour) || fields.hour < 1 || fields.hour > 12) return false;
      fields.hour %= 12;
      return true;
      // clang-format off
    case 'd': return small_number(fields.day);
    case 'H': return small_number(fields.hour);
    case 'm': return small_number(fields.minute);
    case 's': return small_number(fields.second);
    case 'S': return in.fraction(1, count, fields.micros);
    case 'a': return (fields.is_afternoon = in.take("PM")) || in.take("AM");
    case 0: return in.take(part.literal);
    default: return (fields.zone = in.offset()).has_value();
      // clang-format on
  }
}

// Where the section in brackets that starts at `open` ends.
std::size_t closing_of(std::span<const Part> parts, std::size_t open) {
  int depth = 0;
  for (std::size_t at = open; at < parts.size(); ++at) {
    depth += static_cast<int>(parts[at].letter == '[') - static_cast<int>(parts[at].letter == ']');
    if (depth == 0) return at;
  }
  return parts.size();
}

bool take_parts(std::span<const Part> parts, Cursor& in, Fields& fields) {
  for (std::size_t at = 0; at < parts.size(); ++at) {
    if (parts[at].letter != '[') {
      if (!take_part(parts[at], in, fields)) return false;
      continue;
    }
    const std::size_t end = closing_of(parts, at);
    Cursor tried = in;
    if (Fields more = fields; take_parts(parts.subspan(at + 1, end - at - 1), tried, more)) {
      in = tried;
      fields = more;
    }
    at = end;
  }
  return true;
}

void print_offset(const Part& part, int seconds, std::string& out) {
  if (part.letter == 'X' && seconds == 0) return out.push_back('Z');
  const int minutes = std::abs(seconds) / 60;
  out += fmt::format("{}{:02}", seconds < 0 ? '-' : '+', minutes / 60);
  if (part.letter != 'Z' && part.count == 1 && minutes % 60 == 0) return;
  out += fmt::format("{}{:02}", part.letter != 'Z' && part.count == 3 ? ":" : "", minutes % 60);
}

void print_part(const Part& part, const ClockTime& time, std::optional<int> offset,
                std::string& out) {
  const absl::CivilSecond& civil = time.civil;
  const auto number = [&](std::int64_t value) {
    const fmt::format_int digits(value);
    out.append(std::max(part.count - static_cast<int>(digits.size()), 0), '0');
    out.append(digits.data(), digits.size());
  };
  const auto name = [&](std::string_view whole) { out += shortened(whole, part.count); };
  switch (part.letter) {
      // clang-format off
    case 'y': return number(part.count == 2 ? civil.year() % 100 : civil.year());
    case 'M': return part.count < 3 ? number(civil.month()) : name(kMonths[civil.month() - 1]);
    case 'E': return name(kWeekdays[static_cast<std::size_t>(absl::GetWeekday(civil))]);
    case 'd': return number(civil.day());
    case 'H': return number(civil.hour());
    case 'h': return number((civil.hour() + 11) % 12 + 1);
    case 'm': return number(civil.minute());
    case 's': return number(civil.second());
    case 'S': out.append(fmt::format("{:06}000", time.micros), 0, part.count); return;
    case 'a': out += civil.hour() < 12 ? "AM" : "PM"; return;
    case 0: case '[': case ']': out += part.literal; return;
      // clang-format on
    default:
      if (!offset) throw UsageError("the pattern has a zone, and the value has none");
      print_offset(part, *offset, out);
  }
}

// How often a letter may be repeated, which is zero if Iskra lacks it.
int most_repeats(char letter, TimePattern::Use use) {
  const auto is_in = [&](std::string_view letters) { return letters.find(letter) != letters.npos; };
  if (letter == 'S') return kFractionDigits;
  if (is_in("yM") || (letter == 'E' && use == TimePattern::Use::kWriting)) return 4;
  if (is_in("XxZ")) return 3;
  return is_in("dHhms") ? 2 : static_cast<int>(letter == 'a');
}

}  // namespace

std::optional<absl::TimeZone> find_zone(std::string_view name) {
  Cursor in{name};
  if ((in.take("UTC") || in.take("GMT") || in.take("UT")) && in.rest.empty())
    return absl::UTCTimeZone();
  if (const std::optional<absl::TimeZone> zone = in.offset(); zone && in.rest.empty()) return zone;
  // The name becomes the path of a file, and may come from a row.
  const auto is_usual = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("/_+-").find(c) != std::string_view::npos;
  };
  absl::TimeZone zone;
  if (name.empty() || !absl::ascii_isupper(name[0]) || !std::ranges::all_of(name, is_usual) ||
      !absl::LoadTimeZone(std::string(name), &zone)) {
    return std::nullopt;
  }
  return zone;
}

std::optional<ClockTime> parse_usual_date(std::string_view text) {
  Cursor in{stripped(text)};
  Fields fields;
  return take_usual_date(in, fields) ? fields.checked() : std::nullopt;
}

std::optional<ClockTime> parse_usual_timestamp(std::string_view text) {
  text = stripped(text);
  Cursor in{text};
  Fields fields;
  if (!take_usual_date(in, fields) || (in.rest.empty() && text.ends_with('T'))) return std::nullopt;
  for (int* const field : {&fields.hour, &fields.minute, &fields.second}) {
    if (in.rest.empty()) break;
    if ((field != &fields.hour && !in.take(':')) || !in.number(1, 2, *field)) return std::nullopt;
  }
  if (in.take('.')) in.fraction(0, text.size(), fields.micros);
  if (!in.rest.empty()) {
    fields.zone = find_zone(stripped(in.rest));
    if (!fields.zone) return std::nullopt;
  }
  return fields.checked();
}

TimePattern::TimePattern(std::string_view pattern, Use use) {
  constexpr std::size_t kLongest = 200;
  const auto refusal = [&](const std::string& why) {
    return UsageError(fmt::format("the pattern {} {}", quote(pattern), why));
  };
  if (pattern.size() > kLongest) throw refusal("is longer than 200 bytes");
  int depth = 0;
  for (std::size_t at = 0, end = 0; at < pattern.size(); at = end) {
    const char c = pattern[at];
    end = at + 1;
    if (c == '\'') {
      end = pattern.find('\'', at + 1) + 1;
      if (end == 0) throw refusal("has a quote that is not closed");
      // Two quotes in a row stand for one, also where they interrupt a quoted text.
      const bool stands_for_quote = end == at + 2 || (at > 0 && pattern[at - 1] == '\'');
      parts_.push_back({.literal = (stands_for_quote ? "'" : "") +
                                   std::string(pattern.substr(at + 1, end - at - 2))});
    } else if (c == '[' || c == ']') {
      depth += c == '[' ? 1 : -1;
      if (depth < 0) throw refusal("has a ] without a [");
      parts_.push_back({c});
    } else if (absl::ascii_isalpha(c)) {
      end = std::min(pattern.find_first_not_of(c, at), pattern.size());
      const Part part{c == 'L' ? 'M' : c, static_cast<int>(end - at)};
      if (part.count > most_repeats(part.letter, use)) {
        throw refusal(
            fmt::format("has {}; Iskra has y, M, d, H, h, m, s, S, a, X, x and Z, and for "
                        "writing E",
                        pattern.substr(at, end - at)));
      }
      parts_.push_back(part);
    } else {
      parts_.push_back({.literal = {c}});
    }
  }
}

std::optional<ClockTime> TimePattern::parse(std::string_view text) const {
  Cursor in{text};
  Fields fields;
  return take_parts(parts_, in, fields) && in.rest.empty() ? fields.checked() : std::nullopt;
}

void TimePattern::print(const ClockTime& time, std::optional<int> offset, std::string& out) const {
  for (const Part& part : parts_) print_part(part, time, offset, out);
}

}  // namespace iskra::detail::spark
