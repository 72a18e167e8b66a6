// Plain TCP sockets over IPv4 or IPv6. None of them blocks, or stays open in a program that this
// process starts. A host is an IP address, and never a name.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "core/os/file.h"

namespace iskra::detail {

// Listens on a free port of `host`. Throws IoError.
Descriptor listen_on(const std::string& host);

std::uint16_t local_port(int socket);

// Takes the connection that has waited longest. On failure the descriptor is -1, and errno is set.
Descriptor accept_from(int listener);

// Returns before the connection is made. Until then a send would block, and if the connection
// cannot be made, a send fails with the reason. Throws IoError for what is known at once.
Descriptor start_connecting(const std::string& host, std::uint16_t port);

// For a socket that has sent nothing yet, how long ago its peer connected. That includes the time
// before the socket was accepted. It is zero if the system does not tell.
std::chrono::milliseconds time_since_connected(int socket);

}  // namespace iskra::detail
