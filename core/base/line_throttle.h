// Cuts a stream of output into whole lines, and limits their rate. Where lines come faster than the
// rate allows, it leaves out the older ones and says how many, because the end of a log is what
// explains a failure. One thread at a time may call it.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace iskra::detail {

class LineThrottle {
 public:
  using Clock = std::chrono::steady_clock;

  // What has not been used of the rate is saved up for this long, so that a burst passes whole.
  static constexpr std::chrono::seconds kBurst{16};
  // A longer line is broken into several.
  static constexpr std::size_t kLongestLine = std::size_t{16} << 10;
  // A line costs this much beside its own bytes, since the log gives it a time and a mark.
  static constexpr std::size_t kLineCost = 48;

  // `rate` is in bytes per second, and at least 1,024.
  explicit LineThrottle(std::uint64_t rate);

  void add(std::string_view bytes);
  // Returns the lines that may pass now. Lines that wait need another call, about 0.1 s later.
  std::string take(Clock::time_point now);
  // For the end of the stream: like take(), but nothing waits, and a last line needs no newline.
  std::string take_rest(Clock::time_point now);

 private:
  void refill(Clock::time_point now);
  void keep_newest(std::size_t cost);
  std::string pass(std::size_t cost);

  const double rate_;
  const double most_allowance_;
  double allowance_;  // In bytes.
  Clock::time_point refilled_;
  std::string lines_;
  std::size_t cost_ = 0;  // Of `lines_`.
  std::string partial_;
  std::int64_t left_out_ = 0;  // Lines before those of `lines_`.
};

}  // namespace iskra::detail
