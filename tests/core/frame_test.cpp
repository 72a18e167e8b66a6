// The frames in which records are stored and sent.
#include "engine/frame.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "engine/word_packing.h"

namespace iskra::detail {
namespace {

std::string sealed(const std::string& frame, bool compress) {
  Buffer<char> out;
  FrameEncoder(compress).encode(frame, out);
  return {out.data(), out.size()};
}

std::optional<std::string> unsealed(const std::string& bytes) {
  Buffer<char> scratch;
  return std::optional<std::string>(try_decode_frame(bytes, scratch));
}

TEST(Frame, IsCompressedOnlyWhereThatPays) {
  const std::string regular(5000, 'a');
  std::string noise(5000, 0);
  std::ranges::generate(noise, std::mt19937(1));
  EXPECT_LT(sealed(regular, true).size(), 100U);
  EXPECT_EQ(sealed(regular, false).size(), regular.size() + kFrameHeaderBytes);
  EXPECT_EQ(sealed(noise, true).size(), noise.size() + kFrameHeaderBytes);
  EXPECT_EQ(unsealed(sealed(regular, true)), regular);
  EXPECT_EQ(unsealed(sealed(noise, true)), noise);
}

TEST(Frame, OfSmallNumbersIsPackedAtEverySizeAndWidth) {
  std::mt19937_64 random(1);
  for (std::size_t size = 1; size < 1400; ++size) {
    std::vector<std::uint64_t> words(size / 8 + 1);
    for (std::size_t i = 0; i < words.size(); ++i) {
      const std::size_t bits = i % 4 == 0 ? size % 65 : i % 4 * 8;
      words[i] = 0xABCDEF0123456789 ^ (bits == 0 ? 0 : random() >> (64 - bits));
    }
    const std::string frame(reinterpret_cast<const char*>(words.data()), size);
    Buffer<char> stored;
    FrameEncoder(false, true).encode(frame, stored);
    ASSERT_EQ(unsealed({stored.data(), stored.size()}), frame) << size;
    ASSERT_TRUE(size < 1000 || stored.size() < size * 2 / 3) << size;
  }
}

TEST(Frame, PackedWordsOfAnotherSizeOrWidthAreRefused) {
  std::string frame(2000, 'a');
  std::string packed(frame.size(), 0);
  packed.resize(pack_words(frame, packed.data()));
  ASSERT_TRUE(unpack_words(packed, frame));
  for (std::size_t size = 0; size < packed.size(); ++size)
    EXPECT_FALSE(unpack_words(packed.substr(0, size), frame));
  EXPECT_FALSE(unpack_words(packed, std::span(frame).first(50)));
  packed[96] = 9;
  EXPECT_FALSE(unpack_words(packed + std::string(std::size_t{9} * 19, 'a'), frame));
}

TEST(Frame, EveryFlippedBitAndEveryCutIsFound) {
  for (const bool compress : {false, true}) {
    const std::string whole = sealed(std::string(1100, 'a'), compress);
    for (std::size_t bit = 0; bit < 8 * whole.size(); ++bit) {
      std::string damaged = whole;
      damaged[bit / 8] ^= static_cast<char>(1 << bit % 8);
      ASSERT_FALSE(unsealed(damaged)) << "bit " << bit;
      ASSERT_FALSE(unsealed(whole.substr(0, bit / 8))) << "cut at " << bit / 8;
    }
  }
}

}  // namespace
}  // namespace iskra::detail
