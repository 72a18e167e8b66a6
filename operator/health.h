// The operator's HTTP endpoints: the kubelet's liveness and readiness probes, and Prometheus'
// scrape.
#pragma once

#include "core/net/http_server.h"

namespace iskra::detail::kube {

// Returns a handler that answers /healthz always with 200, /readyz with 200 or 503 according to
// `ready`, and /metrics with the text from `metrics`. Both functions are called by the HTTP server,
// so they must be safe to call from another thread.
inline HttpServer::Handler health_routes(std::function<bool()> ready,
                                         std::function<std::string()> metrics) {
  return [ready = std::move(ready), metrics = std::move(metrics)](const HttpQuery& query) {
    const std::string name = query.path.size() == 1 ? query.path.front() : "";
    if (name == "metrics") return HttpAnswer{200, metrics(), kPrometheusType};
    if (name != "healthz" && name != "readyz") return HttpAnswer{404, "Not Found\n"};
    return name == "healthz" || ready() ? HttpAnswer{200, "OK\n"} : HttpAnswer{503, "Not Ready\n"};
  };
}

}  // namespace iskra::detail::kube
