// Checks the functions that users pass to an operation, before the engine's templates see them.
//
// A function that does not fit gets one message. A StandIn then takes its place, so that neither
// the engine nor the rest of the user's chain of operations adds errors of its own.
//
// The checks call a function only with the types of the real call. Other types would instantiate a
// generic lambda's body again, which takes time, and stops the compilation if it does not fit them.
#pragma once

#include <iskra/detail/record/folding.h>
#include <iskra/detail/record/range_cursor.h>
#include <iskra/records.h>

#include <vector>

namespace iskra::detail {

// A function that takes anything. It occurs only in programs that have failed to compile.
template <class Result>
struct StandIn {
  template <class... Arguments>
  Result operator()(Arguments&&... /*arguments*/) const {
    throw_malformed();
  }
};

// ---- Functions of one record, or of one partition

// What an operation needs its function to return.
enum class Returns : std::uint8_t { kRecord, kRange, kBool, kKey, kSortKey, kAnything };

// In what follows, `Record` is a plain type if the function may move from its argument, and
// otherwise the reference as which the function gets it.
template <class F, class Record>
concept Takes = std::is_invocable_v<F&, Record&&> || std::is_invocable_v<F&, Record&>;

// The result and the number of parameters of a function with a single signature.
template <class F>
using SignatureOf = decltype(std::function(std::declval<F>()));
template <class R, class... A>
constexpr std::size_t count_parameters(const std::function<R(A...)>* /*signature*/) {
  return sizeof...(A);
}
template <class F>
concept HasOtherArity = count_parameters(static_cast<SignatureOf<F>*>(nullptr)) != 1;

template <class F, Returns Wanted, class Record>
concept IsSortComparator = Wanted == Returns::kSortKey && std::is_invocable_v<F&, Record, Record>;

template <class From, class To>
concept CastsTo = requires { static_cast<To>(std::declval<From>()); };

// Says why an F cannot be called with a Record.
template <Returns Wanted, class Record, class F>
constexpr void refuse_parameters() {
  using T = std::remove_cvref_t<Record>;
  if constexpr (kIsInstance<T, Records>) {
    static_assert(kRefused<F>,
                  "Iskra: this function gets a whole partition. Its one parameter must be "
                  "iskra::Records<T>& or auto&, over which it can loop.");
  } else if constexpr (IsSortComparator<F, Wanted, Record>) {
    static_assert(kRefused<F>,
                  "Iskra: sort_by takes a function that returns one record's key, and not a "
                  "comparator. Write sort_by(key), sort_by(key, false) to descend, or "
                  "sort_by(key, less).");
  } else if constexpr (HasOtherArity<F>) {
    static_assert(kRefused<F>,
                  "Iskra: this function must have exactly one parameter, the record. A pair is one "
                  "parameter too: take `const auto& pair`, and use pair.first and pair.second.");
  } else if constexpr (Takes<F, T>) {
    static_assert(kRefused<F>,
                  "Iskra: this function may not change its record. Take it by const reference.");
  } else if constexpr (Takes<F, Owned<T>>) {
    static_assert(kRefused<F>,
                  "Iskra: these records hold std::string_view, and this function takes "
                  "std::string. Take std::string_view or `const auto&`.");
  } else {
    static_assert(kRefused<F>,
                  "Iskra: this function's parameter does not fit the records, whose type is shown "
                  "as Record above. Take one parameter of that type, or `const auto&`. map_values "
                  "and flat_map_values pass the value alone.");
  }
}

// Stops the compilation, with advice, unless the Result of an F is what is wanted. It returns
// whether it is.
template <Returns Wanted, class Result, class F>
constexpr bool check_result() {
  if constexpr (Wanted == Returns::kRange) {
    return check_range<Result, F>();
  } else if constexpr (Wanted == Returns::kBool) {
    static_assert(CastsTo<Result, bool>,
                  "Iskra: filter's function must return a bool, which is true to keep the record.");
    return CastsTo<Result, bool>;
  } else if constexpr (Wanted == Returns::kAnything || !std::is_void_v<Result>) {
    return true;
  } else if constexpr (Wanted == Returns::kRecord) {
    static_assert(kRefused<F>,
                  "Iskra: this function returns nothing, and must return the new record or value. "
                  "For side effects alone, use foreach.");
    return false;
  } else {
    static_assert(kRefused<F>,
                  "Iskra: this function returns nothing, and must return the record's key.");
    return false;
  }
}

// The stand-in for a function whose Result is void, or of no use. It keeps the type of the records,
// which is the best guess at what the next operation expects.
template <Returns Wanted, class Record>
auto stand_in_for() {
  using T = std::remove_cvref_t<Record>;
  if constexpr (Wanted == Returns::kRange && kIsInstance<T, Records>) {
    return StandIn<std::vector<std::ranges::range_value_t<T>>>{};
  } else if constexpr (Wanted == Returns::kRange) {
    return StandIn<std::vector<T>>{};
  } else {
    return StandIn<std::conditional_t<Wanted == Returns::kRecord, T, int>>{};
  }
}

// Whether F has a single signature, with a result that would do.
template <class F, Returns Wanted>
concept DeclaresResult =
    Wanted != Returns::kBool && !std::is_void_v<typename SignatureOf<F>::result_type> &&
    (Wanted != Returns::kRange || std::ranges::input_range<typename SignatureOf<F>::result_type>);

// Returns the function for the engine to use: `f` itself, or a wrapper if it points to a data
// member. Stops the compilation, with advice, unless it takes a Record, returns what is wanted, and
// can travel.
template <Returns Wanted, class Record, class F>
decltype(auto) record_function(const F& f) {
  if constexpr (!Takes<F, Record>) {
    refuse_parameters<Wanted, Record, F>();
    if constexpr (DeclaresResult<F, Wanted>) {
      return StandIn<typename SignatureOf<F>::result_type>{};
    } else {
      return stand_in_for<Wanted, Record>();
    }
  } else {
    using Result = std::invoke_result_t<F&, CallArgument<F, Record>>;
    if constexpr (!check_result<Wanted, Result, F>()) {
      return stand_in_for<Wanted, Record>();
    } else if constexpr (std::is_member_object_pointer_v<F>) {
      return MemberAt<F>{__builtin_bit_cast(std::ptrdiff_t, f)};
    } else if constexpr (check_shippable<F>()) {
      return f;
    } else {
      return StandIn<Result>{};
    }
  }
}

// The key that an F gives for a record T, or that its stand-in does.
template <class F, class T>
using KeyOf = Owned<Plain<std::invoke_result_t<
    std::remove_cvref_t<decltype(record_function<Returns::kKey, const T&>(std::declval<F>()))>&,
    const T&>>>;

// ---- Functions that combine two values

// Stops the compilation, with advice, unless fold_into can add a Value to a Total with an F. It
// returns whether it can.
template <class Total, class Value, class F>
constexpr bool check_combines() {
  if constexpr (std::is_invocable_v<F&, Total&&, Value&&>) {
    using Result = std::invoke_result_t<F&, Total&&, Value&&>;
    if constexpr (!check_returns_total<F, Result>()) {
      return false;
    } else {
      constexpr bool kFits = CastsTo<Result, Total> || CastsTo<Owned<Plain<Result>>, Total>;
      static_assert(kFits,
                    "Iskra: this function must return the type of its first parameter, which is "
                    "shown as Total above. To get another type than the values have, use aggregate "
                    "or aggregate_by_key with a zero of that type.");
      return kFits;
    }
  } else if constexpr (std::is_invocable_v<F&, Total&, Value&&>) {
    return true;
  } else {
    constexpr bool kTakes = std::is_invocable_v<F&, Total&, Value&>;
    static_assert(kTakes,
                  "Iskra: this function must have two parameters, of the types that are shown as "
                  "Total and Value above. An operation by key passes two values, without the key.");
    return kTakes;
  }
}

// Returns the function with which the engine adds a Value to a Total, which is `f` itself. Stops
// the compilation, with advice, unless it can do that and can travel.
template <class Total, class Value, class F>
decltype(auto) combining_function(const F& f) {
  if constexpr (!check_combines<Total, Value, F>()) {
    return StandIn<Total>{};
  } else if constexpr (check_shippable<F>()) {
    return f;
  } else {
    return StandIn<Total>{};
  }
}

}  // namespace iskra::detail
