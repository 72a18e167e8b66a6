#pragma once

#include <cstdint>

#include "storage/file_system.h"

namespace iskra::detail {

// S3 copies no larger object in one request.
inline constexpr std::int64_t kLargestServerCopy = 5'000'000'000;

// An object that is larger than `largest_on_server` is streamed through the connector.
void copy_object(const Entry& from, const std::string& to, std::int64_t largest_on_server);

}  // namespace iskra::detail
