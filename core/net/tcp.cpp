#include "core/net/tcp.h"

#include <fmt/core.h>
#include <iskra/error.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <cerrno>
#include <limits>
#include <memory>
#include <system_error>

namespace iskra::detail {
namespace {

constexpr int kSocketFlags = SOCK_NONBLOCK | SOCK_CLOEXEC;

// The system lowers this to its own limit, net.core.somaxconn.
constexpr int kBacklog = std::numeric_limits<int>::max();

using SocketAddress = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

SocketAddress address_of(const std::string& host, std::uint16_t port) {
  const addrinfo wanted{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), std::to_string(port).c_str(), &wanted, &found) != 0) {
    throw IoError(fmt::format("\"{}\" is not an IP address", host));
  }
  return {found, freeaddrinfo};
}

void set_options(const Descriptor& socket) {
  const int on = 1;
  setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  setsockopt(socket.get(), SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
}

}  // namespace

Descriptor listen_on(const std::string& host) {
  const SocketAddress own = address_of(host, 0);
  Descriptor listener(socket(own->ai_family, SOCK_STREAM | kSocketFlags, 0));
  if (listener.get() < 0 || bind(listener.get(), own->ai_addr, own->ai_addrlen) != 0 ||
      listen(listener.get(), kBacklog) != 0) {
    throw_errno("cannot listen on " + host);
  }
  return listener;
}

std::uint16_t local_port(int socket) {
  union {
    sockaddr_in6 v6;
    sockaddr_in v4;
    sockaddr any;
  } own{};
  socklen_t size = sizeof own;
  if (getsockname(socket, &own.any, &size) != 0) throw_errno("cannot find a socket's port");
  return ntohs(own.any.sa_family == AF_INET6 ? own.v6.sin6_port : own.v4.sin_port);
}

Descriptor accept_from(int listener) {
  Descriptor accepted(accept4(listener, nullptr, nullptr, kSocketFlags));
  if (accepted.get() >= 0) set_options(accepted);
  return accepted;
}

Descriptor start_connecting(const std::string& host, std::uint16_t port) {
  const SocketAddress peer = address_of(host, port);
  Descriptor own(socket(peer->ai_family, SOCK_STREAM | kSocketFlags, 0));
  if (own.get() < 0 ||
      (connect(own.get(), peer->ai_addr, peer->ai_addrlen) != 0 && errno != EINPROGRESS)) {
    throw IoError(std::generic_category().message(errno));
  }
  set_options(own);
  return own;
}

std::chrono::milliseconds time_since_connected(int socket) {
  // Linux starts the clock of the last send when the connection is made.
  tcp_info info{};
  socklen_t size = sizeof info;
  getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size);
  return std::chrono::milliseconds(info.tcpi_last_data_sent);
}

}  // namespace iskra::detail
