#include "executor/shared/made_once.h"

#include <absl/cleanup/cleanup.h>

namespace iskra::detail {

void await_or_cancel(std::condition_variable& changed, std::unique_lock<std::mutex>& lock,
                     const Task& task, const std::function<bool()>& done) {
  constexpr std::chrono::milliseconds kCancellationCheck{100};
  while (!changed.wait_for(lock, kCancellationCheck, done)) task.check_cancelled();
}

std::shared_ptr<void> MadeOnce::get(const Task& task, const Make& make) {
  std::unique_lock lock(mutex_);
  await_or_cancel(changed_, lock, task, [&] { return !is_making_; });
  if (value_) return value_;
  is_making_ = true;
  lock.unlock();
  const absl::Cleanup finish = [&] {
    if (!lock) lock.lock();
    is_making_ = false;
    changed_.notify_all();
  };
  std::shared_ptr<void> value = make();
  lock.lock();
  return value_ = std::move(value);
}

std::shared_ptr<void> MadeOnce::release() {
  const std::lock_guard lock(mutex_);
  return std::move(value_);
}

}  // namespace iskra::detail
