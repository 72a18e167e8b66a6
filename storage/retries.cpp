#include "storage/retries.h"

#include <iskra/error.h>

#include <algorithm>
#include <charconv>
#include <random>

#include "core/quote.h"
#include "core/variables.h"

namespace iskra::detail {

int store_attempts() {
  constexpr int kDefault = 8;
  constexpr int kMost = 100;
  const std::string text = environment_variable("ISKRA_STORE_ATTEMPTS");
  if (text.empty()) return kDefault;
  int attempts = 0;
  const char* const end = text.data() + text.size();
  if (std::from_chars(text.data(), end, attempts).ptr != end || attempts < 1 || attempts > kMost) {
    throw ConfigError("ISKRA_STORE_ATTEMPTS must be a number from 1 to 100, not " + quote(text));
  }
  return attempts;
}

std::chrono::milliseconds back_off(int failures) {
  const int longest = std::min(100 << std::clamp(failures - 1, 0, 7), 10'000);
  std::random_device random;
  return std::chrono::milliseconds(std::uniform_int_distribution(longest / 2, longest)(random));
}

}  // namespace iskra::detail
