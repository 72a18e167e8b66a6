#include "engine/word_packing.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <numeric>

namespace iskra::detail {
namespace {

using Word = std::uint64_t;
constexpr std::size_t kColumns = 12;
using Row = std::array<Word, kColumns>;
using Widths = std::array<std::uint8_t, kColumns>;
constexpr std::size_t kHeaderBytes = sizeof(Row) + sizeof(Widths);
// A frame of other records shows itself within this many rows.
constexpr std::size_t kTrialRows = 8;

template <class T>
T load(const char* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

// At least a word's bytes are left unpacked, so that whole words can be moved up to the last row.
std::size_t rows_of(std::size_t frame_bytes) { return (frame_bytes - sizeof(Word)) / sizeof(Row); }

std::size_t sum_of(const Widths& widths) {
  return std::accumulate(widths.begin(), widths.end(), std::size_t{0});
}

Widths widths_of(const char* frame, std::size_t rows) {
  const auto first = load<Row>(frame);
  Row used{};
  for (const char* row = frame; row != frame + rows * sizeof(Row); row += sizeof(Row)) {
#pragma GCC unroll 12
    for (std::size_t i = 0; i < kColumns; ++i)
      used[i] |= load<Word>(row + i * sizeof(Word)) ^ first[i];
  }
  Widths widths{};
  std::ranges::transform(used, widths.begin(),
                         [](Word bits) { return (std::bit_width(bits) + 7) / 8; });
  return widths;
}

}  // namespace

std::size_t pack_words(std::string_view frame, char* to) {
  const auto saves_enough = [](const Widths& widths) {
    return sum_of(widths) <= sizeof(Row) / 4 * 3;
  };
  if (frame.size() <= (kTrialRows + 1) * sizeof(Row) ||
      !saves_enough(widths_of(frame.data(), kTrialRows)))
    return 0;
  const std::size_t rows = rows_of(frame.size());
  const Widths widths = widths_of(frame.data(), rows);
  if (!saves_enough(widths)) return 0;
  const auto first = load<Row>(frame.data());
  std::memcpy(to, &first, sizeof first);
  std::memcpy(to + sizeof first, &widths, sizeof widths);
  char* at = to + kHeaderBytes;
  const char* const rest = frame.data() + rows * sizeof(Row);
  for (const char* row = frame.data() + sizeof(Row); row != rest; row += sizeof(Row)) {
#pragma GCC unroll 12
    for (std::size_t i = 0; i < kColumns; ++i) {
      const Word word = load<Word>(row + i * sizeof(Word)) ^ first[i];
      std::memcpy(at, &word, sizeof word);
      at += widths[i];
    }
  }
  return static_cast<std::size_t>(std::copy(rest, frame.end(), at) - to);
}

bool unpack_words(std::string_view packed, std::span<char> frame) {
  if (packed.size() < kHeaderBytes || frame.size() < sizeof(Row) + sizeof(Word)) return false;
  const auto first = load<Row>(packed.data());
  const auto widths = load<Widths>(packed.data() + sizeof first);
  const std::size_t rows = rows_of(frame.size());
  if (std::ranges::max(widths) > sizeof(Word) ||
      packed.size() !=
          kHeaderBytes + (rows - 1) * sum_of(widths) + frame.size() - rows * sizeof(Row)) {
    return false;
  }
  Row masks{};
  std::ranges::transform(widths, masks.begin(),
                         [](int width) { return ~(~Word{0} << 4 * width << 4 * width); });
  std::memcpy(frame.data(), &first, sizeof first);
  const char* at = packed.data() + kHeaderBytes;
  char* const rest = frame.data() + rows * sizeof(Row);
  for (char* row = frame.data() + sizeof(Row); row != rest; row += sizeof(Row)) {
#pragma GCC unroll 12
    for (std::size_t i = 0; i < kColumns; ++i) {
      const Word word = (load<Word>(at) & masks[i]) ^ first[i];
      std::memcpy(row + i * sizeof(Word), &word, sizeof word);
      at += widths[i];
    }
  }
  std::copy(at, packed.end(), rest);
  return true;
}

}  // namespace iskra::detail
