// How often, and how far apart, a request to a store is tried.
#pragma once

#include <chrono>

namespace iskra::detail {

// $ISKRA_STORE_ATTEMPTS, or 8. Throws ConfigError.
int store_attempts();

// From 100 ms, doubling up to 10 s, and less a random part so that tasks do not return together.
std::chrono::milliseconds back_off(int failures);

}  // namespace iskra::detail
