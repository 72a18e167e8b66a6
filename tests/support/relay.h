// Plain sockets on loopback, and a relay that lets a test watch or change a connection's bytes.
#pragma once

#include <arpa/inet.h>
#include <gtest/gtest.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <atomic>
#include <functional>
#include <span>
#include <string>
#include <thread>

#include "core/os/file.h"

namespace iskra::test {

// A blocking TCP socket on 127.0.0.1 that speaks no TLS.
struct RawSocket {
  static sockaddr_in address(std::uint16_t port) {
    return {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  }

  void connect_to(std::uint16_t port) const {
    const sockaddr_in peer = address(port);
    ASSERT_EQ(connect(descriptor.get(), reinterpret_cast<const sockaddr*>(&peer), sizeof peer), 0);
  }

  // Takes a free port, which refuses connections unless the socket then listens.
  [[nodiscard]] std::uint16_t bind_anywhere() const {
    sockaddr_in own = address(0);
    socklen_t size = sizeof own;
    EXPECT_EQ(::bind(descriptor.get(), reinterpret_cast<sockaddr*>(&own), size), 0);
    getsockname(descriptor.get(), reinterpret_cast<sockaddr*>(&own), &size);
    return ntohs(own.sin_port);
  }
  [[nodiscard]] std::uint16_t listen_anywhere() const {
    const std::uint16_t port = bind_anywhere();
    EXPECT_EQ(listen(descriptor.get(), SOMAXCONN), 0);
    return port;
  }
  [[nodiscard]] RawSocket accept_one() const {
    return {detail::Descriptor(accept(descriptor.get(), nullptr, nullptr))};
  }

  void write(const std::string& bytes) const {
    EXPECT_EQ(send(descriptor.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL), std::ssize(bytes));
  }
  [[nodiscard]] std::string read_until_closed() const {
    std::string bytes;
    for (char byte = 0; recv(descriptor.get(), &byte, 1, 0) == 1;) bytes += byte;
    return bytes;
  }

  detail::Descriptor descriptor{socket(AF_INET, SOCK_STREAM, 0)};
};

// Carries one connection to the port `target`. Destroying it waits until either end has closed.
class Relay {
 public:
  // Called on the relay's thread with all the bytes, before they go on. It may change them.
  using Tap = std::function<void(bool towards_server, std::span<char> bytes)>;

  Relay(std::uint16_t target, Tap tap)
      : thread_([this, target, tap = std::move(tap)] { carry(target, tap); }) {}

  [[nodiscard]] std::uint16_t port() const { return port_; }

 private:
  void carry(std::uint16_t target, const Tap& tap) const {
    const RawSocket client = listener_.accept_one();
    const RawSocket server;
    server.connect_to(target);
    std::array<pollfd, 2> ends{
        {{client.descriptor.get(), POLLIN, 0}, {server.descriptor.get(), POLLIN, 0}}};
    const int on = 1;
    for (const pollfd& end : ends) setsockopt(end.fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    std::array<char, 4096> bytes{};
    while (poll(ends.data(), ends.size(), -1) > 0) {
      const std::size_t from = ends[0].revents != 0 ? 0 : 1;
      const ssize_t count = recv(ends.at(from).fd, bytes.data(), bytes.size(), 0);
      if (count <= 0) return;
      tap(from == 0, std::span(bytes).first(count));
      send(ends.at(1 - from).fd, bytes.data(), count, MSG_NOSIGNAL);
    }
  }

  RawSocket listener_;
  std::uint16_t port_ = listener_.listen_anywhere();
  std::jthread thread_;
};

// A relay's tap that flips one bit of the TLS records that go in one direction.
class BitFlipper {
 public:
  // Which bytes count. The clear ones are the records' headers and the handshake's first messages.
  enum Part : std::uint8_t { kEncryptedBytes, kClearBytes };

  BitFlipper(bool towards_server, std::size_t bit, Part part)
      : towards_server_(towards_server), bit_(bit), part_(part) {}

  void operator()(bool towards_server, std::span<char> bytes) {
    if (towards_server != towards_server_) return;
    for (char& byte : bytes) {
      if (part_of_next(byte) != part_ || bytes_counted_++ != bit_ / 8) continue;
      byte ^= static_cast<char>(1 << bit_ % 8);
      flipped_ = true;
    }
  }

  [[nodiscard]] bool has_flipped() const { return flipped_; }

 private:
  // A record's header holds a type, a version of two bytes, and the body's length in two more.
  Part part_of_next(unsigned char byte) {
    constexpr unsigned char kEncryptedType = 23;
    if (body_left_ > 0) {
      --body_left_;
      return header_[0] == kEncryptedType ? kEncryptedBytes : kClearBytes;
    }
    header_.at(header_filled_) = byte;
    header_filled_ = (header_filled_ + 1) % header_.size();
    if (header_filled_ == 0) body_left_ = header_[3] << 8 | header_[4];
    return kClearBytes;
  }

  const bool towards_server_;
  const std::size_t bit_;
  const Part part_;
  std::array<unsigned char, 5> header_{};
  std::size_t header_filled_ = 0;
  std::size_t body_left_ = 0;
  std::size_t bytes_counted_ = 0;
  std::atomic<bool> flipped_{false};
};

}  // namespace iskra::test
