// How often, and how far apart, a request to a store is tried, and how long a commit waits.
#pragma once

#include <chrono>

namespace iskra::detail {

// $ISKRA_STORE_ATTEMPTS, or 8. Throws ConfigError.
int store_attempts();

// How long a job that commits into a store may be silent before another takes it for killed:
// $ISKRA_STORE_LEASE_SECONDS, or 15. Throws ConfigError.
std::chrono::seconds commit_lease();

// From 100 ms, doubling up to 10 s, and less a random part so that tasks do not return together.
std::chrono::milliseconds back_off(int failures);

}  // namespace iskra::detail
