// Reads the limits on requests to a store from the environment, and retries with exponential
// backoff.
#include "storage/fs/remote/retries.h"

#include <fmt/core.h>
#include <iskra/error.h>

#include <algorithm>
#include <charconv>
#include <random>

#include "core/base/quote.h"
#include "core/os/environment.h"
#include "storage/fs/remote/store_error.h"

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

std::chrono::milliseconds back_off(int failures) {
  const int longest = std::min(100 << std::clamp(failures - 1, 0, 7), 10'000);
  std::random_device random;
  return std::chrono::milliseconds(std::uniform_int_distribution(longest / 2, longest)(random));
}

}  // namespace

RequestLimits RequestLimits::ordinary() {
  return {std::chrono::seconds(number_in_variable("ISKRA_STORE_TIMEOUT_SECONDS", 120, 4, 86'400)),
          number_in_variable("ISKRA_STORE_ATTEMPTS", 8, 1, 100)};
}

RequestLimits RequestLimits::for_copy() {
  RequestLimits limits = ordinary();
  limits.total *= 8;
  return limits;
}

void with_retries(const RequestLimits& limits, const std::function<void()>& attempt,
                  const std::function<void(std::chrono::milliseconds)>& pause) {
  // An attempt takes stall() to be given up. So none may start later than this, or a store that is
  // silent would keep the request beyond its total time.
  const auto last_start = std::chrono::steady_clock::now() + limits.total - limits.stall();
  for (int failures = 1;; ++failures) {
    try {
      return attempt();
    } catch (const StoreError& error) {
      if (!error.is_transient() || failures == limits.attempts) throw;
      const std::chrono::milliseconds wait = back_off(failures);
      if (std::chrono::steady_clock::now() + wait > last_start) throw;
      pause(wait);
    }
  }
}

std::chrono::seconds commit_lease() {
  return std::chrono::seconds(number_in_variable("ISKRA_STORE_LEASE_SECONDS", 15, 2, 3600));
}

}  // namespace iskra::detail
