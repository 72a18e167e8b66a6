#include "driver/scheduler/executors/decommissioner.h"

namespace iskra::detail::scheduling {

std::vector<Command> Decommissioner::advance(AttemptId oldest_running) {
  std::vector<Command> commands;
  for (auto at = leaving_.begin(); at != leaving_.end();) {
    auto& [id, executor] = *at;
    const bool has_outputs = start_moves(id, executor, commands);
    if (has_outputs || executors_.at(id).running != 0 || oldest_running < executor.first_informed) {
      ++at;
      continue;
    }
    commands.emplace_back(
        RemoveExecutor{{id, executor.reason + ", and has left", ExecutorLost::Cause::kLeft}});
    at = leaving_.erase(at);
  }
  return commands;
}

bool Decommissioner::start_moves(ExecutorId id, LeavingExecutor& executor,
                                 std::vector<Command>& commands) {
  const std::set<ExecutorId>& destinations = executors_.accepting();
  bool has_outputs = false;
  for (Move move : outputs_.held_by(id)) {
    if (executor.unmovable.contains(move.attempt)) continue;
    has_outputs = true;
    if (destinations.empty() || executor.moving.contains(move.attempt)) continue;
    const auto next = destinations.upper_bound(last_destination_);
    last_destination_ = next == destinations.end() ? *destinations.begin() : *next;
    move.to = last_destination_;
    executor.moving[move.attempt] = move.to;
    commands.emplace_back(MoveOutput{move});
  }
  return has_outputs;
}

void Decommissioner::end_move(const OutputMoved& event, AttemptId next_attempt) {
  const Move& move = event.move;
  const auto found = leaving_.find(move.from);
  if (found == leaving_.end()) return;
  LeavingExecutor& executor = found->second;
  const auto moving = executor.moving.find(move.attempt);
  // The answer may be a repetition, or come from a destination that has been lost since.
  if (moving == executor.moving.end() || moving->second != move.to) return;
  executor.moving.erase(moving);
  if (!event.copied) {
    executor.unmovable.insert(move.attempt);
  } else if (outputs_.relocate(move)) {
    executor.first_informed = next_attempt;
  }
}

void Decommissioner::forget(ExecutorId executor) {
  leaving_.erase(executor);
  // The next advance() sends the outputs that were on their way to it somewhere else.
  for (auto& [id, source] : leaving_) {
    std::erase_if(source.moving, [&](const auto& entry) { return entry.second == executor; });
  }
}

}  // namespace iskra::detail::scheduling
