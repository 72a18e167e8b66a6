// Records as lines of text. Fields are separated by tabs, at any depth; a container is written
// as [a,b], and inside one, fields as (a,b). An empty optional is empty text.
#pragma once

#include <iskra/codec.h>
#include <iskra/column_types.h>

#include <charconv>

namespace iskra::detail {

// As 2024-02-29 and 2024-02-29T13:05:00.250Z. Throws UsageError outside the years 0 to 9999.
void write_time(Writer& out, Date date);
void write_time(Writer& out, Timestamp time);
// As 13:05:00.250. Throws UsageError unless it lies between 00:00 and 24:00.
void write_time(Writer& out, TimeOfDay time);

template <class T>
concept IsTime =
    std::is_same_v<T, Date> || std::is_same_v<T, Timestamp> || std::is_same_v<T, TimeOfDay>;

template <class T>
using NoTextTest =
    std::bool_constant<!(IsNumber<T> || std::is_convertible_v<const T&, std::string_view> ||
                         HasFields<T> || IsOptional<T> || IsVariant<T> || IsSequence<T> ||
                         IsTime<T> || IsExactValue<T> || std::is_same_v<T, std::monostate>)>;

template <class T>
constexpr bool check_printable() {
  constexpr bool kPrintable = !contains<NoTextTest, T>();
  static_assert(kPrintable,
                "Iskra: this type has no text form. Give a struct ISKRA_RECORD, or map the "
                "records to std::string first.");
  return kPrintable;
}

template <bool Nested = false, class T>
void write_text(Writer& out, const T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    out.write_bytes(value ? std::string_view("true") : std::string_view("false"));
  } else if constexpr (std::is_same_v<T, char>) {
    out.write(value);
  } else if constexpr (std::is_enum_v<T>) {
    write_text(out, +static_cast<std::underlying_type_t<T>>(value));
  } else if constexpr (std::is_floating_point_v<T>) {
    const T size = value < 0 ? -value : value;
    const bool plain = size == 0 || (size >= T(1e-7L) && size < T(1e21L));
    const auto form = plain ? std::chars_format::fixed : std::chars_format::scientific;
    std::array<char, 48> digits;
    out.write_bytes({digits.data(), std::to_chars(digits.begin(), digits.end(), value, form).ptr});
  } else if constexpr (std::is_integral_v<T>) {
    std::array<char, 48> digits;
    const char* const end = std::to_chars(digits.begin(), digits.end(), +value).ptr;
    out.write_bytes({digits.data(), end});
  } else if constexpr (std::is_convertible_v<const T&, std::string_view>) {
    out.write_bytes(value);
  } else if constexpr (IsTime<T>) {
    write_time(out, value);
  } else if constexpr (IsExactValue<T>) {
    out.write_bytes(value.to_string());
  } else if constexpr (HasFields<T>) {
    if constexpr (Nested) out.write('(');
    [[maybe_unused]] bool first = true;
    [[maybe_unused]] const auto write_field = [&](const auto& field) {
      if (!std::exchange(first, false)) out.write(Nested ? ',' : '\t');
      write_text<Nested>(out, field);
    };
    with_fields(value, [&](const auto&... field) { (write_field(field), ...); });
    if constexpr (Nested) out.write(')');
  } else if constexpr (IsOptional<T>) {
    if (value) write_text<Nested>(out, *value);
  } else if constexpr (IsVariant<T>) {
    std::visit([&](const auto& held) { write_text<Nested>(out, held); }, value);
  } else if constexpr (IsSequence<T>) {
    out.write('[');
    bool first = true;
    for (const typename T::value_type& element : value) {
      if (!std::exchange(first, false)) out.write(',');
      write_text<true>(out, element);
    }
    out.write(']');
  }
}

}  // namespace iskra::detail
