// The types of columns that C++ has no type of its own for. They are ordinary values, which any
// thread may use, and each can be a record, a key or a field.
#pragma once

#include <iskra/codec.h>

#include <array>
#include <chrono>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

namespace iskra {

// A calendar day without a time zone, for a column of dates. Its text is like 2024-02-29.
using Date = std::chrono::sys_days;

// An instant in UTC, in microseconds, for a column of timestamps. Its text is like
// 2024-02-29T13:05:00.000Z.
using Timestamp = std::chrono::sys_time<std::chrono::microseconds>;

// Binary data, for a column that is not text. JSON holds it as base64, and CSV cannot hold it.
using Bytes = std::vector<std::byte>;

// A time on the clock without a day or a zone, for Parquet's TIME. Its text is like 13:05:00.250.
struct TimeOfDay {
  std::chrono::microseconds since_midnight{};

  // Throws UsageError unless it lies between 00:00 and 24:00.
  [[nodiscard]] std::string to_string() const;

  auto operator<=>(const TimeOfDay&) const = default;
};

// A 128-bit identifier, for Parquet's UUID. Its text is like 123e4567-e89b-12d3-a456-426614174000.
struct Uuid {
  std::array<std::uint8_t, 16> bytes{};

  // Reads that text, in either letter case. Throws ParseError for any other.
  static Uuid parse(std::string_view text);
  [[nodiscard]] std::string to_string() const;

  auto operator<=>(const Uuid&) const = default;
};

namespace detail {

__extension__ using Int128 = __int128;

inline constexpr int kMostDecimalDigits = 38;

constexpr Int128 power_of_ten(int exponent) {
  Int128 power = 1;
  while (exponent-- > 0) power *= 10;
  return power;
}

// The number that `text` spells, times 10 to the power of `scale`. Throws ParseError unless that is
// a whole number of at most 38 digits.
Int128 parse_decimal(std::string_view text, int scale);
std::string decimal_text(Int128 unscaled, int scale);
double decimal_to_double(Int128 unscaled, int scale);
[[noreturn]] void throw_decimal_overflow();

// Returns `result`, unless the operation that gave it has overflowed or it has too many digits.
inline Int128 checked_decimal(bool has_overflowed, const Int128& result) {
  constexpr Int128 kLimit = power_of_ten(kMostDecimalDigits);
  if (has_overflowed || result >= kLimit || result <= -kLimit) throw_decimal_overflow();
  return result;
}

inline Int128 decimal_product(Int128 a, Int128 b) {
  Int128 product = 0;
  return checked_decimal(__builtin_mul_overflow(a, b, &product), product);
}

}  // namespace detail

// An exact decimal number, as SQL's DECIMAL(Precision, Scale), with `Scale` digits after the point:
//
//   using Money = iskra::Decimal<12, 2>;
//   Money total = Money("19.99") * 3 + Money(5);   // 64.97
//
// In memory a value may have 38 digits, so that sums do not overflow, and arithmetic beyond that
// throws UsageError. A save as Parquet refuses a value that has more than `Precision` digits.
template <int Precision, int Scale>
class Decimal {
  static_assert(0 < Precision && Precision <= detail::kMostDecimalDigits && 0 <= Scale &&
                    Scale <= Precision,
                "Iskra: a Decimal has from 1 to 38 digits, and no more of them after the point.");

 public:
  static constexpr int kPrecision = Precision;
  static constexpr int kScale = Scale;

  constexpr Decimal() = default;
  explicit Decimal(std::integral auto whole)
      : unscaled_(detail::decimal_product(whole, detail::power_of_ten(Scale))) {}
  // Throws ParseError if the text is no number, or if it would have to be rounded.
  explicit Decimal(std::string_view text) : unscaled_(detail::parse_decimal(text, Scale)) {}

  // Converts from another Decimal. If that has more digits after the point, a half is rounded away
  // from zero, as in Spark.
  template <int OtherPrecision, int OtherScale>
  explicit Decimal(Decimal<OtherPrecision, OtherScale> other) {
    if constexpr (OtherScale <= Scale) {
      unscaled_ =
          detail::decimal_product(other.unscaled(), detail::power_of_ten(Scale - OtherScale));
    } else {
      constexpr detail::Int128 kUnit = detail::power_of_ten(OtherScale - Scale);
      unscaled_ = (other.unscaled() + (other.unscaled() < 0 ? -kUnit : kUnit) / 2) / kUnit;
    }
  }

  // The digits without the point: with a Scale of 2, the unscaled 1999 is 19.99.
  static constexpr Decimal from_unscaled(detail::Int128 unscaled) {
    Decimal value;
    value.unscaled_ = unscaled;
    return value;
  }
  [[nodiscard]] constexpr detail::Int128 unscaled() const { return unscaled_; }

  // The nearest double.
  [[nodiscard]] double to_double() const { return detail::decimal_to_double(unscaled_, Scale); }
  // All `Scale` digits after the point, as in "19.90".
  [[nodiscard]] std::string to_string() const { return detail::decimal_text(unscaled_, Scale); }

  Decimal& operator+=(Decimal other) {
    unscaled_ = detail::checked_decimal(
        __builtin_add_overflow(unscaled_, other.unscaled_, &other.unscaled_), other.unscaled_);
    return *this;
  }
  Decimal& operator-=(Decimal other) { return *this += -other; }
  constexpr Decimal operator-() const { return from_unscaled(-unscaled_); }
  friend Decimal operator+(Decimal a, Decimal b) { return a += b; }
  friend Decimal operator-(Decimal a, Decimal b) { return a -= b; }
  friend Decimal operator*(Decimal a, std::integral auto times) {
    return from_unscaled(detail::decimal_product(a.unscaled_, times));
  }
  friend Decimal operator*(std::integral auto times, Decimal a) { return a * times; }

  // The exact product, whose scale is the sum of the two scales.
  template <int OtherPrecision, int OtherScale>
  auto operator*(Decimal<OtherPrecision, OtherScale> other) const {
    constexpr int kDigits = std::min(Precision + OtherPrecision, detail::kMostDecimalDigits);
    return Decimal<kDigits, Scale + OtherScale>::from_unscaled(
        detail::decimal_product(unscaled_, other.unscaled()));
  }

  auto operator<=>(const Decimal&) const = default;
  bool operator==(const Decimal&) const = default;
  friend auto operator<=>(Decimal a, std::integral auto b) { return a <=> Decimal(b); }
  friend bool operator==(Decimal a, std::integral auto b) { return a == Decimal(b); }

 private:
  detail::Int128 unscaled_ = 0;
};

namespace detail {

template <class T>
inline constexpr bool kIsDecimal = false;
template <int Precision, int Scale>
inline constexpr bool kIsDecimal<Decimal<Precision, Scale>> = true;

// The types above that are encoded as their bytes in memory.
template <class T>
concept IsExactValue = kIsDecimal<T> || std::is_same_v<T, TimeOfDay> || std::is_same_v<T, Uuid>;

}  // namespace detail

// Prints the text of a Decimal, a TimeOfDay or a Uuid.
template <class Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                             const detail::IsExactValue auto& value) {
  return out << value.to_string();
}

template <detail::IsExactValue T>
struct Codec<T> {
  using Encodes = T;
  static constexpr bool kFlat = true;
  static std::size_t bound(const T& value) { return sizeof value; }
  static char* put(char* to, const T& value) {
    return static_cast<char*>(std::memcpy(to, &value, sizeof value)) + sizeof value;
  }

  static void encode(Writer& out, const T& value) {
    out.write_bytes({reinterpret_cast<const char*>(&value), sizeof value});
  }
  static T decode(Reader& in) {
    T value;
    std::memcpy(static_cast<void*>(&value), in.read_bytes(sizeof value).data(), sizeof value);
    return value;
  }
};

}  // namespace iskra
