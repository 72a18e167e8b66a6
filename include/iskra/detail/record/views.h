// Finds the views in what a user's function returns, and has a ViewGuard check them.
#pragma once

#include <iskra/codec.h>
#include <iskra/detail/record/aggregate_fields.h>
#include <iskra/detail/record/footprint.h>
#include <iskra/detail/record/view_guard.h>
#include <iskra/function.h>
#include <iskra/text.h>

#include <ranges>
#include <span>

namespace iskra::detail {

template <class T>
concept IsPieces = std::is_base_of_v<Words, T> || std::is_base_of_v<Fields, T>;

template <class T>
inline constexpr bool kIsSpan = false;
template <class T, std::size_t Extent>
inline constexpr bool kIsSpan<std::span<T, Extent>> = true;

template <class T>
concept IsCString = std::is_same_v<T, const char*> || std::is_same_v<T, char*>;

template <class T>
struct BorrowsTest;

// A plain struct without ISKRA_RECORD may hold views on its way from one function to the next.
template <class T>
constexpr bool is_struct_of_views() {
  if constexpr (IsRecord<T> || HasCodec<T>) {
    return false;
  } else {
    return has_field_that<T, BorrowsTest>();
  }
}

template <class T>
using ViewOrStructOfViewsTest =
    std::bool_constant<BorrowsTest<T>::value || is_struct_of_views<T>()>;

// Whether T is a class that cannot be taken apart, and that may hold views. That is either a plain
// struct with a base in which a view can be detected, or a trivially copyable class that is not
// plain data, and so may hold a pointer.
template <class T>
constexpr bool may_hide_views() {
  constexpr std::size_t kMostSearchedBytes = 1024;
  // NOLINTNEXTLINE(bugprone-branch-clone): a condition may be evaluated only if the earlier fail.
  if constexpr (!std::is_class_v<T> || HasCodec<T> || IsPieces<T> || kIsSpan<T>) {
    return false;
  } else if constexpr (sizeof(T) < sizeof(std::string_view) || sizeof(T) > kMostSearchedBytes ||
                       alignof(T) < alignof(std::string_view) || is_struct_of_views<T>()) {
    return false;
  } else if constexpr (std::is_trivially_copyable_v<T>) {
    return !PlainData<T>;
  } else {
    return has_base_and_element_that<T, ViewOrStructOfViewsTest>();
  }
}

template <class T>
using DirectlyBorrowsTest =
    std::bool_constant<std::is_same_v<T, std::string_view> || IsPieces<T> || kIsSpan<T> ||
                       IsCString<T> || is_struct_of_views<T>() || may_hide_views<T>()>;

// Whether a T holds views, in any form that `for_each_view` finds.
template <class T>
inline constexpr bool kBorrows = contains<DirectlyBorrowsTest, Plain<T>>();

// Whether a field of a plain struct holds views. It does not look into further plain structs, so
// that the test ends for a struct that holds a vector of its own type.
template <class T>
struct BorrowsTest : std::bool_constant<kHasView<T> || IsPieces<T> || kIsSpan<T>> {};

// Where a span or a C string starts. It can be checked, but not moved to a copy.
struct BorrowedAddress {
  const void* address;
};

// The bytes of an object for which `may_hide_views` holds.
struct HiddenViews {
  std::span<char> bytes;
  bool owns_memory;
};

// Calls `visit` with each view in the value: a std::string_view&, a BorrowedAddress or a
// HiddenViews. `visit` may point a string_view at an equal text, which is safe even for the keys of
// a set.
template <class T, class Visit>
void for_each_view(const T& value, Visit&& visit) {
  if constexpr (std::is_same_v<T, std::string_view>) {
    visit(const_cast<std::string_view&>(value));
  } else if constexpr (IsPieces<T>) {
    for_each_view(value.text(), visit);
  } else if constexpr (kIsInstance<T, WithText>) {
    for (const std::string_view& piece : value) for_each_view(piece, visit);
  } else if constexpr (is_struct_of_views<T>()) {
    tie_fields(value, [&](const auto&... field) { (for_each_view(field, visit), ...); });
  } else if constexpr (kIsSpan<T>) {
    if (!value.empty()) visit(BorrowedAddress{value.data()});
  } else if constexpr (IsCString<T>) {
    if (value != nullptr) visit(BorrowedAddress{value});
  } else if constexpr (may_hide_views<T>()) {
    auto* const bytes = reinterpret_cast<char*>(const_cast<T*>(std::addressof(value)));
    visit(HiddenViews{{bytes, sizeof value}, !std::is_trivially_copyable_v<T>});
  } else if constexpr (kBorrows<T>) {
    for_each_part(value, [&](const auto& part) { for_each_view(part, visit); });
  }
}

// Calls `visit` with the text of each string in the value.
template <class T, class Visit>
void for_each_text(const T& value, Visit&& visit) {
  if constexpr (IsText<T>) {
    visit(std::string_view(value));
  } else if constexpr (!std::is_trivially_destructible_v<T>) {
    for_each_part(value, [&](const auto& part) { for_each_text(part, visit); });
  }
}

inline void rescue_view(ViewGuard& guard, std::string_view& view, ViewGuard* outer) {
  if (!guard.is_in_input(view)) view = guard.rescue(view, outer);
}
inline void rescue_view(ViewGuard& guard, BorrowedAddress view, ViewGuard* outer) {
  if (outer != nullptr) outer->check_alive(view.address);
  guard.check_alive(view.address);
}
inline void rescue_view(ViewGuard& guard, HiddenViews object, ViewGuard* outer) {
  guard.rescue_hidden(object.bytes, object.owns_memory, outer);
}

template <class T>
[[gnu::noinline]] void rescue_views(ViewGuard& guard, const T& result, ViewGuard* outer) {
  for_each_view(result, [&](auto&& view) { rescue_view(guard, view, outer); });
}

inline bool is_on(ViewGuard::Stack stack, std::string_view view) {
  return stack.holds(view.data());
}
inline bool is_on(ViewGuard::Stack stack, BorrowedAddress view) {
  return stack.holds(view.address);
}
inline bool is_on(ViewGuard::Stack /*stack*/, HiddenViews /*object*/) { return false; }

// Points the pieces in a call's result at their copies, or throws UsageError for a view whose text
// is gone. Returns false if the guard has nothing to do for this call. `stack` is the guard's.
template <class T>
[[gnu::always_inline]] inline bool check_returned_views(ViewGuard& guard, ViewGuard::Stack stack,
                                                        T& result, ViewGuard* outer = nullptr) {
  bool needed = guard.is_busy() || (outer != nullptr && outer->is_busy());
  for_each_view(result, [&](const auto& view) { needed |= is_on(stack, view); });
  if (needed) [[unlikely]]
    rescue_views(guard, result, outer);
  return needed;
}
template <class T>
[[gnu::always_inline]] inline bool check_returned_views(ViewGuard& guard, T& result,
                                                        ViewGuard* outer = nullptr) {
  return check_returned_views(guard, guard.stack(), result, outer);
}

// Whether the text lies in one of the record's strings. It does not search large containers, since
// doing so for each of their elements would take longer than copying those.
template <class T>
bool record_holds(const T& record, std::string_view text) {
  constexpr std::size_t kMostSearched = 16;
  if constexpr (IsText<T>) {
    return lies_in(text, record);
  } else if constexpr (kHasPayload<Plain<T>>) {
    if constexpr (IsContainer<T>) {
      if (record.size() > kMostSearched) return false;
    }
    bool found = false;
    for_each_part(record, [&](const auto& part) { found = found || record_holds(part, text); });
    return found;
  } else {
    return false;
  }
}

template <class T>
using TextTest = std::bool_constant<IsText<T>>;

// Returns the argument of ViewGuard::set_input_type for records of type T.
template <class T>
constexpr ViewGuard::Holds input_type() {
  if constexpr (std::is_same_v<T, std::string>) {
    return nullptr;
  } else {
    return [](const void* record, std::string_view text) {
      return record_holds(*static_cast<const T*>(record), text);
    };
  }
}

// Tells the active guard that the strings of this object last, and returns the object.
template <class T>
const T& lasting(const T& object) {
  if constexpr (contains<TextTest, T>()) {
    ViewGuard::note_lasting(std::addressof(object), [](const void* held, std::string_view text) {
      return record_holds(*static_cast<const T*>(held), text);
    });
  }
  return object;  // NOLINT(bugprone-return-const-ref-from-parameter): it is no temporary.
}

// The parameters of a function, or none if it is generic or overloaded.
template <class F>
constexpr auto known_parameters(const F* /*function*/) {
  if constexpr (requires { parameters_of(&F::operator()); }) {
    return decltype(parameters_of(&F::operator())){};
  } else {
    return TypeList<>{};
  }
}
template <auto Function>
  requires std::is_pointer_v<decltype(Function)>
constexpr auto known_parameters(const Named<Function>* /*function*/) {
  return decltype(parameters_of(Function)){};
}

// Whether there is a parameter at this place, and it cannot change its argument.
template <class... A>
constexpr bool only_reads(TypeList<A...> /*parameters*/, std::size_t index) {
  constexpr std::array kReads{
      (std::is_const_v<std::remove_reference_t<A>> || std::is_same_v<A, std::string_view>)...,
      false};
  return kReads[std::min(index, sizeof...(A))];
}

// Whether the text lies in a value that is bound to the function, and that the function only reads.
// An operation may bind the user's function to one of its own, so nested functions are searched
// too.
template <class F>
bool function_holds(const F& /*function*/, std::string_view /*text*/) {
  return false;
}
template <class F, class... Values>
bool function_holds(const Bound<F, Values...>& bound, [[maybe_unused]] std::string_view text) {
  [[maybe_unused]] const auto holds = [&]<class Value>(const Value& value, bool is_only_read) {
    if constexpr (kIsInstance<Value, Bound>) {
      return function_holds(value, text);
    } else {
      return is_only_read && record_holds(value, text);
    }
  };
  using Parameters = decltype(known_parameters(static_cast<const F*>(nullptr)));
  return [&]<std::size_t... Index>(std::index_sequence<Index...>) {
    return (holds(std::get<Index>(bound.values).value, only_reads(Parameters{}, Index)) || ...);
  }(std::index_sequence_for<Values...>{});
}

// Tells the guard of the function's bound values. The function object must not move afterwards.
template <class F>
void note_function([[maybe_unused]] ViewGuard& guard, [[maybe_unused]] const F& function) {
  if constexpr (kIsInstance<F, Bound>) {
    guard.set_function(std::addressof(function), [](const void* held, std::string_view text) {
      return function_holds(*static_cast<const F*>(held), text);
    });
  }
}

// The range that lies under all of a range's adaptors.
template <class Range>
constexpr auto source_of() {
  if constexpr (std::ranges::view<Range> && requires(Range range) { std::move(range).base(); } &&
                !kIsInstance<Range, std::ranges::ref_view>) {
    return source_of<std::remove_cvref_t<decltype(std::declval<Range>().base())>>();
  } else {
    return std::type_identity<Range>{};
  }
}
template <class Range>
using SourceOf = typename decltype(source_of<Range>())::type;

template <class Range>
concept ReadsPieces = IsPieces<SourceOf<Range>>;
// Whether the range reads what it does not own.
template <class Range>
concept ReadsElsewhere =
    ReadsPieces<Range> || (std::ranges::borrowed_range<SourceOf<Range>> &&
                           !kIsInstance<SourceOf<Range>, std::ranges::iota_view>);

// Throws UsageError if what a returned range reads is gone. Pieces check themselves as they start.
template <class Range>
void check_source(ViewGuard& guard, const Range& range) {
  if constexpr (kIsInstance<Range, std::ranges::ref_view>) {
    const void* const source = std::addressof(range.base());
    if (guard.is_busy() || guard.is_on_stack(source)) guard.check_alive(source);
  } else if constexpr (std::ranges::view<Range> && requires { range.base(); }) {
    check_source(guard, range.base());
  } else if constexpr (std::ranges::borrowed_range<Range> &&
                       std::ranges::contiguous_range<const Range>) {
    if (!std::ranges::empty(range)) guard.check_alive(std::ranges::data(range));
  }
}

// Takes the place of a ViewGuard in an operator whose function cannot return views.
struct NoGuard {
  NoGuard(const PlanNode* /*node*/, ViewGuard::Mode /*mode*/) {}
};
template <bool Needed>
using GuardIf = std::conditional_t<Needed, ViewGuard, NoGuard>;

// Calls `call` under the guard, in a stack frame of its own. That keeps the call's locals apart
// from those of its caller, which may hold its arguments.
template <class Call>
[[gnu::noinline]] Plain<std::invoke_result_t<Call&>> call_in_own_stack_frame(ViewGuard& guard,
                                                                             Call& call) {
  const ViewGuard::Active active(&guard);
  return call();
}

// What `call` returns, with strings in the place of its views.
template <class Call>
decltype(auto) owned_result(Call&& call, ViewGuard::Mode mode = ViewGuard::Mode::kOneRecord) {
  if constexpr (kHasView<Plain<std::invoke_result_t<Call&>>>) {
    ViewGuard guard(nullptr, mode);
    auto result = call_in_own_stack_frame(guard, call);
    check_returned_views(guard, result);
    return own(std::move(result));
  } else {
    return call();
  }
}

}  // namespace iskra::detail
