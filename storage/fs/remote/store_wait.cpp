// Decides when a wait for a store is cancelled, and when it is logged.
#include "storage/fs/remote/store_wait.h"

#include <fmt/core.h>
#include <iskra/error.h>
#include <iskra/task_context.h>

#include <algorithm>
#include <thread>

#include "core/base/log.h"
#include "core/os/signals.h"
#include "storage/fs/remote/retries.h"

namespace iskra::detail {
namespace {

using std::chrono::seconds;

constexpr seconds kWarningPeriod{30};
constexpr seconds kAfterSignal{6};
constexpr seconds kShieldedWait{2};
constexpr seconds kLandingGrace{3};

}  // namespace

Cancellation& Cancellation::current() {
  thread_local Cancellation cancellation;
  return cancellation;
}

StoreWait::StoreWait(std::string action)
    : action_(std::move(action)),
      first_warning_(std::min(kWarningPeriod, RequestLimits::ordinary().stall())),
      next_warning_(first_warning_) {}

void StoreWait::begin() {
  waited_ = silence_ = {};
  next_warning_ = first_warning_;
  checked_ = Clock::now();
  throw_if_cancelled(checked_);
}

void StoreWait::check() {
  const Clock::time_point now = Clock::now();
  // Checks come ten times a second. A gap of more than a second means that this process was frozen,
  // which must not count against the store.
  const auto step = std::min<Clock::duration>(now - std::exchange(checked_, now), seconds(1));
  waited_ += step;
  silence_ += step;
  throw_if_cancelled(now);
  if (waited_ < next_warning_) return;
  next_warning_ += kWarningPeriod;
  log(LogLevel::kWarn, "still waiting, after {} s, to {}",
      std::chrono::duration_cast<seconds>(waited_).count(), action_);
}

void StoreWait::pause(std::chrono::milliseconds duration) {
  constexpr std::chrono::milliseconds kStep{100};
  for (; duration.count() > 0; duration -= kStep) {
    std::this_thread::sleep_for(std::min(duration, kStep));
    check();
  }
}

void StoreWait::let_file_land() { cancellable_from_ = Clock::now() + kLandingGrace; }

void StoreWait::throw_if_cancelled(Clock::time_point now) const {
  // An executor that was told to end lets its tasks finish. So in a task, only the task's own
  // cancellation ends the wait.
  if (TaskContext::is_active()) {
    if (now < cancellable_from_ || !TaskContext::get().is_interrupted()) return;
    throw JobCancelled("the task was cancelled");
  }
  if (const auto since = told_to_end(); since && now - *since >= kAfterSignal) {
    throw IoError(fmt::format("cannot {}: this process was told to end", action_));
  }
  const Cancellation& cancellation = Cancellation::current();
  if (cancellation.stop.stop_requested() &&
      (!cancellation.is_shielded || waited_ >= kShieldedWait)) {
    throw JobCancelled(fmt::format("the wait to {} was cancelled", action_));
  }
}

}  // namespace iskra::detail
