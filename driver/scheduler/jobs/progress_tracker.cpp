#include "driver/scheduler/jobs/progress_tracker.h"

#include <algorithm>

namespace iskra::detail::scheduling {
namespace {

// The indexes of all the pieces of one partition, from `first` up to `end`.
struct Pieces {
  Pieces(const Stage& stage, int index) : first(index), end(index + 1) {
    while (!stage.starts_partition(PartitionIndex{first})) --first;
    while (end < stage.partitions && !stage.starts_partition(PartitionIndex{end})) ++end;
  }

  [[nodiscard]] bool are_all(const std::vector<bool>& done) const {
    return std::all_of(done.begin() + first, done.begin() + end, std::identity());
  }

  int first;
  int end;
};

}  // namespace

std::vector<bool> ProgressTracker::ever_done(const Stage& stage) const {
  std::vector<bool> done(stage.partitions);
  for (int index = 0; index < stage.partitions; ++index) {
    if (!stage.shuffle) {
      done[index] = graph_.is_done(stage, PartitionIndex{index});
    } else if (const auto& record = outputs_.shuffle(*stage.shuffle).records[index]) {
      std::fill_n(done.begin() + index, record->partitions, record->has_existed);
    }
  }
  return done;
}

std::optional<OutputLost> ProgressTracker::take_loss(const Stage& stage) {
  std::vector<bool>& done = done_[stage.id];
  // The size also differs if the stage has been split since, which happens only before it has run.
  if (std::ssize(done) != stage.partitions) done = ever_done(stage);
  OutputLost loss{stage.id};
  for (int index = 0; index < stage.partitions;) {
    const Pieces pieces(stage, index);
    const bool was_done = pieces.are_all(done);
    for (; index < pieces.end; ++index) {
      done[index] = done[index] && graph_.is_done(stage, PartitionIndex{index});
    }
    if (pieces.are_all(done)) continue;
    ++loss.missing;
    if (was_done) loss.partitions.push_back(stage.partition_number(PartitionIndex{pieces.first}));
  }
  if (loss.partitions.empty()) return std::nullopt;
  return loss;
}

int ProgressTracker::count_done(const Stage& stage, PartitionIndex first, int count) {
  if (count == 0) return 0;
  std::vector<bool>& done = done_.at(stage.id);
  int completed = 0;
  for (int index = raw(first); index < std::min(raw(first) + count, stage.partitions); ++index) {
    if (done[index]) continue;
    done[index] = true;
    if (Pieces(stage, index).are_all(done)) ++completed;
  }
  return completed;
}

int ProgressTracker::missing(const Stage& stage) const {
  const std::vector<bool>& done = done_.at(stage.id);
  int missing = 0;
  for (int index = 0; index < stage.partitions;) {
    const Pieces pieces(stage, index);
    if (!pieces.are_all(done)) ++missing;
    index = pieces.end;
  }
  return missing;
}

}  // namespace iskra::detail::scheduling
