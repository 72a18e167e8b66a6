// Reading environment variables, and the name of the one that carries a program's settings.
#pragma once

#include <cstdlib>
#include <string>

namespace iskra::detail {

// The variable through which `iskra submit` and the operator give a program its settings, as JSON.
// Its name is part of the operator's contract.
inline constexpr const char* kConfVariable = "ISKRA_CONF";
// The operator's defaults, which lie under those. They have a variable of their own, because a
// driver refuses a setting that it does not know, and one of an earlier release knows fewer.
inline constexpr const char* kDefaultConfVariable = "ISKRA_DEFAULT_CONF";

// Returns the variable's value, or an empty string if it is not set.
inline std::string environment_variable(const char* name) {
  const char* const value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return value == nullptr ? "" : value;
}

}  // namespace iskra::detail
