// TCP connections on which both ends have proved the application's secret.
//
// The server sends a greeting and a nonce; the client a nonce and an HMAC of both; the server its
// own HMAC. Nothing else is read before that. Then each message follows three u32: its size, the
// complement of that, and its checksum.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace iskra::detail {

// Protocol Buffers cannot hold more.
inline constexpr std::size_t kMaxMessageBytes = (std::size_t{1} << 31) - 1;

// The server's end of a connection. Any thread may call it; no call blocks.
class Channel {
 public:
  virtual ~Channel() = default;

  virtual void send(std::string_view message) = 0;

  // Sends raw bytes. `next` runs on the server's thread whenever the peer has taken the last
  // chunk, until it returns nothing, so a slow peer holds one chunk of memory.
  virtual void stream(std::function<std::string_view()> next) = 0;

  // Closes once what was sent before is out.
  virtual void close() = 0;
};

// Runs on the server's thread. An exception from on_message closes the connection.
class ChannelHandler {
 public:
  virtual ~ChannelHandler() = default;
  virtual void on_message(std::string_view message) = 0;
  virtual void on_close() {}
};

// Listens on a free port, on a thread of its own. Destroying it closes every connection.
class Server {
 public:
  using Accept = std::function<std::unique_ptr<ChannelHandler>(std::shared_ptr<Channel>)>;

  Server(const std::string& host, std::string secret, std::size_t max_message, Accept accept);
  ~Server();

  [[nodiscard]] std::uint16_t port() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// The connecting end. Its calls block and throw IoError. One thread may send while one receives.
class Client {
 public:
  // Called while waiting, every tenth of a second. It may throw to give up.
  using OnWait = std::function<void(std::chrono::milliseconds waited)>;

  Client(const std::string& host, std::uint16_t port, const std::string& secret,
         const OnWait& on_wait);
  ~Client();

  void send(std::string_view message, const OnWait& on_wait);
  std::string receive(const OnWait& on_wait);
  void read(std::span<char> into, const OnWait& on_wait);

  // The connection fails once what was sent has gone unacknowledged for this long.
  void limit_unacknowledged(std::chrono::milliseconds limit);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Throws IoError once it has waited for `limit`.
Client::OnWait give_up_after(std::chrono::milliseconds limit);

// Names the release and its protocol; two ends must agree on it.
std::uint64_t engine_id();

}  // namespace iskra::detail
