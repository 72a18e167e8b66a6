// ISKRA_RECORD makes a struct usable as a record and as a key.
//
//   struct Order { std::int64_t id; std::string customer; double price; };
//   ISKRA_RECORD(Order, id, customer, price)
//
// Write it after the struct, in the struct's namespace. It lists every field, those of bases too,
// and the struct must be default constructible. The struct gets `==` and an order, field by field,
// unless it has its own.
//
// ISKRA_PARTIAL_RECORD leaves fields out on purpose. They do not travel, and have their default
// values again after a shuffle, in a cache and in a result.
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
#define ISKRA_RECORD(Type, ...)                                                                   \
  ISKRA_PARTIAL_RECORD(Type, __VA_ARGS__)                                                         \
  _Pragma("GCC diagnostic push")                                                                  \
  _Pragma("GCC diagnostic ignored \"-Winvalid-offsetof\"")                                        \
  static_assert(                                                                                  \
      ::iskra::detail::lists_every_field<Type>(                                                   \
          []<class IskraSelf>(IskraSelf*) {                                                       \
            return std::array{ISKRA_DETAIL_LIST(ISKRA_DETAIL_PLACE, IskraSelf, __VA_ARGS__)};     \
          },                                                                                      \
          [](auto& iskra_record_must_list_every_field) {                                          \
            [[maybe_unused]] auto& [__VA_ARGS__] = iskra_record_must_list_every_field;            \
          },                                                                                      \
          iskra_record_members(::IskraRecordTag<Type>{})),                                        \
      "Iskra: ISKRA_RECORD leaves out a field of " #Type " or of a base, which would be lost in " \
      "a shuffle, a cache or a result. List it, or write ISKRA_PARTIAL_RECORD if that is meant.");\
  _Pragma("GCC diagnostic pop")
// clang-format on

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

#define ISKRA_DETAIL_MEMBER(Type, field) &Type::field
// A field of a virtual base has no offset, and gets an empty place.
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

// `each(Type, field)` for each field, with commas between them.
#define ISKRA_DETAIL_LIST(each, Type, ...) \
  ISKRA_DETAIL_EXPAND(ISKRA_DETAIL_EACH(each, Type, __VA_ARGS__))

// Each rescan of the argument expands one more field; these give more than 64.
#define ISKRA_DETAIL_EXPAND(...) \
  ISKRA_DETAIL_X16(ISKRA_DETAIL_X16(ISKRA_DETAIL_X16(ISKRA_DETAIL_X16(__VA_ARGS__))))
#define ISKRA_DETAIL_X16(...) \
  ISKRA_DETAIL_X4(ISKRA_DETAIL_X4(ISKRA_DETAIL_X4(ISKRA_DETAIL_X4(__VA_ARGS__))))
#define ISKRA_DETAIL_X4(...) \
  ISKRA_DETAIL_X1(ISKRA_DETAIL_X1(ISKRA_DETAIL_X1(ISKRA_DETAIL_X1(__VA_ARGS__))))
#define ISKRA_DETAIL_X1(...) __VA_ARGS__
#define ISKRA_DETAIL_CALL ()
#define ISKRA_DETAIL_AGAIN() ISKRA_DETAIL_EACH
#define ISKRA_DETAIL_EACH(each, Type, field, ...) \
  each(Type, field) __VA_OPT__(, ISKRA_DETAIL_AGAIN ISKRA_DETAIL_CALL(each, Type, __VA_ARGS__))

namespace iskra {

// The names of a record's fields, in the order in which ISKRA_RECORD lists them.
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
