// Which proxy the environment asks for, by the rules that kubectl follows.
#pragma once

#include <string>

namespace iskra::detail {

// The address in HTTPS_PROXY or HTTP_PROXY, by the scheme, or in its lower-case twin. It is empty
// for loopback, and if NO_PROXY lists "*", the host, a domain above it or a network around it.
// An entry may end with a port. `port` is 0 or less for the scheme's own.
std::string proxy_for(const std::string& scheme, const std::string& host, int port);

}  // namespace iskra::detail
