// Which proxy the environment asks for, by the rules that kubectl follows.
#pragma once

#include <string>

namespace iskra::detail {

// Returns the proxy for a server: the value of HTTPS_PROXY or HTTP_PROXY, according to the scheme,
// or of the same name in lower case. The result is empty for loopback, and if NO_PROXY lists "*",
// the host, a domain above it or a network around it. An entry there may end with a port. A `port`
// of 0 or less means the scheme's default.
std::string proxy_for(const std::string& scheme, const std::string& host, int port);

}  // namespace iskra::detail
