// The work queue's scheduling, and the rate limit that its retries share.
#include "operator/work_queue.h"

#include <algorithm>

namespace iskra::detail::kube {

void WorkQueue::add(const std::string& key, std::chrono::milliseconds delay) {
  const std::lock_guard lock(mutex_);
  schedule(key, Clock::now() + delay);
}

void WorkQueue::add_at(const std::string& key, std::chrono::sys_seconds time) {
  using std::chrono::milliseconds;
  const auto wait = std::chrono::ceil<milliseconds>(time - std::chrono::system_clock::now());
  add(key, std::clamp<milliseconds>(wait, {}, std::chrono::minutes(10)));
}

void WorkQueue::retry(const std::string& key, std::chrono::milliseconds delay) {
  const std::lock_guard lock(mutex_);
  const Clock::time_point now = Clock::now();
  // Each retry gets the next slot, one interval after the last. The lower bound allows a burst
  // after a quiet time. The upper bound, one slot for each queued key, is needed because a key can
  // fail again before its slot comes, and would otherwise push the slots ever further out.
  const auto longest = retry_interval_ * static_cast<int>(due_.size() + 1);
  last_retry_ = std::clamp(last_retry_ + retry_interval_,
                           now - retry_interval_ * (retry_burst_ - 1), now + longest);
  schedule(key, std::max(now + delay, last_retry_));
}

void WorkQueue::schedule(const std::string& key, Clock::time_point time) {
  if (const auto waiting = due_.find(key); waiting != due_.end()) {
    if (waiting->second <= time) return;
    by_time_.erase({waiting->second, key});
  }
  due_[key] = time;
  if (taken_.contains(key)) return;
  by_time_.emplace(time, key);
  added_.notify_all();
}

std::optional<std::string> WorkQueue::take(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (added_.wait(lock, stop, [&] { return !by_time_.empty(); }) && !stop.stop_requested()) {
    const auto first = *by_time_.begin();
    if (first.first <= Clock::now()) {
      by_time_.erase(first);
      due_.erase(first.second);
      taken_.insert(first.second);
      return first.second;
    }
    added_.wait_until(lock, stop, first.first,
                      [&] { return by_time_.empty() || *by_time_.begin() != first; });
  }
  return std::nullopt;
}

void WorkQueue::done(const std::string& key) {
  const std::lock_guard lock(mutex_);
  taken_.erase(key);
  if (const auto waiting = due_.extract(key)) schedule(key, waiting.mapped());
}

std::size_t WorkQueue::depth() const {
  const std::lock_guard lock(mutex_);
  return std::distance(by_time_.begin(), by_time_.upper_bound({Clock::now(), ""}));
}

}  // namespace iskra::detail::kube
