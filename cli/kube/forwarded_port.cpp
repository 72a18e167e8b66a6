// Speaks the protocol v4.channel.k8s.io of pods/portforward. The first byte of each message names a
// channel: 0 for the connection's bytes, and 1 for an error of the container runtime. The server
// starts with one message on each channel, which holds the port's number.
#include "cli/kube/forwarded_port.h"

#include <utility>  // Before Asio, which in Boost 1.74 forgets to include it.

#include <fmt/core.h>

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

namespace iskra::detail {
namespace {

namespace http = boost::beast::http;

constexpr char kDataChannel = 0;

HttpRequest upgrade_for(const Remote& remote, const std::string& pod, std::uint16_t port,
                        const HttpRequest& first) {
  HttpRequest upgrade{.target = fmt::format("{}/portforward?ports={}",
                                            kube::pods_in(remote.name_space()).path_of(pod), port),
                      .headers = {{"Sec-WebSocket-Protocol", "v4.channel.k8s.io"}},
                      .timeout = first.timeout,
                      .stop = first.stop};
  const std::string token = remote.login().tokens->token();
  if (!token.empty()) upgrade.headers["Authorization"] = "Bearer " + token;
  return upgrade;
}

}  // namespace

ForwardedPort::ForwardedPort(const Remote& remote, const std::string& pod, std::uint16_t port,
                             const HttpRequest& request)
    : socket_(remote.access().url, remote.login().options,
              upgrade_for(remote, pod, port, request)) {}

HttpResponse ForwardedPort::send(const HttpRequest& request) {
  const WaitLimit limit{std::chrono::steady_clock::now() + request.timeout, request.stop};
  socket_.send(
      fmt::format("{}{} {} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}\r\n\r\n{}",
                  kDataChannel, request.method, request.target, request.body.size(), request.body),
      limit);
  http::response_parser<http::string_body> parser;
  parser.eager(true);
  for (std::string unread; !parser.is_done();) {
    unread += receive_data(limit);
    boost::system::error_code error;
    unread.erase(0, parser.put(boost::asio::const_buffer(unread.data(), unread.size()), error));
    if (error && error != http::error::need_more) throw IoError(error.message());
  }
  return {.status = static_cast<int>(parser.get().result_int()), .body = parser.get().body()};
}

std::string ForwardedPort::receive_data(const WaitLimit& limit) {
  for (;;) {
    const std::string message = socket_.receive(limit);
    if (message.size() <= 1) continue;
    if (greetings_left_ > 0) {
      --greetings_left_;
      continue;
    }
    std::string content = message.substr(1);
    if (message.front() == kDataChannel) return content;
    if (content.find("connection refused") != std::string::npos) throw PortClosed(content);
    throw IoError(content);
  }
}

}  // namespace iskra::detail
