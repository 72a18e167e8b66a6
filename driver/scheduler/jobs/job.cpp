#include "driver/scheduler/jobs/job.h"

namespace iskra::detail::scheduling {

Job::Job(std::shared_ptr<const Plan> plan, int results)
    : plan_(std::move(plan)), results_(results), missing_results_(results) {}

void Job::split(PieceList pieces) {
  pieces_ = std::move(pieces);
  results_.resize(pieces_->size());
  discard_results();
}

void Job::add_results(PartitionIndex first, std::vector<std::string> results) {
  for (int index = raw(first); std::string & result : results) {
    result_bytes_ += result.size();
    results_[index++] = std::move(result);
    --missing_results_;
  }
}

void Job::discard_results() {
  results_.assign(results_.size(), std::nullopt);
  missing_results_ = static_cast<int>(results_.size());
  result_bytes_ = 0;
}

std::vector<std::string> Job::take_results() {
  std::vector<std::string> taken;
  taken.reserve(results_.size());
  for (std::size_t index = 0; index < results_.size(); ++index) {
    std::string result = std::move(results_[index]).value();
    if (!pieces_ || (*pieces_)[index].starts_partition()) {
      taken.push_back(std::move(result));
    } else {
      taken.back() += result;
    }
  }
  return taken;
}

void Job::add_accumulators(RddId stage_end, PartitionIndex index, TaskSuccess& success) {
  const auto replace = [this](PartitionOf source, std::vector<AccumulatorUpdate>& updates) {
    accumulators_.erase(source);
    if (!updates.empty()) accumulators_.emplace(source, std::move(updates));
  };
  accumulators_.erase(accumulators_.lower_bound({stage_end, raw(index)}),
                      accumulators_.lower_bound(
                          {stage_end, raw(index) + static_cast<int>(success.results.size())}));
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
