// Finds a local address by asking the kernel which one a UDP socket would get.
#include "cli/kube/driver_host.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <iskra/error.h>
#include <netdb.h>

#include <array>
#include <memory>

#include "core/base/quote.h"
#include "core/os/file.h"

namespace iskra::detail {
namespace {

constexpr const char* kRemedy =
    "name an IPv4 address of this machine that pods can reach with --driver-host, or use "
    "--deploy-mode cluster";

// Returns the local address of a UDP socket after `attach`, which is bind or connect, has been
// called with `host`. Connecting a UDP socket only chooses a route. Returns an empty string on
// failure.
std::string own_address(const std::string& host, decltype(&connect) attach, const char* port) {
  const addrinfo wanted{.ai_family = AF_INET, .ai_socktype = SOCK_DGRAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), port, &wanted, &found) != 0) return "";
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  const Descriptor probe(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sockaddr_in own{};
  socklen_t size = sizeof own;
  if (attach(probe.get(), found->ai_addr, found->ai_addrlen) != 0 ||
      getsockname(probe.get(), reinterpret_cast<sockaddr*>(&own), &size) != 0) {
    return "";
  }
  std::array<char, INET_ADDRSTRLEN> text{};
  return inet_ntop(AF_INET, &own.sin_addr, text.data(), text.size());
}

bool is_reachable(const std::string& address) {
  return !address.empty() && address != "0.0.0.0" && !address.starts_with("127.");
}

}  // namespace

std::string driver_host(const std::string& given, const std::string& server_url) {
  if (!given.empty()) {
    const std::string address = own_address(given, &bind, "0");
    if (is_reachable(address)) return address;
    throw ConfigError(fmt::format("pods cannot reach a driver at {}; {}", quote(given), kRemedy));
  }
  std::string server = server_url.substr(server_url.find("://") + 3);
  server = server.substr(0, server.find_first_of(":/"));
  const std::string address = own_address(server, &connect, "443");
  if (is_reachable(address)) return address;
  throw ConfigError(fmt::format(
      "in client mode the pods connect to this machine, and the route to {} does not show how; {}",
      server, kRemedy));
}

}  // namespace iskra::detail
