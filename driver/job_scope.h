// What ties the jobs of one thread together, so that they can be cancelled together.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <stop_token>
#include <string>

namespace iskra::detail {

// The thread's job group; empty if it has none.
std::string& job_group();

// The jobs of one asynchronous action, which its own thread runs in turn. Any thread may call it.
class JobScope {
 public:
  // The scope of this thread, or null.
  static JobScope*& current();

  // A job has been submitted, and `abort` cancels it. Null means that it has ended.
  void set_running(std::function<void()> abort);
  void cancel();
  // It is stopped by cancel(), for waits that belong to no job.
  [[nodiscard]] std::stop_token stop_token() const { return cancelled_.get_token(); }

  void finish();
  [[nodiscard]] bool is_finished();
  void await_first_job();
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
