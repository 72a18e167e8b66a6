// Reads the YAML files that users give to `iskra`.
#pragma once

#include <cstdint>
#include <string>

#include "kube/json.h"

namespace iskra::detail::kube {

// Whether an unquoted 12 or true becomes a number or a Boolean (kTyped), or stays text (kText).
enum class Scalars : std::uint8_t { kTyped, kText };

// Returns the file's only document as JSON, or null if it has none. Throws a ConfigError that names
// the file if it is malformed or has several documents, and IoError if it cannot be read.
Json read_yaml(const std::string& path, Scalars scalars);

}  // namespace iskra::detail::kube
