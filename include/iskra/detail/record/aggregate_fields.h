// What can be learnt of a plain struct that nobody has described. C++20 has no reflection, so this
// asks which lists of initialisers the struct accepts: one for each base, then one for each field.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

namespace iskra::detail {

// An initialiser for every type that passes `Test<type, With...>`. It is never evaluated.
template <template <class...> class Test, class... With>
struct Initialiser {
  template <class T>
    requires Test<T, With...>::value
  operator T() const {
    __builtin_unreachable();
  }
};

template <class>
using AnyTest = std::true_type;
template <class>
using NoneTest = std::false_type;
template <std::size_t>
using AnyAt = Initialiser<AnyTest>;

// Whether T accepts `Before` initialisers of any type, and then a `Last`.
template <class T, std::size_t Before, class Last = AnyAt<0>>
constexpr bool accepts_after() {
  return []<std::size_t... Index>(std::index_sequence<Index...>) {
    return requires { T{AnyAt<Index>{}..., Last{}}; };
  }(std::make_index_sequence<Before>{});
}

// Whether the base or field at `Index` passes the test. An element that can be initialised from
// anything, as std::any can, passes no test.
template <class T, std::size_t Index, template <class...> class Test, class... With>
constexpr bool element_passes() {
  if constexpr (accepts_after<T, Index, Initialiser<Test, With...>>()) {
    return !accepts_after<T, Index, Initialiser<NoneTest>>();
  } else {
    return false;
  }
}

template <class Base, class T>
using BaseTest = std::bool_constant<std::is_base_of_v<Base, T> && !std::is_same_v<Base, T>>;

template <class T, std::size_t Found = 0>
constexpr std::size_t count_bases() {
  if constexpr (element_passes<T, Found, BaseTest, T>()) {
    return count_bases<T, Found + 1>();
  } else {
    return Found;
  }
}

// The most fields that `tie_fields` can take apart.
inline constexpr std::size_t kMostTiedFields = 16;

// Counts the initialisers that T accepts, in which each element of a C array counts as one.
// Counting stops just above kMostTiedFields.
template <class T, std::size_t Found = 0>
constexpr std::size_t count_initialisers() {
  // NOLINTNEXTLINE(bugprone-branch-clone): a condition may be evaluated only if the earlier fail.
  if constexpr (Found > kMostTiedFields) {
    return Found;
  } else if constexpr (accepts_after<T, Found>()) {
    return count_initialisers<T, Found + 1>();
  } else {
    return Found;
  }
}

// Whether the initialiser between `Before` and `After` belongs to a field that is no C array. Empty
// braces would initialise a whole array, which would leave too many initialisers after them.
template <class T, std::size_t... Before, std::size_t... After>
constexpr bool is_one_field(std::index_sequence<Before...> /*before*/,
                            std::index_sequence<After...> /*after*/) {
  return requires { T{AnyAt<Before>{}..., {}, AnyAt<After>{}...}; };
}

// Whether T is a struct that `tie_fields` can take apart, and one of whose fields passes the test.
template <class T, template <class...> class Test>
constexpr bool has_field_that() {
  if constexpr (std::is_class_v<T> && std::is_aggregate_v<T> &&
                !requires { std::tuple_size<T>::value; }) {
    constexpr std::size_t kCount = count_initialisers<T>();
    return []<std::size_t... Index>(std::index_sequence<Index...>) {
      if constexpr (kCount <= kMostTiedFields && (element_passes<T, Index, Test>() || ...)) {
        return count_bases<T>() == 0 &&
               (is_one_field<T>(std::make_index_sequence<Index>{},
                                std::make_index_sequence<kCount - Index - 1>{}) &&
                ...);
      } else {
        return false;
      }
    }(std::make_index_sequence<kCount>{});
  } else {
    return false;
  }
}

// Whether T is a plain struct with a base, and one of its bases or fields passes the test.
template <class T, template <class...> class Test>
constexpr bool has_base_and_element_that() {
  if constexpr (std::is_class_v<T> && std::is_aggregate_v<T>) {
    if constexpr (count_bases<T>() != 0) {
      return []<std::size_t... Index>(std::index_sequence<Index...>) {
        return (element_passes<T, Index, Test>() || ...);
      }(std::make_index_sequence<count_initialisers<T>()>{});
    }
  }
  return false;
}

// Calls `visit` once, with all the fields of a struct. It compiles only if the struct has exactly
// `Count` fields. The return type is deduced, so that naming a call in decltype checks the count
// too.
template <std::size_t Count, class T, class Visit>
auto tie_counted_fields(const T& value, Visit&& visit) {
#define ISKRA_DETAIL_TIE(count, ...)   \
  if constexpr (Count == (count)) {    \
    const auto& [__VA_ARGS__] = value; \
    visit(__VA_ARGS__);                \
  }
  ISKRA_DETAIL_TIE(1, a)
  ISKRA_DETAIL_TIE(2, a, b)
  ISKRA_DETAIL_TIE(3, a, b, c)
  ISKRA_DETAIL_TIE(4, a, b, c, d)
  ISKRA_DETAIL_TIE(5, a, b, c, d, e)
  ISKRA_DETAIL_TIE(6, a, b, c, d, e, f)
  ISKRA_DETAIL_TIE(7, a, b, c, d, e, f, g)
  ISKRA_DETAIL_TIE(8, a, b, c, d, e, f, g, h)
  ISKRA_DETAIL_TIE(9, a, b, c, d, e, f, g, h, i)
  ISKRA_DETAIL_TIE(10, a, b, c, d, e, f, g, h, i, j)
  ISKRA_DETAIL_TIE(11, a, b, c, d, e, f, g, h, i, j, k)
  ISKRA_DETAIL_TIE(12, a, b, c, d, e, f, g, h, i, j, k, l)
  ISKRA_DETAIL_TIE(13, a, b, c, d, e, f, g, h, i, j, k, l, m)
  ISKRA_DETAIL_TIE(14, a, b, c, d, e, f, g, h, i, j, k, l, m, n)
  ISKRA_DETAIL_TIE(15, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o)
  ISKRA_DETAIL_TIE(16, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p)
#undef ISKRA_DETAIL_TIE
}

// Calls `visit` once, with all the fields of a struct for which `has_field_that` holds.
template <class T, class Visit>
void tie_fields(const T& value, Visit&& visit) {
  tie_counted_fields<count_initialisers<T>()>(value, visit);
}

}  // namespace iskra::detail
