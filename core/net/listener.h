// The part of a Server that meets strangers: it accepts connections, and passes on those whose
// peers prove the application's secret.
//
// Anyone can connect, so unproved connections get only a small share of the process's descriptors.
// While that share is taken, new connections wait in the kernel's backlog, where they need none.
// The listener then makes room by dropping the oldest connection that has not shown the key, once
// that connection is two seconds old. A real peer shows the key in its first packet, so a burst of
// real peers only queues. Time in the backlog counts towards a connection's age, so thousands of
// idle connections delay a real peer behind them by two seconds in all, and not by two for each.
#pragma once

#include <utility>  // Before Asio, which in Boost 1.74 forgets to include it.

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/steady_timer.hpp>
#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "core/net/tls_socket.h"
#include "core/os/file.h"

namespace iskra::detail {

// A socket that Asio owns and waits for. Reading and writing go through `tls`.
struct AcceptedSocket {
  AcceptedSocket(boost::asio::io_context& io, Descriptor accepted, std::string_view secret);

  boost::asio::posix::stream_descriptor descriptor;
  TlsSocket tls;
};

// Logs why the server closes a connection, unless it is only that the peer has gone.
void log_closed_connection(const std::exception& failure);

// Only the thread that runs `io` may call it. It must live until `io` has run out of work.
class Listener {
 public:
  using OnProved = std::function<void(std::unique_ptr<AcceptedSocket>)>;

  // Listens on a free port of `host`. Throws IoError.
  Listener(boost::asio::io_context& io, const std::string& host, std::string secret,
           OnProved on_proved);

  // Any thread may call this one.
  [[nodiscard]] std::uint16_t port() const { return port_; }

  // Stops listening, and closes the unproved connections.
  void close();

 private:
  using Clock = std::chrono::steady_clock;

  struct Unproved {
    std::unique_ptr<AcceptedSocket> socket;
    Clock::time_point connected_at;
    boost::asio::steady_timer deadline;
  };

  void await_connection();
  bool make_room();
  bool accept_one();
  void await_handshake(std::uint64_t id);
  bool advance_handshake(std::uint64_t id);
  void forget(std::uint64_t id);

  boost::asio::io_context& io_;
  const std::string secret_;
  const OnProved on_proved_;
  const std::size_t most_unproved_;
  boost::asio::posix::stream_descriptor listening_;
  std::uint16_t port_ = 0;
  boost::asio::steady_timer pause_;
  // Ids count up, so the oldest connection comes first. A wait that ends finds its connection by
  // id, because the connection may be gone by then.
  std::map<std::uint64_t, Unproved> unproved_;
  std::uint64_t next_id_ = 0;
};

}  // namespace iskra::detail
