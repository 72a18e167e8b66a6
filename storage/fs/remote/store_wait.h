// The engine's waits for stores and for the connector: each can be cancelled, and a long one is
// logged. Whoever waits wakes about ten times a second and calls StoreWait::check().
#pragma once

#include <absl/cleanup/cleanup.h>

#include <chrono>
#include <stop_token>
#include <string>
#include <utility>

namespace iskra::detail {

// What cancels the waits of a driver's thread. A task's waits end when the task is cancelled.
struct Cancellation {
  // This thread's. A thread that works for another starts by copying that one's.
  static Cancellation& current();

  std::stop_token stop;
  bool is_shielded = false;
};

// While it lives, this thread does work that should not be left half done: a commit, or cleaning
// up after a cancellation. A cancellation then ends only a wait that the store does not answer.
[[nodiscard]] inline auto shield_from_cancellation() {
  const bool before = std::exchange(Cancellation::current().is_shielded, true);
  return absl::Cleanup([before] { Cancellation::current().is_shielded = before; });
}

// One request. One thread at a time uses it.
class StoreWait {
 public:
  // `action` goes after "cannot" and "to" in messages, as "read s3://a/b" does.
  explicit StoreWait(std::string action);

  [[nodiscard]] const std::string& action() const { return action_; }

  // Begins a wait for the request's next answer. Throws as check() does.
  void begin();
  // The other side has given a sign of life.
  void note_progress() { silence_ = {}; }
  // Throws JobCancelled if the wait was cancelled. It throws IoError from six seconds after the
  // driver was told to end, so that it has ended within ten.
  void check();
  // Sleeps, and checks meanwhile.
  void pause(std::chrono::milliseconds duration);

  // How long the wait has lasted, and how long nothing has come. Time in which this process was
  // itself frozen does not count.
  [[nodiscard]] std::chrono::steady_clock::duration waited() const { return waited_; }
  [[nodiscard]] std::chrono::steady_clock::duration silence() const { return silence_; }

  // For so long from now, the wait goes on even if its task is cancelled.
  void defer_cancellation(std::chrono::seconds grace);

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
