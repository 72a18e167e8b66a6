// Calls the functions that combine values: reducers, and those of accumulators. C++ would silently
// convert numbers on the way into such a function and out of it. Here a conversion from floating
// point to an integer does not compile, and one between integers is checked.
#pragma once

#include <iskra/detail/record/views.h>
#include <iskra/function.h>

#include <climits>
#include <functional>

namespace iskra::detail {

// An integer type, as an error message describes it. A bool has one bit.
struct IntegerKind {
  template <class T>
  static constexpr IntegerKind of() {
    return {std::is_same_v<T, bool> ? 1 : static_cast<int>(sizeof(T)) * CHAR_BIT,
            std::is_signed_v<T>};
  }

  int bits;
  bool is_signed;
};

// These two functions throw a UsageError that describes the overflow.
[[noreturn]] void throw_does_not_fit(std::uint64_t value, bool is_negative, IntegerKind kind);
[[noreturn]] void throw_sum_overflows(IntegerKind kind);

template <class T>
concept IsProduct = IsPair<T> || IsTuple<T>;

// Whether making a To of a From converts numbers, or may do so in its fields.
template <class From, class To>
concept ConvertsNumbers =
    (std::is_arithmetic_v<From> && std::is_arithmetic_v<To>) ||
    (IsOptional<From> && IsOptional<To> && std::is_convertible_v<From, To> &&
     std::is_convertible_v<typename From::value_type, typename To::value_type>) ||
    (IsProduct<From> && IsProduct<To> && std::is_convertible_v<From, To> &&
     std::tuple_size<From>::value == std::tuple_size<To>::value);

// The value as a To. Throws UsageError for an integer that does not fit.
template <class To, class Value>
To converted(Value&& value) {
  using From = std::remove_cvref_t<Value>;
  if constexpr (std::is_same_v<From, To> || !ConvertsNumbers<From, To> ||
                std::is_floating_point_v<To>) {
    return static_cast<To>(std::forward<Value>(value));
  } else if constexpr (IsOptional<To>) {
    if (!value) return std::nullopt;
    return To(converted<typename To::value_type>(*std::forward<Value>(value)));
  } else if constexpr (IsProduct<To>) {
    return [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      // NOLINTBEGIN(bugprone-use-after-move): each index takes another element.
      return To(converted<std::tuple_element_t<Index, To>>(
          std::get<Index>(std::forward<Value>(value)))...);
      // NOLINTEND(bugprone-use-after-move)
    }(std::make_index_sequence<std::tuple_size_v<To>>{});
  } else {
    static_assert(std::is_integral_v<From>,
                  "Iskra: this would convert floating point to an integer, and lose the fraction. "
                  "Give the function's parameters and the total that type, as with double and a "
                  "zero of 0.0, or round the number yourself.");
    const auto result = static_cast<To>(value);
    const bool is_negative = std::is_signed_v<From> && std::less()(value, 0);
    if (static_cast<From>(result) != value ||
        (std::is_signed_v<To> && std::less()(result, 0)) != is_negative) [[unlikely]]
      throw_does_not_fit(static_cast<std::uint64_t>(value), is_negative, IntegerKind::of<To>());
    return result;
  }
}

// A parameter that takes the fields of a pair or a tuple in braces, and checks their conversions.
// The constructors of T itself would convert them unseen.
template <class T>
struct BracedFields {
  template <class... Field>
    requires(sizeof...(Field) > 1 && IsProduct<T> &&
             std::tuple_size<T>::value == sizeof...(Field) && std::is_constructible_v<T, Field...>)
  BracedFields(Field&&... field)
      : value([&]<std::size_t... Index>(std::index_sequence<Index...>) {
          return T(converted<std::tuple_element_t<Index, T>>(std::forward<Field>(field))...);
        }(std::index_sequence_for<Field...>{})) {}

  T value;
};

// ---- Arguments

// Stands in for an argument that the function's parameter would convert.
template <class V>
struct CheckedArgument {
  template <class T>
    requires ConvertsNumbers<std::remove_cvref_t<V>, std::remove_cv_t<T>>
  operator T() const {
    return converted<std::remove_cv_t<T>>(std::forward<V>(value));
  }

  V&& value;
};

template <class T, class V>
using SameValueTest = std::is_same<std::remove_cv_t<T>, V>;

// Asks about the parameter of F that follows the arguments `Before` and precedes `After`. It passes
// that argument in braces, from which no type is deduced, so the body of a generic lambda is never
// compiled for a wrong type.
template <class F, class Before, class After>
struct Parameter;
template <class F, class... Before, class... After>
struct Parameter<F, TypeList<Before...>, TypeList<After...>> {
  template <class V>
  static constexpr bool has_other_type_than() {
    if constexpr (requires(F& f) { f(std::declval<Before>()..., {}, std::declval<After>()...); }) {
      return !requires(F& f, Initialiser<SameValueTest, V> exact) {
        f(std::declval<Before>()..., {exact}, std::declval<After>()...);
      };
    } else {
      return false;
    }
  }
};
template <class F, class... Values, class... Before, class... After>
struct Parameter<Bound<F, Values...>, TypeList<Before...>, TypeList<After...>>
    : Parameter<F, TypeList<Values&..., Before...>, TypeList<After...>> {};
template <auto Function, class... Before, class... After>
struct Parameter<Named<Function>, TypeList<Before...>, TypeList<After...>>
    : Parameter<decltype(Function), TypeList<Before...>, TypeList<After...>> {};

template <class F, class V, class... Before, class... After>
constexpr bool converts_argument(TypeList<Before...> /*before*/, TypeList<After...> /*after*/) {
  using Bare = std::remove_cvref_t<V>;
  if constexpr (std::is_arithmetic_v<Bare> || IsProduct<Bare> || IsOptional<Bare>) {
    using Asked = Parameter<std::remove_const_t<F>, TypeList<Before...>, TypeList<After...>>;
    if constexpr (Asked::template has_other_type_than<Bare>())
      return std::is_invocable_v<F&, Before..., CheckedArgument<V>, After...>;
  }
  return false;
}

// Returns what to pass to F for `value`, which lies between arguments of the types `Before` and
// `After`: a CheckedArgument if the parameter would convert it, and otherwise the value itself.
template <class F, class Before, class After, class V>
decltype(auto) argument(V&& value) {
  if constexpr (converts_argument<F, V>(Before{}, After{})) {
    return CheckedArgument<V>{std::forward<V>(value)};
  } else {
    return std::forward<V>(value);
  }
}

template <class F, class A, class B>
decltype(auto) call_checked(F& f, A&& a, B&& b) {
  // A result may refer to a converted argument, which ends with this expression.
  constexpr bool kConverts = converts_argument<F, A>(TypeList<>{}, TypeList<B>{}) ||
                             converts_argument<F, B>(TypeList<A>{}, TypeList<>{});
  using Result = std::invoke_result_t<F&, A, B>;
  using Kept = std::conditional_t<kConverts && !std::is_same_v<Result, A>,
                                  std::remove_cvref_t<Result>, Result>;
  return static_cast<Kept>(f(argument<F, TypeList<>, TypeList<B>>(std::forward<A>(a)),
                             argument<F, TypeList<A>, TypeList<>>(std::forward<B>(b))));
}

// The total that `create` starts from a key's first value.
template <class C, class Create, class V>
C first_total(Create& create, V& value) {
  return static_cast<C>(owned_result([&]() -> decltype(auto) {
    if constexpr (converts_argument<Create, V>(TypeList<>{}, TypeList<>{})) {
      return Plain<CallResult<Create, V>>(create(CheckedArgument<V>{std::move(value)}));
    } else {
      return detail::call(create, value);
    }
  }));
}

// ---- Results

// `total + value` for integers. A signed sum that overflows is an error, and an unsigned one wraps.
// A negative value may lower an unsigned total, but not to below zero.
template <class C, class V>
C add_integers(C total, V value) {
  static_assert(!std::is_same_v<C, bool>,
                "Iskra: a sum of bools is only ever true or false, and would lose the count. Map "
                "them to std::int64_t first, or combine them with std::logical_or.");
  if constexpr (std::is_same_v<C, bool>) {
    return total;
  } else if constexpr (std::is_signed_v<C>) {
    std::conditional_t<std::is_same_v<C, char>, signed char, C> sum = 0;
    if (__builtin_add_overflow(+total, +value, &sum)) [[unlikely]]
      throw_sum_overflows(IntegerKind::of<C>());
    return sum;
  } else if constexpr (sizeof(V) > std::max(sizeof(C), sizeof(int))) {
    return static_cast<C>(total + converted<C>(value));
  } else {
    if constexpr (std::is_signed_v<V>) {
      if (value < 0 && std::uint64_t{0} - static_cast<std::uint64_t>(value) > total) [[unlikely]]
        throw_does_not_fit(static_cast<std::uint64_t>(value), true, IntegerKind::of<C>());
    }
    return static_cast<C>(total + value);
  }
}

// The type in which F adds a V to a C, if F is std::plus and that is an integer; or else void.
template <class F, class C, class V>
struct IntegerSum : std::type_identity<void> {};
template <std::integral C, std::integral V>
struct IntegerSum<std::plus<>, C, V> : std::type_identity<C> {};
template <std::integral Sum, class C, class V>
  requires std::is_arithmetic_v<C> && std::is_arithmetic_v<V>
struct IntegerSum<std::plus<Sum>, C, V> : std::type_identity<Sum> {};

// Whether F is std::plus, and adds a V to a C that is a duration in whole units.
template <class F, class C, class V>
concept AddsDurations =
    kIsInstance<C, std::chrono::duration> && std::integral<typename C::rep> && std::same_as<C, V> &&
    (std::same_as<F, std::plus<>> || std::same_as<F, std::plus<C>>);

// Converts a function's result to the type of the total. Arithmetic on small unsigned integers
// gives an int, which is allowed to wrap, as it would for wider unsigned types.
template <class C, class V, class R>
C as_total(R&& result) {
  constexpr bool kWraps = std::is_unsigned_v<C> && !std::is_same_v<C, bool> &&
                          sizeof(C) < sizeof(int) && std::is_unsigned_v<V> &&
                          std::is_same_v<std::remove_cvref_t<R>, int>;
  if constexpr (kWraps) {
    return static_cast<C>(result);
  } else {
    return converted<C>(std::forward<R>(result));
  }
}

// Stops the compilation if a function F that cannot change its total in place returns nothing. It
// returns whether F has a Result.
template <class F, class Result>
constexpr bool check_returns_total() {
  static_assert(!std::is_void_v<Result>,
                "Iskra: a function that combines two values must return the result, or take its "
                "first argument as a plain reference (T&) and change it.");
  return !std::is_void_v<Result>;
}

// Folds `value` into `total` with a function that returns the new total, or changes it in place.
template <class F, class C, class V>
[[gnu::always_inline]] inline void fold_into(F& f, C& total, V&& value) {
  using Value = std::remove_cvref_t<V>;
  using Sum = typename IntegerSum<std::remove_const_t<F>, C, Value>::type;
  if constexpr (std::is_same_v<std::remove_const_t<F>, std::plus<>> && !std::is_void_v<Sum>) {
    total = add_integers(total, value);
  } else if constexpr (!std::is_void_v<Sum>) {
    total = converted<C>(add_integers(converted<Sum>(total), converted<Sum>(value)));
  } else if constexpr (AddsDurations<std::remove_const_t<F>, C, Value>) {
    total = C(add_integers(total.count(), value.count()));
  } else if constexpr (std::is_invocable_v<F&, C&&, V&&>) {
    check_returns_total<F, std::invoke_result_t<F&, C&&, V&&>>();
    total = as_total<C, Value>(owned_result([&]() -> decltype(auto) {
      return call_checked(f, std::move(total), std::forward<V>(value));
    }));
  } else {
    const auto in_place = [&]() -> decltype(auto) {
      if constexpr (std::is_invocable_v<F&, C&, V&&>) {
        return call_checked(f, total, std::forward<V>(value));
      } else {
        return call_checked(f, total, value);
      }
    };
    if constexpr (std::is_void_v<decltype(in_place())>) {
      in_place();
    } else if constexpr (std::is_same_v<decltype(in_place()), C&>) {
      if (C& result = in_place(); &result != &total) total = result;
    } else {
      total = as_total<C, Value>(owned_result(in_place));
    }
  }
}

}  // namespace iskra::detail
