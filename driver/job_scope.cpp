// Synchronises an asynchronous action's thread with the threads that cancel it or wait for it.
#include "driver/job_scope.h"

namespace iskra::detail {

std::string& job_group() {
  thread_local std::string group;
  return group;
}

std::string& job_description() {
  thread_local std::string description;
  return description;
}

JobScope*& JobScope::current() {
  thread_local JobScope* scope = nullptr;
  return scope;
}

void JobScope::set_running(std::function<void()> abort) {
  const std::lock_guard lock(mutex_);
  abort_ = std::move(abort);
  if (cancelled_.stop_requested() && abort_) abort_();
  started_ = true;
  changed_.notify_all();
}

void JobScope::cancel() {
  const std::lock_guard lock(mutex_);
  cancelled_.request_stop();
  if (abort_) abort_();
}

void JobScope::finish() {
  const std::lock_guard lock(mutex_);
  started_ = finished_ = true;
  changed_.notify_all();
}

bool JobScope::is_finished() {
  const std::lock_guard lock(mutex_);
  return finished_;
}

void JobScope::await_first_job() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return started_; });
}

void JobScope::await_finish() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return finished_; });
}

}  // namespace iskra::detail
