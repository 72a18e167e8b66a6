// Takes text apart into std::string_views, and parses numbers. Any string will do: if a task's
// function returns pieces of a local or a temporary, Iskra keeps that text for as long as the
// pieces are needed. Any thread may call these functions, on the driver or in a task.
#pragma once

#include <iskra/detail/record/short_text.h>
#include <iskra/detail/record/view_guard.h>

#include <array>
#include <bit>
#include <charconv>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <limits>
#include <memory>
#include <ranges>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>

namespace iskra {
namespace detail {

// Returns a mask for the first min(size, 64) bytes of `text`, in which bit i is set if text[i] is
// not white space.
std::uint64_t word_bits(const char* text, std::size_t size);

// Stores all the words of a text, and returns their end. It may overwrite kWordSlack further views.
inline constexpr std::size_t kWordSlack = 8;
std::string_view* find_words(const char* text, std::size_t size, std::string_view* words);

// Throws the ParseError for a `text` that `parse` cannot read. The flags say whether an integer was
// wanted, and whether the number was only too large for its type.
[[noreturn]] void throw_not_a_number(std::string_view text, bool integer, bool out_of_range);

// Throws the ParseError for a `text` that has fewer than `wanted` fields.
[[noreturn]] void throw_too_few_fields(std::string_view text, char separator, std::size_t wanted);

// Whether an argument of the forwarded type Text is a temporary that owns its characters, such as a
// std::string that a call returned. Views into it would dangle at the end of the expression.
template <class Text>
concept IsTemporaryString = !std::is_reference_v<Text> && !std::is_trivially_destructible_v<Text>;

// The pieces of a temporary string, together with the text that they point into, so that the text
// lives as long as they do.
template <class Pieces>
struct WithText : Pieces {
  std::shared_ptr<const std::string> whole;
};

// Describes the object that holds `text`, from which the ViewGuard knows whether it will see that
// text being freed.
template <class Text>
[[gnu::always_inline]] inline TextOwner text_owner([[maybe_unused]] const Text& text) {
#ifdef __cpp_sized_deallocation
  constexpr auto kKind =
      std::is_same_v<Text, std::string> ? TextOwner::Kind::kString : TextOwner::Kind::kOther;
#else
  constexpr auto kKind = TextOwner::Kind::kHidden;
#endif
  if constexpr (std::is_trivially_destructible_v<Text>) {
    return {nullptr, kKind};
  } else {
    return {std::addressof(text), kKind};
  }
}

// Returns the pieces that `cut` makes of `text`, in a form that a task's function may return. A
// temporary string is moved to the heap, and kept with its pieces in a WithText. Any other text is
// reported to the task's ViewGuard, which copies it if it might not last.
template <class Text, class Cut>
[[gnu::always_inline]] inline auto pieces_of(Text&& text, Cut cut) {
  using Pieces = decltype(cut(std::string_view()));
  if constexpr (IsTemporaryString<Text>) {
    std::shared_ptr<const std::string> whole =
        keep_temporary(std::string(std::forward<Text>(text)));
    return WithText<Pieces>{cut(*whole), std::move(whole)};
  } else {
    return cut(ViewGuard::text_to_split(text, text_owner(text)));
  }
}

// Returns the first N - 1 fields of `whole`, and then the rest of it. Throws ParseError if it has
// fewer than N fields.
template <std::size_t N>
[[gnu::always_inline]] inline std::array<std::string_view, N> cut_fields(std::string_view whole,
                                                                         char separator) {
  std::array<std::string_view, N> fields;
  std::uint32_t places = first_places_of(whole, separator);
  std::size_t start = 0;
#pragma GCC unroll 8
  for (std::size_t i = 0; i + 1 < N; ++i, places &= places - 1) {
    const std::size_t stop = places != 0 ? std::countr_zero(places) : whole.find(separator, start);
    if (stop == std::string_view::npos) throw_too_few_fields(whole, separator, N);
    fields[i] = {whole.data() + start, stop - start};
    start = stop + 1;
  }
  fields[N - 1] = {whole.data() + start, whole.size() - start};
  return fields;
}

// Parses any number with std::from_chars, and also accepts a leading +. It is the general path of
// `parse`, for everything but a short run of digits. Throws ParseError as `parse` does.
template <class T>
T parse_any(std::string_view text) {
  const char* first = text.data();
  const char* const last = first + text.size();
  if (text.size() > 1 && text[0] == '+' && text[1] != '-') ++first;
  T value{};
  const auto [stop, error] = std::from_chars(first, last, value);
  if (error != std::errc{} || stop != last) [[unlikely]] {
    throw_not_a_number(text, std::is_integral_v<T>, error == std::errc::result_out_of_range);
  }
  return value;
}

}  // namespace detail

// The words of a text, as a forward range of std::string_view that finds them as it is read.
// split_words returns one. It does not own the text.
class Words : public std::ranges::view_interface<Words> {
 public:
  // A forward iterator over the words. It scans the text 64 bytes at a time.
  class Iterator {
   public:
    using value_type = std::string_view;     // NOLINT(readability-identifier-naming)
    using difference_type = std::ptrdiff_t;  // NOLINT(readability-identifier-naming)

    // Makes an iterator that belongs to no text.
    Iterator() = default;

    // Makes an iterator at the first word of `text`.
    explicit Iterator(std::string_view text) : text_(text) { ++*this; }

    // Returns the current word, as a view into the text.
    std::string_view operator*() const { return {text_.data() + start_, stop_ - start_}; }

    // Advances to the next word.
    Iterator& operator++() {
      start_ = next_edge();
      stop_ = next_edge();
      return *this;
    }

    // Advances to the next word, and returns the iterator as it was before.
    Iterator operator++(int) {
      const Iterator before = *this;
      ++*this;
      return before;
    }

    // Returns whether two iterators over the same text are at the same word.
    bool operator==(const Iterator& other) const { return start_ == other.start_; }

   private:
    friend class Words;

    // Returns the next offset at which a word starts or ends, or the size of the text if there is
    // none.
    std::size_t next_edge() {
      while (edges_ == 0) {
        if (scanned_ >= text_.size()) return text_.size();
        const std::uint64_t bits = detail::word_bits(&text_[scanned_], text_.size() - scanned_);
        edges_ = bits ^ ((bits << 1) | in_word_);
        in_word_ = bits >> 63;
        scanned_ += 64;
      }
      const std::size_t edge = scanned_ - 64 + static_cast<std::size_t>(std::countr_zero(edges_));
      edges_ &= edges_ - 1;
      return edge;
    }

    std::string_view text_;

    // The offset at which the next block of 64 bytes starts.
    std::size_t scanned_ = 0;

    // The current word runs from the offset `start_` up to `stop_`.
    std::size_t start_ = 0;
    std::size_t stop_ = 0;

    // A bit for each start or end of a word in the current block that has not been returned yet.
    std::uint64_t edges_ = 0;

    // It is 1 if the last byte of the current block belongs to a word, and otherwise 0.
    std::uint64_t in_word_ = 0;
  };

  // Makes a range without words.
  Words() = default;

  // Makes the range of the words of `text`, which must outlive it. Prefer split_words, which also
  // keeps a local or a temporary text alive when a task's function returns its words.
  explicit Words(std::string_view text) : text_(text) {}

  // Returns an iterator at the first word.
  [[nodiscard]] Iterator begin() const { return Iterator(detail::ViewGuard::text_to_read(text_)); }

  // Returns the iterator past the last word.
  [[nodiscard]] Iterator end() const {
    Iterator last;
    last.start_ = text_.size();
    return last;
  }

  // Returns the number of words. Each call scans the whole text.
  [[nodiscard]] std::size_t size() const {
    return static_cast<std::size_t>(std::ranges::distance(begin(), end()));
  }

  // Returns the whole text that the words are in.
  [[nodiscard]] const std::string_view& text() const { return text_; }

 private:
  std::string_view text_;
};

// The fields between the separators of a text, as a forward range of std::string_view that finds
// them as it is read. `split` returns one. It does not own the text.
class Fields : public std::ranges::view_interface<Fields> {
 public:
  // A forward iterator over the fields.
  class Iterator {
   public:
    using value_type = std::string_view;     // NOLINT(readability-identifier-naming)
    using difference_type = std::ptrdiff_t;  // NOLINT(readability-identifier-naming)

    // Makes an iterator that belongs to no text.
    Iterator() = default;

    // Makes an iterator at the field that begins at the offset `start`. An offset of one more than
    // the size of the text gives the end.
    Iterator(std::string_view text, char separator, std::size_t start)
        : text_(text), separator_(separator), start_(start) {
      find_stop();
    }

    // Returns the current field, without its separator, as a view into the text.
    std::string_view operator*() const { return {text_.data() + start_, stop_ - start_}; }

    // Advances to the next field.
    Iterator& operator++() {
      start_ = stop_ + 1;
      find_stop();
      return *this;
    }

    // Advances to the next field, and returns the iterator as it was before.
    Iterator operator++(int) {
      const Iterator before = *this;
      ++*this;
      return before;
    }

    // Returns whether two iterators over the same text are at the same field.
    bool operator==(const Iterator& other) const { return start_ == other.start_; }

   private:
    // Sets `stop_` to the end of the field that begins at `start_`: the next separator, or the end
    // of the text.
    void find_stop() {
      stop_ = start_;
      if (start_ < text_.size()) stop_ += detail::find_byte(text_.substr(start_), separator_);
    }

    std::string_view text_;
    char separator_ = 0;
    std::size_t start_ = 0;
    std::size_t stop_ = 0;
  };

  // Makes the range of an empty text, which has one empty field.
  Fields() = default;

  // Makes the range of the fields of `text`, which must outlive it. Prefer `split`, which also
  // keeps a local or a temporary text alive when a task's function returns its fields.
  Fields(std::string_view text, char separator) : text_(text), separator_(separator) {}

  // Returns an iterator at the first field.
  [[nodiscard]] Iterator begin() const {
    return {detail::ViewGuard::text_to_read(text_), separator_, 0};
  }

  // Returns the iterator past the last field.
  [[nodiscard]] Iterator end() const { return {text_, separator_, text_.size() + 1}; }

  // Returns the number of fields, which is one more than the number of separators. Each call scans
  // the whole text.
  [[nodiscard]] std::size_t size() const {
    return static_cast<std::size_t>(std::ranges::distance(begin(), end()));
  }

  // Returns the field at `index`, counted from 0. Each call scans from the start of the text, so
  // prefer split<N> for several fields. Throws ParseError if there is no such field.
  std::string_view operator[](std::size_t index) const {
    std::size_t seen = 0;
    for (const std::string_view field : *this) {
      if (seen++ == index) return field;
    }
    detail::throw_too_few_fields(text_, separator_, index + 1);
  }

  // Returns the whole text that the fields are in.
  [[nodiscard]] const std::string_view& text() const { return text_; }

 private:
  std::string_view text_;
  char separator_ = 0;
};

// Returns the words of `text` as Words, a range of std::string_view. A word is a run of bytes other
// than space, \t, \n, \v, \f and \r, and is never empty.
//
// The views point into `text`. For a temporary string, the result is a class derived from Words
// that keeps the text alive. A task's function may return the words of any string, even of a local
// one.
template <std::convertible_to<std::string_view> Text>
auto split_words(Text&& text) {
  return detail::pieces_of(std::forward<Text>(text),
                           [](std::string_view whole) { return Words(whole); });
}

// Returns the fields of `text` between each `separator` as Fields, a range of std::string_view.
// Empty fields count, so an empty text has one. Quotes mean nothing; Context::csv_file reads CSV.
//
// The views point into `text`. For a temporary string, the result is a class derived from Fields
// that keeps the text alive. A task's function may return the fields of any string, even of a local
// one.
template <std::convertible_to<std::string_view> Text>
auto split(Text&& text, char separator) {
  return detail::pieces_of(std::forward<Text>(text), [separator](std::string_view whole) {
    return Fields(whole, separator);
  });
}

// Returns exactly N fields of `text` as a std::array<std::string_view, N>. The last one is the rest
// of the text, with any further separators. Throws ParseError if there are fewer than N.
//
//   const auto [id, name] = iskra::split<2>(line, '\t');
//
// The views point into `text`. For a temporary string, the result is a class derived from the array
// that keeps the text alive.
template <std::size_t N, std::convertible_to<std::string_view> Text>
[[gnu::always_inline]] inline auto split(Text&& text, char separator) {
  static_assert(N > 0);
  if constexpr (detail::IsTemporaryString<Text>) {
    return detail::pieces_of(std::forward<Text>(text), [separator](std::string_view whole) {
      return detail::cut_fields<N>(whole, separator);
    });
  } else {
    return detail::cut_fields<N>(detail::ViewGuard::text_to_split(text, detail::text_owner(text)),
                                 separator);
  }
}

// Returns the decimal number that the whole of `text` spells, as an integer or floating-point T. A
// leading + is allowed, white space is not, and the locale plays no part. Throws a ParseError that
// quotes the text if it is not such a number, or if the number is out of the range of T.
template <class T>
  requires(std::is_arithmetic_v<T> && !std::is_same_v<T, bool>)
[[gnu::always_inline]] inline T parse(std::string_view text) {
  if constexpr (std::is_integral_v<T>) {
    constexpr auto kMost = static_cast<std::uint64_t>(std::numeric_limits<T>::max());
    std::uint64_t value = 0;
    if (detail::read_digits(text, value) && value <= kMost) [[likely]]
      return static_cast<T>(value);
  }
  return detail::parse_any<T>(text);
}

}  // namespace iskra

// The iterators of Words and Fields point into the text and not into the range, so they may outlive
// the range.
template <>
inline constexpr bool std::ranges::enable_borrowed_range<iskra::Words> = true;
template <>
inline constexpr bool std::ranges::enable_borrowed_range<iskra::Fields> = true;

// The size() of Words and Fields scans the text, so range algorithms must not take it to be cheap.
template <>
inline constexpr bool std::ranges::disable_sized_range<iskra::Words> = true;
template <>
inline constexpr bool std::ranges::disable_sized_range<iskra::Fields> = true;

// With std::tuple_element below, this lets a structured binding take apart what split<N> returns
// for a temporary string.
template <std::size_t N>
struct std::tuple_size<iskra::detail::WithText<std::array<std::string_view, N>>>
    : std::integral_constant<std::size_t, N> {};
template <std::size_t Index, std::size_t N>
struct std::tuple_element<Index, iskra::detail::WithText<std::array<std::string_view, N>>>
    : std::type_identity<std::string_view> {};
