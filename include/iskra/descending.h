// Reverses the order of one part of a sort's key:
//
//   sales.sort_by([](const Sale& s) { return std::tuple{s.shop, iskra::descending(s.amount)}; });
//
// Any thread may use this header.
#pragma once

#include <iskra/detail/record/order.h>

#include <compare>

namespace iskra {

// A value whose order is the reverse of T's, so a NaN comes first and an empty optional last. It
// can be a key or a part of one, and it can be compared with == and <.
template <class T>
struct Descending {
  T value;
};

// Returns a Descending with a copy of `value`. A view or a literal becomes a std::string.
template <class T>
auto descending(T&& value) {
  if constexpr (std::is_convertible_v<T, const char*>) {
    return Descending<std::string>{std::string(std::forward<T>(value))};
  } else {
    return Descending<Owned<detail::Plain<T>>>{detail::own(std::forward<T>(value))};
  }
}

// The functions below do for every Descending what ISKRA_RECORD does for one struct.

template <class T>
constexpr auto iskra_record_members(IskraRecordTag<Descending<T>> /*tag*/) {
  return std::make_tuple(&Descending<T>::value);
}
template <class T>
constexpr std::string_view iskra_record_names(IskraRecordTag<Descending<T>> /*tag*/) {
  return "value";
}
template <detail::IsDescending D>
bool operator==(const D& a, const D& b) {
  return a.value == b.value;
}
template <detail::IsDescending D>
std::weak_ordering operator<=>(const D& a, const D& b) {
  return detail::compare(a, b) <=> 0;
}

}  // namespace iskra
