// What the operator answers to the kubelet and to Prometheus.
#pragma once

#include "core/net/http_server.h"

namespace iskra::detail::kube {

// /healthz is always 200, /readyz is 200 or 503, and /metrics has the metrics.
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
