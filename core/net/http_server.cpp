// Implements HttpServer with Boost.Beast. One thread serves all connections, with one request on
// each.
#include "core/net/http_server.h"

#include <utility>  // Before Asio, which in Boost 1.74 forgets to include it.

#include <fcntl.h>
#include <fmt/core.h>
#include <iskra/error.h>
#include <sys/socket.h>

#include <boost/asio/ip/host_name.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <charconv>
#include <chrono>
#include <thread>

#include "core/net/socket_owner.h"
#include "core/os/resources.h"

namespace iskra::detail {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;
using asio::ip::tcp;

constexpr std::chrono::seconds kRequestTimeout{5};
constexpr std::chrono::seconds kAnswerTimeout{30};
// Connections are limited so that clients cannot use up the descriptors that the process needs
// itself.
constexpr long kMostConnections = 64;
constexpr std::chrono::milliseconds kAcceptPause{50};

struct Connection {
  Connection(tcp::socket socket, std::shared_ptr<void> counted)
      : stream(std::move(socket)), counted(std::move(counted)) {}

  beast::tcp_stream stream;
  std::shared_ptr<void> counted;
  beast::flat_buffer buffer;
  http::request<http::empty_body> request;
  http::response<http::string_body> response;
};

std::string_view take_until(std::string_view& text, char end) {
  const std::string_view head = text.substr(0, text.find(end));
  text.remove_prefix(std::min(head.size() + 1, text.size()));
  return head;
}

std::string decoded(std::string_view text) {
  std::string result;
  for (const char *at = text.data(), *end = at + text.size(); at != end; ++at) {
    unsigned char byte = 0;
    const bool escaped =
        *at == '%' && end - at > 2 && std::from_chars(at + 1, at + 3, byte, 16).ptr == at + 3;
    result += escaped ? static_cast<char>(byte) : *at;
    if (escaped) at += 2;
  }
  return result;
}

HttpQuery query_of(std::string_view target) {
  HttpQuery query;
  for (std::string_view path = take_until(target, '?'); !path.empty();) {
    if (const auto name = take_until(path, '/'); !name.empty()) query.path.push_back(decoded(name));
  }
  while (!target.empty()) {
    std::string_view value = take_until(target, '&');
    const std::string name = decoded(take_until(value, '='));
    query.parameters[name] = decoded(value);
  }
  return query;
}

// Whether a Host header names loopback. This defeats DNS rebinding: a web page elsewhere can point
// a name of its own at 127.0.0.1, but the browser still sends that name as the host.
bool names_loopback(std::string_view host) {
  if (host.starts_with('[')) return host.starts_with("[::1]");
  const std::string name(take_until(host, ':'));
  beast::error_code malformed;
  return beast::iequals(name, "localhost") || asio::ip::make_address(name, malformed).is_loopback();
}

// Asio does not set FD_CLOEXEC, so its descriptors would stay open in programs that this process
// starts.
void set_close_on_exec(int descriptor) { fcntl(descriptor, F_SETFD, FD_CLOEXEC); }

}  // namespace

class HttpServer::Listener {
 public:
  Listener(const tcp::endpoint& wanted, Handler handler)
      : handler_(std::move(handler)), acceptor_(io_, wanted), bound_(acceptor_.local_endpoint()) {
    set_close_on_exec(acceptor_.native_handle());
    accept();
    thread_ = std::jthread([this] { io_.run(); });
  }
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener() {
    io_.stop();
    thread_.join();
    shutdown(acceptor_.native_handle(), SHUT_RDWR);  // A fork of this process holds it too.
  }

  [[nodiscard]] const tcp::endpoint& bound() const { return bound_; }

 private:
  void accept() {
    if (connections_.use_count() > kMostConnections) return accept_later();
    acceptor_.async_accept([this](beast::error_code error, tcp::socket socket) {
      if (error) return accept_later();
      set_close_on_exec(socket.native_handle());
      serve(std::make_shared<Connection>(std::move(socket), connections_));
      accept();
    });
  }

  void accept_later() {
    pause_.expires_after(kAcceptPause);
    pause_.async_wait([this](beast::error_code /*error*/) { accept(); });
  }

  void serve(const std::shared_ptr<Connection>& connection) {
    connection->stream.expires_after(kRequestTimeout);
    http::async_read(connection->stream, connection->buffer, connection->request,
                     [this, connection](beast::error_code error, std::size_t /*bytes*/) {
                       if (!error || error == http::error::unexpected_body) respond(connection);
                     });
  }

  void respond(const std::shared_ptr<Connection>& connection) {
    HttpAnswer answer = answer_to(*connection);
    auto& response = connection->response;
    response.result(answer.status);
    response.keep_alive(false);
    response.set(http::field::allow, "GET");
    response.set(http::field::cache_control, "no-store");
    response.set(http::field::content_type, answer.type);
    response.set("X-Content-Type-Options", "nosniff");
    response.body() = std::move(answer.body);
    response.prepare_payload();
    connection->stream.expires_after(kAnswerTimeout);
    http::async_write(connection->stream, response,
                      [connection](beast::error_code /*error*/, std::size_t /*bytes*/) {});
  }

  [[nodiscard]] HttpAnswer answer_to(Connection& connection) const {
    const auto& request = connection.request;
    if (request.method() != http::verb::get) return {405, "This server only answers GET.\n"};
    if (bound_.address().is_loopback() &&
        !names_loopback(std::string(request[http::field::host]))) {
      return {403, "This server listens on loopback, and answers only to localhost.\n"};
    }
    if (bound_.address().is_loopback() &&
        peer_is_another_user(connection.stream.socket().native_handle())) {
      return {403, "This server listens on loopback, and answers only the user who started it.\n"};
    }
    try {
      return handler_(query_of(std::string(request.target())));
    } catch (const std::exception& error) {
      return {500, error.what() + std::string("\n")};
    }
  }

  Handler handler_;
  // Counts the open connections: each holds a reference, so use_count() is one more than their
  // number.
  std::shared_ptr<void> connections_ = std::make_shared<char>();
  asio::io_context io_;
  tcp::acceptor acceptor_;
  tcp::endpoint bound_;
  asio::steady_timer pause_{io_};
  std::jthread thread_;
};

HttpServer::HttpServer(const std::string& address, std::uint16_t port, Handler handler,
                       int spare_ports) {
  for (int tried = 0; !listener_; ++tried) {
    try {
      const std::string number = address == "localhost" ? "127.0.0.1" : address;
      const tcp::endpoint wanted(asio::ip::make_address(number), port + tried);
      listener_ = std::make_unique<Listener>(wanted, handler);
    } catch (const boost::system::system_error& error) {
      if (tried < spare_ports && error.code() == asio::error::address_in_use) continue;
      const bool malformed = error.code() == asio::error::invalid_argument;
      throw IoError(fmt::format("cannot listen on {} port {}: {}", address, port + tried,
                                malformed ? "that is no IP address" : error.code().message()));
    }
  }
}

HttpServer::~HttpServer() = default;

std::uint16_t HttpServer::port() const { return listener_->bound().port(); }

std::string HttpServer::url() const {
  const asio::ip::address address = listener_->bound().address();
  std::string host = address.is_v6() ? "[" + address.to_string() + "]" : address.to_string();
  if (address.is_unspecified()) host = asio::ip::host_name();
  return fmt::format("http://{}:{}", host, port());
}

}  // namespace iskra::detail
