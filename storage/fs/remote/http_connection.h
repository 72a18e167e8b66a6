// A connection to an HTTP/1.1 server, for requests whose bodies are sent as they are made. It waits
// on its caller's thread, and passes over interim answers such as "100 Continue".
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace iskra::detail {

struct RawHttpResponse {
  int status = 0;
  std::string body;
  std::string location;  // Of a redirect, which is not followed.
};

// Carries one request: begin(), any number of write() calls, and finish(). One thread at a time
// uses it. A failure is a StoreError, after which the object cannot be used again.
class HttpConnection {
 public:
  // Called ten times a second during a wait, and whenever bytes have moved. It may throw.
  using OnWait = std::function<void(bool has_moved)>;

  // Connects to `origin`, which is http://HOST:PORT or https://HOST:PORT, or reuses an idle
  // connection to it.
  HttpConnection(const std::string& origin, OnWait on_wait);
  HttpConnection(const HttpConnection&) = delete;
  HttpConnection& operator=(const HttpConnection&) = delete;
  ~HttpConnection();

  // Sends the request's head. `target` must be percent-encoded. Without a length, the body is sent
  // in chunks.
  void begin(const char* method, const std::string& target, std::optional<std::size_t> length);
  // Sends a piece of the body. Returns false if the server has stopped reading, and the answer from
  // finish() may then say why.
  bool write(std::string_view bytes);
  // Ends the request, and waits for its answer.
  RawHttpResponse finish();

 private:
  class Socket;
  struct Pool;

  std::string origin_;
  OnWait on_wait_;
  std::unique_ptr<Socket> socket_;
  bool is_chunked_ = false;
  bool is_read_ = true;  // Whether the server still reads what is sent.
};

}  // namespace iskra::detail
