// A read-only HTTP server, on a thread of its own from construction to destruction.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace iskra::detail {

// A GET request, decoded.
struct HttpQuery {
  std::vector<std::string> path;  // The names between slashes.
  std::map<std::string, std::string> parameters;
};

struct HttpAnswer {
  int status = 200;
  std::string body;
  const char* type = "text/plain; charset=utf-8";
};

inline constexpr const char* kPrometheusType = "text/plain; version=0.0.4";

class HttpServer {
 public:
  // Called on the server's thread. An exception becomes status 500.
  using Handler = std::function<HttpAnswer(const HttpQuery&)>;

  // Starts to listen. If the port is taken, it tries the next `spare_ports` ports. Port 0 means any
  // free port. Throws IoError if it cannot listen.
  HttpServer(const std::string& address, std::uint16_t port, Handler handler, int spare_ports = 0);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

  [[nodiscard]] std::uint16_t port() const;
  [[nodiscard]] std::string url() const;

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace iskra::detail
