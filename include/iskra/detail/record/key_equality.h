// The one rule for which keys are equal. Tables, partitioners, lookup and the maps that actions
// return all follow it:
//
//   - A type with an == and a std::hash of its own is compared by them, wherever in a key it lies.
//   - All else is compared by its encoding, in which both zeros are 0.0 and all NaNs are one NaN.
//
// detail/engine/key_audit.h looks for the types that break what this relies on.
#pragma once

#include <iskra/codec.h>
#include <iskra/detail/record/record_check.h>

#include <algorithm>
#include <functional>

namespace iskra::detail {

namespace equality_probe {

// Overload resolution finds this operator exactly as good as the == that ISKRA_RECORD defines. So
// in this namespace, comparing two records compiles only if the user has written a better ==.
template <IsRecord T>
void operator==(const T&, const T&) = delete;

template <class T>
concept Compares = requires(const T& a) { static_cast<bool>(a == a); };

}  // namespace equality_probe

template <class T>
concept IsStandardValue =
    IsNumber<T> || IsText<T> || std::is_same_v<T, std::monostate> ||
    kIsInstance<T, std::chrono::duration> || kIsInstance<T, std::chrono::time_point>;

// A type whose operators may mean anything: a record, one with a Codec, or a string with traits.
template <class T>
concept IsUsersType = !IsStandardValue<T> && (IsRecord<T> || requires {
  typename T::traits_type;
} || !(HasFields<T> || IsOptional<T> || IsVariant<T> || IsSequence<T>));

// A member == that lacks its `const`.
template <class T>
concept HasMutableEquality = requires { static_cast<bool (T::*)(const T&)>(&T::operator==); } ||
                             requires { static_cast<bool (T::*)(T&)>(&T::operator==); } ||
                             requires { static_cast<bool (T::*)(T)>(&T::operator==); };

// Finds the class, among those that declare a record's fields, that has all of the fields, as its
// own or inherited. If there is none, it gives T.
template <class T, class... Member>
auto class_with_all_fields(std::tuple<Member...> /*members*/) {
  constexpr auto kHasAll = []<class Class>(Class*) {
    return (std::is_base_of_v<Owner<Member>, Class> && ...);
  };
  constexpr std::array kFound{kHasAll(static_cast<Owner<Member>*>(nullptr))..., true};
  constexpr auto kIndex =
      static_cast<std::size_t>(std::ranges::find(kFound, true) - kFound.begin());
  return std::type_identity<std::tuple_element_t<kIndex, std::tuple<Owner<Member>..., T>>>{};
}
template <IsRecord T>
using ClassWithAllFields = typename decltype(class_with_all_fields<T>(Members<T>{}))::type;

// Whether a record is to be compared by the == of a base, which the == of ISKRA_RECORD hides. That
// is so only if the record adds no field to the base. Otherwise the base's == may well be a
// defaulted one that knows nothing of the added fields.
template <class T>
concept InheritsEquality = IsRecord<T> && std::is_convertible_v<T*, ClassWithAllFields<T>*> &&
                           equality_probe::Compares<ClassWithAllFields<T>>;

template <class T>
concept HasOwnEquality =
    IsUsersType<T> && (equality_probe::Compares<T> || HasMutableEquality<T> || InheritsEquality<T>);

template <class T>
bool equal_by_own_operator(const T& a, const T& b) {
  if constexpr (equality_probe::Compares<T>) {
    return static_cast<bool>(a == b);
  } else if constexpr (HasMutableEquality<T>) {
    return const_cast<T&>(a).operator==(const_cast<T&>(b));
  } else {
    return equal_by_own_operator<ClassWithAllFields<T>>(a, b);
  }
}

template <class T>
concept HasOwnHash = HasOwnEquality<T> && requires(const T& a) { std::size_t{std::hash<T>{}(a)}; };

template <class T>
using OwnEqualityTest = std::bool_constant<HasOwnEquality<T>>;
template <class T>
using OwnHashTest = std::bool_constant<HasOwnHash<T>>;

// Whether equal keys of this type can have different encodings.
template <class K>
inline constexpr bool kUsesOwnHash = contains<OwnHashTest, Plain<K>>();

// The test for a type whose equal values may differ. That includes any type whose parts cannot be
// seen, since its Codec may write floating-point numbers.
template <class T>
using SeveralFormsTest =
    std::bool_constant<HasOwnHash<T> ||
                       (std::is_same_v<decltype(parts_of<T>()), TypeList<>> && !IsText<T> &&
                        !std::is_integral_v<T> && !std::is_enum_v<T> && !std::is_empty_v<T>)>;

// Whether two equal keys of this type may still differ, as 0.0 and -0.0 do.
template <class K>
inline constexpr bool kHasSeveralForms = contains<SeveralFormsTest, Plain<K>>();

// The encoding of a key, in `scratch`, with one zero and one NaN.
template <class K>
std::string_view canonical_encoding(const K& key, Writer& scratch) {
  KeyEncoding::start(scratch, true);
  scratch.write(key);
  return scratch.bytes();
}

// Whether two values are equal, using == for the types that pass `ByOperator` and encodings for all
// others. A key that holds a NaN is not == to itself, so with `OrByEncoding` two values that fail
// == are still equal if their encodings are.
template <template <class> class ByOperator, bool OrByEncoding = true, class T>
bool equal_by(const T& a, const T& b) {
  using Bare = Plain<T>;
  if constexpr (IsText<Bare> || std::is_integral_v<Bare>) {
    return a == b;
  } else if constexpr (ByOperator<Bare>::value || !contains<ByOperator, Bare>()) {
    if constexpr (ByOperator<Bare>::value) {
      if (const bool equal = equal_by_own_operator(a, b); equal || !OrByEncoding) return equal;
    }
    Writer first;
    Writer second;
    return canonical_encoding(a, first) == canonical_encoding(b, second);
  } else if constexpr (HasFields<Bare>) {
    return with_fields(a, [&](const auto&... left) {
      return with_fields(b, [&](const auto&... right) {
        return (equal_by<ByOperator, OrByEncoding>(left, right) && ...);
      });
    });
  } else if constexpr (IsOptional<Bare>) {
    return a && b ? equal_by<ByOperator, OrByEncoding>(*a, *b) : a.has_value() == b.has_value();
  } else if constexpr (IsVariant<Bare>) {
    const auto same_kind = []<class A, class B>(const A& left, const B& right) {
      if constexpr (std::is_same_v<A, B>) return equal_by<ByOperator, OrByEncoding>(left, right);
      return false;
    };
    return a.index() == b.index() && std::visit(same_kind, a, b);
  } else {
    return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                      &equal_by<ByOperator, OrByEncoding, typename Bare::value_type>);
  }
}

// Whether two keys are equal by the rule of this file. `b` is a K, or a K with views for its
// strings.
template <class K, class Other>
bool same_key(const K& a, const Other& b) {
  if constexpr (std::is_same_v<K, Other>) {
    return equal_by<OwnHashTest>(a, b);
  } else if constexpr (IsText<K>) {
    return a == b;
  } else {
    return equal_by<OwnHashTest>(a, own(b));
  }
}

}  // namespace iskra::detail
