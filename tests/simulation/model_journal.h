// A journal in memory, which outlives the simulated drivers. It stands where the Journal does in a
// real driver, and has the real EarlierTasks.
#pragma once

#include "driver/journal/earlier_tasks.h"
#include "tests/simulation/model_executors.h"

namespace iskra::test {

class ModelJournal {
 public:
  ModelJournal(detail::Random& random, Copies& copies, Tally& tally)
      : random_(random), copies_(copies), tally_(tally) {}

  void record(detail::FinishedTask task) { queued_.push_back(std::move(task)); }
  void flush();

  // Loses what is only queued, as a killed driver does, and reads the rest as the next one does.
  // With `is_damaged`, some entries and some copies are lost in between.
  void reopen(bool is_damaged);

  std::vector<detail::FinishedTask> take_tasks(const detail::Plan& plan) {
    return earlier_.take(plan);
  }

  [[nodiscard]] detail::AttemptId first_attempt() const { return detail::AttemptId{run_ << 32}; }

  // Whether an earlier run has written an entry for this partition of the stage that ends in `end`.
  [[nodiscard]] bool had_finished(const detail::PlanNode& end, int index) const {
    return finished_.contains({end.fingerprint, index});
  }

 private:
  void damage();

  detail::Random& random_;
  Copies& copies_;
  Tally& tally_;
  std::int64_t run_ = 0;
  std::vector<detail::FinishedTask> written_;
  std::vector<detail::FinishedTask> queued_;
  detail::EarlierTasks earlier_;
  std::set<std::pair<detail::Fingerprint, int>> finished_;
};

}  // namespace iskra::test
