// The client's end of a WebSocket to the API server. It reaches the server as an HttpClient with
// the same options does, through a proxy if there is one. One thread owns and uses it.
#pragma once

#include <chrono>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include "core/net/http_client.h"

namespace iskra::detail {

// When a call that waits for the network gives up.
struct WaitLimit {
  std::chrono::steady_clock::time_point deadline;
  std::stop_token stop;
};

// Every call blocks, and throws IoError if it fails or reaches its limit. After that, the object
// can only be destroyed.
class WebSocket {
 public:
  // Connects to `server`, a URL, and asks to upgrade `request`, of which the target, the headers,
  // the timeout and the stop token count. Throws kube::ApiError if the server declines.
  WebSocket(const std::string& server, const HttpOptions& options, const HttpRequest& request);
  ~WebSocket();

  // Sends one binary message, as one frame.
  void send(std::string_view message, const WaitLimit& limit);
  std::string receive(const WaitLimit& limit);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace iskra::detail
