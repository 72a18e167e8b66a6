// Future, the result of an action that runs in the background. Any thread of the driver may make,
// wait for or cancel one, and a task may not.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <type_traits>

namespace iskra {
namespace detail {

// Runs an action on a thread of its own, and keeps what it throws. It is the part of a Future that
// does not depend on the result's type.
class AsyncAction {
 public:
  // Starts `action` in the caller's job group. Returns once the action has submitted its first job
  // or has ended, so that jobs are submitted in the order of the calls. Throws UsageError in a
  // task.
  explicit AsyncAction(std::function<void()> action);

  // Waits for the action. If an exception is unwinding the stack, it cancels the action first.
  ~AsyncAction();

  // Cancels the action's running job, and any that it submits later.
  void cancel();

  // Returns whether the action has returned or thrown.
  [[nodiscard]] bool is_completed() const;

  // Blocks until the action has returned or thrown.
  void wait() const;

  // Throws what the action threw, if anything. Call it only after `wait`.
  void rethrow() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace detail

// The result, of type R, of an action that runs in the background, such as count_async. Copies
// share the action. Destroying the last copy waits for the action, so keep the Future while you do
// other work. If an exception destroys it, it cancels the action first.
template <class R>
class [[nodiscard]] Future {
 public:
  // Calls `action()` on a new thread of the driver, in the caller's job group. It may run any
  // actions, and may capture anything that outlives the Future. The constructor returns once the
  // first job is submitted, or `action` has ended. Throws UsageError in a task.
  template <class Action>
    requires std::is_invocable_r_v<R, Action&>
  explicit Future(Action action) : value_(std::make_shared<std::optional<Value>>()) {
    action_ = std::make_shared<detail::AsyncAction>(
        [action = std::move(action), value = value_]() mutable {
          if constexpr (std::is_void_v<R>) {
            action();
          } else {
            value->emplace(action());
          }
        });
  }

  // Waits for the action, and returns a copy of its result or throws what it threw. It may be
  // called more than once.
  R get() const {  // NOLINT(modernize-use-nodiscard): one may only want the error.
    wait();
    action_->rethrow();
    if constexpr (!std::is_void_v<R>) return value_->value();
  }

  // Waits until the action has ended, and does not throw its error.
  void wait() const { action_->wait(); }

  // Returns at once whether the action has ended, by success, failure or cancellation.
  [[nodiscard]] bool is_completed() const { return action_->is_completed(); }

  // Cancels the action's running job and any that it submits later, and does not wait for the
  // action. `get` then throws JobCancelled, unless the action's last job had already ended.
  void cancel() const { action_->cancel(); }

 private:
  // The type in which the result is stored. A bool stands in for void, which an optional cannot
  // hold.
  using Value = std::conditional_t<std::is_void_v<R>, bool, R>;

  // The result, which the action's thread sets before it ends.
  std::shared_ptr<std::optional<Value>> value_;
  std::shared_ptr<detail::AsyncAction> action_;
};

}  // namespace iskra
