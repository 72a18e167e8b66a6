#include "cli/kube/retrying_client.h"

#include <algorithm>
#include <optional>

#include "cli/kube/terminal.h"
#include "core/base/log.h"
#include "core/os/signals.h"
#include "kube/api_client.h"
#include "kube/time.h"

namespace iskra::detail {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr int kTooManyRequests = 429;
// A server that throttles is alive, and so gets more tries. The number is client-go's.
constexpr int kMostThrottledRetries = 10;
// Requests that run into their timeouts are not repeated beyond this.
constexpr auto kUnansweredLimit = 30s;
constexpr std::chrono::milliseconds kLongestPause = 1min;
constexpr auto kSignalPeriod = 100ms;

int retries_for(int status) {
  if (status == kTooManyRequests) return kMostThrottledRetries;
  return status / 100 == 5 ? kMostRetries : 0;
}

class RetryingClient final : public HttpClient {
 public:
  explicit RetryingClient(std::shared_ptr<HttpClient> client) : client_(std::move(client)) {}

  HttpResponse send(const HttpRequest& request) override {
    bool has_delivered = false;
    HttpRequest watched = request;
    if (request.on_data) {
      watched.on_data = [&](std::string_view piece) {
        has_delivered = true;
        request.on_data(piece);
      };
    }
    const auto deadline = Clock::now() + kUnansweredLimit;
    for (int tries = 1;; ++tries) {
      try {
        HttpResponse response = client_->send(watched);
        if (tries > retries_for(response.status)) return response;
        const std::string what = fmt::format("status {}", response.status);
        pause(request, tries, kube::ApiError(response.status, what, response.retry_after));
      } catch (const IoError& error) {
        if (has_delivered || tries > kMostRetries || Clock::now() > deadline) throw;
        pause(request, tries, error);
      }
      if (request.stop.stop_requested() || told_to_end()) throw IoError("stopped");
    }
  }

 private:
  static void pause(const HttpRequest& request, int tries, const IoError& error) {
    if (request.stop.stop_requested()) return;
    log(LogLevel::kDebug, "trying {} {} again: {}", request.method, request.target,
        printable(error.what()));
    const auto end = Clock::now() + std::min(kube::retry_delay(tries, error), kLongestPause);
    // A signal's handler can wake no thread, so the pause looks for one now and then.
    while (Clock::now() < end && !request.stop.stop_requested() && !told_to_end())
      kube::pause_until(std::min(end, Clock::now() + kSignalPeriod), request.stop);
  }

  std::shared_ptr<HttpClient> client_;
};

}  // namespace

std::shared_ptr<HttpClient> with_retries(std::shared_ptr<HttpClient> client) {
  return std::make_shared<RetryingClient>(std::move(client));
}

}  // namespace iskra::detail
