// The functions that travel to executors. A lambda may capture plain data by value. For anything
// else there are iskra::bind, iskra::fn and Context::broadcast.
#pragma once

#include <iskra/codec.h>

#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <tuple>

namespace iskra {
namespace detail {

// bit_cast is a constant expression only for a type without pointers, references and unions.
template <class F>
concept PlainData = std::is_trivially_copyable_v<F> && requires {
  typename std::bool_constant<((void)__builtin_bit_cast(F, std::array<unsigned char, sizeof(F)>{}),
                               true)>;
};

template <class F>
constexpr bool check_shippable() {
  constexpr bool kTravels = (kSerializable<F> && !kHasView<F>) || PlainData<F>;
  static_assert(
      kTravels,
      "Iskra: this function cannot travel to an executor, because it holds a reference, a pointer, "
      "`this`, a view, an RDD, the Context or an object that is not plain data. Capture plain "
      "data by value ([x], not [&x]); share a large value with ctx.broadcast(x) and capture the "
      "handle; pass strings and containers with iskra::bind(f, values...); name a free function or "
      "a member with iskra::fn<f>. A class of plain data needs a constexpr constructor, or none.");
  return kTravels;
}

// Whether this byte of plain data is part of its value. Padding has none in a constant expression.
template <class F, std::size_t Index>
concept IsValueByte = requires {
  typename std::integral_constant<
      unsigned char, std::bit_cast<std::array<unsigned char, sizeof(F)>>(
                         __builtin_bit_cast(F, std::array<unsigned char, sizeof(F)>{}))[Index]>;
};

// Writes the bytes of plain data with zeros for its padding, so that equal values have equal bytes.
template <class F>
void write_plain(Writer& out, F value) {
#if __has_builtin(__builtin_clear_padding)
  __builtin_clear_padding(&value);
#else
  if constexpr (!std::has_unique_object_representations_v<F> && sizeof(F) <= 128) {
    [bytes = reinterpret_cast<char*>(&value)]<std::size_t... Index>(std::index_sequence<Index...>) {
      ((bytes[Index] = IsValueByte<F, Index> ? bytes[Index] : '\0'), ...);
    }(std::make_index_sequence<sizeof(F)>{});
  }
#endif
  out.write_bytes({reinterpret_cast<const char*>(&value), sizeof value});
}

// Writes a function or a value so that unship, in the same program, can make a copy.
template <class F>
void ship(Writer& out, const F& f) {
  if constexpr (kSerializable<F>) {
    out.write(f);
  } else if constexpr (check_shippable<F>() && !std::is_empty_v<F>) {
    write_plain(out, f);
  }
}

template <class F>
F unship(Reader& in) {
  if constexpr (kSerializable<F>) {
    return in.read<F>();
  } else if constexpr (PlainData<F>) {
    std::array<char, sizeof(F)> bytes{};
    if constexpr (!std::is_empty_v<F>) in.read_bytes(sizeof(F)).copy(bytes.data(), sizeof(F));
    return __builtin_bit_cast(F, bytes);
  } else {
    throw_malformed();
  }
}

template <class... F>
std::string shipped(const F&... parts) {
  Writer out;
  (ship(out, parts), ...);
  return std::string(out.bytes());
}

template <class F>
F unshipped(std::string_view bytes) {
  Reader in(bytes);
  return unship<F>(in);
}

// Once anything asks whether a lambda can be assigned, as std::tuple does, GCC no longer counts it
// as trivially copyable, and it could not travel. So this answers in its place.
template <class T>
struct Shielded {
  explicit Shielded(T held) : value(std::move(held)) {}
  Shielded(const Shielded&) = default;
  Shielded(Shielded&&) = default;  // NOLINT(performance-noexcept-move-constructor): as T's is.
  Shielded& operator=(Shielded other) {
    value = std::move(other.value);
    return *this;
  }

  T value;
};

template <class F, class... Values>
struct Bound {
  explicit Bound(F f, Values... bound)
      : function(std::move(f)), values(Shielded<Values>(std::move(bound))...) {}

  template <class... Args>
  auto operator()(Args&&... args) const -> std::invoke_result_t<F&, Values&..., Args...> {
    return call(std::index_sequence_for<Values...>{}, std::forward<Args>(args)...);
  }

  template <std::size_t... Index, class... Args>
  decltype(auto) call(std::index_sequence<Index...> /*indexes*/, Args&&... args) const {
    return function.value(std::get<Index>(values).value..., std::forward<Args>(args)...);
  }

  // Each task has its own copy, so a function may change them.
  mutable Shielded<F> function;
  mutable std::tuple<Shielded<Values>...> values;
};

template <auto Function>
struct Named {
  template <class... Args>
  auto operator()(Args&&... args) const -> std::invoke_result_t<decltype(Function), Args...> {
    return std::invoke(Function, std::forward<Args>(args)...);
  }
};

// Calls `f`, letting it take the record if it can. The record stays in its place either way.
template <class F, class T>
decltype(auto) call(F& f, T& record) {
  if constexpr (std::is_invocable_v<F&, T&&>) {
    return f(std::move(record));
  } else {
    return f(record);
  }
}

template <class F, class T>
using CallResult = decltype(detail::call(std::declval<F&>(), std::declval<T&>()));

template <class... A>
constexpr bool last_is_value(TypeList<A...> /*parameters*/) {
  bool by_value = false;
  ((by_value = !std::is_reference_v<A> && !std::is_trivially_destructible_v<A>), ...);
  return by_value;
}
template <class R, class... A>
TypeList<A...> parameters_of(R (*)(A...));
template <class R, class F, class... A>
TypeList<A...> parameters_of(R (F::*)(A...));
template <class R, class F, class... A>
TypeList<A...> parameters_of(R (F::*)(A...) const);

// Whether F, called with a T after `Leading` for a result R, works on a copy that ends with the
// call. For a generic lambda the cast deduces its parameters, and fails for a reference.
template <class F, class T, class R, class... Leading>
constexpr bool copies_record() {
  if constexpr (requires { parameters_of(&F::operator()); }) {
    return last_is_value(decltype(parameters_of(&F::operator())){});
  } else {
    return !std::is_trivially_destructible_v<T> &&
           (requires { static_cast<R (F::*)(const Leading&..., T) const>(&F::operator()); } ||
            requires { static_cast<R (F::*)(Leading..., T) const>(&F::operator()); } ||
            requires { static_cast<R (F::*)(Leading..., T)>(&F::operator()); });
  }
}

template <class F, class T, class R>
inline constexpr bool kCopiesRecord = copies_record<F, T, R>();
template <class F, class... Values, class T, class R>
inline constexpr bool kCopiesRecord<Bound<F, Values...>, T, R> =
    copies_record<F, T, R, Values...>();
template <auto Function, class T, class R>
  requires requires { parameters_of(Function); }
inline constexpr bool kCopiesRecord<Named<Function>, T, R> =
    last_is_value(decltype(parameters_of(Function)){});

}  // namespace detail

// A function that calls `f(values..., record)`. The values are serialized with it, so they may be
// strings, containers or any other record type.
template <class F, class... Values>
auto bind(F f, Values... values) {
  detail::check_shippable<F>();
  const auto keep = []<class V>(V& value) {
    if constexpr (std::is_same_v<V, const char*>) {
      return std::string(value);
    } else {
      detail::check_shippable<Owned<V>>();
      return detail::own(std::move(value));
    }
  };
  return detail::Bound<F, decltype(keep(values))...>(std::move(f), keep(values)...);
}

// A free function or a member as a function that can travel: `iskra::fn<&Order::price>`.
template <auto Function>
inline constexpr detail::Named<Function> fn{};  // NOLINT(readability-identifier-naming)

template <class F, class... Values>
struct Codec<detail::Bound<F, Values...>> {
  using Bound = detail::Bound<F, Values...>;

  static void encode(Writer& out, const Bound& bound) {
    detail::ship(out, bound.function.value);
    std::apply([&](const auto&... held) { (detail::ship(out, held.value), ...); }, bound.values);
  }
  static Bound decode(Reader& in) {
    // Braces read from left to right.
    return Bound{detail::unship<F>(in), detail::unship<Values>(in)...};
  }
};

}  // namespace iskra
