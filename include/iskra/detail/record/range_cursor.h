// Reads the range that a user's function returned into batches, and checks that its views do not
// dangle. The streams of flat_map and map_partitions each own a RangeCursor, on their task's
// thread.
#pragma once

#include <iskra/detail/record/views.h>
#include <iskra/function.h>

#include <optional>
#include <ranges>

namespace iskra::detail {

// An optional as a range of no or one element.
template <class T>
struct Maybe {
  T* begin() { return value ? &*value : nullptr; }
  T* end() { return value ? &*value + 1 : nullptr; }

  std::optional<T> value;
};

// Stops the compilation, with advice, unless the result R of a function can be read as a range. It
// returns whether R can. `Function` has the compiler repeat the advice for each function.
template <class R, class Function = void>
constexpr bool check_range() {
  constexpr bool kIsRange = IsOptional<std::remove_cvref_t<R>> || std::ranges::input_range<R>;
  static_assert(kIsRange,
                "Iskra: this function must return a range: a container, a view, a std::optional or "
                "an iskra::Generator. To return one record for each record, use map.");
  return kIsRange;
}

// What a function returned, as a range that can be held while it is read.
template <class R>
auto hold_range(R&& result) {
  if constexpr (IsOptional<std::remove_cvref_t<R>>) {
    return Maybe<typename std::remove_cvref_t<R>::value_type>{std::forward<R>(result)};
  } else if constexpr (std::is_lvalue_reference_v<R>) {
    return std::ranges::ref_view(result);
  } else {
    check_range<R>();
    return std::remove_cvref_t<R>(std::forward<R>(result));
  }
}

template <class R>
using HeldRange = decltype(hold_range(std::declval<R>()));
template <class R>
using RangeElement = Plain<std::ranges::range_value_t<HeldRange<R>>>;

// A range whose elements all exist once the function has returned.
template <class Range>
concept IsStored = IsSequence<Plain<Range>> || kIsInstance<Range, Maybe>;

// Checks that the range which a function returns does not read a destroyed copy.
template <class F, class T, class Range>
constexpr void check_range_function() {
  if constexpr (ReadsElsewhere<Range> && !ReadsPieces<Range>) {
    static_assert(!kCopiesRecord<F, T, CallResult<F, T>>,
                  "Iskra: this function takes its record by value and returns a view, which would "
                  "point into a destroyed copy. Take the record by const reference, or return "
                  "a container.");
  }
}

// Copies a range into batches, and can stop and resume in the middle. `Element` is the range's
// element, or that type with strings in the place of its views.
//
// A user's code runs at two points, and each has a guard: in the function, and for a lazy range
// also as each element is made. The function's call stays open until its range is read, since an
// element may be a piece of a text that the function split.
template <class Result, class Element, ViewGuard::Mode CallMode = ViewGuard::Mode::kOneRecord>
class RangeCursor {
  using Range = HeldRange<Result>;
  using Mode = ViewGuard::Mode;

  static constexpr bool kHasViews = kBorrows<RangeElement<Result>>;
  static constexpr bool kGuardsCall = kHasViews || ReadsElsewhere<Range>;
  static constexpr bool kGuardsElements = kHasViews && !IsStored<Range> && !IsPieces<Range>;
  // Views that stay in a batch can be overwritten by the next call; strings cannot.
  static constexpr bool kSamples = kBorrows<Element> && CallMode == Mode::kOneRecord;
  // Whether a text's words can be stored in a batch all at once. Such a range is not begun until it
  // turns out that they may not fit.
  static constexpr bool kFindsWords =
      std::is_base_of_v<Words, Range> && std::is_same_v<Element, std::string_view>;

 public:
  RangeCursor(const PlanNode& node, [[maybe_unused]] ViewGuard::Holds input_type)
      : call_guard_(&node, CallMode), element_guard_(&node, Mode::kIgnoresSplits) {
    for_each_guard([&](ViewGuard& guard) { guard.set_input_type(input_type); });
  }

  // Tells the guards which function returns the ranges. The function object must not move
  // afterwards.
  template <class F>
  void set_function(const F& function) {
    for_each_guard([&](ViewGuard& guard) { note_function(guard, function); });
  }

  [[nodiscard]] bool active() const { return at_.has_value() || (kFindsWords && is_unread_); }

  // Starts a batch. The views of the previous batch are no longer in use, so their copies are
  // freed.
  void start_batch() {
    for_each_guard([](ViewGuard& guard) { guard.release_copies(); });
    if constexpr (kSamples && kGuardsElements) element_guard_.start_sample();
    wants_sample_ = true;
  }
  void end_batch() {
    if constexpr (kSamples) for_each_guard([](ViewGuard& guard) { guard.check_sample(); });
  }
  // Whether so much text is copied that the batch should end before the next call.
  [[nodiscard]] bool is_full() const {
    if constexpr (kGuardsCall) return call_guard_.is_full();
    return false;
  }

  // Starts to read the range that `make()` returns for the record `input`. If the call has a guard,
  // `after(guard)` runs between the call and the check of its result.
  template <class Make, class After>
  void start([[maybe_unused]] const void* input, Make&& make, [[maybe_unused]] After&& after) {
    if constexpr (kGuardsCall) {
      range_.reset();
      for_each_guard([&](ViewGuard& guard) { guard.set_input(input); });
      if (kSamples && wants_sample_) [[unlikely]] {
        wants_sample_ = false;
        call_guard_.start_sample();
      }
      {
        const ViewGuard::Active active(&call_guard_);
        range_.emplace(hold_range(make()));
      }
      after(call_guard_);
      begin_checked(*range_);
    } else {
      at_.emplace(std::ranges::begin(range_.emplace(hold_range(make()))));
    }
  }
  template <class Make>
  void start(const void* input, Make&& make) {
    start(input, make, [](ViewGuard& /*guard*/) {});
  }

  // Adds `wrap(make)` to the batch for each element that fits, where `make()` gives the element. If
  // the elements are views, `wrap` must leave them as they are.
  template <class Filler, class Wrap>
  void drain(Filler& out, Wrap wrap) {
    if constexpr (kFindsWords) {
      if (std::exchange(is_unread_, false)) {
        const std::string_view text = range_->text();
        const auto find = [&](Element* first) {
          return find_words(text.data(), text.size(), first);
        };
        if (out.try_add_many(text.size() / 2 + 1 + kWordSlack, find)) return end_call();
        at_.emplace(text);
      }
    }
    auto at = std::move(*at_);
    const auto end = std::ranges::end(*range_);
    if constexpr (kGuardsElements) {
      const ViewGuard::Active active(&element_guard_);
      for (; out.has_room() && at != end; ++at) {
        out.add([&]() -> decltype(auto) { return wrap([&] { return checked_element(at); }); });
        if (element_guard_.is_busy()) [[unlikely]] {
          element_guard_.end_call();
          if (element_guard_.is_full()) out.close();
        }
      }
    } else {
      for (; out.has_room() && at != end; ++at) {
        out.add([&]() -> decltype(auto) {
          return wrap([&]() -> decltype(auto) { return element(at); });
        });
      }
    }
    if (out.has_room()) {
      at_.reset();
      end_call();
    } else {
      at_.emplace(std::move(at));
    }
  }

 private:
  using Iterator = std::ranges::iterator_t<Range>;

  template <class F>
  void for_each_guard([[maybe_unused]] F f) {
    if constexpr (kGuardsCall) f(call_guard_);
    if constexpr (kGuardsElements) f(element_guard_);
  }

  void end_call() {
    if constexpr (kGuardsCall) {
      if (call_guard_.is_busy()) call_guard_.end_call();
    }
  }

  void begin_checked(Range& range) {
    if constexpr (kIsInstance<Range, Maybe>) {
      check_returned_views(call_guard_, range.value);
    } else if constexpr (IsStored<Range> || IsPieces<Range>) {
      check_returned_views(call_guard_, range);
    } else if constexpr (ReadsPieces<Range>) {
      // Adaptors hide the pieces, which therefore ask the active guard for their text.
      const ViewGuard::Active active(&call_guard_);
      call_guard_.set_mode(Mode::kReturned);
      at_.emplace(std::ranges::begin(range));
      call_guard_.set_mode(CallMode);
      return;
    } else {
      check_source(call_guard_, range);
    }
    if constexpr (kFindsWords) {
      is_unread_ = true;
    } else if constexpr (kGuardsElements) {
      const ViewGuard::Active active(&element_guard_);
      at_.emplace(std::ranges::begin(range));
    } else {
      at_.emplace(std::ranges::begin(range));
    }
  }

  Element checked_element(Iterator& at) {
    element_guard_.set_mode(Mode::kOneRecord);
    RangeElement<Result> found = unowned_element(at);
    element_guard_.set_mode(Mode::kIgnoresSplits);
    check_returned_views(element_guard_, found, &call_guard_);
    if constexpr (std::is_same_v<Element, RangeElement<Result>>) {
      return found;
    } else {
      return own(std::move(found));
    }
  }

  static decltype(auto) unowned_element(Iterator& at) {
    if constexpr (std::ranges::view<Range> || std::ranges::borrowed_range<Range>) {
      return *at;  // The range does not own its elements, so they must not be moved from.
    } else {
      return std::ranges::iter_move(at);
    }
  }

  static decltype(auto) element(Iterator& at) {
    if constexpr (std::is_same_v<Element, RangeElement<Result>>) {
      return unowned_element(at);
    } else {
      return own(*at);
    }
  }

  [[no_unique_address]] GuardIf<kGuardsCall> call_guard_;
  [[no_unique_address]] GuardIf<kGuardsElements> element_guard_;
  bool wants_sample_ = false;
  bool is_unread_ = false;
  std::optional<Range> range_;
  std::optional<Iterator> at_;
};

}  // namespace iskra::detail
