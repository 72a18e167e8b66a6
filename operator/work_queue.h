// The keys that need to be reconciled, like client-go's rate-limited work queue. A key is queued at
// most once however often it is added, and at most one worker has it at a time. A key that is added
// while a worker has it is handed out again after done().
//
// The Controller owns the queue, and any thread may use it.
#pragma once

#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <utility>

namespace iskra::detail::kube {

class WorkQueue {
 public:
  // Retries of all keys together are spaced by `retry_interval`, after a burst of `retry_burst`.
  explicit WorkQueue(std::chrono::milliseconds retry_interval = std::chrono::milliseconds(50),
                     int retry_burst = 100)
      : retry_interval_(retry_interval), retry_burst_(retry_burst) {}

  // Makes `key` due after `delay`. A key that is queued already keeps the earlier of its two times.
  void add(const std::string& key, std::chrono::milliseconds delay = {});

  // The same for a time by the system's clock. A long wait is cut short, in case that clock is set
  // meanwhile.
  void add_at(const std::string& key, std::chrono::sys_seconds time);

  // Adds a key whose work failed: after `delay`, or later if many others have failed too.
  void retry(const std::string& key, std::chrono::milliseconds delay);

  // Waits until a key is due, and returns the earliest. Returns nothing once a stop is requested.
  std::optional<std::string> take(const std::stop_token& stop);
  // Reports that the worker has finished with a key from take(). Every such key needs this call.
  void done(const std::string& key);

  // The number of keys that are due and wait for a worker.
  [[nodiscard]] std::size_t depth() const;

 private:
  using Clock = std::chrono::steady_clock;

  void schedule(const std::string& key, Clock::time_point time);

  const std::chrono::milliseconds retry_interval_;
  const int retry_burst_;
  mutable std::mutex mutex_;
  std::condition_variable_any added_;
  // When each queued key is due.
  std::map<std::string, Clock::time_point> due_;
  // The entries of `due_` in order of time, without the keys that a worker has.
  std::set<std::pair<Clock::time_point, std::string>> by_time_;
  std::set<std::string> taken_;
  Clock::time_point last_retry_;  // The time slot that the rate limit gave to the latest retry.
};

}  // namespace iskra::detail::kube
