// The cores and memory that this process has. Any thread may call these functions.
#pragma once

#include <cstdint>
#include <string>

namespace iskra::detail {

// What this process may use: its container's limits, or else the machine's.
int available_cores();
std::uint64_t available_memory();

std::string host_name();

// The most bytes that this process has had resident.
std::uint64_t peak_memory();

}  // namespace iskra::detail
