#include "driver/scheduler/tasks/speculator.h"

#include <algorithm>

namespace iskra::detail::scheduling {
namespace {

// Below this, a task's duration is mostly noise, and a second attempt would gain nothing.
constexpr std::chrono::milliseconds kShortestSpeculated{100};

}  // namespace

void Speculator::record_success(const Attempt& attempt, Time now) {
  if (rule_) stages_[attempt.stage->id].durations.push_back(now - attempt.since);
}

std::vector<Attempt> Speculator::stragglers(const AttemptTracker& attempts,
                                            const Placement& placement, Time now) {
  std::vector<Attempt> found;
  if (stages_.empty()) return found;
  std::map<StageId, std::vector<Attempt>> by_stage;
  for (const auto& [id, attempt] : attempts.all()) {
    if (attempt.is_live()) by_stage[attempt.stage->id].push_back(attempt);
  }
  for (const auto& [id, running] : by_stage) {
    const Stage& stage = *running.front().stage;
    if (!stage.is_runnable() || placement.waiting(stage) > 0) continue;
    if (stage.has_effects() || !stages_.contains(id)) continue;
    StageRecord& record = stages_.at(id);
    const std::optional<Time> limit = threshold(record, running);
    if (!limit) continue;
    for (const Attempt& attempt : running) {
      if (now - attempt.since > *limit && !record.speculated.contains(attempt.task)) {
        found.push_back(attempt);
      }
    }
  }
  return found;
}

std::optional<Time> Speculator::threshold(StageRecord& record,
                                          const std::vector<Attempt>& running) const {
  std::set<PartitionIndex> unfinished;
  for (const Attempt& attempt : running) unfinished.insert(attempt.partition);
  const int partitions = running.front().stage->partitions;
  const auto enough = static_cast<int>(rule_->quantile * partitions);
  if (partitions - std::ssize(unfinished) < enough) return std::nullopt;
  const auto median = record.durations.begin() + std::ssize(record.durations) / 2;
  std::ranges::nth_element(record.durations, median);
  return std::max<Time>(std::chrono::duration_cast<Time>(*median * rule_->multiplier),
                        kShortestSpeculated);
}

}  // namespace iskra::detail::scheduling
