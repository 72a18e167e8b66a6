// How long, and how often, a request to a store is tried, and how long a commit waits. The engine
// and the connector both go by these. A variable with a bad value is a ConfigError.
#pragma once

#include <chrono>
#include <functional>

namespace iskra::detail {

struct RequestLimits {
  // For all requests but those below: $ISKRA_STORE_TIMEOUT_SECONDS, or 120, in all.
  static RequestLimits ordinary();
  // For a request that has the server copy or assemble a file, in silence: eight times as long.
  static RequestLimits for_copy();

  // An attempt during which nothing has moved for so long is given up.
  [[nodiscard]] std::chrono::seconds stall() const { return total / 4; }

  std::chrono::seconds total;  // Of all the attempts.
  int attempts;                // $ISKRA_STORE_ATTEMPTS, or 8.
};

// Runs `attempt` until it throws no StoreError that may pass, or the limits are reached. Between
// two attempts it has `pause` wait: from 100 ms, doubling up to 10 s, and less a random part so
// that tasks do not return together.
void with_retries(const RequestLimits& limits, const std::function<void()>& attempt,
                  const std::function<void(std::chrono::milliseconds)>& pause);

// How long a job that commits into a store may be silent before another takes it for killed:
// $ISKRA_STORE_LEASE_SECONDS, or 15.
std::chrono::seconds commit_lease();

}  // namespace iskra::detail
