// A local copy of a collection that a Watcher keeps current, like an informer's cache in client-go.
// It holds only what `T::from` extracts from each object, and indexes the objects by the uid of the
// job that they belong to. It owns the watcher's thread. Any thread may read it.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "kube/watcher.h"

namespace iskra::detail::kube {

// T must have `static T from(const Json&)` and `job_uid()`.
template <class T>
class WatchCache final : private WatchSink {
 public:
  // `on_change` is called with the uid of each job whose objects may have changed. It runs on the
  // watcher's thread, with no lock held.
  WatchCache(ApiClient api, Collection collection,
             std::function<void(const std::string&)> on_change)
      : on_change_(std::move(on_change)), watcher_(std::move(api), std::move(collection), *this) {}

  // Whether the first list has arrived. Until then, an object may exist although the cache lacks
  // it.
  [[nodiscard]] bool synced() const {
    const std::lock_guard lock(mutex_);
    return synced_;
  }

  // Returns copies of the objects that belong to the job with this uid.
  [[nodiscard]] std::vector<T> of_job(const std::string& uid) const {
    const std::lock_guard lock(mutex_);
    std::vector<T> found;
    for (auto at = table_.objects.lower_bound({uid, ""});
         at != table_.objects.end() && at->first.first == uid; ++at) {
      found.push_back(at->second);
    }
    return found;
  }

  // Calls `visit` with each object, under the cache's lock.
  template <class Visit>
  void for_each(const Visit& visit) const {
    const std::lock_guard lock(mutex_);
    for (const auto& entry : table_.objects) visit(entry.second);
  }

 private:
  using Jobs = std::set<std::string>;

  static std::string full_name(const Json& object) {
    return text_at(object, {"metadata", "namespace"}) + "/" + text_at(object, {"metadata", "name"});
  }

  struct Table {
    // The objects, keyed by their job's uid and their full name.
    std::map<std::pair<std::string, std::string>, T> objects;
    // The job's uid for each full name. It finds the old entry of an object whose label has
    // changed.
    std::map<std::string, std::string> job_of;

    void erase(const std::string& name, Jobs& touched) {
      if (const auto old = job_of.extract(name)) {
        objects.erase({old.mapped(), name});
        touched.insert(old.mapped());
      }
    }

    void put(const Json& json, Jobs& touched) {
      const std::string name = full_name(json);
      T object = T::from(json);
      const std::string job = object.job_uid();
      erase(name, touched);
      job_of.emplace(name, job);
      objects.emplace(std::pair{job, name}, std::move(object));
      touched.insert(job);
    }
  };

  void begin_list() override {
    incoming_ = {};
    incoming_jobs_.clear();
  }

  void listed(const Json& object) override { incoming_.put(object, incoming_jobs_); }

  void end_list() override {
    update([this](Jobs& touched) {
      touched = std::exchange(incoming_jobs_, {});
      for (const auto& [name, job] : table_.job_of) touched.insert(job);
      table_ = std::exchange(incoming_, {});
      synced_ = true;
    });
  }

  void changed(const Json& object) override {
    update([&](Jobs& touched) { table_.put(object, touched); });
  }

  void deleted(const Json& object) override {
    update([&](Jobs& touched) { table_.erase(full_name(object), touched); });
  }

  template <class Change>
  void update(const Change& change) {
    Jobs touched;
    {
      const std::lock_guard lock(mutex_);
      change(touched);
    }
    for (const std::string& job : touched) on_change_(job);
  }

  std::function<void(const std::string&)> on_change_;
  mutable std::mutex mutex_;
  Table table_;
  bool synced_ = false;
  // The list that is being read, which replaces `table_` once it is complete. Only the watcher's
  // thread touches it.
  Table incoming_;
  Jobs incoming_jobs_;
  Watcher watcher_;  // It is declared last, so that its thread ends before the other members do.
};

}  // namespace iskra::detail::kube
