// The tasks that earlier runs have finished, until a job of this run asks for them. It is pure, so
// the simulation runs it too. Its owner calls it from one thread at a time.
#pragma once

#include <map>

#include "driver/scheduler/scheduler_io.h"

namespace iskra::detail {

class EarlierTasks {
 public:
  // Call it in the order in which the tasks finished. A task takes the place of those of its stage
  // that have computed one of the same partitions.
  void add(FinishedTask task);

  // Removes and returns the tasks of the plan's stages, in the order in which they were added. So
  // each goes to the first job that has its stage, which is the job that has run it before.
  std::vector<FinishedTask> take(const Plan& plan);

  // Calls `visit` with each task.
  template <class Visit>
  void for_each(Visit visit) {
    for (auto& [stage, tasks] : stages_) {
      for (auto& [first, entry] : tasks) visit(entry.task);
    }
  }

  [[nodiscard]] std::int64_t size() const { return size_; }

 private:
  struct Entry {
    std::int64_t order;
    FinishedTask task;
  };

  std::map<Fingerprint, std::map<int, Entry>> stages_;  // Each by its tasks' first partitions.
  std::int64_t size_ = 0;
  std::int64_t added_ = 0;
};

}  // namespace iskra::detail
