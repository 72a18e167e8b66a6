#include "driver/cluster/executor_manager.h"

#include <fmt/core.h>

#include <utility>

namespace iskra::detail {
namespace {

using Cause = ExecutorLost::Cause;

// After a connection has closed, the backend has this many ticks to say how the executor exited.
constexpr auto kTicksToAwaitExit = std::chrono::seconds(3) / kTickPeriod;
// After an exit, the connection has this many ticks to deliver a crash report and to close.
constexpr auto kTicksToAwaitClose = std::chrono::milliseconds(500) / kTickPeriod;

}  // namespace

std::vector<ExecutorManager::Command> ExecutorManager::step(Time now, Event event) {
  now_ = now;
  std::visit([this](auto& held) { on(held); }, event);
  return std::exchange(commands_, {});
}

bool ExecutorManager::expects(ExecutorId executor) const {
  const auto found = executors_.find(executor);
  return found != executors_.end() && found->second.state == Executor::State::kStarting;
}

ExecutorManager::Executor* ExecutorManager::hear_from(ExecutorId id) {
  const auto found = executors_.find(id);
  if (found == executors_.end()) return nullptr;
  found->second.silent_ticks = 0;
  return &found->second;
}

void ExecutorManager::on(Registered& event) {
  if (!expects(event.executor)) return;
  hear_from(event.executor)->state = Executor::State::kConnected;
  // Giving up is final, because the jobs have been refused by then.
  if (!has_given_up()) failed_starts_ = 0;
}

void ExecutorManager::on(Heartbeat& event) { hear_from(event.executor); }

void ExecutorManager::on(GotSigterm& event) {
  Executor* const executor = hear_from(event.executor);
  if (executor == nullptr) return;
  executor->is_leaving = true;
  executor->got_sigterm = true;
  commands_.emplace_back(ExecutorLeaving{event.executor, "got SIGTERM"});
  meet_target();
}

void ExecutorManager::on(Crashed& event) {
  Executor* const executor = hear_from(event.executor);
  if (executor == nullptr) return;
  commands_.emplace_back(ExecutorUnreachable{event.executor});
  executor->crash = std::move(event);
}

void ExecutorManager::on(Disconnected& event) {
  Executor* const executor = hear_from(event.executor);
  if (executor == nullptr) return;
  executor->state = Executor::State::kDisconnected;
  on_sign_of_end(event.executor, *executor);
}

void ExecutorManager::on(Exited& event) {
  Executor* const executor = hear_from(event.executor);
  if (executor == nullptr) return;
  executor->exit = {event.executor, std::move(event.reason),
                    event.cause == ExitCause::kCluster ? Cause::kTakenAway : Cause::kFailed};
  on_sign_of_end(event.executor, *executor);
}

void ExecutorManager::on_sign_of_end(ExecutorId id, const Executor& executor) {
  if (executor.exit && executor.state != Executor::State::kConnected) {
    lose(*executor.exit);
    meet_target();
  } else {
    commands_.emplace_back(ExecutorUnreachable{id});
  }
}

void ExecutorManager::on(ReplaceExecutor& event) {
  const auto found = executors_.find(event.executor);
  if (found != executors_.end()) found->second.is_leaving = true;
}

void ExecutorManager::on(RemoveExecutor& event) {
  if (executors_.contains(event.loss.executor)) lose(std::move(event.loss));
}

void ExecutorManager::on(Tick& /*event*/) {
  std::vector<ExecutorLost> losses;
  for (auto& [id, executor] : executors_) {
    ++executor.silent_ticks;
    if (auto loss = loss_by_silence(id, executor)) losses.push_back(std::move(*loss));
  }
  for (ExecutorLost& loss : losses) lose(std::move(loss));
}

std::optional<ExecutorLost> ExecutorManager::loss_by_silence(ExecutorId id,
                                                             const Executor& executor) const {
  const std::int64_t ticks = executor.silent_ticks;
  if (executor.exit) return ticks > kTicksToAwaitClose ? executor.exit : std::nullopt;
  if (executor.state == Executor::State::kDisconnected && ticks > kTicksToAwaitExit) {
    return ExecutorLost{id, "closed its connection"};
  }
  const std::optional<std::chrono::milliseconds> limit =
      executor.state == Executor::State::kStarting ? limits_.start_timeout
                                                   : limits_.network_timeout;
  if (!limit || ticks <= *limit / kTickPeriod) return std::nullopt;
  return ExecutorLost{id,
                      fmt::format("was silent for {} ms (iskra.network.timeout)", limit->count())};
}

void ExecutorManager::lose(ExecutorLost loss) {
  const Executor executor = std::move(executors_.extract(loss.executor).mapped());
  commands_.emplace_back(Stop{loss.executor, executor.got_sigterm});
  if (executor.crash) {
    // The report goes after the reason's first line, and so before the end of the executor's
    // log.
    const std::size_t first_line = std::min(loss.reason.find('\n'), loss.reason.size());
    loss.reason.insert(first_line, "\n" + executor.crash->report);
    loss.cause = Cause::kFailed;
    loss.crashed_attempt = executor.crash->attempt;
  } else if (executor.is_leaving && loss.cause == Cause::kFailed) {
    // An executor that was told to go has not failed, even if it is killed before it has finished.
    loss.cause = Cause::kTakenAway;
  }
  if (executor.state == Executor::State::kStarting && loss.cause == Cause::kFailed) {
    ++failed_starts_;
  }
  if (has_given_up()) {
    commands_.emplace_back(RefuseJobs{fmt::format(
        "{} executors in a row failed to start; the last {}", failed_starts_, loss.reason)});
  }
  commands_.emplace_back(std::move(loss));
}

void ExecutorManager::on(Rescale& event) {
  if (is_dynamic()) {
    for (const ExecutorId id : allocator_.step(now_, event.load)) {
      const auto idle = executors_.find(id);
      if (idle == executors_.end()) continue;
      idle->second.is_leaving = true;
      commands_.emplace_back(ExecutorLeaving{id, "was idle"});
    }
  }
  meet_target();
}

void ExecutorManager::meet_target() {
  auto staying =
      std::ranges::count_if(executors_, [](const auto& entry) { return !entry.second.is_leaving; });
  for (; staying < allocator_.target() && !is_shut_down_ && !has_given_up(); ++staying) {
    const ExecutorId id = take_next(next_id_);
    executors_.emplace(id, Executor{});
    commands_.emplace_back(Launch{id});
  }
  // If there are too many, the youngest of those that have not registered are cancelled. The others
  // may hold data, and leave only when the Allocator finds them idle.
  for (auto at = executors_.end(); staying > allocator_.target() && at != executors_.begin();) {
    --at;
    if (at->second.state != Executor::State::kStarting) continue;
    commands_.emplace_back(Stop{at->first});
    at = executors_.erase(at);
    --staying;
  }
}

void ExecutorManager::on(Shutdown& /*event*/) {
  is_shut_down_ = true;
  // Executors that have registered exit by themselves when the driver closes its port. One that is
  // still starting would log an error about that port, so it is stopped first.
  for (const auto& [id, executor] : std::exchange(executors_, {})) {
    if (executor.state == Executor::State::kStarting) commands_.emplace_back(Stop{id});
  }
}

}  // namespace iskra::detail
