#include "storage/retries.h"

#include <fmt/core.h>
#include <iskra/error.h>

#include <algorithm>
#include <charconv>
#include <random>

#include "core/quote.h"
#include "core/variables.h"

namespace iskra::detail {
namespace {

int number_in_variable(const char* name, int by_default, int least, int most) {
  const std::string text = environment_variable(name);
  if (text.empty()) return by_default;
  int number = 0;
  const char* const end = text.data() + text.size();
  if (std::from_chars(text.data(), end, number).ptr != end || number < least || number > most) {
    throw ConfigError(
        fmt::format("{} must be a number from {} to {}, not {}", name, least, most, quote(text)));
  }
  return number;
}

}  // namespace

int store_attempts() { return number_in_variable("ISKRA_STORE_ATTEMPTS", 8, 1, 100); }

std::chrono::seconds commit_lease() {
  return std::chrono::seconds(number_in_variable("ISKRA_STORE_LEASE_SECONDS", 15, 2, 3600));
}

std::chrono::milliseconds back_off(int failures) {
  const int longest = std::min(100 << std::clamp(failures - 1, 0, 7), 10'000);
  std::random_device random;
  return std::chrono::milliseconds(std::uniform_int_distribution(longest / 2, longest)(random));
}

}  // namespace iskra::detail
