// The verbs of the Kubernetes API, on JSON. Any thread may call them; each takes a bounded time.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include "core/net/http_client.h"
#include "iskra/error.h"
#include "kube/credentials.h"
#include "kube/json.h"

namespace iskra::detail::kube {

// The server answered, and said no. A request without an answer throws a plain IoError.
class ApiError : public IoError {
 public:
  ApiError(int status, const std::string& message, std::chrono::seconds retry_after = {})
      : IoError(message), status_(status), retry_after_(retry_after) {}

  [[nodiscard]] int status() const { return status_; }
  [[nodiscard]] std::chrono::seconds retry_after() const { return retry_after_; }

  // The object is at fault, so sending it again cannot help.
  [[nodiscard]] bool invalid() const { return status_ == 400 || status_ == 413 || status_ == 422; }

 private:
  int status_;
  std::chrono::seconds retry_after_;
};

// Whether `error` is an ApiError with this HTTP status.
bool is_status(const std::exception& error, int status);

// The objects of one kind in one namespace, or those of them that match the selectors.
struct Collection {
  std::string path;
  std::string selector;
  std::string field_selector;

  [[nodiscard]] std::string path_of(const std::string& name) const { return path + "/" + name; }
};

// An empty namespace stands for all, which can be listed and watched only.
Collection pods_in(const std::string& name_space, const std::string& selector = "");
Collection secrets_in(const std::string& name_space);
Collection jobs_in(const std::string& name_space);
Collection leases_in(const std::string& name_space, const std::string& selector = "");
Collection events_in(const std::string& name_space);

class ApiClient {
 public:
  using Visitor = std::function<void(const Json&)>;

  ApiClient(std::shared_ptr<HttpClient> http, std::shared_ptr<TokenSource> tokens);
  explicit ApiClient(const Credentials& credentials);

  // Null if there is no such object.
  [[nodiscard]] Json get(const std::string& path) const;

  // The name must be fixed, because the answer to an earlier request may have been lost. False if
  // an object has that name already. A field that the server does not know is an error.
  bool create(const Collection& collection, const Json& object) const;

  // Posts a question, such as an access review, and gives the answer.
  [[nodiscard]] Json ask(const std::string& path, const Json& question) const;

  void replace(const std::string& path, const Json& object) const;

  // These three do nothing to an object that is gone. A patch is a strategic merge.
  void patch(const std::string& path, const Json& changes) const;
  void remove(const std::string& path, const Json& options = {}) const;
  void remove_all(const Collection& collection) const;

  // Visits each object, fetching them in pages. Returns the version from which to watch.
  [[nodiscard]] std::string list(const Collection& collection, const Visitor& on_object,
                                 const std::stop_token& stop) const;

  // Visits each event after `version`, and returns when the server ends the watch after `duration`.
  // Throws if it reports an error, even as an event, or stays silent for much longer than that.
  void watch(const Collection& collection, const std::string& version,
             std::chrono::seconds duration, const Visitor& on_event,
             const std::stop_token& stop) const;

  // Any other request. Throws ApiError unless the status is a success or `tolerated`. The latter
  // gives no body.
  std::string send(HttpRequest request, int tolerated = 0) const;

 private:
  std::shared_ptr<HttpClient> http_;
  std::shared_ptr<TokenSource> tokens_;
};

// Whether the API server's message refuses an object for a quota, which may have room later: it is
// full, or it is so new that its use has not been counted.
bool blames_quota(std::string_view message);

// How long to wait after the `failures`-th failure in a row, the last of which was `error`.
std::chrono::milliseconds retry_delay(int failures, const std::exception& error);

}  // namespace iskra::detail::kube
