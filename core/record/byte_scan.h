// Finds words and line ends 64 bytes at a time, with the widest vector instructions that the
// processor has.
#pragma once

#include <iskra/text.h>

#include <vector>

namespace iskra::detail {

inline constexpr std::size_t kScanBytes = 64;

struct ByteScans {
  // Stores the offset from `text` of each \n and \r from `start` up to `end`, and returns the end
  // of those offsets. It may read kScanBytes past `end`, and overwrite kScanBytes further entries.
  std::uint32_t* (*find_line_ends)(const char* text, std::size_t start, std::size_t end,
                                   std::uint32_t* offsets);
  // These two are declared in iskra/text.h.
  decltype(&detail::find_words) find_words;
  decltype(&detail::word_bits) word_bits;
};

// The versions of the scans that this processor can run, slowest first.
std::vector<ByteScans> available_scans();
const ByteScans& fastest_scans();

}  // namespace iskra::detail
