// A connection to an HTTP/1.1 server, for requests whose bodies are sent as they are made. It waits
// on its caller's thread, and passes over interim answers such as "100 Continue".
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace iskra::detail {

struct HttpAnswer {
  int status = 0;
  std::string body;
  std::string location;  // Of a redirect, which is not followed.
};

// One thread at a time uses it. A failure is a StoreError, after which it is of no more use.
class HttpConnection {
 public:
  // Called ten times a second during a wait, and whenever bytes have moved. It may throw.
  using OnWait = std::function<void(bool has_moved)>;

  // `origin` is http://HOST:PORT or https://HOST:PORT. The connection is an idle one to that
  // origin, if there is one.
  HttpConnection(const std::string& origin, OnWait on_wait);
  HttpConnection(const HttpConnection&) = delete;
  HttpConnection& operator=(const HttpConnection&) = delete;
  ~HttpConnection();

  // `target` is percent-encoded. Without a length, the body is sent in chunks.
  void begin(const char* method, const std::string& target, std::optional<std::size_t> length);
  // Returns false if the server has stopped reading. Its answer may then say why.
  bool write(std::string_view bytes);
  // Ends the request, and waits for its answer.
  HttpAnswer finish();

 private:
  class Socket;
  struct Pool;

  std::string origin_;
  OnWait on_wait_;
  std::unique_ptr<Socket> socket_;
  bool is_chunked_ = false;
  bool is_read_ = true;  // By the server.
};

}  // namespace iskra::detail
