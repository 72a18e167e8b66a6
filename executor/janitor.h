// Runs work that only frees things, such as removing a shuffle's files, on a thread of its own, so
// that no task and no message waits for it. The thread starts with the first work. Any thread may
// call it.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace iskra::detail {

class Janitor {
 public:
  // `work` is called, and then destroyed, on the janitor's thread. It must not throw.
  void add(std::function<void()> work) {
    const std::lock_guard lock(mutex_);
    queue_.push_back(std::move(work));
    if (!thread_.joinable()) thread_ = std::jthread([this](const auto& stop) { run(stop); });
    wake_.notify_one();
  }

 private:
  void run(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (wake_.wait(lock, stop, [&] { return !queue_.empty(); }) && !stop.stop_requested()) {
      std::function<void()> work = std::move(queue_.front());
      queue_.pop_front();
      lock.unlock();
      std::exchange(work, nullptr)();
      lock.lock();
    }
  }

  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::deque<std::function<void()>> queue_;
  std::jthread thread_;  // Last, so that it ends before the rest.
};

}  // namespace iskra::detail
