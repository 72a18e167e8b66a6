#pragma once

#include <cstdlib>
#include <string>

namespace iskra::detail {

// Empty if the variable is not set.
inline std::string environment_variable(const char* name) {
  const char* const value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return value == nullptr ? "" : value;
}

}  // namespace iskra::detail
