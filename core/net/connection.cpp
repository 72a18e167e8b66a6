#include "core/net/connection.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <iskra/error.h>
#include <netinet/tcp.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <poll.h>

#include <deque>
#include <set>
#include <thread>
#include <utility>  // Boost 1.74 needs it before Asio.

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>

#include "core/base/log.h"
#include "core/net/message_header.h"
#include "core/os/file.h"

namespace iskra::detail {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;
using std::chrono::milliseconds;

constexpr std::string_view kGreeting = "iskra/1\n";
constexpr std::size_t kNonceBytes = 32;
constexpr std::size_t kProofBytes = 32;
constexpr std::chrono::seconds kHandshakeLimit{10};
constexpr std::size_t kMostUnproven = 1024;
constexpr milliseconds kWaitStep{100};

std::string new_nonce() { return random_token(kNonceBytes / 2); }

// The role keeps one end's proof from being sent back as the other's.
std::string proof(const std::string& secret, const std::string& role, const std::string& nonces) {
  const std::string text = role + nonces;
  std::string digest(kProofBytes, 0);
  if (HMAC(EVP_sha256(), secret.data(), static_cast<int>(secret.size()),
           reinterpret_cast<const unsigned char*>(text.data()), text.size(),
           reinterpret_cast<unsigned char*>(digest.data()), nullptr) == nullptr) {
    throw Error("OpenSSL cannot compute an HMAC");
  }
  return digest;
}

bool same_proof(std::string_view given, const std::string& expected) {
  return CRYPTO_memcmp(given.data(), expected.data(), kProofBytes) == 0;
}

std::function<std::string_view()> once(std::string bytes) {
  return [bytes = std::move(bytes), sent = false]() mutable {
    return std::exchange(sent, true) ? std::string_view() : std::string_view(bytes);
  };
}

void configure(tcp::socket& socket) {
  error_code ignored;
  // NOLINTBEGIN(bugprone-unused-return-value)
  socket.set_option(tcp::no_delay(true), ignored);
  socket.set_option(tcp::socket::keep_alive(true), ignored);
  // NOLINTEND(bugprone-unused-return-value)
  fcntl(socket.native_handle(), F_SETFD, FD_CLOEXEC);
}

class Connection;

// What a server's connections share. Only its thread uses it, `io` aside.
struct Hub {
  std::shared_ptr<asio::io_context> io = std::make_shared<asio::io_context>(1);
  std::string secret;
  std::size_t max_message = 0;
  Server::Accept accept;
  std::set<std::shared_ptr<Connection>> connections;
  std::size_t unproven = 0;
};

// A handler's hold on a connection, which is safe to use after the server has gone.
class ChannelHandle final : public Channel {
 public:
  ChannelHandle(std::shared_ptr<asio::io_context> io, std::weak_ptr<Connection> connection)
      : io_(std::move(io)), connection_(std::move(connection)) {}

  void send(std::string_view message) override { stream(once(with_header(message))); }
  void stream(std::function<std::string_view()> next) override;
  void close() override { stream(nullptr); }

 private:
  std::shared_ptr<asio::io_context> io_;
  std::weak_ptr<Connection> connection_;
};

// NOLINTBEGIN(misc-no-recursion): each step only schedules the next.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Hub& hub, tcp::socket socket)
      : hub_(hub), socket_(std::move(socket)), deadline_(*hub.io, kHandshakeLimit) {}

  void start() {
    configure(socket_);
    ++hub_.unproven;
    deadline_.async_wait([self = shared_from_this()](error_code error) {
      if (!error && !self->handler_) self->close();
    });
    const std::string nonce = new_nonce();
    enqueue(once(std::string(kGreeting) + nonce));
    read(kNonceBytes + kProofBytes, [this, nonce] { check_proof(nonce); });
  }

  // A null source closes the connection when its turn comes.
  void enqueue(std::function<std::string_view()> source) {
    sources_.push_back(std::move(source));
    if (sources_.size() == 1) write_next();
  }

  void close() {
    if (!socket_.is_open()) return;
    error_code ignored;
    socket_.close(ignored);  // NOLINT(bugprone-unused-return-value)
    deadline_.cancel();
    if (handler_) {
      handler_->on_close();
    } else {
      --hub_.unproven;
    }
    hub_.connections.erase(shared_from_this());
  }

 private:
  void check_proof(const std::string& nonce) {
    const std::string nonces = nonce + incoming_.substr(0, kNonceBytes);
    if (!same_proof(incoming_.substr(kNonceBytes), proof(hub_.secret, "client", nonces))) {
      throw IoError("it does not have the application's secret");
    }
    enqueue(once(proof(hub_.secret, "server", nonces)));
    handler_ = hub_.accept(std::make_shared<ChannelHandle>(hub_.io, weak_from_this()));
    --hub_.unproven;
    deadline_.cancel();
    read_message();
  }

  void read_message() {
    read(MessageHeader::kBytes, [this] {
      const MessageHeader header(incoming_, hub_.max_message);
      read(header.size(), [this, header] {
        header.check(incoming_);
        handler_->on_message(incoming_);
        if (incoming_.size() > (std::size_t{1} << 20)) std::string().swap(incoming_);
        read_message();
      });
    });
  }

  void read(std::size_t size, std::function<void()> then) {
    incoming_.resize(size);
    asio::async_read(socket_, asio::buffer(incoming_), after(std::move(then)));
  }

  void write_next() {
    for (; !sources_.empty() && socket_.is_open(); sources_.pop_front()) {
      if (!sources_.front()) return close();
      const std::string_view chunk = sources_.front()();
      if (chunk.empty()) continue;
      return asio::async_write(socket_, asio::buffer(chunk), after([this] { write_next(); }));
    }
  }

  // A completion handler that keeps the connection alive, and closes it on any error.
  std::function<void(error_code, std::size_t)> after(std::function<void()> then) {
    return [self = shared_from_this(), then = std::move(then)](error_code error, std::size_t) {
      if (error || !self->socket_.is_open()) return self->close();
      try {
        then();
      } catch (const std::exception& failure) {
        log(LogLevel::kWarn, "closed a connection: {}", failure.what());
        self->close();
      }
    };
  }

  Hub& hub_;
  tcp::socket socket_;
  asio::steady_timer deadline_;
  std::string incoming_;
  std::deque<std::function<std::string_view()>> sources_;
  std::unique_ptr<ChannelHandler> handler_;
};
// NOLINTEND(misc-no-recursion)

void ChannelHandle::stream(std::function<std::string_view()> next) {
  asio::post(*io_, [weak = connection_, next = std::move(next)]() mutable {
    if (const auto connection = weak.lock()) connection->enqueue(std::move(next));
  });
}

tcp::endpoint endpoint_of(const std::string& host, std::uint16_t port) {
  error_code error;
  const asio::ip::address address = asio::ip::make_address(host, error);
  if (error) throw IoError(fmt::format("\"{}\" is not an IP address", host));
  return {address, port};
}

}  // namespace

struct Server::State {
  void accept_next() {  // NOLINT(misc-no-recursion)
    acceptor.async_accept([this](error_code error, tcp::socket socket) {
      if (!acceptor.is_open()) return;
      if (error) {  // Out of descriptors, most likely: trying again at once would spin.
        pause.expires_after(kWaitStep);
        pause.async_wait([this](error_code) { accept_next(); });
        return;
      }
      if (hub.unproven < kMostUnproven) {
        (*hub.connections.insert(std::make_shared<Connection>(hub, std::move(socket))).first)
            ->start();
      }
      accept_next();
    });
  }

  Hub hub;
  tcp::acceptor acceptor{*hub.io};
  asio::steady_timer pause{*hub.io};
  std::uint16_t port = 0;
  std::thread thread;
};

Server::Server(const std::string& host, std::string secret, std::size_t max_message, Accept accept)
    : state_(std::make_unique<State>()) {
  state_->hub.secret = std::move(secret);
  state_->hub.max_message = max_message;
  state_->hub.accept = std::move(accept);
  try {
    state_->acceptor = tcp::acceptor(*state_->hub.io, endpoint_of(host, 0));
  } catch (const boost::system::system_error& error) {
    throw IoError(fmt::format("cannot listen on {}: {}", host, error.code().message()));
  }
  fcntl(state_->acceptor.native_handle(), F_SETFD, FD_CLOEXEC);
  state_->port = state_->acceptor.local_endpoint().port();
  state_->accept_next();
  state_->thread = std::thread([io = state_->hub.io] { io->run(); });
}

Server::~Server() {
  asio::post(*state_->hub.io, [state = state_.get()] {
    state->acceptor.close();
    for (const auto& connection : std::exchange(state->hub.connections, {})) connection->close();
  });
  state_->thread.join();
}

std::uint16_t Server::port() const { return state_->port; }

struct Client::State {
  // Repeats a non-blocking step until it sets no error.
  template <class Step>
  void retry(short events, const OnWait& on_wait, Step step) {
    for (milliseconds waited{0};;) {
      error_code error;
      step(error);
      if (!error) return;
      if (error != asio::error::would_block && error != asio::error::interrupted) {
        throw IoError(error == asio::error::eof ? "the connection was closed" : error.message());
      }
      pollfd ready{socket.native_handle(), events, 0};
      if (poll(&ready, 1, static_cast<int>(kWaitStep.count())) == 0) on_wait(waited += kWaitStep);
    }
  }

  void write(std::string_view bytes, const OnWait& on_wait) {
    while (!bytes.empty()) {
      retry(POLLOUT, on_wait, [&](error_code& error) {
        bytes.remove_prefix(socket.write_some(asio::buffer(bytes), error));
      });
    }
  }

  std::size_t read_some(std::span<char> into, const OnWait& on_wait) {
    std::size_t count = 0;
    retry(POLLIN, on_wait, [&](error_code& error) {
      count = socket.read_some(asio::buffer(into.data(), into.size()), error);
    });
    return count;
  }

  void connect(const tcp::endpoint& endpoint, const OnWait& on_wait) {
    // Asio's blocking connect has no deadline, and its asynchronous one costs three descriptors.
    error_code error;
    if (socket.open(endpoint.protocol(), error) || socket.non_blocking(true, error)) {
      throw IoError(error.message());
    }
    configure(socket);
    retry(POLLOUT, on_wait, [&](error_code& result) {
      if (::connect(socket.native_handle(), endpoint.data(), endpoint.size()) == 0) return;
      result = errno == EINPROGRESS || errno == EALREADY
                   ? asio::error::would_block
                   : error_code(errno == EISCONN ? 0 : errno, boost::system::system_category());
    });
  }

  // Never run: it only lets the sockets exist.
  static asio::io_context& io() {
    static auto* const context = new asio::io_context;
    return *context;
  }

  tcp::socket socket{io()};
  std::array<char, std::size_t{16} << 10> buffer;  // Saves a system call for each small read.
  std::string_view buffered;
};

Client::Client(const std::string& host, std::uint16_t port, const std::string& secret,
               const OnWait& on_wait)
    : state_(std::make_unique<State>()) {
  state_->connect(endpoint_of(host, port), on_wait);
  std::string opening(kGreeting.size() + kNonceBytes, 0);
  read(opening, on_wait);
  if (!opening.starts_with(kGreeting)) throw IoError("the peer is not an Iskra process");
  const std::string nonce = new_nonce();
  const std::string nonces = opening.substr(kGreeting.size()) + nonce;
  state_->write(nonce + proof(secret, "client", nonces), on_wait);
  std::string answer(kProofBytes, 0);
  try {
    read(answer, on_wait);
  } catch (const IoError& error) {
    throw IoError(
        fmt::format("the peer did not accept the application's secret: {}", error.what()));
  }
  if (!same_proof(answer, proof(secret, "server", nonces))) {
    throw IoError("the peer does not have the application's secret");
  }
}

Client::~Client() = default;

void Client::send(std::string_view message, const OnWait& on_wait) {
  state_->write(with_header(message), on_wait);
}

std::string Client::receive(const OnWait& on_wait) {
  std::string message(MessageHeader::kBytes, 0);
  read(message, on_wait);
  const MessageHeader header(message, kMaxMessageBytes);
  message.resize(header.size());
  read(message, on_wait);
  header.check(message);
  return message;
}

void Client::limit_unacknowledged(milliseconds limit) {
  const auto value = static_cast<int>(std::min<std::int64_t>(limit.count(), INT_MAX));
  setsockopt(state_->socket.native_handle(), IPPROTO_TCP, TCP_USER_TIMEOUT, &value, sizeof value);
}

void Client::read(std::span<char> into, const OnWait& on_wait) {
  State& state = *state_;
  while (!into.empty()) {
    if (state.buffered.empty() && into.size() >= state.buffer.size()) {
      into = into.subspan(state.read_some(into, on_wait));
      continue;
    }
    if (state.buffered.empty()) {
      state.buffered = {state.buffer.data(), state.read_some(state.buffer, on_wait)};
    }
    const std::size_t count = state.buffered.copy(into.data(), into.size());
    state.buffered.remove_prefix(count);
    into = into.subspan(count);
  }
}

Client::OnWait give_up_after(milliseconds limit) {
  return [limit](milliseconds waited) {
    if (waited >= limit) {
      throw IoError(fmt::format("no answer for {} ms (iskra.network.timeout)", limit.count()));
    }
  };
}

}  // namespace iskra::detail
