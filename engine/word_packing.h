// A very quick compression for frames whose records are numbers of a fixed size. Most numbers need
// few of their bytes, so such a frame often shrinks to half, at about the cost of copying it.
//
// The frame is taken as rows of twelve 8-byte words, which fits records of 8, 12, 16, 24, 32, 48 or
// 96 bytes. Each word is XORed with the first row's, and each column keeps as many low bytes as any
// of its words then needs:
//
//   the first row | a byte for each column's width | the other rows, packed | the rest of the frame
#pragma once

#include <span>
#include <string_view>

namespace iskra::detail {

// Packs the frame to `to`, which has room for the whole of it, and returns the packed size. Returns
// zero if that would not save a quarter.
std::size_t pack_words(std::string_view frame, char* to);

// Fills `frame`, which must have its original size. Returns false if `packed` is malformed.
bool unpack_words(std::string_view packed, std::span<char> frame);

}  // namespace iskra::detail
