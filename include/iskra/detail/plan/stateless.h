// Decides at compile time whether a function keeps no state between records, so that its results
// cannot depend on where a partition starts. That holds for a lambda or an empty class that is
// called as a const object, and cannot change the values that iskra::bind gives it. In doubt, the
// answer is no. Only a `mutable` member of a captured or bound object goes unseen.
//
// A generic function must never be instantiated with other argument types than those of the real
// call, because an error in its body would stop the compilation. The tests here avoid that.
#pragma once

#include <iskra/function.h>

namespace iskra::detail {

// Whether F is the type of a lambda, and so has exactly one operator(). Only its name tells: GCC
// writes "<lambda(int)>" and Clang "(lambda at main.cpp:1:2)", before the signature's last bracket.
template <class F>
constexpr bool is_lambda() {
  constexpr std::string_view kName = __PRETTY_FUNCTION__;
  return (kName.ends_with(")>]") && kName.find("<lambda(") != std::string_view::npos) ||
         (kName.ends_with(")]") && kName.find("(lambda at ") != std::string_view::npos);
}

template <class T>
using BoundTest = std::bool_constant<kIsInstance<T, Bound>>;

// Answers for the call `f(values..., argument)`, where each value is a non-const lvalue.
template <class F, class Argument, class... Values>
constexpr bool is_stateless_call() {
  if constexpr ((contains<BoundTest, Values>() || ...) || !(std::is_empty_v<F> || is_lambda<F>())) {
    // The result of iskra::bind can change its own values even if it is const, and so can a class
    // whose members are `mutable`, which no trait tells.
    return false;
  } else if constexpr (requires { &F::operator(); }) {
    // There is one operator(), which is no template.
    return requires(const F& f, const Values&... values) {
      f.operator()(values..., std::declval<Argument>());
    };
  } else if constexpr (is_lambda<F>()) {
    // No type can be deduced from braces. So a value whose parameter is `auto` fails the test
    // before anything is instantiated with a const type.
    return requires(const F& f, const Values&... values) {
      f.operator()({values}..., std::declval<Argument>());
    };
  } else {
    // Which overload the real call takes is unknown, but an empty class has no place for state.
    return sizeof...(Values) == 0;
  }
}

// Whether an F that is called with bound `Values` and then an `Argument` keeps no state.
template <class F, class Argument, class... Values>
inline constexpr bool kIsStateless = is_stateless_call<F, Argument, Values...>();

// The result of iskra::bind passes its own values first.
template <class F, class... Own, class Argument, class... Values>
inline constexpr bool kIsStateless<Bound<F, Own...>, Argument, Values...> =
    kIsStateless<F, Argument, Own..., Values...>;

// A pointer to a data member only reads.
template <class Pointer, class Argument>
inline constexpr bool kIsStateless<MemberAt<Pointer>, Argument> = true;

// A function or a member that iskra::fn names can keep state only in bound values.
template <auto Function, class Argument, class... Values>
  requires(!std::is_class_v<decltype(Function)>)
inline constexpr bool kIsStateless<Named<Function>, Argument, Values...> =
    !(contains<BoundTest, Values>() || ...) &&
    std::is_invocable_v<decltype(Function), const Values&..., Argument>;

}  // namespace iskra::detail
