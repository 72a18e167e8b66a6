// A minimal HTTP server on Boost.Beast, with one thread.
#include "launcher/upload_server.h"

#include <utility>  // Before Asio, which in Boost 1.74 forgets to include it.

#include <fmt/core.h>
#include <iskra/error.h>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

namespace iskra::detail {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using Clock = std::chrono::steady_clock;
using Request = http::request<http::string_body>;
using Response = http::response<http::string_body>;

constexpr std::chrono::seconds kIdleTimeout{60};

// Each connection holds a piece in memory, and the pod's memory may be limited.
constexpr int kMostConnections = 16;

class UploadServer {
 public:
  UploadServer(Assembly& assembly, const OnPiece& on_piece)
      : assembly_(assembly), on_piece_(on_piece) {}

  void listen_on(const tcp::endpoint& endpoint) {
    asio::co_spawn(io_, accept_all(tcp::acceptor(io_, endpoint)), asio::detached);
  }

  void run() {
    while (!io_.stopped() && Clock::now() < deadline_) io_.run_until(deadline_);
    if (failure_) std::rethrow_exception(failure_);
    if (assembly_.wanted().empty()) return;
    throw IoError(fmt::format(
        "it did not arrive for {} s; `iskra submit` sends it, and must run until it has done so",
        kIdleTimeout.count()));
  }

 private:
  [[nodiscard]] bool is_over() const { return failure_ || assembly_.wanted().empty(); }

  asio::awaitable<void> accept_all(tcp::acceptor acceptor) {
    for (boost::system::error_code error;;) {
      tcp::socket socket =
          co_await acceptor.async_accept(asio::redirect_error(asio::use_awaitable, error));
      if (error || connections_ >= kMostConnections) continue;
      ++connections_;
      asio::co_spawn(io_, serve(boost::beast::tcp_stream(std::move(socket))),
                     [this](const std::exception_ptr& /*broken connection*/) {
                       --connections_;
                       if (is_over()) io_.stop();
                     });
    }
  }

  asio::awaitable<void> serve(boost::beast::tcp_stream stream) {
    boost::beast::flat_buffer buffer;
    for (bool stays_open = true; stays_open;) {
      stream.expires_after(kIdleTimeout);
      http::request_parser<http::string_body> parser;
      parser.body_limit(kPieceBytes);
      co_await http::async_read(stream, buffer, parser, asio::use_awaitable);
      Response response = answer(parser.get());
      // Forwarding a port anew for each piece would cost several round trips.
      stays_open = parser.get().keep_alive() && !is_over();
      response.keep_alive(stays_open);
      response.prepare_payload();
      co_await http::async_write(stream, response, asio::use_awaitable);
    }
  }

  Response answer(const Request& request) {
    Response response;
    if (request.method() != http::verb::post || request.target() != kPiecesPath) {
      response.result(http::status::not_found);
      return response;
    }
    try {
      if (!failure_ && assembly_.accept(request.body())) {
        on_piece_(request.body());
        deadline_ = Clock::now() + kIdleTimeout;
      }
    } catch (const std::exception&) {
      failure_ = std::current_exception();
    }
    if (failure_) response.result(http::status::unprocessable_entity);
    response.set(http::field::content_type, "text/plain");
    response.body() = assembly_.wanted();
    return response;
  }

  Assembly& assembly_;
  const OnPiece& on_piece_;
  asio::io_context io_{1};
  Clock::time_point deadline_ = Clock::now() + kIdleTimeout;
  std::exception_ptr failure_;
  int connections_ = 0;
};

}  // namespace

void receive_upload(Assembly& assembly, const std::string& host, std::uint16_t port,
                    const OnPiece& on_piece) try {
  UploadServer server(assembly, on_piece);
  const asio::ip::address own = asio::ip::make_address(host);
  server.listen_on({own, port});
  // A forwarded port arrives at localhost. Even a pod without IPv4 has this address.
  if (!own.is_loopback()) server.listen_on({asio::ip::address_v4::loopback(), port});
  server.run();
} catch (const boost::system::system_error& error) {
  throw IoError(fmt::format("cannot listen on {} port {}: {}", host, port, error.code().message()));
}

}  // namespace iskra::detail
