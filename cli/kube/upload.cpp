// Posts pieces to the launcher, whose response to each is the SHA-256 of the piece it wants next.
//
// The usual route is a forwarded port. The API server's pod proxy is the second, for where that
// cannot work: a sandboxed pod, whose loopback the runtime does not reach; a launcher that listens
// only on the pod's address, as that of 0.1.0 does; a gateway that passes no WebSocket.
#include "cli/kube/upload.h"

#include <algorithm>
#include <optional>

#include "cli/kube/forwarded_port.h"
#include "cli/kube/terminal.h"
#include "core/base/log.h"
#include "kube/http_status.h"
#include "kube/objects.h"

namespace iskra::detail {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kPieceTimeout = 30s;
// A firewall drops packets without an answer, so the first request on a route must not wait long.
constexpr auto kProbeTimeout = 5s;

// How long an upload may fail before the command gives up. It is shorter than the launcher's own
// timeout (launcher/upload_server.cpp), so that the user is told why the program does not arrive.
constexpr auto kUploadTimeout = 45s;
// How long the launcher's port must be closed, in a pod that still runs, before the program is
// taken to have arrived. By then the kubelet has reported a launcher that has died.
constexpr auto kClosedPortTimeout = 15s;
// A launcher that has only just started does not listen yet, which is no reason to change routes.
constexpr auto kProxyDelay = 2s;
constexpr std::chrono::milliseconds kSendPause = 100ms;

enum class Route : std::uint8_t { kForwardedPort, kPodProxy };

bool is_denial(const IoError& error) {
  return kube::is_status(error, kube::kForbidden) || kube::is_status(error, kube::kUnauthorized);
}

// The upload to one driver's pod.
class Upload {
 public:
  Upload(const Remote& remote, const BundleSource& bundle, std::string pod, bool may_have_arrived)
      : remote_(remote),
        bundle_(bundle),
        pod_(std::move(pod)),
        may_have_arrived_(may_have_arrived) {}

  [[nodiscard]] const std::string& pod() const { return pod_; }

  // Makes one request, and pauses if it fails. Returns whether the upload is over.
  bool step(const JobView& job) {
    if (is_over_) {
      job.wait();
      return false;
    }
    // After a failure, an empty request finds out what the launcher wants now.
    const std::string piece = wanted_ ? bundle_.piece(*wanted_) : "";
    try {
      wanted_ = post(piece, job.outdated);
    } catch (const IoError& error) {
      wanted_.reset();
      port_.reset();
      return !job.outdated.stop_requested() && handle_failure(error, job);
    }
    has_answered_ = true;
    answered_at_ = Clock::now();
    sent_ += piece.size();
    if (!wanted_->empty()) return false;
    log(LogLevel::kDebug, "sent {} bytes through {}; the pod had the rest", sent_,
        route_ == Route::kPodProxy ? "the pod proxy" : "a forwarded port");
    return true;
  }

 private:
  std::string post(const std::string& piece, const std::stop_token& stop) {
    HttpRequest request{.method = "POST",
                        .target = kPiecesPath,
                        .headers = {{"Content-Type", "application/octet-stream"}},
                        .body = piece,
                        .timeout = kPieceTimeout,
                        .stop = stop};
    if (route_ == Route::kPodProxy) {
      request.target =
          fmt::format("{}:{}/proxy{}", kube::pods_in(remote_.name_space()).path_of(pod_),
                      kube::kUploadPort, kPiecesPath);
      if (!has_answered_) request.timeout = kProbeTimeout;
      return remote_.api_without_retries().send(std::move(request));
    }
    if (!port_) port_.emplace(remote_, pod_, kube::kUploadPort, request);
    HttpResponse response = port_->send(request);
    if (response.status / 100 == 2) return std::move(response.body);
    throw kube::ApiError(response.status, fmt::format("the launcher answers {}", response.status));
  }

  // Returns whether the upload is over, and throws if it has failed for good.
  bool handle_failure(const IoError& error, const JobView& job) {
    // The launcher answers 422 if the program cannot run in its pod.
    is_over_ = kube::is_status(error, kube::kUnprocessable);
    if (is_over_) return false;
    if (kube::is_status(error, kube::kUnauthorized)) remote_.login().tokens->invalidate();
    const auto silence = Clock::now() - answered_at_;
    if (route_ == Route::kForwardedPort) {
      forward_error_ = error.what();
      is_port_closed_ = dynamic_cast<const PortClosed*>(&error) != nullptr;
      is_forward_denied_ = is_denial(error);
    } else {
      proxy_error_ = error.what();
      if (is_forward_denied_ && is_denial(error)) give_up();
    }
    // The launcher listens until it has every piece, whoever has sent the last.
    if (is_port_closed_ && (has_answered_ || may_have_arrived_) && silence > kClosedPortTimeout) {
      const kube::Json pod = remote_.api().get(kube::pods_in(remote_.name_space()).path_of(pod_));
      is_over_ = !kube::Pod::from(pod).running;
      if (is_over_) return false;
      log(LogLevel::kWarn,
          "no launcher answers on port {} of the driver's pod, so the program is taken to have "
          "arrived already{}",
          kube::kUploadPort, printable(proxy_note()));
      return true;
    }
    if (silence > kUploadTimeout) give_up();
    if (!has_answered_ && (is_forward_denied_ || silence > kProxyDelay)) {
      route_ = route_ == Route::kPodProxy ? Route::kForwardedPort : Route::kPodProxy;
    }
    job.wait(std::max(kSendPause, kube::retry_delay(0, error)));
    return false;
  }

  [[nodiscard]] std::string proxy_note() const {
    return proxy_error_.empty() ? "" : "; through the pod proxy: " + proxy_error_;
  }

  [[noreturn]] void give_up() const {
    throw IoError(
        fmt::format("cannot send the program to port {} of the driver's pod; by port-forward: {}{}",
                    kube::kUploadPort, forward_error_, proxy_note()));
  }

  const Remote& remote_;
  const BundleSource& bundle_;
  const std::string pod_;
  const bool may_have_arrived_;

  // The routes take turns until the launcher has answered on one, which is then kept.
  Route route_ = Route::kForwardedPort;
  std::optional<ForwardedPort> port_;
  bool has_answered_ = false;
  Clock::time_point answered_at_ = Clock::now();  // Before any answer, when the upload began.
  std::optional<std::string> wanted_;  // The SHA-256 of the piece to send next, if it is known.
  std::size_t sent_ = 0;
  // The launcher has refused the program or has died, so the job will fail or get another pod.
  bool is_over_ = false;

  // How the last request on each route has failed.
  std::string forward_error_;
  std::string proxy_error_;
  bool is_port_closed_ = false;
  bool is_forward_denied_ = false;
};

}  // namespace

void upload_bundle(const Remote& remote, const BundleSource& bundle, JobWatch& watch,
                   bool may_have_arrived) {
  std::optional<Upload> upload;
  // A driver that reports progress has its program.
  for (JobView job = watch.now(); !job.ended() && !job.status.progress; job = watch.now()) {
    if (job.status.phase != kube::JobPhase::kRunning) {
      upload.reset();
      job.wait();
      continue;
    }
    if (!upload || upload->pod() != job.status.driver_pod) {
      upload.emplace(remote, bundle, job.status.driver_pod, may_have_arrived);
    }
    if (upload->step(job)) return;
  }
}

}  // namespace iskra::detail
