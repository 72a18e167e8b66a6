// Whole-word loads for keys, fields and numbers. Their lengths vary at random, so a loop over
// their bytes would mispredict its end every time.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace iskra::detail {

// A load may pass the end of a text as long as it stays in the page of the text's first byte, which
// is mapped. Padding cannot take the place of this rule, because most texts are users' own strings.
// Every build applies it alike: only the load itself, in load_past_end, is hidden from sanitizers.
inline bool is_within_page(const char* at, std::size_t size) {
  constexpr std::uintptr_t kSmallestPage = 4096;
  return reinterpret_cast<std::uintptr_t>(at) % kSmallestPage <= kSmallestPage - size;
}

// The Word at `at`, for which is_within_page holds.
template <class Word>
__attribute__((no_sanitize("address", "thread"))) inline Word load_past_end(const char* at) {
  struct [[gnu::packed, gnu::may_alias]] Unaligned {
    Word word;
  };
  asm("" : "+r"(at));  // Hides from the optimiser which object this is, and so how long it is.
  return reinterpret_cast<const Unaligned*>(at)->word;
}

// The first sizeof(Word) bytes of a text that is not empty. Those past its end are unspecified.
template <class Word>
Word load_word(std::string_view text) {
  if (is_within_page(text.data(), sizeof(Word))) [[likely]] {
    return load_past_end<Word>(text.data());
  }
  Word padded{};
  std::memcpy(&padded, text.data(), std::min(text.size(), sizeof padded));
  return padded;
}

// Returns the index of the first `byte` in the text, or the text's size if there is none.
inline std::size_t find_byte(std::string_view text, char byte) {
#ifdef __SSE2__
  using Lanes = char __attribute__((vector_size(16)));
  if (text.empty()) return 0;
  const auto found = static_cast<unsigned>(
      __builtin_ia32_pmovmskb128(reinterpret_cast<Lanes>(load_word<Lanes>(text) == byte)));
  if (found != 0) return std::min<std::size_t>(std::countr_zero(found), text.size());
#endif
  return std::min(text.find(byte), text.size());
}

// Returns a mask in which bit i is set if text[i] is `byte`. It looks at 32 bytes at most, and may
// look at none, so the caller must search the text after the last set bit in another way.
inline std::uint32_t first_places_of([[maybe_unused]] std::string_view text,
                                     [[maybe_unused]] char byte) {
#ifdef __SSE2__
  using Lanes = char __attribute__((vector_size(16)));
  if (const char* at = text.data(); !text.empty() && is_within_page(at, 2 * sizeof(Lanes)))
      [[likely]] {
    const auto places = [&](std::size_t start) {
      const auto lanes = load_past_end<Lanes>(at + start);
      return static_cast<std::uint32_t>(
          __builtin_ia32_pmovmskb128(reinterpret_cast<Lanes>(lanes == byte)));
    };
    const std::uint64_t inside = (std::uint64_t{1} << std::min<std::size_t>(text.size(), 32)) - 1;
    return (places(0) | places(sizeof(Lanes)) << 16) & static_cast<std::uint32_t>(inside);
  }
#endif
  return 0;
}

// The value of the first `count` bytes of `word`, from 1 to 8, as decimal digits. If one is no
// digit, it sets bits in `bad`.
inline std::uint64_t digits_value(std::uint64_t word, std::size_t count, std::uint64_t& bad) {
  word = (word ^ 0x3030303030303030) << (64 - 8 * count);
  bad |= (word | (word + 0x0606060606060606)) & 0xF0F0F0F0F0F0F0F0;
  // Neighbours join into numbers of two digits, then of four, then of eight.
  word = (word * (1 + (10 << 8)) >> 8) & 0x00FF00FF00FF00FF;
  word = (word * (1 + (100 << 16)) >> 16) & 0x0000FFFF0000FFFF;
  return word * (1 + (std::uint64_t{10000} << 32)) >> 32;
}

// Reads a text of 1 to 16 digits and nothing else. Returns false for any other.
[[gnu::always_inline]] inline bool read_digits(std::string_view text, std::uint64_t& value) {
  const std::size_t size = text.size();
  if (size == 0 || size > 16) return false;
  std::uint64_t bad = 0;
  value = digits_value(load_word<std::uint64_t>(text), size > 8 ? size - 8 : size, bad);
  if (size > 8) {
    value =
        value * 100'000'000 + digits_value(load_word<std::uint64_t>(text.substr(size - 8)), 8, bad);
  }
  return bad == 0;
}

}  // namespace iskra::detail
