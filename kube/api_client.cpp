// Maps ApiClient's verbs to HTTP requests, and the API server's error replies to ApiError.
#include "kube/api_client.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "iskra/version.h"
#include "kube/http_status.h"

namespace iskra::detail::kube {
namespace {

using namespace std::chrono_literals;

// Pages are small because each is parsed whole, and one parsed pod takes tens of kilobytes.
constexpr int kPageSize = 100;
constexpr auto kPageTimeout = 30s;

// A watch that outlasts its requested duration by this much is taken for a dead connection.
constexpr auto kWatchGrace = 10s;

std::string selected(const Collection& collection) {
  const std::string& fields = collection.field_selector;
  return collection.path + "?labelSelector=" + url_encode(collection.selector) +
         (fields.empty() ? "" : "&fieldSelector=" + url_encode(fields));
}

std::string path_in(const char* group, const std::string& name_space, const char* plural) {
  if (name_space.empty()) return fmt::format("{}/{}", group, plural);
  return fmt::format("{}/namespaces/{}/{}", group, name_space, plural);
}

HttpRequest with_body(const char* method, std::string target, const Json& body,
                      const char* type = "application/json") {
  return {.method = method,
          .target = std::move(target),
          .headers = {{"Content-Type", type}},
          .body = to_text(body)};
}

Json parse_reply(std::string_view text) {
  Json reply = parse_or_discard(text);
  if (!reply.is_object()) throw IoError("the API server sent something that is not a JSON object");
  return reply;
}

// Passes on one line of a watch's stream, which holds one event.
void dispatch(std::string_view line, const ApiClient::Visitor& on_event) {
  const Json event = parse_reply(line);
  if (text_at(event, {"type"}) == "ERROR") {
    throw ApiError(integer_at(event, {"object", "code"}), text_at(event, {"object", "message"}));
  }
  on_event(event);
}

}  // namespace

bool is_status(const std::exception& error, int status) {
  const auto* refusal = dynamic_cast<const ApiError*>(&error);
  return refusal != nullptr && refusal->status() == status;
}

Collection pods_in(const std::string& name_space, const std::string& selector) {
  return {path_in("/api/v1", name_space, "pods"), selector};
}

Collection secrets_in(const std::string& name_space) {
  return {path_in("/api/v1", name_space, "secrets")};
}

Collection jobs_in(const std::string& name_space) {
  return {path_in("/apis/iskra.dev/v1", name_space, "iskrajobs")};
}

Collection cron_jobs_in(const std::string& name_space) {
  return {path_in("/apis/iskra.dev/v1", name_space, "iskracronjobs")};
}

Collection workloads_in(const std::string& name_space, const std::string& selector) {
  return {path_in("/apis/kueue.x-k8s.io/v1beta2", name_space, "workloads"), selector};
}

Collection leases_in(const std::string& name_space, const std::string& selector) {
  return {path_in("/apis/coordination.k8s.io/v1", name_space, "leases"), selector};
}

Collection events_in(const std::string& name_space) {
  return {path_in("/api/v1", name_space, "events")};
}

ApiClient::ApiClient(std::shared_ptr<HttpClient> http, std::shared_ptr<TokenSource> tokens)
    : http_(std::move(http)), tokens_(std::move(tokens)) {}

ApiClient::ApiClient(const Credentials& credentials)
    : ApiClient(make_http_client(credentials.url, credentials.ca_file), credentials.tokens) {}

Json ApiClient::get(const std::string& path) const {
  const std::string body = send({.method = "GET", .target = path}, kNotFound);
  return body.empty() ? Json() : parse_reply(body);
}

bool ApiClient::create(const Collection& collection, const Json& object) const {
  try {
    send(with_body("POST", collection.path + "?fieldValidation=Strict", object));
    return true;
  } catch (const ApiError& error) {
    // The server also answers 409 when concurrent requests race to update a quota's usage. Nothing
    // was created then, and only the message tells the two cases apart.
    const bool exists = std::string_view(error.what()).ends_with("already exists");
    if (error.status() != kConflict || !exists) throw;
    return false;
  }
}

Json ApiClient::ask(const std::string& path, const Json& question) const {
  return parse_reply(send(with_body("POST", path, question)));
}

void ApiClient::replace(const std::string& path, const Json& object) const {
  send(with_body("PUT", path, object));
}

void ApiClient::patch(const std::string& path, const Json& changes) const {
  send(with_body("PATCH", path, changes, "application/strategic-merge-patch+json"), kNotFound);
}

void ApiClient::remove(const std::string& path, const Json& options) const {
  send(options.is_null() ? HttpRequest{.method = "DELETE", .target = path}
                         : with_body("DELETE", path, options),
       kNotFound);
}

void ApiClient::remove_all(const Collection& collection) const {
  if (collection.selector.empty()) throw UsageError("removing a collection needs a selector");
  remove(selected(collection));
}

std::string ApiClient::list(const Collection& collection, const Visitor& on_object,
                            const std::stop_token& stop) const {
  for (std::string next;;) {
    const std::string target =
        fmt::format("{}&limit={}&continue={}", selected(collection), kPageSize, url_encode(next));
    const Json page = parse_reply(
        send({.method = "GET", .target = target, .timeout = kPageTimeout, .stop = stop}));
    for (const Json& object : field(page, {"items"})) on_object(object);
    next = text_at(page, {"metadata", "continue"});
    if (next.empty()) return text_at(page, {"metadata", "resourceVersion"});
  }
}

void ApiClient::watch(const Collection& collection, const std::string& version,
                      std::chrono::seconds duration, const Visitor& on_event,
                      const std::stop_token& stop) const {
  std::string unread;
  const auto on_data = [&](std::string_view piece) {
    unread += piece;
    std::size_t start = 0;
    for (auto end = unread.find('\n'); end != std::string::npos; end = unread.find('\n', start)) {
      dispatch(std::string_view(unread).substr(start, end - start), on_event);
      start = end + 1;
    }
    unread.erase(0, start);
  };
  send({.method = "GET",
        .target = fmt::format(
            "{}&watch=true&allowWatchBookmarks=true&resourceVersion={}&timeoutSeconds={}",
            selected(collection), url_encode(version), duration.count()),
        .timeout = duration + kWatchGrace,
        .stop = stop,
        .on_data = on_data});
}

std::string ApiClient::send(HttpRequest request, int tolerated) const {
  request.headers.try_emplace("Accept", "application/json");
  request.headers["User-Agent"] = fmt::format("iskra/{}", iskra::version());
  const auto attempt = [&] {
    const std::string token = tokens_->token();
    if (!token.empty()) request.headers["Authorization"] = "Bearer " + token;
    return http_->send(request);
  };
  HttpResponse response = attempt();
  if (response.status == kUnauthorized) {
    tokens_->invalidate();
    response = attempt();
  }
  if (response.status == tolerated) return "";
  if (response.status / 100 == 2) return std::move(response.body);
  std::string message = text_at(parse_or_discard(response.body), {"message"});
  if (message.empty()) {
    message = fmt::format("{} {}: status {}", request.method, request.target, response.status);
  }
  throw ApiError(response.status, message, response.retry_after);
}

bool blames_quota(std::string_view message) {
  return message.find("exceeded quota") != std::string_view::npos ||
         message.find("status unknown for quota") != std::string_view::npos;
}

std::chrono::milliseconds retry_delay(int failures, const std::exception& error) {
  constexpr int kMostDoublings = 8;  // The longest delay is 12.8 s.
  const std::chrono::milliseconds delay = 50ms * (1 << std::clamp(failures, 0, kMostDoublings));
  const auto* refusal = dynamic_cast<const ApiError*>(&error);
  if (refusal == nullptr) return delay;
  return std::max<std::chrono::milliseconds>(delay, refusal->retry_after());
}

}  // namespace iskra::detail::kube
