// An HTTP connection to a port on a pod's loopback, by Kubernetes' port forwarding: the API server
// passes it to the node's kubelet, and so need not be able to reach the pod. It needs no kubectl.
// One thread owns and uses it.
#pragma once

#include <cstdint>
#include <string>

#include "cli/kube/remote.h"
#include "cli/kube/web_socket.h"

namespace iskra::detail {

// The pod was reached, and nothing listens at that port of its loopback.
class PortClosed : public IoError {
 public:
  using IoError::IoError;
};

class ForwardedPort {
 public:
  // Takes the timeout and the stop token from `request`. Throws kube::ApiError if the API server
  // refuses, and else IoError.
  ForwardedPort(const Remote& remote, const std::string& pod, std::uint16_t port,
                const HttpRequest& request);

  // Sends the request's method, target and body. Throws PortClosed or another IoError, after which
  // the object can only be destroyed.
  HttpResponse send(const HttpRequest& request);

 private:
  std::string receive_data(const WaitLimit& limit);

  WebSocket socket_;
  int greetings_left_ = 2;
};

}  // namespace iskra::detail
