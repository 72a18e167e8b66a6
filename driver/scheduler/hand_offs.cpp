#include "driver/scheduler/hand_offs.h"

namespace iskra::detail {

void HandOffs::advance(const OutputTracker& outputs, const ExecutorTable& executors,
                       AttemptId oldest_running, std::vector<Command>& commands) {
  for (auto at = leavers_.begin(); at != leavers_.end();) {
    auto& [id, leaver] = *at;
    if (start_moves(leaver, outputs.held_by(id), executors.accepting(), commands) ||
        executors.at(id).running != 0 || oldest_running < leaver.first_informed) {
      ++at;
      continue;
    }
    commands.emplace_back(
        RemoveExecutor{{id, leaver.reason + ", and has left", ExecutorLost::Cause::kLeft}});
    at = leavers_.erase(at);
  }
}

bool HandOffs::start_moves(Leaver& leaver, const std::vector<Move>& held,
                           const std::set<ExecutorId>& targets, std::vector<Command>& commands) {
  bool unfinished = false;
  for (Move move : held) {
    if (leaver.unmovable.contains(move.attempt)) continue;
    unfinished = true;
    if (targets.empty() || leaver.moving.contains(move.attempt)) continue;
    const auto next = targets.upper_bound(last_target_);
    move.to = last_target_ = next == targets.end() ? *targets.begin() : *next;
    leaver.moving[move.attempt] = move.to;
    commands.emplace_back(MoveOutput{move});
  }
  return unfinished;
}

void HandOffs::end_move(const OutputMoved& event, OutputTracker& outputs, AttemptId next_attempt) {
  const Move& move = event.move;
  const auto found = leavers_.find(move.from);
  if (found == leavers_.end()) return;
  Leaver& leaver = found->second;
  const auto moving = leaver.moving.find(move.attempt);
  if (moving == leaver.moving.end() || moving->second != move.to) return;  // Late, or repeated.
  leaver.moving.erase(moving);
  if (!event.copied) {
    leaver.unmovable.insert(move.attempt);
  } else if (outputs.relocate(move)) {
    leaver.first_informed = next_attempt;
  }
}

void HandOffs::forget(ExecutorId executor) {
  leavers_.erase(executor);
  for (auto& [id, leaver] : leavers_) {
    std::erase_if(leaver.moving, [&](const auto& entry) { return entry.second == executor; });
  }
}

}  // namespace iskra::detail
