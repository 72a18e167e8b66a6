// Intercepts the libcurl calls that start an HTTP request, and applies the calling thread's
// Transfer to the request. transfer.h says why.
#include "storage/connector/transfer.h"

#include <curl/curl.h>
#include <dlfcn.h>
#include <poll.h>

#include <algorithm>

#include "core/os/environment.h"

namespace iskra::detail::connector {
namespace {

// Waits up to `wait` for the other end of the socket to close, and returns whether it has.
bool closes_within(int socket, std::chrono::milliseconds wait) {
  pollfd wanted{socket, POLLRDHUP, 0};
  return poll(&wanted, 1, static_cast<int>(wait.count())) > 0;
}

// libcurl's progress callback. A result other than zero aborts the HTTP request.
int abort_if_abandoned(void* /*data*/, curl_off_t /*to_get*/, curl_off_t /*got*/,
                       curl_off_t /*to_send*/, curl_off_t /*sent*/) {
  return static_cast<int>(Transfer::current().is_abandoned());
}

// The hosts that are reached without a proxy. Google's library would replace the environment's list
// with its own, so this one has both. The servers that give a machine or a pod its credentials are
// never behind a proxy.
const std::string& hosts_without_proxy() {
  static const std::string kHosts = [] {
    const std::string lower = environment_variable("no_proxy");
    const std::string listed = lower.empty() ? environment_variable("NO_PROXY") : lower;
    return listed == "*" ? listed : "metadata.google.internal,169.254.0.0/16," + listed;
  }();
  return kHosts;
}

// Applies this thread's Transfer to an HTTP request. Returns false if the request must not start.
bool prepare(CURL* handle) noexcept try {
  // NOLINTBEGIN(google-runtime-int): libcurl takes its numbers as long.
  constexpr long kLeastBytesEachSecond = 1;
  constexpr long kLongestConnect = 30;
  Transfer& transfer = Transfer::current();
  if (transfer.refuses_http) return false;
  transfer.note_progress();
  const long stall = transfer.limits.stall().count();
  // NOLINTEND(google-runtime-int)
  if (!transfer.authorities.empty()) {
    // The file that is compiled into conda-forge's libcurl exists only where it was installed.
    curl_easy_setopt(handle, CURLOPT_CAINFO, transfer.authorities.c_str());
  }
  curl_easy_setopt(handle, CURLOPT_NOPROXY, hosts_without_proxy().c_str());
  curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, std::min(stall, kLongestConnect));
  curl_easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, kLeastBytesEachSecond);
  curl_easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, stall);
  curl_easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, &abort_if_abandoned);
  curl_easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
  return true;
} catch (...) {
  return false;  // The engine has gone.
}

template <class Function>
Function* in_libcurl(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

Transfer& Transfer::current() {
  thread_local Transfer transfer;
  return transfer;
}

bool Transfer::is_abandoned() const { return socket >= 0 && closes_within(socket, {}); }

void Transfer::note_progress() {
  const auto now = std::chrono::steady_clock::now();
  if (listener == nullptr || now - noted < std::chrono::seconds(1)) return;
  noted = now;
  listener->send(ConnectorMessage::kAlive);
}

void retrying(const std::function<void()>& attempt) {
  const Transfer& transfer = Transfer::current();
  with_retries(transfer.limits, attempt, [&](std::chrono::milliseconds pause) {
    if (closes_within(transfer.socket, pause)) throw ConnectorSocket::EndOfStream{};
  });
}

StoreError transport_failure(const std::string& text) {
  const bool is_untrusted = std::ranges::any_of(
      std::array{CURLE_PEER_FAILED_VERIFICATION, CURLE_SSL_CACERT_BADFILE},
      [&](CURLcode code) { return text.find(curl_easy_strerror(code)) != std::string::npos; });
  return {is_untrusted ? StoreError::Cause::kUntrusted : StoreError::Cause::kUnreachable, text};
}

}  // namespace iskra::detail::connector

// The connector exports these two functions, so the dynamic linker binds the stores' libraries to
// them and not to libcurl's own, which they then call.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
CURLcode curl_easy_perform(CURL* handle) {
  namespace connector = iskra::detail::connector;
  static auto* const kReal = connector::in_libcurl<CURLcode(CURL*)>("curl_easy_perform");
  return connector::prepare(handle) ? kReal(handle) : CURLE_ABORTED_BY_CALLBACK;
}

CURLMcode curl_multi_add_handle(CURLM* multi, CURL* handle) {
  namespace connector = iskra::detail::connector;
  static auto* const kReal =
      connector::in_libcurl<CURLMcode(CURLM*, CURL*)>("curl_multi_add_handle");
  return connector::prepare(handle) ? kReal(multi, handle) : CURLM_ABORTED_BY_CALLBACK;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
