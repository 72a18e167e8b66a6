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

// A load may pass either end of a text as long as it stays in a page that holds some of the text,
// and so is mapped. Padding cannot take the place of this rule, because most texts are users' own
// strings. Every build applies it alike: only the load itself, in load_past_end, is hidden from
// sanitizers.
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

// Sixteen bytes that are compared or moved at once.
using ByteLanes = signed char __attribute__((vector_size(16)));

// Returns a mask in which bit i is set if lane i of a comparison's result is true.
inline std::uint32_t lane_bits(ByteLanes matches) {
#ifdef __SSE2__
  using Chars = char __attribute__((vector_size(16)));
  return static_cast<std::uint32_t>(__builtin_ia32_pmovmskb128(reinterpret_cast<Chars>(matches)));
#else
  // The product gathers the top bit of each byte in its own top byte.
  using Halves = std::uint64_t __attribute__((vector_size(16)));
  const Halves bits = (reinterpret_cast<Halves>(matches) & 0x8080808080808080) * 0x2040810204081;
  return static_cast<std::uint32_t>(bits[0] >> 56 | bits[1] >> 56 << 8);
#endif
}

// Returns the index of the first `byte` in the text, or the text's size if there is none.
inline std::size_t find_byte(std::string_view text, char byte) {
  if (text.empty()) return 0;
  const std::uint32_t found =
      lane_bits(load_word<ByteLanes>(text) == static_cast<signed char>(byte));
  if (found != 0) return std::min<std::size_t>(std::countr_zero(found), text.size());
  return std::min(text.find(byte), text.size());
}

// Returns a mask in which bit i is set if text[i] is `byte`. It looks at 32 bytes at most, and may
// look at none, so the caller must search the text after the last set bit in another way.
inline std::uint32_t first_places_of(std::string_view text, char byte) {
  if (text.empty() || !is_within_page(text.data(), 2 * sizeof(ByteLanes))) [[unlikely]]
    return 0;
  const auto places = [&](std::size_t start) {
    return lane_bits(load_past_end<ByteLanes>(text.data() + start) ==
                     static_cast<signed char>(byte));
  };
  const std::uint64_t inside = (std::uint64_t{1} << std::min<std::size_t>(text.size(), 32)) - 1;
  return (places(0) | places(sizeof(ByteLanes)) << 16) & static_cast<std::uint32_t>(inside);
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

#ifdef __SSE2__
// Does what read_digits does, for the last `count` of the 16 bytes at `at`, for which
// is_within_page holds.
[[gnu::always_inline]] inline bool read_last_digits(const char* at, std::size_t count,
                                                    std::uint64_t& value) {
  using Bytes = unsigned char __attribute__((vector_size(16)));
  using Pairs = unsigned short __attribute__((vector_size(16)));
  using Shorts = short __attribute__((vector_size(16)));
  using Halves = std::uint64_t __attribute__((vector_size(16)));
  alignas(32) static constexpr std::uint64_t kMasks[4] = {0, 0, ~0ULL,
                                                          ~0ULL};  // NOLINT(*-c-arrays)
  const Bytes digits = (load_past_end<Bytes>(at) ^ '0') &
                       load_past_end<Bytes>(reinterpret_cast<const char*>(kMasks) + count);
  const auto twos =
      reinterpret_cast<Shorts>(reinterpret_cast<Pairs>(digits) * (1 + (10 << 8)) >> 8);
  const auto fours = __builtin_ia32_pmaddwd128(twos, Shorts{100, 1, 100, 1, 100, 1, 100, 1});
  const auto eights = __builtin_ia32_pmaddwd128(__builtin_ia32_packssdw128(fours, fours),
                                                Shorts{10000, 1, 10000, 1, 10000, 1, 10000, 1});
  const std::uint64_t both = reinterpret_cast<Halves>(eights)[0];
  value = (both & 0xFFFFFFFF) * 100'000'000 + (both >> 32);
  // Only a byte above 9 has its top bit set before or after this addition.
  return lane_bits(reinterpret_cast<ByteLanes>(digits | (digits + 118))) == 0;
}
#endif

// Reads a text of 1 to 16 digits and nothing else. It may return false even for such a text.
[[gnu::always_inline]] inline bool read_digits(std::string_view text, std::uint64_t& value) {
  const std::size_t size = text.size();
#ifdef __SSE2__
  const auto start = reinterpret_cast<std::uintptr_t>(text.data()) + size - 16;
  const auto* const at = reinterpret_cast<const char*>(start);  // NOLINT(performance-no-int-to-ptr)
  return size - 1 < 16 && is_within_page(at, 16) && read_last_digits(at, size, value);
#else
  std::uint64_t bad = 0;
  if (size - 1 < 8) {
    value = digits_value(load_word<std::uint64_t>(text), size, bad);
  } else if (size - 9 < 8) {
    std::uint64_t first = 0;
    std::uint64_t last = 0;
    std::memcpy(&first, text.data(), sizeof first);
    std::memcpy(&last, text.data() + size - sizeof last, sizeof last);
    value = digits_value(first, size - 8, bad) * 100'000'000 + digits_value(last, 8, bad);
  } else {
    return false;
  }
  return bad == 0;
#endif
}

}  // namespace iskra::detail
