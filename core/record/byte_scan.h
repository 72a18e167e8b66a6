// Finds bytes of a class 64 at a time, with the widest vector instructions that the machine has.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace iskra::detail {

// Bit i of the result describes text[i], for the first min(size, 64) bytes.
using ByteScan = std::uint64_t (*)(const char* text, std::size_t size);

struct ByteScans {
  ByteScan words;      // Anything but space and \t \n \v \f \r.
  ByteScan line_ends;  // \n and \r.
};

// The versions of the scans that this processor can run, slowest first.
std::vector<ByteScans> available_scans();
ByteScans fastest_scans();

}  // namespace iskra::detail
