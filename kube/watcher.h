// Follows a collection on a thread of its own, like a reflector in client-go. It lists the
// collection, watches from the list's resourceVersion, and lists again after any error, because an
// error may have lost events.
#pragma once

#include <stop_token>
#include <string>
#include <thread>

#include "kube/api_client.h"

namespace iskra::detail::kube {

// Receives what a Watcher sees. Every method is called on the watcher's thread.
class WatchSink {
 public:
  virtual ~WatchSink() = default;

  // The objects passed to listed() between begin_list() and end_list() are the whole collection,
  // and replace all that was known before. If a list fails, end_list() is not called, and the next
  // list starts with another begin_list().
  virtual void begin_list() = 0;
  virtual void listed(const Json& object) = 0;
  virtual void end_list() = 0;

  // The watch has reported an object as added or modified, or as deleted.
  virtual void changed(const Json& object) = 0;
  virtual void deleted(const Json& object) = 0;
};

// Watches from construction to destruction. `sink` must outlive the watcher. The destructor cancels
// the request in flight and joins the thread, so it returns promptly and no call follows it.
class Watcher {
 public:
  Watcher(ApiClient api, Collection collection, WatchSink& sink);

 private:
  void run(const std::stop_token& stop);
  std::string list(const std::stop_token& stop);
  std::string watch(std::string version, const std::stop_token& stop);

  ApiClient api_;
  Collection collection_;
  WatchSink& sink_;
  std::jthread thread_;
};

}  // namespace iskra::detail::kube
