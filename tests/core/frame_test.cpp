// The frames in which records are stored and sent.
#include "engine/frame.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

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
