// Per-thread state that ties jobs together, so that they can be cancelled together: the job group,
// and the scope of an asynchronous action.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <stop_token>
#include <string>

namespace iskra::detail {

// The calling thread's job group, which its later jobs belong to. It is empty if none is set.
std::string& job_group();
// What the UI says of the calling thread's later jobs, beside their actions. Only Python sets it.
std::string& job_description();

// Tracks the jobs of one asynchronous action, which the action's thread runs one after another, so
// that other threads can cancel the action or wait for it. The AsyncAction
// (driver/rdd/async_action.cpp) owns the scope. Any thread may call it.
class JobScope {
 public:
  // The scope of the action that the calling thread runs, or null on any other thread.
  static JobScope*& current();

  // Reports that the action has submitted a job, which `abort` cancels, or with null that no job is
  // running. If the scope is cancelled already, `abort` is called at once. It always runs under the
  // scope's lock, so it must not call the scope.
  void set_running(std::function<void()> abort);
  // Cancels the running job, and every job that the action submits later.
  void cancel();
  // A token that cancel() stops. It interrupts waits that belong to no job, such as those for a
  // store.
  [[nodiscard]] std::stop_token stop_token() const { return cancelled_.get_token(); }

  // Reports that the action has returned or thrown.
  void finish();
  [[nodiscard]] bool is_finished();
  // Waits for the first call of set_running() or finish().
  void await_first_job();
  // Waits for the call of finish().
  void await_finish();

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::function<void()> abort_;
  bool started_ = false;
  std::stop_source cancelled_;
  bool finished_ = false;
};

}  // namespace iskra::detail
