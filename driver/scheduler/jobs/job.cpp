#include "driver/scheduler/jobs/job.h"

namespace iskra::detail::scheduling {

Job::Job(std::shared_ptr<const Plan> plan, int results)
    : plan_(std::move(plan)), results_(results), missing_results_(results) {}

void Job::add_result(PartitionIndex index, std::string result) {
  result_bytes_ += result.size();
  results_[raw(index)] = std::move(result);
  --missing_results_;
}

void Job::discard_results() {
  results_.assign(results_.size(), std::nullopt);
  missing_results_ = static_cast<int>(results_.size());
  result_bytes_ = 0;
}

std::vector<std::string> Job::take_results() {
  std::vector<std::string> taken;
  taken.reserve(results_.size() - missing_results_);
  for (std::optional<std::string>& result : results_) {
    if (result) taken.push_back(std::move(*result));
  }
  return taken;
}

void Job::add_accumulators(RddId stage_end, PartitionIndex index, TaskSuccess& success) {
  const auto replace = [this](PartitionOf source, std::vector<AccumulatorUpdate>& updates) {
    accumulators_.erase(source);
    if (!updates.empty()) accumulators_.emplace(source, std::move(updates));
  };
  replace({stage_end, raw(index)}, success.accumulators);
  for (BlockUse& use : success.blocks) {
    if (use.built) replace(use.block, use.accumulators);
  }
}

void Job::discard_accumulators(const std::set<RddId>& rdds) {
  std::erase_if(accumulators_, [&](const auto& entry) { return rdds.contains(entry.first.rdd); });
}

std::vector<AccumulatorUpdate> Job::take_accumulators() {
  std::vector<AccumulatorUpdate> taken;
  for (auto& [source, updates] : accumulators_) {
    for (AccumulatorUpdate& update : updates) taken.push_back(std::move(update));
  }
  return taken;
}

}  // namespace iskra::detail::scheduling
