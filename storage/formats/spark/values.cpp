#include "storage/formats/spark/values.h"

#include <fmt/core.h>
#include <iskra/error.h>
#include <simdjson.h>

#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/base/quote.h"
#include "core/base/strings.h"
#include "storage/formats/text_values.h"
#include "storage/formats/trim.h"

namespace iskra::detail::spark {
namespace {

using Kind = ColumnKind;
using Use = TimePattern::Use;
using AnyDecimal = Decimal<kMostDecimalDigits, 0>;

constexpr absl::CivilDay kEpoch(1970);

bool is_digit(char c) { return absl::ascii_isdigit(c); }

// Removes a sign, and returns whether it was a minus.
bool take_sign(std::string_view& text) {
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  return is_negative;
}

template <class Real>
std::optional<Real> parse_real(std::string_view text) {
  text = trimmed(text);
  const Real sign = take_sign(text) ? -1 : 1;
  if (text == "NaN") return std::numeric_limits<Real>::quiet_NaN();
  if (text == "Infinity") return sign * std::numeric_limits<Real>::infinity();
  if (text.empty() || (!is_digit(text[0]) && text[0] != '.')) return std::nullopt;
  if (std::string_view("dDfF").find(text.back()) != std::string_view::npos) text.remove_suffix(1);
  Real value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (end != text.end() || error == std::errc::invalid_argument) return std::nullopt;
  if (error == std::errc::result_out_of_range) {
    const bool is_tiny = text.find('-') != std::string_view::npos || text.starts_with("0.");
    value = is_tiny ? 0 : std::numeric_limits<Real>::infinity();
  }
  return sign * value;
}

template <class Real>
std::string real_text(Real value) {
  constexpr int kLeastPlainExponent = -3;
  constexpr int kMostPlainExponent = 6;
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value < 0 ? "-Infinity" : "Infinity";
  std::array<char, 40> room{};
  const auto printed = [&](std::chars_format format) {
    return std::string(room.data(), std::to_chars(room.begin(), room.end(), value, format).ptr);
  };
  const auto with_point = [](std::string text) {
    if (text.find('.') == std::string::npos) text += ".0";
    return text;
  };
  const std::string scientific = printed(std::chars_format::scientific);
  const std::size_t mark = scientific.find('e');
  const int exponent = std::stoi(scientific.substr(mark + 1));
  if (exponent >= kLeastPlainExponent && exponent <= kMostPlainExponent)
    return with_point(printed(std::chars_format::fixed));
  return fmt::format("{}E{}", with_point(scientific.substr(0, mark)), exponent);
}

// A decimal number as its digits, without leading zeros, times a power of ten.
struct Digits {
  static std::optional<Digits> of(std::string_view text) {
    Digits number{take_sign(text)};
    if (const std::size_t mark = text.find_first_of("eE"); mark != std::string_view::npos) {
      const std::optional<std::int64_t> exponent = parse_long(text.substr(mark + 1));
      if (!exponent || !std::in_range<std::int32_t>(*exponent)) return std::nullopt;
      number.exponent = *exponent;
      text = text.substr(0, mark);
    }
    const std::size_t point = std::min(text.find('.'), text.size());
    const std::string_view fraction = text.substr(std::min(point + 1, text.size()));
    std::string& digits = number.digits.append(text.substr(0, point)).append(fraction);
    if (digits.empty() || !std::ranges::all_of(digits, is_digit)) return std::nullopt;
    digits.erase(0, digits.find_first_not_of('0'));
    number.exponent -= std::ssize(fraction);
    return number;
  }

  bool is_negative = false;
  std::string digits{};
  std::int64_t exponent = 0;
};

// Spark takes commas in a decimal for separators of thousands.
std::string without_commas(std::string_view text) {
  std::string rest(text);
  std::erase(rest, ',');
  return rest;
}

std::optional<bool> parse_bool(std::string_view text) {
  const std::string word = lower_case(text.substr(0, sizeof "false"));
  return word == "true" || word == "false" ? std::optional(word == "true") : std::nullopt;
}

template <class T>
bool write_if(const std::optional<T>& value, Writer& out) {
  if (value) out.write(*value);
  return value.has_value();
}

absl::TimeZone zone_of(const Options& options) {
  const std::string name = options.text("timezone", "UTC");
  if (const std::optional<absl::TimeZone> zone = find_zone(name)) return *zone;
  throw UsageError(
      fmt::format("this machine knows no time zone {}; check the name, or install "
                  "the package tzdata",
                  quote(name)));
}

std::optional<TimePattern> pattern_of(const Options& options, const std::string& name) {
  if (!options.has(name)) return std::nullopt;
  return TimePattern(options.text(name), Use::kReading);
}

}  // namespace

std::optional<std::int64_t> parse_long(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return end == text.end() && error == std::errc() ? std::optional(value) : std::nullopt;
}

std::optional<double> parse_double(std::string_view text) { return parse_real<double>(text); }
std::optional<float> parse_float(std::string_view text) { return parse_real<float>(text); }

std::optional<Int128> parse_rounded_decimal(std::string_view text, int precision, int scale) {
  const std::optional<Digits> number = Digits::of(text);
  if (!number) return std::nullopt;
  const std::string& digits = number->digits;
  if (digits.empty()) return 0;
  const std::int64_t kept = std::ssize(digits) + number->exponent + scale;
  if (kept > precision) return std::nullopt;
  const auto digit = [&](std::int64_t at) {
    return at >= 0 && at < std::ssize(digits) ? digits[at] - '0' : 0;
  };
  Int128 value = 0;
  for (std::int64_t at = 0; at < kept; ++at) value = 10 * value + digit(at);
  if (digit(kept) >= 5) ++value;
  if (value >= power_of_ten(precision)) return std::nullopt;
  return number->is_negative ? -value : value;
}

std::string java_text(double value) { return real_text(value); }
std::string java_text(float value) { return real_text(value); }

bool write_integer(ColumnKind kind, std::int64_t value, Writer& out) {
  return with_number(kind, [&]<class T>(T) {
    if constexpr (std::is_integral_v<T>) {
      if (!std::in_range<T>(value)) return false;
    }
    out.write(static_cast<T>(value));
    return true;
  });
}

std::string_view valid_utf8(std::string_view text, std::string& scratch) {
  using Json = nlohmann::json;
  if (simdjson::validate_utf8(text)) return text;
  Json::parse(Json(text).dump(-1, ' ', false, Json::error_handler_t::replace)).get_to(scratch);
  return scratch;
}

ValueParser::ValueParser(const Options& options)
    : zone_(zone_of(options)),
      date_(pattern_of(options, "dateformat")),
      timestamp_(pattern_of(options, "timestampformat")),
      local_timestamp_(pattern_of(options, "timestampntzformat")),
      inferred_date_(options.text("dateformat", "yyyy-MM-dd"), Use::kReading),
      prefers_date_(options.flag("preferdate", true)),
      nan_(options.text("nanvalue", "NaN")),
      infinity_(options.text("positiveinf", "Inf")),
      negative_infinity_(options.text("negativeinf", "-Inf")) {}

template <class Real>
std::optional<Real> ValueParser::real(std::string_view text) const {
  using Limits = std::numeric_limits<Real>;
  if (text == nan_) return Limits::quiet_NaN();
  if (text == infinity_) return Limits::infinity();
  if (text == negative_infinity_) return -Limits::infinity();
  return parse_real<Real>(text);
}

std::optional<std::int64_t> ValueParser::timestamp(std::string_view text, bool is_local) const {
  const std::optional<TimePattern>& pattern = is_local ? local_timestamp_ : timestamp_;
  const auto time = pattern ? pattern->parse(text) : parse_usual_timestamp(text);
  if (!time || (is_local && time->zone)) return std::nullopt;
  // Like Java, this takes the offset from before a change of the clocks.
  const absl::TimeZone zone = is_local ? absl::UTCTimeZone() : time->zone.value_or(zone_);
  return absl::ToUnixMicros(zone.At(time->civil).pre) + time->micros;
}

bool ValueParser::parse(const Column& column, std::string_view text, Writer& out) const {
  switch (column.kind) {
      // clang-format off
    case Kind::kFloat: return write_if(real<float>(text), out);
    case Kind::kDouble: return write_if(real<double>(text), out);
    case Kind::kBool: return write_if(parse_bool(text), out);
    case Kind::kTimestamp: return write_if(timestamp(text, column.is_local), out);
      // clang-format on
    case Kind::kDate: {
      const std::optional<ClockTime> time = date_ ? date_->parse(text) : parse_usual_date(text);
      if (time) out.write(std::int64_t{absl::CivilDay(time->civil) - kEpoch});
      return time.has_value();
    }
    case Kind::kDecimal: {
      const auto value =
          parse_rounded_decimal(without_commas(text), column.precision, column.scale);
      if (value) out.write(AnyDecimal::from_unscaled(*value));
      return value.has_value();
    }
    default: {
      const auto value = is_number(column.kind) ? parse_long(text) : std::nullopt;
      return value && write_integer(column.kind, *value, out);
    }
  }
}

Column ValueParser::infer(std::string_view text) const {
  if (const std::optional<std::int64_t> whole = parse_long(text))
    return {std::in_range<std::int32_t>(*whole) ? Kind::kInt32 : Kind::kInt64, true};
  const std::optional<Digits> number = Digits::of(text);
  if (number && number->exponent == 0 && number->digits.size() <= kMostDecimalDigits) {
    const int precision = std::max(static_cast<int>(number->digits.size()), 1);
    return {.kind = Kind::kDecimal, .nullable = true, .precision = precision};
  }
  if (real<double>(text)) return {Kind::kDouble, true};
  if (prefers_date_ && inferred_date_.parse(text)) return {Kind::kDate, true};
  if (timestamp(text, false)) return {Kind::kTimestamp, true};
  return {parse_bool(text) ? Kind::kBool : Kind::kString, true};
}

ValuePrinter::ValuePrinter(const Options& options)
    : zone_(zone_of(options)),
      date_(options.text("dateformat", "yyyy-MM-dd"), Use::kWriting),
      timestamp_(options.text("timestampformat", "yyyy-MM-dd'T'HH:mm:ss.SSSXXX"), Use::kWriting),
      local_timestamp_(options.text("timestampntzformat", "yyyy-MM-dd'T'HH:mm:ss.SSS"),
                       Use::kWriting) {}

bool ValuePrinter::print(const Column& column, Reader& in, std::string& out) const {
  const auto print_real = [&](auto value) {
    out += java_text(value);
    return std::isfinite(value);
  };
  if (column.kind == Kind::kFloat) return print_real(in.read<float>());
  if (column.kind == Kind::kDouble) return print_real(in.read<double>());
  if (column.kind == Kind::kDate) {
    date_.print({kEpoch + in.read<std::int64_t>()}, std::nullopt, out);
    return false;
  }
  if (column.kind == Kind::kTimestamp) {
    const absl::TimeZone zone = column.is_local ? absl::UTCTimeZone() : zone_;
    const auto local = zone.At(absl::FromUnixMicros(in.read<std::int64_t>()));
    const ClockTime time{local.cs, static_cast<int>(absl::ToInt64Microseconds(local.subsecond))};
    if (column.is_local) {
      local_timestamp_.print(time, std::nullopt, out);
    } else {
      timestamp_.print(time, local.offset, out);
    }
    return false;
  }
  thread_local Writer text;
  text.clear();
  print_value(column, in, text);
  out += text.bytes();
  return true;
}

}  // namespace iskra::detail::spark
