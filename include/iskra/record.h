// ISKRA_RECORD, which makes a struct usable as a record, as a key, and as a row of CSV, JSON or
// Parquet. The macros only define functions without state, which any thread may call.
#pragma once

#include <iskra/detail/record/order.h>
#include <iskra/detail/record/record_check.h>
#include <iskra/detail/record/traits.h>

#include <array>
#include <compare>
#include <concepts>
#include <cstddef>
#include <string_view>
#include <tuple>

// clang-format off

// Makes a struct serializable, so that it can be a record, a key, or a row whose columns have the
// names of its fields:
//
//   struct Order { std::int64_t id; std::string customer; double price; };
//   ISKRA_RECORD(Order, id, customer, price)
//
// Write it after the struct, in the struct's namespace. The struct must be default constructible,
// and its fields serializable. The list must name every field, those of bases too, or it does not
// compile. The struct gets `==` and an order, field by field, unless it has its own.
#define ISKRA_RECORD(Type, ...)                                                                   \
  ISKRA_PARTIAL_RECORD(Type, __VA_ARGS__)                                                         \
  _Pragma("GCC diagnostic push")                                                                  \
  _Pragma("GCC diagnostic ignored \"-Winvalid-offsetof\"")                                        \
  /* Without the bool_constant, Clang would print the whole condition before the advice. */       \
  static_assert(                                                                                  \
      std::bool_constant<::iskra::detail::lists_every_field<Type>(                                \
          []<class IskraSelf>(IskraSelf*) {                                                       \
            return std::array{ISKRA_DETAIL_LIST(ISKRA_DETAIL_PLACE, IskraSelf, __VA_ARGS__)};     \
          },                                                                                      \
          [](auto& iskra_record_must_list_every_field) {                                          \
            [[maybe_unused]] auto& [__VA_ARGS__] = iskra_record_must_list_every_field;            \
          },                                                                                      \
          iskra_record_members(::IskraRecordTag<Type>{}))>::value,                                \
      "Iskra: ISKRA_RECORD leaves out a field of " #Type " or of a base, which would be lost in " \
      "a shuffle, a cache or a result. List it, or write ISKRA_PARTIAL_RECORD if that is meant.");\
  _Pragma("GCC diagnostic pop")
// clang-format on

// Works like ISKRA_RECORD, but allows the list to leave fields out. Those fields do not travel, so
// they have their default values again after a shuffle, in a cache and in a result. The `==` and
// the order that the macro adds ignore them.
#define ISKRA_PARTIAL_RECORD(Type, ...)                                                    \
  [[maybe_unused]] constexpr auto iskra_record_members(::IskraRecordTag<Type>) {           \
    return std::make_tuple(ISKRA_DETAIL_LIST(ISKRA_DETAIL_MEMBER, Type, __VA_ARGS__));     \
  }                                                                                        \
  [[maybe_unused]] constexpr std::string_view iskra_record_names(::IskraRecordTag<Type>) { \
    return #__VA_ARGS__;                                                                   \
  }                                                                                        \
  static_assert(!::iskra::detail::has_repeated_name(::iskra::column_names<Type>()),        \
                "Iskra: ISKRA_RECORD lists a field of " #Type " twice.");                  \
  template <std::same_as<Type> IskraSelf>                                                  \
  bool operator==(const IskraSelf& a, const IskraSelf& b) {                                \
    return ::iskra::detail::fields(a) == ::iskra::detail::fields(b);                       \
  }                                                                                        \
  template <std::same_as<Type> IskraSelf>                                                  \
  std::weak_ordering operator<=>(const IskraSelf& a, const IskraSelf& b) {                 \
    return ::iskra::detail::compare(a, b) <=> 0;                                           \
  }                                                                                        \
  template <std::same_as<Type> IskraSelf>                                                  \
  ::iskra::detail::FieldwiseLess operator<(const IskraSelf& a, const IskraSelf& b) {       \
    return {::iskra::detail::compare_fields(a, b) < 0};                                    \
  }

// Expands to the member pointer of one field.
#define ISKRA_DETAIL_MEMBER(Type, field) &Type::field

// Expands to the offset, size and alignment of one field, from which ISKRA_RECORD tells whether a
// field was left out. A field of a virtual base has no fixed offset, and gets a size of 0.
#define ISKRA_DETAIL_PLACE(Type, field)                                                          \
  []<class IskraWhole>(IskraWhole*) {                                                            \
    using IskraOwner = ::iskra::detail::Owner<decltype(&IskraWhole::field)>;                     \
    if constexpr (::iskra::detail::HasFixedPlaceIn<IskraOwner, IskraWhole>) {                    \
      return ::iskra::detail::FieldPlace{offsetof(IskraWhole, field), sizeof(IskraWhole::field), \
                                         __alignof__(IskraWhole::field)};                        \
    } else {                                                                                     \
      return ::iskra::detail::FieldPlace{0, 0, 1};                                               \
    }                                                                                            \
  }(std::add_pointer_t<Type>{})

// Expands to `each(Type, field)` for every field, with commas between them.
#define ISKRA_DETAIL_LIST(each, Type, ...) \
  ISKRA_DETAIL_EXPAND(ISKRA_DETAIL_EACH(each, Type, __VA_ARGS__))

// Makes the preprocessor scan its argument many times. A macro cannot call itself, so each scan
// lets ISKRA_DETAIL_EACH expand one more field. The X macros give enough scans for more than 64
// fields.
#define ISKRA_DETAIL_EXPAND(...) \
  ISKRA_DETAIL_X16(ISKRA_DETAIL_X16(ISKRA_DETAIL_X16(ISKRA_DETAIL_X16(__VA_ARGS__))))
#define ISKRA_DETAIL_X16(...) \
  ISKRA_DETAIL_X4(ISKRA_DETAIL_X4(ISKRA_DETAIL_X4(ISKRA_DETAIL_X4(__VA_ARGS__))))
#define ISKRA_DETAIL_X4(...) \
  ISKRA_DETAIL_X1(ISKRA_DETAIL_X1(ISKRA_DETAIL_X1(ISKRA_DETAIL_X1(__VA_ARGS__))))
#define ISKRA_DETAIL_X1(...) __VA_ARGS__
#define ISKRA_DETAIL_CALL ()
#define ISKRA_DETAIL_AGAIN() ISKRA_DETAIL_EACH

// Expands `each` for the first field, and leaves the other fields to the next scan.
// ISKRA_DETAIL_AGAIN and ISKRA_DETAIL_CALL hide this macro's name until then.
#define ISKRA_DETAIL_EACH(each, Type, field, ...) \
  each(Type, field) __VA_OPT__(, ISKRA_DETAIL_AGAIN ISKRA_DETAIL_CALL(each, Type, __VA_ARGS__))

namespace iskra {

// Returns a std::array of std::string_view with the names of a record's fields, in the order in
// which ISKRA_RECORD lists them. It can be used at compile time.
template <detail::IsRecord T>
constexpr auto column_names() {
  std::array<std::string_view, std::tuple_size_v<detail::Members<T>>> names;
  std::string_view rest = iskra_record_names(IskraRecordTag<T>{});
  for (std::string_view& name : names) {
    rest.remove_prefix(rest.find_first_not_of(", "));
    name = rest.substr(0, rest.find_first_of(", "));
    rest.remove_prefix(name.size());
  }
  return names;
}

}  // namespace iskra
