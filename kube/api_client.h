// The Kubernetes REST client that the operator, the driver and the command line share. Objects are
// plain JSON. An ApiClient is cheap to copy, because copies share one HTTP client and one token
// source. Any thread may call it, and every request has a timeout.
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

// The API server answered with an error status. A request that got no answer throws a plain IoError
// instead, and may or may not have taken effect.
class ApiError : public IoError {
 public:
  ApiError(int status, const std::string& message, std::chrono::seconds retry_after = {})
      : IoError(message), status_(status), retry_after_(retry_after) {}

  [[nodiscard]] int status() const { return status_; }
  // The wait that the server asked for in its Retry-After header, or zero.
  [[nodiscard]] std::chrono::seconds retry_after() const { return retry_after_; }

  // Whether the server rejected the request's content, so that sending it again cannot help.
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

  // The API path of the object with this name.
  [[nodiscard]] std::string path_of(const std::string& name) const { return path + "/" + name; }
};

// The collections that Iskra uses. `selector` is a label selector. An empty namespace stands for
// all namespaces, and such a collection can only be listed and watched.
Collection pods_in(const std::string& name_space, const std::string& selector = "");
Collection secrets_in(const std::string& name_space);
Collection jobs_in(const std::string& name_space);
Collection cron_jobs_in(const std::string& name_space);
Collection workloads_in(const std::string& name_space, const std::string& selector = "");
Collection leases_in(const std::string& name_space, const std::string& selector = "");
Collection events_in(const std::string& name_space);

class ApiClient {
 public:
  using Visitor = std::function<void(const Json&)>;

  ApiClient(std::shared_ptr<HttpClient> http, std::shared_ptr<TokenSource> tokens);
  explicit ApiClient(const Credentials& credentials);

  // Returns the object at `path`, or null if there is none.
  [[nodiscard]] Json get(const std::string& path) const;

  // Creates `object`, and returns false if an object with its name exists already. Give it a fixed
  // name, never a generateName, so that a retry after a lost response cannot create a duplicate. A
  // field that the server does not know is an error.
  bool create(const Collection& collection, const Json& object) const;

  // Posts an object that the server evaluates without storing it, such as an access review, and
  // returns the server's reply.
  [[nodiscard]] Json ask(const std::string& path, const Json& question) const;

  // Replaces the object with a PUT. If `object` has a resourceVersion that is out of date, this
  // throws an ApiError with the status 409.
  void replace(const std::string& path, const Json& object) const;

  // Applies `changes` as a strategic merge patch. Does nothing if the object is gone.
  void patch(const std::string& path, const Json& changes) const;
  // Deletes the object, with `options` as the DeleteOptions. Does nothing if the object is gone.
  void remove(const std::string& path, const Json& options = {}) const;
  // Deletes every object that matches the collection's label selector, which must not be empty.
  void remove_all(const Collection& collection) const;

  // Calls `on_object` with each object, fetching them in pages. Returns the list's resourceVersion,
  // from which a watch can continue.
  [[nodiscard]] std::string list(const Collection& collection, const Visitor& on_object,
                                 const std::stop_token& stop) const;

  // Calls `on_event` with each watch event after the resourceVersion `version`, and returns when
  // the server ends the watch, which it is asked to do after `duration`. Throws if the server
  // reports an error, even as an ERROR event, or if the watch lasts much longer than `duration`.
  void watch(const Collection& collection, const std::string& version,
             std::chrono::seconds duration, const Visitor& on_event,
             const std::stop_token& stop) const;

  // Sends any other request, and returns the response's body. Throws ApiError unless the status is
  // a success or equals `tolerated`; for a tolerated status it returns an empty string. After a 401
  // it gets a fresh token and tries once more.
  std::string send(HttpRequest request, int tolerated = 0) const;

 private:
  std::shared_ptr<HttpClient> http_;
  std::shared_ptr<TokenSource> tokens_;
};

// Whether an error message of the API server says that a ResourceQuota refused the object. That is
// worth a retry: the quota is either full for now, or so new that its usage has not been counted.
bool blames_quota(std::string_view message);

// The exponential backoff after `failures` failures in a row, the last of which was `error`. It is
// never shorter than the server's Retry-After.
std::chrono::milliseconds retry_delay(int failures, const std::exception& error);

}  // namespace iskra::detail::kube
