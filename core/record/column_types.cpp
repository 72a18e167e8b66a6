// The text of decimals and UUIDs.
#include <fmt/format.h>
#include <iskra/column_types.h>
#include <iskra/error.h>

#include <charconv>

#include "core/base/quote.h"

namespace iskra {
namespace detail {
namespace {

// Removes a leading sign from `text`, and returns whether it was a minus.
bool take_sign(std::string_view& text) {
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  return is_negative;
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

}  // namespace

Int128 parse_decimal(std::string_view text, int scale) {
  constexpr std::size_t kMostExponentDigits = 4;
  const auto refusal = [&](const std::string& why) { return ParseError(quote(text) + why); };
  std::string_view rest = text;
  const bool is_negative = take_sign(rest);
  std::string digits(take_digits(rest));
  std::int64_t shift = scale;  // The result is `digits` times 10 to this power.
  if (rest.starts_with('.')) {
    rest.remove_prefix(1);
    const std::string_view fraction = take_digits(rest);
    digits += fraction;
    shift -= std::ssize(fraction);
  }
  bool is_number = !digits.empty();
  if (rest.starts_with('e') || rest.starts_with('E')) {
    rest.remove_prefix(1);
    const int sign = take_sign(rest) ? -1 : 1;
    const std::string_view exponent = take_digits(rest);
    is_number &= !exponent.empty() && exponent.size() <= kMostExponentDigits;
    if (is_number) shift += sign * std::stol(std::string(exponent));
  }
  if (!is_number || !rest.empty()) throw refusal(" is not a decimal number");

  digits.erase(0, digits.find_first_not_of('0'));
  if (digits.empty()) return 0;
  for (; digits.ends_with('0'); digits.pop_back()) ++shift;
  if (shift < 0) throw refusal(fmt::format(" has more than {} digits after the point", scale));
  if (std::ssize(digits) + shift > kMostDecimalDigits) {
    throw refusal(fmt::format(" needs more than {} digits", kMostDecimalDigits));
  }
  Int128 value = 0;
  for (const char digit : digits) value = 10 * value + (digit - '0');
  return (is_negative ? -value : value) * power_of_ten(static_cast<int>(shift));
}

std::string decimal_text(Int128 unscaled, int scale) {
  std::string text = fmt::format("{}", unscaled);
  const std::size_t sign = unscaled < 0 ? 1 : 0;
  if (scale == 0) return text;
  const auto least_digits = static_cast<std::size_t>(scale) + 1;
  text.insert(sign, least_digits - std::min(least_digits, text.size() - sign), '0');
  return text.insert(text.size() - scale, 1, '.');
}

double decimal_to_double(Int128 unscaled, int scale) {
  // The quotient of two exact doubles is the nearest one. Other values go by their text.
  constexpr Int128 kExact = Int128{1} << std::numeric_limits<double>::digits;
  constexpr int kLastExactPower = 22;
  if (unscaled < kExact && unscaled > -kExact && scale <= kLastExactPower) {
    return static_cast<double>(unscaled) / static_cast<double>(power_of_ten(scale));
  }
  const std::string text = decimal_text(unscaled, scale);
  double value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

void throw_decimal_overflow() {
  throw UsageError(fmt::format("a Decimal would need more than {} digits", kMostDecimalDigits));
}

}  // namespace detail

namespace {

constexpr std::size_t kUuidLength = 36;

bool is_dash_in_uuid(std::size_t at) { return at == 8 || at == 13 || at == 18 || at == 23; }

}  // namespace

Uuid Uuid::parse(std::string_view text) {
  Uuid uuid;
  bool is_valid = text.size() == kUuidLength;
  std::size_t at = 0;
  for (std::uint8_t& byte : uuid.bytes) {
    if (!is_valid) break;
    if (is_dash_in_uuid(at)) is_valid = text[at++] == '-';
    const char* const end = text.data() + (at += 2);
    is_valid &= std::from_chars(end - 2, end, byte, 16).ptr == end;
  }
  if (is_valid) return uuid;
  throw ParseError(detail::quote(text) +
                   " is not a UUID such as 123e4567-e89b-12d3-a456-426614174000");
}

std::string Uuid::to_string() const {
  std::string text;
  for (const std::uint8_t byte : bytes) {
    if (is_dash_in_uuid(text.size())) text += '-';
    text += fmt::format("{:02x}", byte);
  }
  return text;
}

}  // namespace iskra
