// Finds a local address by asking the kernel which one a UDP socket would get.
#include "cli/kube/driver_host.h"

#include <fmt/core.h>
#include <iskra/error.h>
#include <netdb.h>
#include <sys/socket.h>

#include <array>
#include <memory>

#include "core/base/quote.h"
#include "core/os/file.h"

namespace iskra::detail {
namespace {

constexpr const char* kRemedy =
    "name an IP address of this machine that pods can reach with --driver-host, or use "
    "--deploy-mode cluster";

// Returns the local address of a UDP socket after `attach`, which is bind or connect, has been
// called with `target`. Connecting a UDP socket only chooses a route. Returns an empty string on
// failure.
std::string address_after(decltype(&connect) attach, const addrinfo& target) {
  const Descriptor probe(socket(target.ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sockaddr_storage storage{};
  auto* const own = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  std::array<char, NI_MAXHOST> text{};
  if (attach(probe.get(), target.ai_addr, target.ai_addrlen) != 0 ||
      getsockname(probe.get(), own, &size) != 0 ||
      getnameinfo(own, size, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST) != 0) {
    return "";
  }
  return text.data();
}

// Calls address_after for the addresses of `host`, and returns the first answer. IPv4 comes first,
// because an API server with both kinds may well have pods without IPv6.
std::string own_address(const std::string& host, decltype(&connect) attach, const char* port) {
  for (const int family : {AF_INET, AF_INET6}) {
    const addrinfo wanted{.ai_family = family, .ai_socktype = SOCK_DGRAM};
    addrinfo* found = nullptr;
    if (getaddrinfo(host.c_str(), port, &wanted, &found) != 0) continue;
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
    if (std::string address = address_after(attach, *found); !address.empty()) return address;
  }
  return "";
}

// An address with a "%" holds only on one link of this machine.
bool is_reachable(const std::string& address) {
  return !address.empty() && address != "0.0.0.0" && !address.starts_with("127.") &&
         address != "::" && address != "::1" && address.find('%') == std::string::npos;
}

}  // namespace

std::string driver_host(const std::string& given, const std::string& server_url) {
  if (!given.empty()) {
    const std::string address = own_address(given, &bind, "0");
    if (is_reachable(address)) return address;
    throw ConfigError(fmt::format("pods cannot reach a driver at {}; {}", quote(given), kRemedy));
  }
  std::string server = server_url.substr(server_url.find("://") + 3);
  server = server.starts_with('[') ? server.substr(1, server.find(']') - 1)
                                   : server.substr(0, server.find_first_of(":/"));
  const std::string address = own_address(server, &connect, "443");
  if (is_reachable(address)) return address;
  throw ConfigError(fmt::format(
      "in client mode the pods connect to this machine, and the route to {} does not show how; {}",
      server, kRemedy));
}

}  // namespace iskra::detail
