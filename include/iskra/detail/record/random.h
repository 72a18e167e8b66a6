// Iskra's own random streams, the same on every machine, so that a retry draws the same numbers.
#pragma once

#include <iskra/detail/record/key.h>

#include <cstdint>

namespace iskra::detail {

// A small generator of random numbers. Each `stream` of one seed, usually a partition's index,
// gives an independent sequence. One thread at a time may use it.
class Random {
 public:
  Random() = default;
  Random(std::uint64_t seed, std::int64_t stream) : state_(seed) {
    state_ = next() + static_cast<std::uint64_t>(stream) * 0xD6E8FEB86659FD93;
    state_ = next();
  }

  std::uint64_t next() {
    state_ += 0x9E3779B97F4A7C15;
    return mix(state_, state_ ^ 0x8BB84B93962EACC9);
  }
  std::uint64_t below(std::uint64_t count) {
    return static_cast<std::uint64_t>(
        __extension__ static_cast<unsigned __int128>(next()) * count >> 64);
  }
  // Returns a number in [0, 1).
  double fraction() { return static_cast<double>(next() >> 11) * 0x1p-53; }

  // How often a record is in a sample that takes it `mean` times on average.
  std::int64_t copies(bool with_replacement, double mean);

 private:
  std::uint64_t state_ = 0;
};

}  // namespace iskra::detail
