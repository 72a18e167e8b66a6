// What the engine knows of a record's type: its kind, its parts, and whether it borrows.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

// Global, so that lookup finds an ISKRA_RECORD both beside its struct and at file scope.
template <class T>
struct IskraRecordTag {};

namespace iskra::detail {

template <class... T>
struct TypeList {};

// T, but looked at only once `Delay` is known: Rdd<T> is not complete where its operations are.
template <class T, class Delay>
using Dependent = std::conditional_t<sizeof(Delay*) != 0, T, void>;

// A parameter that takes only a bool, so that passing a count or a fraction by mistake does not
// compile.
struct Flag {
  constexpr Flag(std::same_as<bool> auto given) : value(given) {}
  constexpr operator bool() const { return value; }

  bool value;
};

template <class T, template <class...> class Template>
inline constexpr bool kIsInstance = false;
template <template <class...> class Template, class... A>
inline constexpr bool kIsInstance<Template<A...>, Template> = true;

template <class T>
inline constexpr bool kIsArray = false;
template <class T, std::size_t N>
inline constexpr bool kIsArray<std::array<T, N>> = true;

template <class T>
concept IsNumber = std::is_arithmetic_v<T> || std::is_enum_v<T>;
template <class T>
concept IsText = std::is_same_v<T, std::string> || std::is_same_v<T, std::string_view>;
template <class T>
concept IsPair = kIsInstance<T, std::pair>;
template <class T>
concept IsTuple = kIsInstance<T, std::tuple>;
template <class T>
concept IsOptional = kIsInstance<T, std::optional>;
template <class T>
concept IsVariant = kIsInstance<T, std::variant>;
template <class T>
concept IsArray = kIsArray<T>;
template <class T>
concept IsRecord = requires { iskra_record_members(IskraRecordTag<T>{}); };
template <class T>
concept HasFields = IsPair<T> || IsTuple<T> || IsRecord<T>;

template <class Allocator, template <class...> class Template, class... A>
  requires(std::is_same_v<Allocator, A> || ...)
Template<A...> container_in(const Template<A...>*);

// A standard container that grows: vector, deque, list, and the sets and maps. A struct that
// derives from one and adds fields does not count, since encoding it as a container would lose
// those fields.
template <class T>
concept IsContainer = !IsText<T> && !IsRecord<T> && requires(T& c, typename T::value_type v) {
  requires sizeof(detail::container_in<typename T::allocator_type>(&c)) == sizeof(T);
  c.size();
  c.insert(c.end(), std::move(v));
};
template <class T>
concept IsSequence = IsContainer<T> || IsArray<T>;
template <class T>
concept IsUnordered = IsContainer<T> && requires { typename T::hasher; };

// The type as a record holds it: no reference, and no const, even in a map's pair.
template <class T>
struct PlainType {
  using Type = T;
};
template <class T>
using Plain = typename PlainType<std::decay_t<T>>::Type;
template <class Pieces>
struct WithText;
template <class Pieces>
struct PlainType<WithText<Pieces>> {
  using Type = Pieces;  // The operator's ViewGuard keeps the text.
};
template <class K, class V>
struct PlainType<std::pair<K, V>> {
  using Type = std::pair<Plain<K>, Plain<V>>;
};
template <class... A>
struct PlainType<std::tuple<A...>> {
  using Type = std::tuple<Plain<A>...>;
};

template <IsRecord T>
using Members = decltype(iskra_record_members(IskraRecordTag<T>{}));

// The fields of a pair, a tuple or a record, as a tuple of references.
template <class T>
constexpr auto fields(T& value) {
  using Bare = std::remove_const_t<T>;
  if constexpr (IsRecord<Bare>) {
    return std::apply([&](auto... member) { return std::tie(value.*member...); },
                      iskra_record_members(IskraRecordTag<Bare>{}));
  } else {
    return std::apply([](auto&... field) { return std::tie(field...); }, value);
  }
}

template <class T, std::size_t Index>
inline constexpr auto kMember = std::get<Index>(iskra_record_members(IskraRecordTag<T>{}));

template <class T, class F, std::size_t... Index>
[[gnu::always_inline]] constexpr decltype(auto) with_members(
    T& record, F& f, std::index_sequence<Index...> /*all*/) {
  return f(record.*kMember<std::remove_const_t<T>, Index>...);
}

// Calls `f` once, with all the fields.
template <class T, class F>
[[gnu::always_inline]] constexpr decltype(auto) with_fields(T& value, F&& f) {
  if constexpr (IsPair<std::remove_const_t<T>>) {
    return f(value.first, value.second);
  } else if constexpr (IsRecord<std::remove_const_t<T>>) {
    constexpr auto kCount = std::tuple_size_v<Members<std::remove_const_t<T>>>;
    return with_members(value, f, std::make_index_sequence<kCount>{});
  } else {
    return std::apply(f, fields(value));
  }
}

// Calls `f` with each value that is directly inside `value`.
template <class T, class F>
constexpr void for_each_part(T& value, F&& f) {
  using Bare = std::remove_const_t<T>;
  if constexpr (HasFields<Bare>) {
    with_fields(value, [&](auto&... field) { (f(field), ...); });
  } else if constexpr (IsOptional<Bare>) {
    if (value) f(*value);
  } else if constexpr (IsVariant<Bare>) {
    std::visit(f, value);
  } else if constexpr (IsSequence<Bare>) {
    for (auto&& element : value) f(element);
  }
}

template <template <class...> class Template, class... A>
TypeList<Plain<A>...> arguments_of(const Template<A...>*);

template <class... Field, class... Class>
TypeList<Plain<Field>...> member_types(const std::tuple<Field Class::*...>*);

// The types that are directly inside T.
template <class T>
constexpr auto parts_of() {
  if constexpr (IsRecord<T>) {
    return decltype(member_types(static_cast<Members<T>*>(nullptr))){};
  } else if constexpr (IsPair<T> || IsTuple<T> || IsOptional<T> || IsVariant<T>) {
    return decltype(arguments_of(static_cast<T*>(nullptr))){};
  } else if constexpr (IsSequence<T>) {
    return TypeList<Plain<typename T::value_type>>{};
  } else {
    return TypeList<>{};
  }
}

// Whether T, or anything inside it, passes Test. `Seen` ends the walk in a recursive record.
template <template <class> class Test, class T, class... Seen>
constexpr bool contains() {
  if constexpr ((std::is_same_v<T, Seen> || ...)) {
    return false;
  } else if constexpr (Test<T>::value) {
    return true;
  } else {
    return []<class... Part>(TypeList<Part...>) {
      return (contains<Test, Part, T, Seen...>() || ...);
    }(parts_of<T>());
  }
}

template <class T>
using ViewTest = std::is_same<T, std::string_view>;
template <class T>
inline constexpr bool kHasView = contains<ViewTest, T>();

template <class T>
struct WithStrings {
  using Type = T;
};
template <>
struct WithStrings<std::string_view> {
  using Type = std::string;
};
template <class T>
struct WithStrings<const T> {
  using Type = const typename WithStrings<T>::Type;
};
template <class T, std::size_t N>
struct WithStrings<std::array<T, N>> {
  using Type = std::array<typename WithStrings<T>::Type, N>;
};
template <template <class...> class Template, class... A>
struct WithStrings<Template<A...>> {
  using Type = Template<typename WithStrings<A>::Type...>;
};

template <class T>
struct OwnedType {
  using Type = T;
};
template <class T>
  requires kHasView<T>
struct OwnedType<T> {
  using Type = typename WithStrings<T>::Type;
  static_assert(!kHasView<Type>,
                "Iskra: a struct that holds a std::string_view cannot be a record, because the "
                "view would outlive its text. Make that field a std::string.");
};

// T with views in the place of its strings, for reading encoded bytes without a copy.
template <class T>
struct BorrowedType {
  using Type = T;
};
template <class T>
using Borrowed = typename BorrowedType<T>::Type;
template <>
struct BorrowedType<std::string> {
  using Type = std::string_view;
};
template <class K, class V>
struct BorrowedType<std::pair<K, V>> {
  using Type = std::pair<Borrowed<K>, Borrowed<V>>;
};
template <class... A>
struct BorrowedType<std::tuple<A...>> {
  using Type = std::tuple<Borrowed<A>...>;
};

}  // namespace iskra::detail

namespace iskra {

// T with std::string in the place of every std::string_view: what a kept record becomes.
template <class T>
using Owned = typename detail::OwnedType<T>::Type;

}  // namespace iskra
