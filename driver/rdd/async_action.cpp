// Runs an action on a thread of its own, for Future. The thread takes over the caller's job group,
// and has a JobScope through which its jobs can be cancelled.
#include <iskra/future.h>

#include <exception>
#include <thread>

#include "driver/job_scope.h"
#include "engine/running_task.h"
#include "storage/fs/remote/store_wait.h"

namespace iskra::detail {

struct AsyncAction::State {
  JobScope scope;
  std::exception_ptr failure;
  int unwinding = std::uncaught_exceptions();
  std::jthread thread;
};

AsyncAction::AsyncAction(std::function<void()> action) : state_(std::make_unique<State>()) {
  check_on_driver("an RDD was used");
  state_->thread =
      std::jthread([state = state_.get(), group = job_group(), action = std::move(action)] {
        job_group() = group;
        JobScope::current() = &state->scope;
        Cancellation::current().stop = state->scope.stop_token();
        try {
          action();
        } catch (...) {
          state->failure = std::current_exception();
        }
        state->scope.finish();
      });
  state_->scope.await_first_job();
}

AsyncAction::~AsyncAction() {
  // An action that is abandoned because of an exception is cancelled. Any other is waited for.
  if (std::uncaught_exceptions() > state_->unwinding) cancel();
}

void AsyncAction::cancel() { state_->scope.cancel(); }
bool AsyncAction::is_completed() const { return state_->scope.is_finished(); }
void AsyncAction::wait() const { state_->scope.await_finish(); }

void AsyncAction::rethrow() const {
  if (state_->failure) std::rethrow_exception(state_->failure);
}

}  // namespace iskra::detail
