// Boost.Beast's blocking WebSocket, over a connection whose every wait has a limit.
#include "cli/kube/web_socket.h"

#include <utility>  // Before Asio, which in Boost 1.74 forgets to include it.

#include <fmt/core.h>

#include <boost/asio/connect.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/websocket/stream.hpp>
#include <cstdlib>
#include <optional>

#include "core/base/strings.h"
#include "core/net/https_context.h"
#include "core/net/proxy.h"
#include "core/net/url.h"
#include "kube/api_client.h"

namespace iskra::detail {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;
using asio::ip::tcp;
using boost::system::error_code;
using Clock = std::chrono::steady_clock;

// How soon a wait notices that it has been stopped.
constexpr std::chrono::milliseconds kStopCheckPeriod{50};
constexpr std::size_t kWriteBufferBytes = std::size_t{64} << 10U;

// A TCP connection, with or without TLS, in the form of Asio's blocking streams. Asio's own
// blocking calls cannot time out, so each call here starts an asynchronous one and waits for it.
class Connection {
 public:
  using executor_type = asio::io_context::executor_type;
  executor_type get_executor() { return io_.get_executor(); }

  void connect(const Url& peer) {
    tcp::resolver resolver(io_);
    resolver.async_resolve(peer.host, std::to_string(peer.port), tcp::resolver::numeric_service,
                           [this](error_code error, tcp::resolver::results_type found) {
                             addresses_ = std::move(found);
                             outcome_ = error;
                           });
    await();
    asio::async_connect(socket_, addresses_,
                        [this](error_code error, const tcp::endpoint&) { outcome_ = error; });
    await();
    socket_.set_option(tcp::no_delay(true));
  }

  void start_tls(const std::string& name, const HttpOptions& options) {
    context_.set_default_verify_paths();
    set_up_tls(context_, "", options);
    require_certificate_for(context_, name);
    context_.set_verify_mode(options.insecure ? asio::ssl::verify_none : asio::ssl::verify_peer);
    tls_.emplace(socket_, context_);
    error_code is_no_address;
    (void)asio::ip::make_address(name, is_no_address);
    if (is_no_address) SSL_set_tlsext_host_name(tls_->native_handle(), name.c_str());
    tls_->async_handshake(asio::ssl::stream_base::client,
                          [this](error_code error) { outcome_ = error; });
    await();
  }

  template <class Buffers>
  std::size_t read_some(const Buffers& buffers) {
    return read(first_of<asio::mutable_buffer>(buffers));
  }
  template <class Buffers>
  std::size_t write_some(const Buffers& buffers) {
    return write(first_of<asio::const_buffer>(buffers));
  }

  // These throw too, in place of setting `error`, since no failure here can be recovered from.
  template <class Buffers>
  std::size_t read_some(const Buffers& buffers, error_code& error) {
    error = {};
    return read_some(buffers);
  }
  template <class Buffers>
  std::size_t write_some(const Buffers& buffers, error_code& error) {
    error = {};
    return write_some(buffers);
  }

  // Beast calls this when the server has closed the WebSocket.
  friend void teardown(beast::role_type /*role*/, Connection& /*connection*/, error_code& error) {
    error = {};
  }

  WaitLimit limit;
  std::optional<std::string> recording;  // While it has a value, what is read is added to it.

 private:
  template <class Buffer, class Buffers>
  static Buffer first_of(const Buffers& buffers) {
    for (const Buffer buffer : beast::buffers_range_ref(buffers)) {
      if (buffer.size() != 0) return buffer;
    }
    return {};
  }

  auto on_transfer() {
    return [this](error_code error, std::size_t size) {
      outcome_ = error;
      transferred_ = size;
    };
  }

  std::size_t read(asio::mutable_buffer into) {
    if (tls_) {
      tls_->async_read_some(into, on_transfer());
    } else {
      socket_.async_read_some(into, on_transfer());
    }
    await();
    if (recording) recording->append(static_cast<const char*>(into.data()), transferred_);
    return transferred_;
  }

  std::size_t write(asio::const_buffer bytes) {
    if (tls_) {
      tls_->async_write_some(bytes, on_transfer());
    } else {
      socket_.async_write_some(bytes, on_transfer());
    }
    await();
    return transferred_;
  }

  // An operation that is given up here never continues, because `io_` is not run again.
  void await() {
    io_.restart();
    while (!outcome_) {
      if (limit.stop.stop_requested()) throw IoError("stopped");
      if (Clock::now() > limit.deadline) throw IoError("timed out");
      io_.run_one_for(kStopCheckPeriod);
    }
    if (const error_code error = *std::exchange(outcome_, {})) throw IoError(error.message());
  }

  asio::io_context io_{1};
  asio::ssl::context context_{asio::ssl::context::tls_client};
  tcp::socket socket_{io_};
  std::optional<asio::ssl::stream<tcp::socket&>> tls_;
  tcp::resolver::results_type addresses_;
  std::optional<error_code> outcome_;  // That of the operation in flight, once it has ended.
  std::size_t transferred_ = 0;
};

// Asks the proxy at the other end of `connection` for a tunnel to `server`.
void open_tunnel(Connection& connection, const Url& proxy, const Url& server) {
  const std::string login =
      proxy.login.empty() ? "" : "Proxy-Authorization: Basic " + to_base64(proxy.login) + "\r\n";
  const std::string request =
      fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n{1}\r\n", server.authority(), login);
  asio::write(connection, asio::buffer(request));
  beast::flat_buffer buffer;
  http::response_parser<http::string_body> answer;
  http::read_header(connection, buffer, answer);
  if (answer.get().result() != http::status::ok) {
    throw IoError(fmt::format("the proxy answers with status {}", answer.get().result_int()));
  }
}

// Makes an error of the server's whole answer to an upgrade that it has declined.
kube::ApiError refusal_in(const std::string& bytes) {
  http::response_parser<http::string_body> parser;
  parser.eager(true);
  error_code ignored;
  parser.put(asio::buffer(bytes), ignored);
  const auto& answer = parser.get();
  const int status = static_cast<int>(answer.result_int());
  const std::string message = kube::text_at(kube::parse_or_discard(answer.body()), {"message"});
  const std::string retry_after(answer[http::field::retry_after]);
  return {status, message.empty() ? fmt::format("no WebSocket, but status {}", status) : message,
          std::chrono::seconds(std::strtol(retry_after.c_str(), nullptr, 10))};
}

}  // namespace

struct WebSocket::State {
  Connection connection;
  beast::websocket::stream<Connection&, /*deflateSupported=*/false> stream{connection};
};

WebSocket::WebSocket(const std::string& server, const HttpOptions& options,
                     const HttpRequest& request) try
    : state_(std::make_unique<State>()) {
  const Url url = Url::parse(server);
  Connection& connection = state_->connection;
  connection.limit = {Clock::now() + request.timeout, request.stop};
  const std::string proxy =
      options.proxy_url.empty() ? proxy_for(url.scheme, url.host, url.port) : options.proxy_url;
  connection.connect(proxy.empty() ? url : Url::parse(proxy));
  if (!proxy.empty()) open_tunnel(connection, Url::parse(proxy), url);
  if (url.scheme == "https") {
    connection.start_tls(options.server_name.empty() ? url.host : options.server_name, options);
  }

  auto& stream = state_->stream;
  stream.binary(true);
  // The container runtime's WebSocket library takes each frame for a message.
  stream.auto_fragment(false);
  stream.write_buffer_bytes(kWriteBufferBytes);
  stream.set_option(beast::websocket::stream_base::decorator(
      [headers = request.headers](beast::websocket::request_type& upgrade) {
        for (const auto& [name, value] : headers) upgrade.set(name, value);
      }));
  // Beast does not hand out the answer to a declined upgrade, so its bytes are kept.
  connection.recording.emplace();
  error_code error;
  stream.handshake(options.server_name.empty() ? url.authority() : options.server_name,
                   url.path + request.target, error);
  if (error == beast::websocket::error::upgrade_declined) throw refusal_in(*connection.recording);
  if (error) throw IoError(error.message());
  connection.recording.reset();
} catch (const boost::system::system_error& error) {
  throw IoError(error.code().message());
}

WebSocket::~WebSocket() = default;

void WebSocket::send(std::string_view message, const WaitLimit& limit) {
  state_->connection.limit = limit;
  error_code error;
  state_->stream.write(asio::buffer(message.data(), message.size()), error);
  if (error) throw IoError(error.message());
}

std::string WebSocket::receive(const WaitLimit& limit) {
  state_->connection.limit = limit;
  beast::flat_buffer message;
  error_code error;
  state_->stream.read(message, error);
  if (error) throw IoError(error.message());
  return {static_cast<const char*>(message.data().data()), message.size()};
}

}  // namespace iskra::detail
