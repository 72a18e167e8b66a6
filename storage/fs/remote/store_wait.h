// The engine's waits for stores and for the connector: each can be cancelled, and a long one is
// logged. Whoever waits wakes about ten times a second and calls StoreWait::check().
#pragma once

#include <absl/cleanup/cleanup.h>

#include <chrono>
#include <stop_token>
#include <string>
#include <utility>

namespace iskra::detail {

// What cancels the waits of one of the driver's threads, such as that of an asynchronous action. A
// task does not use it: a task's waits end when the task is cancelled.
struct Cancellation {
  // The calling thread's Cancellation. A thread that works for another starts by copying that
  // thread's.
  static Cancellation& current();

  std::stop_token stop;
  bool is_shielded = false;  // See shield_from_cancellation().
};

// Shields this thread from its Cancellation for as long as the returned guard lives. It is for work
// that should not be left half done: a commit, or the cleanup after a cancellation. A cancellation
// then ends only a wait that the store has left unanswered for two seconds.
[[nodiscard]] inline auto shield_from_cancellation() {
  const bool before = std::exchange(Cancellation::current().is_shielded, true);
  return absl::Cleanup([before] { Cancellation::current().is_shielded = before; });
}

// Times the waits of one request. Its owner, such as a ConnectorRequest, uses it from one thread at
// a time.
class StoreWait {
 public:
  // `action` is a phrase such as "read s3://a/b", which messages put after "cannot" or "to".
  explicit StoreWait(std::string action);

  [[nodiscard]] const std::string& action() const { return action_; }

  // Begins a wait for the request's next answer. Throws as check() does.
  void begin();
  // Restarts silence(). Call it whenever the other side gives a sign of life.
  void note_progress() { silence_ = {}; }
  // Advances the timers, and logs a warning if the wait is long. Throws JobCancelled if the wait
  // was cancelled. It throws IoError from six seconds after a signal has told the driver to end, so
  // that the driver can exit within ten.
  void check();
  // Sleeps, and checks meanwhile.
  void pause(std::chrono::milliseconds duration);

  // How long the wait has lasted, and how long nothing has come. Time in which this process was
  // itself frozen does not count.
  [[nodiscard]] std::chrono::steady_clock::duration waited() const { return waited_; }
  [[nodiscard]] std::chrono::steady_clock::duration silence() const { return silence_; }

  // Call this when an upload can no longer be called off. For three seconds the wait then goes on
  // even if its task is cancelled, or the file would appear after the driver has cleaned up.
  void let_file_land();

 private:
  using Clock = std::chrono::steady_clock;

  void throw_if_cancelled(Clock::time_point now) const;

  std::string action_;
  Clock::duration first_warning_;
  Clock::duration next_warning_;
  Clock::duration waited_{};
  Clock::duration silence_{};
  Clock::time_point checked_ = Clock::now();
  Clock::time_point cancellable_from_;
};

}  // namespace iskra::detail
