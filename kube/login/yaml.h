// Reads the YAML files that users give to `iskra`.
#pragma once

#include <cstdint>
#include <string>

#include "kube/json.h"

namespace iskra::detail::kube {

// Whether an unquoted 12 or true is a number or a Boolean, or stays text.
enum class Scalars : std::uint8_t { kTyped, kText };

// The file's only document; null if it has none. Throws ConfigError, which names the file.
Json read_yaml(const std::string& path, Scalars scalars);

}  // namespace iskra::detail::kube
