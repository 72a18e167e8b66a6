// The order of records: bytewise for text, total for floating point (the zeros tie, NaN is last),
// field by field for composites, and `<` for a user's type.
#pragma once

#include <iskra/codec.h>

#include <algorithm>
#include <bit>
#include <compare>
#include <concepts>
#include <cstdint>
#include <cstring>

namespace iskra {
template <class T>
struct Descending;
}

namespace iskra::detail {

template <class T>
concept IsDescending = kIsInstance<T, Descending>;

// The result of the `<` that ISKRA_RECORD defines. The type distinguishes that `<` from a user's
// own.
struct FieldwiseLess {
  bool value;
  constexpr operator bool() const { return value; }
};

template <class T>
concept HasLess = requires(const T& a) { static_cast<bool>(a < a); };
template <class T>
concept HasOwnLess = HasLess<T> && !requires(const T& a) {
  { a < a } -> std::same_as<FieldwiseLess>;
};
template <class T>
concept OrderedByFields =
    IsPair<T> || IsTuple<T> || (IsRecord<T> && !IsDescending<T> && !HasOwnLess<T>);

template <class T, class... Seen>
constexpr bool is_ordered() {
  if constexpr ((std::is_same_v<T, Seen> || ...)) {
    return true;
  } else if constexpr (OrderedByFields<T> || IsDescending<T> || IsOptional<T> || IsVariant<T> ||
                       IsSequence<T>) {
    return !IsUnordered<T> && []<class... Part>(TypeList<Part...>) {
      return (is_ordered<Part, T, Seen...>() && ...);
    }(parts_of<T>());
  } else {
    return HasLess<T> && !std::is_pointer_v<T>;
  }
}

template <class T>
constexpr bool check_ordered() {
  static_assert(is_ordered<T>(),
                "Iskra: this type has no order. Give a struct ISKRA_RECORD or an operator<; an "
                "unordered container cannot be sorted.");
  return is_ordered<T>();
}

// Maps a double to an integer in the same order.
inline std::uint64_t ordered_bits(double value) {
  const auto bits = std::bit_cast<std::uint64_t>(canonical(value));
  return (bits >> 63) != 0 ? ~bits : bits | (std::uint64_t{1} << 63);
}

template <class T>
int compare(const T& a, const T& b);

template <class T>
int compare_fields(const T& a, const T& b) {
  return with_fields(a, [&](const auto&... left) {
    return with_fields(b, [&](const auto&... right) {
      int result = 0;
      (void)(((result = detail::compare(left, right)) == 0) && ...);
      return result;
    });
  });
}

template <class T>
int compare_sequences(const T& a, const T& b) {
  auto right = b.begin();
  for (const auto& left : a) {
    if (right == b.end()) return 1;
    if (const int result = detail::compare<typename T::value_type>(left, *right++)) return result;
  }
  return right == b.end() ? 0 : -1;
}

// Negative, zero or positive as `a` comes before, with or after `b`.
template <class T>
int compare(const T& a, const T& b) {
  if constexpr (std::is_same_v<T, double> || std::is_same_v<T, float>) {
    return detail::compare(ordered_bits(a), ordered_bits(b));
  } else if constexpr (std::is_floating_point_v<T>) {
    if (a != a || b != b) return detail::compare(a != a, b != b);
    return static_cast<int>(b < a) - static_cast<int>(a < b);
  } else if constexpr (IsText<T>) {
    return a.compare(b);
  } else if constexpr (IsDescending<T>) {
    return detail::compare(b.value, a.value);
  } else if constexpr (kIsInstance<T, std::chrono::duration>) {
    return detail::compare(a.count(), b.count());
  } else if constexpr (kIsInstance<T, std::chrono::time_point>) {
    return detail::compare(a.time_since_epoch(), b.time_since_epoch());
  } else if constexpr (OrderedByFields<T>) {
    return compare_fields(a, b);
  } else if constexpr (IsOptional<T>) {
    return a && b ? detail::compare(*a, *b) : detail::compare(a.has_value(), b.has_value());
  } else if constexpr (IsVariant<T>) {
    if (a.index() != b.index()) return detail::compare(a.index(), b.index());
    const auto same_kind = []<class A, class B>(const A& left, const B& right) {
      if constexpr (std::is_same_v<A, B>) return detail::compare(left, right);
      return 0;
    };
    return std::visit(same_kind, a, b);
  } else if constexpr (IsSequence<T>) {
    return compare_sequences(a, b);
  } else if constexpr (IsRecord<T> && requires {
                         { a <=> b } -> std::same_as<std::partial_ordering>;
                       }) {
    // A defaulted <=> gives up at a NaN, and is otherwise the order of the fields.
    const std::partial_ordering order = a <=> b;
    if (order == std::partial_ordering::unordered) return compare_fields(a, b);
    return static_cast<int>(std::is_gt(order)) - static_cast<int>(std::is_lt(order));
  } else {
    return static_cast<int>(static_cast<bool>(b < a)) - static_cast<int>(static_cast<bool>(a < b));
  }
}

// Wraps `less` for the elements of a std::vector<T>. For bool those are proxies, which the wrapper
// converts so that `less` gets two arguments of one type.
template <class T, class Before>
auto on_values(Before& less) {
  return [&less](const T& a, const T& b) -> bool { return less(a, b); };
}

// An enum that is ordered by its numbers, since the program has given it no operator of its own.
template <class T>
concept IsPlainEnum = std::is_enum_v<T> && !requires(const T& a) { operator<(a, a); } &&
                      !requires(const T& a) { operator<=>(a, a); };

// Whether keys with equal prefixes are equal.
template <class T>
inline constexpr bool kPrefixIsExact =
    (std::is_arithmetic_v<T> || IsPlainEnum<T>) && sizeof(T) <= 8;
template <class Rep, class Period>
inline constexpr bool kPrefixIsExact<std::chrono::duration<Rep, Period>> = kPrefixIsExact<Rep>;
template <class Clock, class Duration>
inline constexpr bool kPrefixIsExact<std::chrono::time_point<Clock, Duration>> =
    kPrefixIsExact<Duration>;
template <class T>
inline constexpr bool kPrefixIsExact<Descending<T>> = kPrefixIsExact<T>;

// Eight bytes that sort as the key does: a smaller prefix means a smaller key.
template <class T>
std::uint64_t sort_prefix(const T& key) {
  if constexpr (std::is_same_v<T, double> || std::is_same_v<T, float>) {
    return ordered_bits(key);
  } else if constexpr (std::is_integral_v<T> && sizeof(T) <= 8) {
    return static_cast<std::uint64_t>(key) + (std::uint64_t{std::is_signed_v<T>} << 63);
  } else if constexpr (IsPlainEnum<T>) {
    return sort_prefix(static_cast<std::underlying_type_t<T>>(key));
  } else if constexpr (kIsInstance<T, std::chrono::duration>) {
    return sort_prefix(key.count());
  } else if constexpr (kIsInstance<T, std::chrono::time_point>) {
    return sort_prefix(key.time_since_epoch());
  } else if constexpr (IsDescending<T>) {
    return ~sort_prefix(key.value);
  } else if constexpr (IsText<T>) {
    std::uint64_t bytes = 0;
    if (key.size() >= sizeof bytes) {
      std::memcpy(&bytes, key.data(), sizeof bytes);
    } else {
      std::copy(key.begin(), key.end(), reinterpret_cast<char*>(&bytes));
    }
    return __builtin_bswap64(bytes);
  } else if constexpr (OrderedByFields<T> && !std::is_same_v<T, std::tuple<>>) {
    return with_fields(key, [](const auto& first, const auto&...) { return sort_prefix(first); });
  } else {
    return 0;
  }
}

}  // namespace iskra::detail

namespace iskra {

// The order that Iskra sorts by, as a comparison object.
struct Less {
  template <class T>
  bool operator()(const T& a, const T& b) const {
    if constexpr (detail::check_ordered<T>()) return detail::compare(a, b) < 0;
    return false;
  }
};

}  // namespace iskra
