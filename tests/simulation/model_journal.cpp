#include "tests/simulation/model_journal.h"

namespace iskra::test {

using detail::FinishedTask;
using detail::raw;

void ModelJournal::flush() {
  std::ranges::move(queued_, std::back_inserter(written_));
  queued_.clear();
}

void ModelJournal::damage() {
  const std::uint64_t one_in = 2 + random_.below(10);
  const auto is_hit = [&](const auto& /*entry*/) { return random_.below(one_in) == 0; };
  if (random_.below(2) == 0)
    tally_.entries_damaged += static_cast<int>(std::erase_if(written_, is_hit));
  if (random_.below(2) == 0) std::erase_if(copies_, is_hit);
}

void ModelJournal::reopen(bool is_damaged) {
  ++run_;
  const auto has_copy = [](const FinishedTask& task) { return task.copy.has_value(); };
  if (std::ranges::any_of(queued_, has_copy)) ++tally_.kills_between_copy_and_entry;
  queued_.clear();
  if (is_damaged) damage();
  earlier_ = {};
  finished_.clear();
  for (FinishedTask task : written_) {
    for (int i = 0; i < std::ssize(task.results); ++i)
      finished_.emplace(task.stage, task.first + i);
    // A copy that is missing shows in the folder's listing, and a damaged one only when it is read.
    if (task.copy && !copies_.contains(raw(task.copy->attempt)) && random_.below(2) == 0) {
      task.copy.reset();
    }
    earlier_.add(std::move(task));
  }
}

}  // namespace iskra::test
