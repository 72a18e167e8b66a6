// HttpConnection on Asio and Beast, with a pool of idle connections. Operations are asynchronous
// only so that the calling thread can wake during a wait, to check for cancellation and timeouts.
#include "storage/fs/remote/http_connection.h"

#include <utility>  // Before Asio, which in Boost 1.74 forgets to include it.

#include <fmt/core.h>
#include <poll.h>

#include <boost/asio/connect.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <future>
#include <map>
#include <mutex>
#include <thread>

#include "storage/fs/remote/authorities.h"
#include "storage/fs/remote/store_error.h"

namespace iskra::detail {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using ErrorCode = boost::system::error_code;

constexpr std::chrono::milliseconds kWakePeriod{100};
constexpr std::size_t kLargestAnswer = std::size_t{256} << 20;

// The statics of this file are never destroyed, since tasks may outlast main.
asio::ssl::context& tls_context() {
  static auto* const kContext = [] {
    auto context = std::make_unique<asio::ssl::context>(asio::ssl::context::tls_client);
    context->set_verify_mode(asio::ssl::verify_peer);
    // If the authorities cannot be loaded, no certificate is trusted, and the handshake reports
    // that.
    SSL_CTX_load_verify_locations(context->native_handle(), authorities_file("swebhdfs").c_str(),
                                  nullptr);
    return context.release();
  }();
  return *kContext;
}

// The resolver cannot be interrupted, so it runs on a thread that may be left behind.
std::future<tcp::resolver::results_type> look_up(const std::string& host, const std::string& port) {
  std::packaged_task<tcp::resolver::results_type()> task([=] {
    asio::io_context io;
    return tcp::resolver(io).resolve(host, port);
  });
  auto addresses = task.get_future();
  std::thread(std::move(task)).detach();
  return addresses;
}

}  // namespace

// A TCP connection, with TLS for an https origin. It outlives an HttpConnection if it is pooled.
class HttpConnection::Socket {
 public:
  Socket(const std::string& origin, const OnWait& on_wait)
      : authority_(origin.substr(origin.find("://") + 3)) {
    const bool is_secure = origin.starts_with("https");
    const std::size_t colon = authority_.ends_with(']') ? std::string::npos : authority_.rfind(':');
    std::string host = authority_.substr(0, colon);
    if (host.starts_with('[')) host = host.substr(1, host.size() - 2);
    auto found = look_up(host, colon != std::string::npos ? authority_.substr(colon + 1)
                               : is_secure                ? "443"
                                                          : "80");
    while (found.wait_for(kWakePeriod) != std::future_status::ready) on_wait(false);
    try {
      check(run(on_wait, [&](auto done) { asio::async_connect(tcp_, found.get(), done); }));
      tcp_.set_option(tcp::no_delay(true));
    } catch (const boost::system::system_error& error) {
      check(error.code());
    }
    if (is_secure) tls_handshake(host, on_wait);
  }

  [[nodiscard]] const std::string& authority() const { return authority_; }

  // An idle connection has nothing to read, unless the server has closed it.
  [[nodiscard]] bool is_usable() {
    pollfd wanted{tcp_.native_handle(), POLLIN, 0};
    return poll(&wanted, 1, 0) == 0;
  }

  [[nodiscard]] bool write(std::string_view bytes, const OnWait& on_wait) {
    while (!bytes.empty()) {
      const auto buffer = asio::buffer(bytes.data(), bytes.size());
      if (run(on_wait, [&](auto done) {
            if (tls_) {
              tls_->async_write_some(buffer, done);
            } else {
              tcp_.async_write_some(buffer, done);
            }
          })) {
        return false;
      }
      bytes.remove_prefix(moved_);
    }
    return true;
  }

  http::response<http::string_body> read(const OnWait& on_wait) {
    http::response_parser<http::string_body> parser;
    parser.body_limit(kLargestAnswer);
    for (bool needs_more = received_.empty(); !parser.is_done();) {
      ErrorCode error = needs_more ? receive(on_wait) : ErrorCode();
      if (error == asio::error::eof && parser.got_some()) {
        parser.put_eof(error);
      } else if (!error) {
        received_.erase(0, parser.put(asio::buffer(received_), error));
      }
      needs_more = error == http::error::need_more || received_.empty();
      if (error != http::error::need_more) check(error);
    }
    return parser.release();
  }

 private:
  void tls_handshake(const std::string& host, const OnWait& on_wait) {
    SSL* const tls = tls_.emplace(tcp_, tls_context()).native_handle();
    SSL_set1_host(tls, host.c_str());
    SSL_ctrl(tls, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name,
             const_cast<char*>(host.c_str()));
    const ErrorCode error = run(
        on_wait, [&](auto done) { tls_->async_handshake(asio::ssl::stream_base::client, done); });
    if (const auto verdict = SSL_get_verify_result(tls); verdict != X509_V_OK) {
      throw StoreError(StoreError::Cause::kUntrusted,
                       fmt::format("{}: {}", authority_, X509_verify_cert_error_string(verdict)));
    }
    check(error);
  }

  ErrorCode receive(const OnWait& on_wait) {
    const auto buffer = asio::buffer(piece_);
    const ErrorCode error = run(on_wait, [&](auto done) {
      if (tls_) {
        tls_->async_read_some(buffer, done);
      } else {
        tcp_.async_read_some(buffer, done);
      }
    });
    received_.append(piece_.data(), moved_);
    return error;
  }

  // Starts an asynchronous operation, and runs it to its end on this thread. If `on_wait` throws,
  // the operation stays pending, and is dropped with the socket.
  template <class Start>
  ErrorCode run(const OnWait& on_wait, const Start& start) {
    outcome_.reset();
    start([this](const ErrorCode& error, const auto&... result) {
      outcome_ = error;
      (note(result), ...);
    });
    while (!outcome_) {
      io_.restart();
      io_.run_for(kWakePeriod);
      on_wait(outcome_.has_value());
    }
    return *outcome_;
  }
  void note(std::size_t moved) { moved_ = moved; }
  void note(const auto& /*peer*/) {}

  void check(const ErrorCode& error) const {
    if (!error) return;
    throw StoreError(StoreError::Cause::kUnreachable,
                     fmt::format("{}: {}", authority_, error.message()));
  }

  std::string authority_;
  asio::io_context io_{1};
  tcp::socket tcp_{io_};
  std::optional<asio::ssl::stream<tcp::socket&>> tls_;
  std::optional<ErrorCode> outcome_;
  std::size_t moved_ = 0;  // The bytes that the last read or write has transferred.
  std::vector<char> piece_ = std::vector<char>(std::size_t{128} << 10);
  std::string received_;
};

// Idle connections, by origin.
struct HttpConnection::Pool {
  static Pool& instance() {
    static auto* const kPool = new Pool;
    return *kPool;
  }

  std::unique_ptr<Socket> take(const std::string& origin) {
    const std::lock_guard lock(mutex);
    while (auto node = idle.extract(origin)) {
      if (node.mapped()->is_usable()) return std::move(node.mapped());
    }
    return nullptr;
  }

  void keep(const std::string& origin, std::unique_ptr<Socket> socket) {
    constexpr std::size_t kMostIdle = 20;
    const std::lock_guard lock(mutex);
    if (idle.size() < kMostIdle) idle.emplace(origin, std::move(socket));
  }

  std::mutex mutex;
  std::multimap<std::string, std::unique_ptr<Socket>> idle;
};

HttpConnection::HttpConnection(const std::string& origin, OnWait on_wait)
    : origin_(origin), on_wait_(std::move(on_wait)), socket_(Pool::instance().take(origin)) {
  if (!socket_) socket_ = std::make_unique<Socket>(origin, on_wait_);
}

HttpConnection::~HttpConnection() = default;

void HttpConnection::begin(const char* method, const std::string& target,
                           std::optional<std::size_t> length) {
  is_chunked_ = !length;
  is_read_ = socket_->write(
      fmt::format(
          "{} {} HTTP/1.1\r\nHost: {}\r\nContent-Type: application/octet-stream\r\n{}\r\n\r\n",
          method, target, socket_->authority(),
          length ? fmt::format("Content-Length: {}", *length) : "Transfer-Encoding: chunked"),
      on_wait_);
}

bool HttpConnection::write(std::string_view bytes) {
  const auto send = [&](std::string_view some) {
    is_read_ = is_read_ && socket_->write(some, on_wait_);
  };
  if (bytes.empty()) return is_read_;
  if (is_chunked_) send(fmt::format("{:x}\r\n", bytes.size()));
  send(bytes);
  if (is_chunked_) send("\r\n");
  return is_read_;
}

RawHttpResponse HttpConnection::finish() {
  if (is_chunked_ && is_read_) is_read_ = socket_->write("0\r\n\r\n", on_wait_);
  auto response = socket_->read(on_wait_);
  while (response.result_int() / 100 == 1) response = socket_->read(on_wait_);
  if (!is_read_ && response.result_int() / 100 == 2) {
    throw StoreError(StoreError::Cause::kUnreachable, "it stopped reading in mid-request");
  }
  if (is_read_ && response.keep_alive()) Pool::instance().keep(origin_, std::move(socket_));
  return {static_cast<int>(response.result_int()), std::move(response.body()),
          std::string(response[http::field::location])};
}

}  // namespace iskra::detail
