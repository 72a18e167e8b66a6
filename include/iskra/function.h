// How functions travel to the executors. A lambda may capture plain data by value: numbers, enums,
// structs of those, and the handles of broadcasts and accumulators. Capturing a reference, a
// pointer, a string or a container does not compile. For those there are iskra::bind, iskra::fn and
// Context::broadcast.
//
// Any thread may use this header. Each task gets its own copy of a function, so tasks never share
// what it holds.
#pragma once

#include <iskra/codec.h>

#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <tuple>

namespace iskra {
namespace detail {

// Whether the bytes of an F mean the same in another process: it is trivially copyable, and holds
// no pointer, reference or union. The test relies on bit_cast being a constant expression only for
// such a type.
template <class F>
concept PlainData = std::is_trivially_copyable_v<F> && requires {
  typename std::bool_constant<((void)__builtin_bit_cast(F, std::array<unsigned char, sizeof(F)>{}),
                               true)>;
};

// Whether an F can travel to an executor: it must be plain data, or serializable and without views.
template <class F>
inline constexpr bool kTravels = (kSerializable<F> && !kHasView<F>) || PlainData<F>;

// A condition that is false, and that the compiler tests only once it knows F.
template <class F>
inline constexpr bool kRefused = false;

// Stops the compilation, with advice, unless the function F can travel to an executor. It returns
// whether F can. A lambda's captures cannot be inspected, so its traits choose the advice.
template <class F>
constexpr bool check_shippable() {
  if constexpr (kTravels<F>) {
    return true;
  } else if constexpr (std::is_member_pointer_v<F>) {
    static_assert(kRefused<F>,
                  "Iskra: this pointer to a member cannot travel to an executor. Write "
                  "iskra::fn<&Type::member> in place of &Type::member.");
  } else if constexpr (std::is_pointer_v<F> && !std::is_function_v<std::remove_pointer_t<F>>) {
    static_assert(
        kRefused<F>,
        "Iskra: a pointer cannot travel to an executor. Pass the value that it points to.");
  } else if constexpr (std::is_pointer_v<F>) {
    static_assert(kRefused<F>,
                  "Iskra: a pointer to a function cannot travel to an executor. Write iskra::fn<f> "
                  "in place of f.");
  } else if constexpr (kIsInstance<F, std::function>) {
    static_assert(kRefused<F>,
                  "Iskra: a std::function cannot travel to an executor. Pass the lambda itself, "
                  "and keep it in an `auto` variable.");
  } else if constexpr (!std::is_trivially_copyable_v<F> && std::is_trivially_destructible_v<F>) {
    static_assert(
        kRefused<F>,
        "Iskra: this function cannot travel to an executor, because it holds a std::pair, "
        "a std::tuple or another object with its own way of being copied. Capture its "
        "fields one by one, or pass it with iskra::bind(f, values...).");
  } else if constexpr (!std::is_trivially_copyable_v<F>) {
    static_assert(kRefused<F>,
                  "Iskra: this function cannot travel to an executor, because it holds a string, a "
                  "container, an RDD or another object that owns memory. Pass a small value with "
                  "iskra::bind(f, values...), and a large one with ctx.broadcast(x); a struct then "
                  "needs ISKRA_RECORD. Join an RDD, or collect it first.");
  } else if constexpr (!std::is_standard_layout_v<F> && alignof(F) >= alignof(void*)) {
    static_assert(kRefused<F>,
                  "Iskra: this function cannot travel to an executor, because it seems to capture "
                  "by reference. Capture plain data by value ([x], not [&] or [&x]). To get a "
                  "count or a sum back from the tasks, capture ctx.long_accumulator().");
  } else if constexpr (alignof(F) < alignof(void*)) {
    static_assert(kRefused<F>,
                  "Iskra: this function cannot travel to an executor, because it holds a "
                  "std::optional, a std::variant or a union. Pass an optional or a variant with "
                  "iskra::bind(f, values...), or capture the value inside it. A class of plain "
                  "data needs a constexpr constructor, or none.");
  } else if constexpr (std::has_unique_object_representations_v<F>) {
    static_assert(kRefused<F>,
                  "Iskra: this function cannot travel to an executor, because it holds a pointer, "
                  "`this` or a view. Capture a copy of the number or the member, as in [n = "
                  "this->n], and pass text with iskra::bind(f, values...). A class of plain data "
                  "needs a constexpr constructor, or none.");
  } else {
    static_assert(kRefused<F>,
                  "Iskra: this function cannot travel to an executor, because it holds a "
                  "std::optional, a std::variant, a pointer, `this` or a view. Capture only "
                  "numbers and structs of them, and pass the rest with iskra::bind(f, values...). "
                  "A class of plain data needs a constexpr constructor, or none.");
  }
  return false;
}

// Whether the byte at Index of the plain data F is part of its value, and not padding. The test
// relies on padding being unreadable in a constant expression.
template <class F, std::size_t Index>
concept IsValueByte = requires {
  typename std::integral_constant<
      unsigned char, std::bit_cast<std::array<unsigned char, sizeof(F)>>(
                         __builtin_bit_cast(F, std::array<unsigned char, sizeof(F)>{}))[Index]>;
};

// Writes the bytes of plain data with zeros for its padding, so that equal values have equal bytes.
// A compiler without __builtin_clear_padding clears it only in values of up to 128 bytes.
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

// Writes a function or a value so that `unship`, in any process of the same program, can make a
// copy. It uses the type's Codec if there is one, and otherwise its bytes.
template <class F>
void ship(Writer& out, const F& f) {
  if constexpr (kSerializable<F>) {
    out.write(f);
  } else if constexpr (check_shippable<F>() && !std::is_empty_v<F>) {
    write_plain(out, f);
  }
}

// Reads and returns a function or a value that `ship` wrote.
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

// Returns the bytes that `ship` writes for each of `parts`, one after another.
template <class... F>
std::string shipped(const F&... parts) {
  Writer out;
  (ship(out, parts), ...);
  return std::string(out.bytes());
}

// Returns the function or value that `shipped` turned into `bytes`.
template <class F>
F unshipped(std::string_view bytes) {
  Reader in(bytes);
  return unship<F>(in);
}

// Holds a function or a bound value, and keeps std::tuple from asking whether it can be assigned.
// Once anything asks that of a lambda, GCC no longer counts the lambda as trivially copyable, and
// it could not travel. This wrapper declares its own assignment, and so answers in the lambda's
// place.
template <class T>
struct AssignableBox {
  explicit AssignableBox(T held) : value(std::move(held)) {}
  AssignableBox(const AssignableBox&) = default;
  AssignableBox(AssignableBox&&) =
      default;  // NOLINT(performance-noexcept-move-constructor): as T's is.
  AssignableBox& operator=(AssignableBox other) {
    value = std::move(other.value);
    return *this;
  }

  T value;
};

// The function that iskra::bind returns: an F, with the values that it gets as its first arguments.
template <class F, class... Values>
struct Bound {
  explicit Bound(F f, Values... bound)
      : function(std::move(f)), values(AssignableBox<Values>(std::move(bound))...) {}

  // Returns `function(values..., args...)`.
  template <class... Args>
  auto operator()(Args&&... args) const -> std::invoke_result_t<F&, Values&..., Args...> {
    return call(std::index_sequence_for<Values...>{}, std::forward<Args>(args)...);
  }

  // Makes the call for operator(), with an index for each bound value to take it from the tuple.
  template <std::size_t... Index, class... Args>
  decltype(auto) call(std::index_sequence<Index...> /*indexes*/, Args&&... args) const {
    return function.value(std::get<Index>(values).value..., std::forward<Args>(args)...);
  }

  // The function. It is mutable because it may change its own state: each task has its own copy.
  mutable AssignableBox<F> function;

  // The bound values. They are mutable because the function may change them: each task has its own
  // copy.
  mutable std::tuple<AssignableBox<Values>...> values;
};

// The type of iskra::fn<Function>. The function is part of the type, so the object holds no address
// and can travel.
template <auto Function>
struct Named {
  template <class... Args>
  auto operator()(Args&&... args) const -> std::invoke_result_t<decltype(Function), Args...> {
    return std::invoke(Function, std::forward<Args>(args)...);
  }
};

// A pointer to a data member, as a function that can travel. Such a pointer is the member's offset
// in its record, and so means the same in every process.
template <class Pointer>
struct MemberAt {
  template <class Record>
  auto operator()(Record&& record) const -> std::invoke_result_t<Pointer, Record> {
    return std::invoke(__builtin_bit_cast(Pointer, offset), std::forward<Record>(record));
  }

  std::ptrdiff_t offset;
};

// Returns `f(record)`, and passes the record as an rvalue if `f` accepts one, so that `f` may move
// from it. The caller still owns the record, and destroys it.
template <class F, class T>
decltype(auto) call(F& f, T& record) {
  if constexpr (std::is_invocable_v<F&, T&&>) {
    return f(std::move(record));
  } else {
    return f(record);
  }
}

// The type as which `call` passes a record T to a function F.
template <class F, class T>
using CallArgument = std::conditional_t<std::is_invocable_v<F&, T&&>, T&&, T&>;

// The type that `call` returns for a function F and a record T.
template <class F, class T>
using CallResult = decltype(detail::call(std::declval<F&>(), std::declval<T&>()));

// Returns whether the last of these parameters is taken by value and has a destructor, so that a
// view into it dangles after the call.
template <class... A>
constexpr bool last_is_value(TypeList<A...> /*parameters*/) {
  bool by_value = false;
  ((by_value = !std::is_reference_v<A> && !std::is_trivially_destructible_v<A>), ...);
  return by_value;
}

// Lists the parameter types of a function pointer. It is only for decltype, and has no definition.
template <class R, class... A>
TypeList<A...> parameters_of(R (*)(A...));

// Lists the parameter types of a member function, such as the call operator of a mutable lambda.
template <class R, class F, class... A>
TypeList<A...> parameters_of(R (F::*)(A...));

// Lists the parameter types of a const member function, such as the call operator of a lambda.
template <class R, class F, class... A>
TypeList<A...> parameters_of(R (F::*)(A...) const);

// Returns whether F takes its record T by value, and so works on a copy that ends with the call.
// `Leading` are the arguments before the record, and R is the result. A generic lambda has no
// single signature to inspect, so it is cast to one that takes T by value, which fails if its
// parameter is a reference.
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

// Whether the function F, which returns R, takes its record T by value. flat_map refuses such a
// function if it returns a view, which would point into the destroyed copy.
template <class F, class T, class R>
inline constexpr bool kCopiesRecord = copies_record<F, T, R>();

// For the result of iskra::bind, the answer is that of the function inside it.
template <class F, class... Values, class T, class R>
inline constexpr bool kCopiesRecord<Bound<F, Values...>, T, R> =
    copies_record<F, T, R, Values...>();

// For iskra::fn, the answer is that of the function that it names.
template <auto Function, class T, class R>
  requires requires { parameters_of(Function); }
inline constexpr bool kCopiesRecord<Named<Function>, T, R> =
    last_is_value(decltype(parameters_of(Function)){});

}  // namespace detail

// Returns a function that calls `f(values..., arguments...)` and can travel to the executors. Use
// it for values that a lambda cannot capture, such as strings and containers:
//
//   lines.filter(iskra::bind(
//       [](const std::string& word, const std::string& line) { return line.starts_with(word); },
//       ctx.args().at(0)));
//
// `f` itself may capture only plain data by value. Each value must be serializable or plain data,
// and is copied now; a view or a C string becomes a std::string. The values travel with every job
// and each task gets its own copy, so use Context::broadcast for a large one.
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

// Wraps a free function, a member function or a data member as a function that can travel to the
// executors, which a pointer to it cannot: `orders.map(iskra::fn<&Order::price>)`.
template <auto Function>
inline constexpr detail::Named<Function> fn{};  // NOLINT(readability-identifier-naming)

// Encodes the result of iskra::bind as its function and then each bound value.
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
