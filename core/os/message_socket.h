// Messages between a process and a helper that it has started. A message is a u32 size, a byte for
// its kind, and that many bytes.
#pragma once

#include <iskra/codec.h>

#include <functional>
#include <optional>

#include "core/os/file.h"

namespace iskra::detail {

std::pair<Descriptor, Descriptor> socket_pair();

// Pass a file descriptor to another process. If the other end has closed, send_descriptor returns
// false and receive_descriptor returns nothing.
bool send_descriptor(int socket, const Descriptor& passed);
std::optional<Descriptor> receive_descriptor(int socket);

// Owns one end of a socket. One thread at a time may use it.
class ByteMessageSocket {
 public:
  // Thrown when the other end has closed. It does not derive from Error, so that it cannot be
  // mistaken for an error that the other end has reported.
  struct EndOfStream {};

  // `on_wait` is called now and then while the other end is silent, and may throw.
  explicit ByteMessageSocket(Descriptor socket, std::function<void()> on_wait = {})
      : socket_(std::move(socket)), on_wait_(std::move(on_wait)) {}

  // Passes a descriptor between two messages. The other end must know when to take it.
  void pass(const Descriptor& passed) {
    if (!send_descriptor(socket_.get(), passed)) throw EndOfStream{};
  }
  Descriptor take_passed() {
    std::optional<Descriptor> passed = receive_descriptor(socket_.get());
    if (!passed) throw EndOfStream{};
    return std::move(*passed);
  }

 protected:
  void send_message(std::uint8_t kind, std::string_view bytes);
  std::pair<std::uint8_t, std::string_view> receive_message(std::span<char> room);

 private:
  void write(std::string_view bytes);
  void read(std::span<char> into);
  void await(short events);

  Descriptor socket_;
  std::function<void()> on_wait_;
  Buffer<char> received_;
};

template <class Kind>
class MessageSocket : public ByteMessageSocket {
 public:
  struct Message {
    Kind kind;
    std::string_view bytes;  // Valid until the next message is received.
  };

  using ByteMessageSocket::ByteMessageSocket;

  void send(Kind kind, std::string_view bytes = {}) {
    send_message(static_cast<std::uint8_t>(kind), bytes);
  }

  // Waits for the next message. If its size is exactly that of `room` it is read into `room`, which
  // saves a copy, and otherwise into the socket's own buffer.
  Message receive(std::span<char> room = {}) {
    const auto [kind, bytes] = receive_message(room);
    return {static_cast<Kind>(kind), bytes};
  }
};

}  // namespace iskra::detail
