// Finds words with AVX2, and counts them in a table that holds each word beside its count.
#include <immintrin.h>

#include <atomic>
#include <charconv>
#include <span>
#include <unordered_map>

#include "common.h"

namespace {

// The tables are sized for the workload's vocabulary, and never grow.
constexpr int kSlotBits = 21;
constexpr std::size_t kSlots = std::size_t{1} << kSlotBits;
constexpr std::size_t kLongSlots = std::size_t{1} << 17;
constexpr std::size_t kChunkBytes = std::size_t{128} << 10;
constexpr std::size_t kPadding = 128;

// A word of up to 12 bytes, filled up with zeros.
struct Slot {
  [[nodiscard]] u32 home() const {
    return ((low ^ high * 0xff51afd7ed558ccd) * 0x9e3779b97f4a7c15) >> (64 - kSlotBits);
  }

  u64 low;
  u32 high;
  u32 count;
};
constexpr std::size_t kShortBytes = 12;

struct LongSlot {
  std::array<char, 60> word;  // It ends in a null.
  u32 count;
};

struct Table {
  void add(u64 low, u32 high, std::size_t at, u32 count) const {
    for (;; at = (at + 1) % kSlots) {
      Slot& slot = slots[at];
      if (((slot.low ^ low) | (slot.high ^ high)) == 0) {
        slot.count += count;
        return;
      }
      if (slot.count == 0) {
        slot = {low, high, count};
        return;
      }
    }
  }

  void add_long(std::string_view word, u32 count) {
    if (word.size() >= sizeof(LongSlot::word)) {
      longest[std::string(word)] += count;
      return;
    }
    for (std::size_t at = std::hash<std::string_view>()(word);; ++at) {
      LongSlot& slot = long_slots[at % kLongSlots];
      if (slot.count == 0) word.copy(slot.word.data(), word.size());
      if (slot.word[word.size()] != 0 ||
          std::memcmp(slot.word.data(), word.data(), word.size()) != 0)
        continue;
      slot.count += count;
      return;
    }
  }

  void add_all(const Table& other) {
    for (const Slot& slot : other.slots) {
      if (slot.count != 0) add(slot.low, slot.high, slot.home(), slot.count);
    }
    for (const LongSlot& slot : other.long_slots) {
      if (slot.count != 0) add_long(slot.word.data(), slot.count);
    }
    for (const auto& [word, count] : other.longest) longest[word] += count;
  }

  std::span<Slot> slots{huge_array<Slot>(kSlots), kSlots};
  std::span<LongSlot> long_slots{huge_array<LongSlot>(kLongSlots), kLongSlots};
  std::unordered_map<std::string, u64> longest;
};

// NOLINTBEGIN(portability-simd-intrinsics)
u64 blanks_in_32(const char* text) {
  const __m256i bytes = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(text));
  const __m256i from_tab = _mm256_sub_epi8(bytes, _mm256_set1_epi8('\t'));
  const __m256i is_control =
      _mm256_cmpeq_epi8(_mm256_min_epu8(from_tab, _mm256_set1_epi8(4)), from_tab);
  const __m256i is_space = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(' '));
  return static_cast<u32>(_mm256_movemask_epi8(_mm256_or_si256(is_space, is_control)));
}

// Stores where each word starts and ends, and returns the end of those offsets.
u32* find_edges(std::string_view text, u32* edges) {
  constexpr int kUsualEdges = 24;
  u64 follows_blank = 1;
  for (u32 at = 0; at <= text.size(); at += 64) {
    const u64 blanks = blanks_in_32(text.begin() + at) | blanks_in_32(text.begin() + at + 32) << 32;
    u64 bits = blanks ^ (blanks << 1 | std::exchange(follows_blank, blanks >> 63));
    u32* const end = edges + __builtin_popcountll(bits);
#pragma GCC unroll 24
    for (int i = 0; i < kUsualEdges; ++i, bits = _blsr_u64(bits)) edges[i] = at + _tzcnt_u64(bits);
    for (edges += kUsualEdges; bits != 0; bits = _blsr_u64(bits)) *edges++ = at + _tzcnt_u64(bits);
    edges = end;
  }
  return edges;
}

// The word's slot, with its home in place of a count.
Slot key_of(const char* word, std::size_t size) {
  static constexpr std::array<u64, 4> kMasks{~u64{0}, ~u64{0}, 0, 0};
  const char* const mask = reinterpret_cast<const char*>(kMasks.data()) + 16 - size;
  const __m128i bytes = _mm_and_si128(_mm_loadu_si128(reinterpret_cast<const __m128i*>(word)),
                                      _mm_loadu_si128(reinterpret_cast<const __m128i*>(mask)));
  Slot key{static_cast<u64>(_mm_cvtsi128_si64(bytes)),
           static_cast<u32>(_mm_extract_epi32(bytes, 2)), 0};
  key.count = key.home();
  return key;
}
// NOLINTEND(portability-simd-intrinsics)

// At least kPadding spaces follow the text.
void count_words(Table& table, std::string_view text, u32* edges, Slot* keys) {
  constexpr std::size_t kAhead = 48;
  std::size_t count = 0;
  for (const u32* end = find_edges(text, edges); edges < end; edges += 2) {
    const std::size_t size = edges[1] - edges[0];
    if (size > kShortBytes) [[unlikely]] {
      table.add_long({text.begin() + edges[0], size}, 1);
    } else {
      keys[count++] = key_of(text.begin() + edges[0], size);
    }
  }
  for (std::size_t i = 0; i < count; ++i) {
    __builtin_prefetch(&table.slots[keys[i + kAhead].count], 1);
    table.add(keys[i].low, keys[i].high, keys[i].count, 1);
  }
}

void count_file(Table& table, const std::filesystem::path& path) {
  std::vector<char> text(kChunkBytes + kPadding);
  std::vector<u32> edges(kChunkBytes + 2 * kPadding);
  std::vector<Slot> keys(kChunkBytes / 2 + kPadding);
  const int file = open(path.c_str(), O_RDONLY);
  check(file >= 0, "open");
  for (ssize_t at = 0, size = 0; (size = pread(file, text.data(), kChunkBytes, at)) > 0;
       at += size) {
    if (size == kChunkBytes)
      size = static_cast<char*>(memrchr(text.data(), '\n', size)) - text.data() + 1;
    std::memset(text.data() + size, ' ', kPadding);
    count_words(table, {text.data(), text.data() + size}, edges.data(), keys.data());
  }
  close(file);
}

void write_half(const Table& table, int half, int file) {
  std::string out;
  out.reserve(std::size_t{16} << 20);
  const auto add_line = [&](std::string_view word, u64 count) {
    std::array<char, 24> digits;
    out.append(word).append(1, '\t');
    out.append(digits.data(), std::to_chars(digits.begin(), digits.end(), count).ptr)
        .append(1, '\n');
  };
  for (const Slot& slot : table.slots.subspan(half * kSlots / 2, kSlots / 2)) {
    const auto* const word = reinterpret_cast<const char*>(&slot);
    if (slot.count != 0) add_line({word, strnlen(word, kShortBytes)}, slot.count);
  }
  if (half == 0) {
    for (const auto& [word, count] : table.longest) add_line(word, count);
  } else {
    for (const LongSlot& slot : table.long_slots) {
      if (slot.count != 0) add_line(slot.word.data(), slot.count);
    }
  }
  write_all(file, out);
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const auto files = parts_of(std::filesystem::path(argv[1]) / "text");
  std::array<Table, 2> tables;
  std::atomic<std::size_t> next = 0;
  on_both_threads([&](int thread) {
    for (std::size_t file = next++; file < files.size(); file = next++)
      count_file(tables[thread], files[file]);
  });
  tables[0].add_all(tables[1]);
  on_both_threads([&](int thread) { write_half(tables[0], thread, create_part(argv[2], thread)); });
}
