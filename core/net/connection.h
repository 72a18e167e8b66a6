// Connections between the processes of one application, over IPv4 or IPv6.
//
// Every connection is TLS 1.3, with a key that comes from the application's secret (tls_session.h).
// The client speaks first, and no handler hears of a peer before that peer has proved the key. Then
// either end sends messages (message_header.h), and the server may also stream raw bytes.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace iskra::detail {

// Protocol Buffers cannot hold more.
inline constexpr std::size_t kMaxMessageBytes = (std::size_t{1} << 31) - 1;

// Where a server listens. The host is an IPv4 or IPv6 address, without brackets, and never a name.
struct Endpoint {
  std::string host;
  std::uint16_t port;
};

// The server's end of a connection. Any thread may call it, and no call blocks. Messages and
// streams go out in the order of the calls. Once the connection has closed, calls have no effect.
class Channel {
 public:
  virtual ~Channel() = default;

  // Queues a copy of the message. Throws IoError if it is larger than kMaxMessageBytes.
  virtual void send(std::string_view message) = 0;

  // Queues the message without a copy, so that many connections can share one.
  virtual void send(std::shared_ptr<const std::string> message) = 0;

  // Sends raw bytes, which the peer takes with Client::read. `next` is called whenever the last
  // chunk is out, until it returns an empty one, so a slow peer holds one chunk of memory. A chunk
  // must stay valid until the following call.
  //
  // `next` runs on one of the server's worker threads, so it may wait for a disk. One connection
  // has one call at a time, but that call may overlap with the handler's. The handler outlives
  // `next`. An exception from `next` closes the connection.
  virtual void stream(std::function<std::string_view()> next) = 0;

  // Closes once what was sent before is out.
  virtual void close() = 0;
};

// Runs on the server's network thread. An exception from on_message closes the connection.
class ChannelHandler {
 public:
  virtual ~ChannelHandler() = default;
  virtual void on_message(std::string_view message) = 0;
  virtual void on_close() {}
};

// Listens on a free port, on a network thread of its own. The first stream starts a few worker
// threads. Destroying the server closes every connection, and waits for streams' calls in progress.
class Server {
 public:
  // Called on the network thread for each peer that has proved the secret.
  using Accept = std::function<std::unique_ptr<ChannelHandler>(std::shared_ptr<Channel>)>;

  // A message of more than `max_message` bytes closes its connection. Throws IoError.
  Server(const std::string& host, std::string secret, std::size_t max_message, Accept accept);
  ~Server();

  [[nodiscard]] std::uint16_t port() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// The connecting end. Its calls block and throw IoError. One thread may send while one receives,
// and neither waits for the other. No call raises SIGPIPE.
class Client {
 public:
  // Called while waiting, every tenth of a second. It may throw to give up.
  using OnWait = std::function<void(std::chrono::milliseconds waited)>;

  // A connection, or else the reason why there is none.
  struct Outcome {
    std::unique_ptr<Client> client;
    std::string error;
  };

  // Connects to all the peers at once, in two round trips, and returns an outcome for each, in
  // their order. If `on_wait` throws IoError, its text becomes the error of every peer that has not
  // answered yet. Any other exception passes through.
  static std::vector<Outcome> connect_all(std::span<const Endpoint> peers,
                                          const std::string& secret, const OnWait& on_wait);

  Client(const std::string& host, std::uint16_t port, const std::string& secret,
         const OnWait& on_wait);
  ~Client();

  void send(std::string_view message, const OnWait& on_wait);
  std::string receive(const OnWait& on_wait);

  // Fills `into` with bytes that the server streams.
  void read(std::span<char> into, const OnWait& on_wait);

  // The connection fails once what was sent has gone unacknowledged for this long.
  void limit_unacknowledged(std::chrono::milliseconds limit);

 private:
  struct State;
  explicit Client(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

// Throws IoError once it has waited for `limit`.
Client::OnWait give_up_after(std::chrono::milliseconds limit);

// Names the release and its protocol; two ends must agree on it.
std::uint64_t engine_id();

}  // namespace iskra::detail
