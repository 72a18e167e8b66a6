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

// The bytes of this process that are resident now, and that no file backs.
std::uint64_t anonymous_memory();

// How many processes the kernel has killed for lack of memory, on this machine and since it booted.
std::uint64_t out_of_memory_kills();

// How many files and sockets this process may have open.
std::size_t descriptor_limit();

}  // namespace iskra::detail
