// Highway includes this file once for each kind of vector instructions, in a namespace of its own.
// Only its headers are used, because its library takes 3 ms at the start of every process.
#include "core/record/byte_scan.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

// Highway's other versions would gain nothing, and take long to compile.
#define HWY_DISABLED_TARGETS \
  (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE4 | HWY_NEON | HWY_EMU128 | HWY_SCALAR))
#define HWY_DISABLE_PCLMUL_AES
#define HWY_IS_DEBUG_BUILD 0
#define HWY_TARGET_INCLUDE "core/record/byte_scan.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace iskra::detail::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Bytes = hn::CappedTag<std::uint8_t, kScanBytes>;

struct IsBlank {
  static HWY_INLINE hn::Mask<Bytes> test(hn::Vec<Bytes> bytes) {
    const Bytes tag;
    // \t, \n, \v, \f and \r are 9 to 13.
    const auto beyond = hn::SaturatedSub(hn::Sub(bytes, hn::Set(tag, '\t')), hn::Set(tag, 4));
    return hn::Or(hn::Eq(bytes, hn::Set(tag, ' ')), hn::Eq(beyond, hn::Zero(tag)));
  }
};

struct EndsLine {
  static HWY_INLINE hn::Mask<Bytes> test(hn::Vec<Bytes> bytes) {
    const Bytes tag;
    return hn::Or(hn::Eq(bytes, hn::Set(tag, '\n')), hn::Eq(bytes, hn::Set(tag, '\r')));
  }
};

// Bit i says whether text[i] is of the class.
template <class Class>
HWY_INLINE std::uint64_t bits_of(const char* text) {
  const Bytes tag;
  std::uint64_t bits = 0;
#pragma GCC unroll 4
  for (std::size_t at = 0; at < kScanBytes; at += hn::MaxLanes(tag)) {
    std::uint64_t part = 0;
    const auto bytes = hn::LoadU(tag, reinterpret_cast<const std::uint8_t*>(text) + at);
    hn::StoreMaskBits(tag, Class::test(bytes), reinterpret_cast<std::uint8_t*>(&part));
    bits |= part << at;
  }
  return bits;
}

// Calls `store` with each set bit's index, in groups of `Group` calls. The surplus calls of the
// last group get any index. That is cheaper than a loop whose end is mispredicted.
template <int Group, class Out, class Store>
HWY_INLINE Out* for_each_bit(std::uint64_t bits, Out* out, Store store) {
  Out* const end = out + std::popcount(bits);
  do {
#pragma GCC unroll 16
    for (int i = 0; i < Group; ++i) {
      store(out[i], std::countr_zero(bits));
      bits &= bits - 1;
    }
    out += Group;
  } while (bits != 0);
  return end;
}

std::uint32_t* find_line_ends(const char* text, std::size_t start, std::size_t end,
                              std::uint32_t* offsets) {
  for (auto at = static_cast<std::uint32_t>(start); at < end; at += kScanBytes) {
    std::uint64_t bits = bits_of<EndsLine>(text + at);
    if (end - at < kScanBytes) bits &= (std::uint64_t{1} << (end - at)) - 1;
    std::uint32_t* const after = offsets + std::popcount(bits);
    // Most blocks have few line ends, and the rest mostly have fewer than eight.
    offsets[0] = at + std::countr_zero(bits);
    bits &= bits - 1;
    offsets[1] = at + std::countr_zero(bits);
    bits &= bits - 1;
    if (bits != 0) {
      for_each_bit<4>(bits, offsets + 2, [at](std::uint32_t& out, int bit) { out = at + bit; });
    }
    offsets = after;
  }
  return offsets;
}

HWY_INLINE std::uint64_t inline_word_bits(const char* text, std::size_t size) {
  std::array<char, kScanBytes> block;
  if (size == 0) return 0;
  if (size < kScanBytes && !is_within_page(text, kScanBytes)) [[unlikely]] {
    block.fill(' ');
    text = static_cast<const char*>(std::memcpy(block.data(), text, size));
  }
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || defined(__clang__)
  // A sanitizer would take Highway's own load past the end for a fault.
  if (size < kScanBytes && text != block.data()) {
    for (std::size_t at = 0; at < kScanBytes; at += sizeof(ByteLanes)) {
      const auto lanes = load_past_end<ByteLanes>(text + at);
      std::memcpy(block.data() + at, &lanes, sizeof lanes);
    }
    text = block.data();
  }
#endif
  const std::uint64_t inside = ~std::uint64_t{0} >> (kScanBytes - std::min(size, kScanBytes));
  return ~bits_of<IsBlank>(text) & inside;
}

std::uint64_t word_bits(const char* text, std::size_t size) { return inline_word_bits(text, size); }

std::string_view* find_words(const char* text, std::size_t size, std::string_view* words) {
  constexpr int kGroup = 6;
  static_assert(kGroup <= kWordSlack);
  const char* open_word = nullptr;  // The start of a word that reaches the end of the last block.
  for (std::size_t at = 0; at < size; at += kScanBytes) {
    const char* const block = text + at;
    const std::uint64_t bits = inline_word_bits(block, size - at);
    const std::uint64_t after_word = bits << 1 | (open_word != nullptr ? 1 : 0);
    std::uint64_t starts = bits & ~after_word;
    std::uint64_t ends = ~bits & after_word;
    const char* const last_start = block + (63 - std::countl_zero(starts | 1));
    const char* const next_open = starts != 0 ? last_start : open_word;
    // The first word that ends here may have started in an earlier block.
    const char* start = open_word != nullptr ? open_word : block + std::countr_zero(starts);
    starts &= starts - (open_word != nullptr ? 0 : 1);
    words = for_each_bit<kGroup>(ends, words, [&](std::string_view& word, int end) {
      std::construct_at(&word, start, static_cast<std::size_t>(block + end - start));
      start = block + std::countr_zero(starts);
      starts &= starts - 1;
    });
    open_word = bits >> 63 != 0 ? next_open : nullptr;
  }
  if (open_word != nullptr) std::construct_at(words++, open_word, text + size);
  return words;
}

constexpr ByteScans kScans{&find_line_ends, &find_words, &word_bits};

}  // namespace iskra::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace iskra::detail {

std::vector<ByteScans> available_scans() {
  std::vector<ByteScans> scans{HWY_STATIC_DISPATCH(kScans)};
#if HWY_ARCH_X86
  __builtin_cpu_init();
  [[maybe_unused]] const bool has_avx2 = __builtin_cpu_supports("avx2") &&
                                         __builtin_cpu_supports("bmi2") &&
                                         __builtin_cpu_supports("fma");
#endif
#if HWY_TARGETS & HWY_SSE4
  if (__builtin_cpu_supports("sse4.2")) scans.push_back(N_SSE4::kScans);
#endif
#if HWY_TARGETS & HWY_AVX2
  if (has_avx2) scans.push_back(N_AVX2::kScans);
#endif
#if HWY_TARGETS & HWY_AVX3
  if (has_avx2 && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512dq")) {
    scans.push_back(N_AVX3::kScans);
  }
#endif
  return scans;
}

const ByteScans& fastest_scans() {
  static const ByteScans kFastest = available_scans().back();
  return kFastest;
}

std::string_view* find_words(const char* text, std::size_t size, std::string_view* words) {
  return fastest_scans().find_words(text, size, words);
}

std::uint64_t word_bits(const char* text, std::size_t size) {
  return fastest_scans().word_bits(text, size);
}

}  // namespace iskra::detail
#endif
