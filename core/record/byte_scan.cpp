// The byte scans in three versions: portable vectors, AVX2 and AVX-512. The processor's features
// choose among them at run time.
#include "core/record/byte_scan.h"

#include <iskra/detail/record/short_text.h>

#include <algorithm>
#include <array>
#include <cstring>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace iskra::detail {
namespace {

using Lanes = unsigned char __attribute__((vector_size(16)));
using Matches = signed char __attribute__((vector_size(16)));

std::uint64_t to_bits(Matches matches) {
#ifdef __x86_64__
  return static_cast<unsigned>(_mm_movemask_epi8(reinterpret_cast<__m128i>(matches)));
#else
  // The product gathers the top bit of each byte in its own top byte.
  std::array<std::uint64_t, 2> halves{};
  std::memcpy(halves.data(), &matches, sizeof matches);
  for (std::uint64_t& half : halves) half = (half & 0x8080808080808080) * 0x2040810204081 >> 56;
  return halves[0] | halves[1] << 8;
#endif
}

Matches in_word(Lanes bytes) { return (bytes != ' ') & (bytes - '\t' > 4); }
Matches ends_line(Lanes bytes) { return (bytes == '\n') | (bytes == '\r'); }

template <Matches (*Test)(Lanes)>
std::uint64_t scan(const char* text, std::size_t size) {
  std::array<char, 64> padded;
  if (size < padded.size()) {
    padded.fill(' ');  // A space is neither part of a word nor a line end.
    std::memcpy(padded.data(), text, size);
    text = padded.data();
  }
  std::uint64_t bits = 0;
#pragma GCC unroll 4
  for (std::size_t at = 0; at < 64; at += sizeof(Lanes)) {
    Lanes bytes;
    std::memcpy(&bytes, text + at, sizeof bytes);
    bits |= to_bits(Test(bytes)) << at;
  }
  return bits;
}

#ifdef __x86_64__
[[gnu::target("avx2")]] __m256i blanks(__m256i bytes) {
  // Each blank is the entry of this table that its low four bits select.
  const __m128i table = _mm_setr_epi8(' ', 0, 0, 0, 0, 0, 0, 0, 0, 9, 10, 11, 12, 13, 0, 0);
  return _mm256_cmpeq_epi8(_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(table), bytes), bytes);
}

[[gnu::target("avx2")]] __m256i line_ends(__m256i bytes) {
  return _mm256_or_si256(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\n')),
                         _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\r')));
}

// Scans 64 bytes as two halves. It may read past the end of the text, where is_within_page allows.
template <__m256i (*Test)(__m256i), bool Inverted>
[[gnu::target("avx2,bmi2")]] __attribute__((no_sanitize("address", "thread"))) std::uint64_t
scan_halves(const char* text, std::size_t size) {
  if (size == 0) return 0;
  std::array<char, 64> padded;
  if (!is_within_page(text, padded.size()) && size < padded.size()) [[unlikely]] {
    padded.fill(0);
    std::copy_n(text, size, padded.data());
    text = padded.data();
  }
  // NOLINTNEXTLINE(modernize-use-auto): `auto` would drop the attribute that allows any alignment.
  const __m256i_u* const halves = reinterpret_cast<const __m256i_u*>(text);
  const std::uint64_t low = static_cast<std::uint32_t>(_mm256_movemask_epi8(Test(halves[0])));
  const std::uint64_t high = static_cast<std::uint32_t>(_mm256_movemask_epi8(Test(halves[1])));
  const std::uint64_t bits = low | high << 32;
  return _bzhi_u64(Inverted ? ~bits : bits, std::min<std::size_t>(size, 64));
}

[[gnu::target("avx512bw,bmi2")]] __m512i load_padded(const char* text, std::size_t size) {
  const auto count = static_cast<unsigned>(std::min<std::size_t>(size, 64));
  return _mm512_mask_loadu_epi8(_mm512_set1_epi8(' '), _bzhi_u64(~std::uint64_t{0}, count), text);
}

[[gnu::target("avx512bw,bmi2")]] std::uint64_t wide_words(const char* text, std::size_t size) {
  const __m512i bytes = load_padded(text, size);
  return _mm512_cmpneq_epi8_mask(bytes, _mm512_set1_epi8(' ')) &
         _mm512_cmpgt_epu8_mask(_mm512_sub_epi8(bytes, _mm512_set1_epi8('\t')),
                                _mm512_set1_epi8(4));
}

[[gnu::target("avx512bw,bmi2")]] std::uint64_t wide_line_ends(const char* text, std::size_t size) {
  const __m512i bytes = load_padded(text, size);
  return _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8('\n')) |
         _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8('\r'));
}
#endif

}  // namespace

std::vector<ByteScans> available_scans() {
  std::vector<ByteScans> scans{{&scan<in_word>, &scan<ends_line>}};
#ifdef __x86_64__
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) {
    scans.push_back({&scan_halves<blanks, true>, &scan_halves<line_ends, false>});
  }
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("bmi2")) {
    scans.push_back({&wide_words, &wide_line_ends});
  }
#endif
  return scans;
}

ByteScans fastest_scans() {
  static const ByteScans kFastest = available_scans().back();
  return kFastest;
}

}  // namespace iskra::detail
