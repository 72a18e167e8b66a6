// A value that the first task to need it makes, while the executor's other tasks wait. Any thread
// may call it.
#pragma once

#include <iskra/detail/engine/task.h>

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>

namespace iskra::detail {

// Waits until `done()`. Throws JobCancelled if the task is cancelled meanwhile.
void await_or_cancel(std::condition_variable& changed, std::unique_lock<std::mutex>& lock,
                     const Task& task, const std::function<bool()>& done);

class MadeOnce {
 public:
  using Make = std::function<std::shared_ptr<void>()>;

  // If `make` throws, so does this, and the next task to need the value tries again.
  std::shared_ptr<void> get(const Task& task, const Make& make);

  // Gives the value up, if there is one, so that the next task makes it again.
  std::shared_ptr<void> release();

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool is_making_ = false;
  std::shared_ptr<void> value_;
};

}  // namespace iskra::detail
