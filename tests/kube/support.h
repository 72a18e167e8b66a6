// A stand-in for the API server, for faults that a real one does not produce on demand. What the
// real one does with Iskra's requests is tested in tests/cluster.
#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <fstream>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "kube/api_client.h"
#include "kube/contract.h"

namespace iskra::detail::kube {

inline constexpr const char* kSampleUid = "3f2a9c1e-7b64-4d0a-9a55-0c8e1f6d2b47";

inline bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

inline std::string sample(const std::string& name) {
  return read_mounted_file(std::string(ISKRA_V1_SAMPLES) + "/" + name);
}

// A file of the running test's own. There is one at a time.
class TemporaryFile {
 public:
  explicit TemporaryFile(const std::string& text) { write(text); }
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile() { (void)std::remove(path_.c_str()); }

  void write(const std::string& text) const { std::ofstream(path_) << text; }
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_ = testing::TempDir() + "iskra-kube-" + std::to_string(getpid());
};

// A pod of the sample job. `state` is its main container's, as JSON.
inline Json pod_object(const std::string& name, const char* role,
                       const std::string& state = R"({"running": {}})") {
  Json pod;
  pod["metadata"] = {{"name", name}, {"labels", {{kJobUidLabel, kSampleUid}, {kRoleLabel, role}}}};
  pod["status"]["containerStatuses"].push_back({{"name", role}, {"state", Json::parse(state)}});
  return pod;
}

// It serves what the test has put in, and records requests without acting on them.
class FakeServer final : public HttpClient, public TokenSource {
 public:
  // A status of 0 is a lost connection.
  void answer_next(const std::string& method, int status, const std::string& body) {
    const std::lock_guard lock(mutex_);
    answers_[method].push_back({.status = status, .body = body});
  }

  void refuse_next(const std::string& method, int status, const std::string& message) {
    answer_next(method, status, to_text({{"message", message}}));
  }

  void put(const Collection& in, const Json& object) {
    put_unannounced(in, object);
    announce(in, "MODIFIED", object);
  }

  void put_unannounced(const Collection& in, const Json& object) {
    const std::lock_guard lock(mutex_);
    objects_[in.path_of(text_at(object, {"metadata", "name"}))] = object;
  }

  void erase_unannounced(const Collection& in, const std::string& name) {
    const std::lock_guard lock(mutex_);
    objects_.erase(in.path_of(name));
  }

  void announce(const Collection& in, const char* type, const Json& object) {
    feed_watch(in, to_text({{"type", type}, {"object", object}}) + "\n");
  }

  // Raw bytes for the collection's watch. kEnd ends it in order, and kSilence by its deadline.
  static constexpr const char* kEnd = "end";
  static constexpr const char* kSilence = "silence";
  void feed_watch(const Collection& in, const std::string& bytes) {
    const std::lock_guard lock(mutex_);
    feeds_[in.path].push_back(bytes);
    fed_.notify_all();
  }

  // Those with this method and with `part` in their target.
  std::vector<HttpRequest> requests(const std::string& method, const std::string& part = "") {
    const std::lock_guard lock(mutex_);
    std::vector<HttpRequest> found;
    std::ranges::copy_if(requests_, std::back_inserter(found), [&](const HttpRequest& request) {
      return request.method == method && request.target.find(part) != std::string::npos;
    });
    return found;
  }

  // Waits for the `count`-th of those, and gives its body.
  Json await(const std::string& method, const std::string& part, std::size_t count = 1) {
    if (!eventually([&] { return requests(method, part).size() >= count; })) {
      throw Error("no request " + std::to_string(count) + " like " + method + " " + part);
    }
    return parse_or_discard(requests(method, part)[count - 1].body);
  }

  HttpResponse send(const HttpRequest& request) override {
    std::unique_lock lock(mutex_);
    requests_.push_back(request);
    const std::string path = request.target.substr(0, request.target.find('?'));
    if (auto& answers = answers_[request.method]; !answers.empty()) {
      HttpResponse answer = answers.front();
      answers.pop_front();
      if (answer.status == 0) throw IoError("connection reset");
      return answer;
    }
    // A feed has one reader, and the operator watches the jobs of schedules a second time.
    const bool is_of_runs = request.target.find("cron-job") != std::string::npos;
    if (request.on_data) return watch(feeds_[is_of_runs ? "runs" : path], request, lock);
    if (request.method != "GET") return {.status = 200, .body = "{}"};
    if (path != request.target) return list(path);
    if (!objects_.contains(path)) return {.status = 404};
    return {.status = 200, .body = to_text(objects_[path])};
  }

  std::string token() override { return "token"; }
  void invalidate() override {}

 private:
  HttpResponse list(const std::string& path) {
    Json page = {{"metadata", {{"resourceVersion", "listed"}}}};
    for (const auto& [key, object] : objects_) {
      if (key.starts_with(path)) page["items"].push_back(object);
    }
    return {.status = 200, .body = to_text(page)};
  }

  HttpResponse watch(std::deque<std::string>& feed, const HttpRequest& request,
                     std::unique_lock<std::mutex>& lock) {
    while (fed_.wait(lock, request.stop, [&] { return !feed.empty(); })) {
      const std::string bytes = feed.front();
      feed.pop_front();
      if (bytes == kEnd) return {.status = 200};
      if (bytes == kSilence) break;
      lock.unlock();
      request.on_data(bytes);
      lock.lock();
    }
    throw IoError("timed out");
  }

  std::mutex mutex_;
  std::condition_variable_any fed_;
  std::vector<HttpRequest> requests_;
  std::map<std::string, std::deque<HttpResponse>> answers_;
  std::map<std::string, std::deque<std::string>> feeds_;
  std::map<std::string, Json> objects_;
};

struct WithFakeServer : testing::Test {
  std::shared_ptr<FakeServer> server = std::make_shared<FakeServer>();
  ApiClient api{server, server};
  Collection pods = pods_in("analytics");
};

}  // namespace iskra::detail::kube
