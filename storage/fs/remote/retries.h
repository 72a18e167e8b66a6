// How long and how often a request to a store is tried, and how long a commit's lease lasts. The
// engine and the connector both use these, from any thread. An environment variable with a bad
// value is a ConfigError.
#pragma once

#include <chrono>
#include <functional>

namespace iskra::detail {

struct RequestLimits {
  // The limits of most requests. Their total time is $ISKRA_STORE_TIMEOUT_SECONDS, or 120 s.
  static RequestLimits ordinary();
  // The limits of a request that has the server copy or assemble a file. The server sends nothing
  // meanwhile, so the total time is eight times the ordinary one.
  static RequestLimits for_copy();

  // An attempt is given up when no byte has moved for this long.
  [[nodiscard]] std::chrono::seconds stall() const { return total / 4; }

  std::chrono::seconds total;  // The time for all the attempts together.
  int attempts;                // $ISKRA_STORE_ATTEMPTS, or 8.
};

// Calls `attempt`, and again after each transient StoreError until the limits are reached; it then
// rethrows that error. Between two attempts it calls `pause` with the time to wait. That time
// doubles from 100 ms up to 10 s, less a random part so that tasks do not retry in step.
void with_retries(const RequestLimits& limits, const std::function<void()>& attempt,
                  const std::function<void(std::chrono::milliseconds)>& pause);

// How long a job that commits into a store may be silent before another takes it for killed:
// $ISKRA_STORE_LEASE_SECONDS, or 15.
std::chrono::seconds commit_lease();

}  // namespace iskra::detail
