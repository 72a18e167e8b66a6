// Chooses the address at which executors' pods reach a driver in client mode.
#pragma once

#include <string>

namespace iskra::detail {

// Returns the IPv4 address that the driver is to listen on. That is `given` (the value of
// --driver-host) if it is set, or else the local address on the route to the API server. No packet
// is sent to either. Throws ConfigError if the address is not a local one, or is one that pods
// cannot reach, such as loopback.
std::string driver_host(const std::string& given, const std::string& server_url);

}  // namespace iskra::detail
