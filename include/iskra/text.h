// Takes text apart into views. Any string will do: if a task's function returns pieces of a local
// or a temporary, Iskra keeps that text for as long as the pieces are needed.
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

// Bit i is set if text[i] belongs to a word, for the first min(size, 64) bytes.
std::uint64_t word_bits(const char* text, std::size_t size);

[[noreturn]] void throw_not_a_number(std::string_view text, bool integer, bool out_of_range);
[[noreturn]] void throw_too_few_fields(std::string_view text, char separator, std::size_t wanted);

// A string, of any allocator, that ends with the expression that names it.
template <class Text>
concept IsTemporaryString = !std::is_reference_v<Text> && !std::is_trivially_destructible_v<Text>;

// The pieces of a temporary string, which they keep alive.
template <class Pieces>
struct WithText : Pieces {
  std::shared_ptr<const std::string> whole;
};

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

// What `cut` makes of the text, in a form that is safe to use and to return.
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

// The words of a text; see split_words.
class Words : public std::ranges::view_interface<Words> {
 public:
  class Iterator {
   public:
    using value_type = std::string_view;     // NOLINT(readability-identifier-naming)
    using difference_type = std::ptrdiff_t;  // NOLINT(readability-identifier-naming)

    Iterator() = default;
    explicit Iterator(std::string_view text) : text_(text) { ++*this; }

    std::string_view operator*() const { return {text_.data() + start_, stop_ - start_}; }
    Iterator& operator++() {
      start_ = next_edge();
      stop_ = next_edge();
      return *this;
    }
    Iterator operator++(int) {
      const Iterator before = *this;
      ++*this;
      return before;
    }
    bool operator==(const Iterator& other) const { return start_ == other.start_; }

   private:
    friend class Words;

    // The next place where a word starts or ends; past the last, the size of the text.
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
    std::size_t scanned_ = 0;
    std::size_t start_ = 0;
    std::size_t stop_ = 0;
    std::uint64_t edges_ = 0;
    std::uint64_t in_word_ = 0;
  };

  Words() = default;
  explicit Words(std::string_view text) : text_(text) {}

  [[nodiscard]] Iterator begin() const { return Iterator(detail::ViewGuard::text_to_read(text_)); }
  [[nodiscard]] Iterator end() const {
    Iterator last;
    last.start_ = text_.size();
    return last;
  }
  [[nodiscard]] std::size_t size() const {
    return static_cast<std::size_t>(std::ranges::distance(begin(), end()));
  }

  // All of the text that the words are in.
  [[nodiscard]] const std::string_view& text() const { return text_; }

 private:
  std::string_view text_;
};

// The fields of a text; see split. `size` and `[]` walk from the start.
class Fields : public std::ranges::view_interface<Fields> {
 public:
  class Iterator {
   public:
    using value_type = std::string_view;     // NOLINT(readability-identifier-naming)
    using difference_type = std::ptrdiff_t;  // NOLINT(readability-identifier-naming)

    Iterator() = default;
    Iterator(std::string_view text, char separator, std::size_t start)
        : text_(text), separator_(separator), start_(start) {
      find_stop();
    }

    std::string_view operator*() const { return {text_.data() + start_, stop_ - start_}; }
    Iterator& operator++() {
      start_ = stop_ + 1;
      find_stop();
      return *this;
    }
    Iterator operator++(int) {
      const Iterator before = *this;
      ++*this;
      return before;
    }
    bool operator==(const Iterator& other) const { return start_ == other.start_; }

   private:
    void find_stop() {
      stop_ = start_;
      if (start_ < text_.size()) stop_ += detail::find_byte(text_.substr(start_), separator_);
    }

    std::string_view text_;
    char separator_ = 0;
    std::size_t start_ = 0;
    std::size_t stop_ = 0;
  };

  Fields() = default;
  Fields(std::string_view text, char separator) : text_(text), separator_(separator) {}

  [[nodiscard]] Iterator begin() const {
    return {detail::ViewGuard::text_to_read(text_), separator_, 0};
  }
  [[nodiscard]] Iterator end() const { return {text_, separator_, text_.size() + 1}; }
  [[nodiscard]] std::size_t size() const {
    return static_cast<std::size_t>(std::ranges::distance(begin(), end()));
  }

  // Throws ParseError if there is no such field.
  std::string_view operator[](std::size_t index) const {
    std::size_t seen = 0;
    for (const std::string_view field : *this) {
      if (seen++ == index) return field;
    }
    detail::throw_too_few_fields(text_, separator_, index + 1);
  }

  // All of the text that the fields are in.
  [[nodiscard]] const std::string_view& text() const { return text_; }

 private:
  std::string_view text_;
  char separator_ = 0;
};

// The maximal runs of bytes other than space and \t \n \v \f \r, as Words.
template <std::convertible_to<std::string_view> Text>
auto split_words(Text&& text) {
  return detail::pieces_of(std::forward<Text>(text),
                           [](std::string_view whole) { return Words(whole); });
}

// The fields between separators, empty ones included, as Fields.
template <std::convertible_to<std::string_view> Text>
auto split(Text&& text, char separator) {
  return detail::pieces_of(std::forward<Text>(text), [separator](std::string_view whole) {
    return Fields(whole, separator);
  });
}

// Exactly N fields, as a std::array of views, of which the last is the rest of the text. Throws
// ParseError if there are fewer: `auto [id, name] = iskra::split<2>(line, '\t');`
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

// The decimal number that the whole text spells. Throws ParseError, with the text, otherwise.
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

template <>
inline constexpr bool std::ranges::enable_borrowed_range<iskra::Words> = true;
template <>
inline constexpr bool std::ranges::enable_borrowed_range<iskra::Fields> = true;
template <>
inline constexpr bool std::ranges::disable_sized_range<iskra::Words> = true;
template <>
inline constexpr bool std::ranges::disable_sized_range<iskra::Fields> = true;

template <std::size_t N>
struct std::tuple_size<iskra::detail::WithText<std::array<std::string_view, N>>>
    : std::integral_constant<std::size_t, N> {};
template <std::size_t Index, std::size_t N>
struct std::tuple_element<Index, iskra::detail::WithText<std::array<std::string_view, N>>>
    : std::type_identity<std::string_view> {};
