// Parses and prints the values that CSV and JSON hold as text. Dates and timestamps are in ISO
// 8601.
#include "storage/formats/text_values.h"

#include <fmt/core.h>
#include <iskra/detail/storage/text_format.h>
#include <iskra/error.h>
#include <iskra/text.h>

#include <cmath>

#include "core/base/quote.h"
#include "core/base/strings.h"

namespace iskra::detail {
namespace {

namespace chrono = std::chrono;

// Parses ISO 8601 from left to right. It does not throw: text that does not fit sets a flag, so the
// caller must check was_whole() before it trusts a result.
class TimeText {
 public:
  explicit TimeText(std::string_view text) : rest_(text) {}

  Date date() {
    const int year = digits(4, 9999);
    const unsigned month = digits_after('-', 12);
    const unsigned day = digits_after('-', 31);
    const chrono::year_month_day date{chrono::year(year), chrono::month(month), chrono::day(day)};
    bad_ |= !date.ok();
    return date;
  }

  Timestamp timestamp() {
    Timestamp time = date();
    if (!take('T') && !take(' ')) return time;
    time += time_of_day().since_midnight;
    if (take('+')) return time - zone();
    if (take('-')) return time + zone();
    take('Z');
    return time;
  }

  TimeOfDay time_of_day() {
    chrono::microseconds time = chrono::hours(digits(2, 23));
    time += chrono::minutes(digits_after(':', 59));
    if (take(':')) {
      time += chrono::seconds(digits(2, 59));
      if (take('.')) time += fraction();
    }
    return {time};
  }

  [[nodiscard]] bool was_whole() const { return !bad_ && rest_.empty(); }

 private:
  bool take(char c) {
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }
  [[nodiscard]] bool at_digit() const {
    return !rest_.empty() && rest_[0] >= '0' && rest_[0] <= '9';
  }

  int digits(int count, int most) {
    int value = 0;
    for (; count > 0 && at_digit(); --count, rest_.remove_prefix(1)) {
      value = 10 * value + (rest_[0] - '0');
    }
    bad_ |= count > 0 || value > most;
    return value;
  }
  int digits_after(char mark, int most) {
    bad_ |= !take(mark);
    return digits(2, most);
  }

  chrono::microseconds fraction() {
    bad_ |= !at_digit();
    int value = 0;
    for (int worth = 100'000; at_digit(); worth /= 10) value += worth * digits(1, 9);
    return chrono::microseconds(value);
  }
  chrono::minutes zone() {
    const chrono::hours hours(digits(2, 18));
    return hours + chrono::minutes(take(':') || at_digit() ? digits(2, 59) : 0);
  }

  std::string_view rest_;
  bool bad_ = false;
};

void write_digits(Writer& out, char mark, int count, std::int64_t value) {
  std::array<char, 8> text{mark};
  for (int i = count; i > 0; --i, value /= 10) text[i] = static_cast<char>('0' + value % 10);
  out.write_bytes(std::string_view(text.data(), count + 1).substr(mark == 0 ? 1 : 0));
}

template <class T>
bool print_number(T value, Writer& out) {
  if constexpr (std::is_floating_point_v<T>) {
    if (!std::isfinite(value)) {
      out.write_bytes(std::isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity");
      return false;
    }
  }
  const std::size_t start = out.size();
  write_text(out, value);
  // A whole floating-point number gets ".0", so that a reader that infers types does not take it
  // for an integer.
  if (std::is_floating_point_v<T> && out.bytes().find_first_of(".e", start) == std::string::npos) {
    out.write_bytes(".0");
  }
  return true;
}

// Returns an integer's text without a fraction of zeros. pandas writes 7.0 in a column of integers
// that has a gap.
std::string_view without_zero_fraction(std::string_view text) {
  constexpr std::size_t kGroup = 3;
  if (!text.ends_with('0')) return text;
  const std::size_t point = text.find_last_not_of('0');
  if (point == std::string_view::npos || text[point] != '.') return text;
  const std::string_view whole = text.substr(0, point);
  const std::string_view digits = whole.substr(whole.starts_with('-') ? 1 : 0);
  if (text.size() - point - 1 == kGroup && digits.size() <= kGroup && digits != "0") {
    throw ParseError(quote(text) + " is not an integer, unless its point separates thousands");
  }
  return whole;
}

// A Decimal of any precision and scale has this encoding.
using AnyDecimal = Decimal<kMostDecimalDigits, 0>;

void parse_time(ColumnKind kind, std::string_view text, Writer& out) {
  TimeText time(text);
  const char* expected = nullptr;
  if (kind == ColumnKind::kDate) {
    // pandas keeps a date as the timestamp of its midnight.
    const Timestamp instant = time.timestamp();
    const Date day = chrono::floor<chrono::days>(instant);
    if (day != instant && time.was_whole()) {
      throw ParseError(quote(text) +
                       " is not a date, since it has a time of day; read it as iskra::Timestamp");
    }
    out.write(day);
    expected = "a date such as 2024-02-29";
  } else if (kind == ColumnKind::kTimestamp) {
    out.write(time.timestamp());
    expected = "a timestamp such as 2024-02-29T13:05:00Z";
  } else {
    out.write(time.time_of_day());
    expected = "a time such as 13:05:00";
  }
  if (!time.was_whole()) throw ParseError(fmt::format("{} is not {}", quote(text), expected));
}

}  // namespace

void write_time(Writer& out, Date date) {
  if (date < Date(chrono::year(0) / 1 / 1) || date > Date(chrono::year(9999) / 12 / 31)) {
    throw UsageError(fmt::format("day {} after 1970 is outside the years 0 to 9999 and has no text",
                                 date.time_since_epoch().count()));
  }
  const chrono::year_month_day parts(date);
  write_digits(out, 0, 4, static_cast<int>(parts.year()));
  write_digits(out, '-', 2, static_cast<unsigned>(parts.month()));
  write_digits(out, '-', 2, static_cast<unsigned>(parts.day()));
}

void write_time(Writer& out, TimeOfDay time) {
  if (time.since_midnight.count() < 0 || time.since_midnight >= chrono::days(1)) {
    throw UsageError(fmt::format("{} microseconds after midnight are no time of day",
                                 time.since_midnight.count()));
  }
  const chrono::hh_mm_ss parts(time.since_midnight);
  write_digits(out, 0, 2, parts.hours().count());
  write_digits(out, ':', 2, parts.minutes().count());
  write_digits(out, ':', 2, parts.seconds().count());
  const std::int64_t micros = parts.subseconds().count();
  write_digits(out, '.', 3, micros / 1000);
  if (micros % 1000 != 0) write_digits(out, 0, 3, micros % 1000);
}

void write_time(Writer& out, Timestamp time) {
  const Date date = chrono::floor<chrono::days>(time);
  write_time(out, date);
  out.write('T');
  write_time(out, TimeOfDay{time - date});
  out.write('Z');
}

void parse_value(const Column& column, std::string_view text, Writer& out) {
  if (is_number(column.kind)) {
    return with_number(column.kind, [&]<class T>(T) {
      out.write(parse<T>(std::is_integral_v<T> ? without_zero_fraction(text) : text));
    });
  }
  if (column.kind == ColumnKind::kBool) {
    const std::string word = lower_case(text);
    if (word != "true" && word != "false") throw ParseError(quote(text) + " is not true or false");
    return out.write(word == "true");
  }
  if (column.kind == ColumnKind::kDecimal) {
    return out.write(AnyDecimal::from_unscaled(parse_decimal(text, column.scale)));
  }
  if (column.kind == ColumnKind::kUuid) return out.write(Uuid::parse(text));
  parse_time(column.kind, text, out);
}

bool print_value(const Column& column, Reader& in, Writer& out) {
  switch (column.kind) {
      // clang-format off
    case ColumnKind::kBool: write_text(out, in.read<bool>()); return true;
    case ColumnKind::kDate: write_text(out, in.read<Date>()); return false;
    case ColumnKind::kTimestamp: write_text(out, in.read<Timestamp>()); return false;
    case ColumnKind::kTimeOfDay: write_text(out, in.read<TimeOfDay>()); return false;
    case ColumnKind::kUuid: write_text(out, in.read<Uuid>()); return false;
      // clang-format on
    case ColumnKind::kDecimal:
      out.write_bytes(decimal_text(in.read<AnyDecimal>().unscaled(), column.scale));
      return true;
    default:
      return with_number(column.kind, [&]<class T>(T) { return print_number(in.read<T>(), out); });
  }
}

}  // namespace iskra::detail

std::string iskra::TimeOfDay::to_string() const {
  Writer text;
  detail::write_time(text, *this);
  return std::string(text.bytes());
}
