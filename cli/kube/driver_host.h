#pragma once

#include <string>

namespace iskra::detail {

// The address at which a driver in client mode listens: `given`, or else this machine's on its
// route to the API server. It sends nothing. Throws ConfigError if pods could not reach it.
std::string driver_host(const std::string& given, const std::string& server_url);

}  // namespace iskra::detail
