// Counts an application's stages and partitions for its Progress. A stage counts once however often
// it runs, and a partition is done only while no job misses it. The Reporter owns it, and calls it
// under its lock.
#pragma once

#include <map>

#include "driver/cluster/executor_backend.h"
#include "driver/scheduler/scheduler_io.h"

namespace iskra::detail {

class StageCounts {
 public:
  void add_job(const JobStarted& job);
  void end_job(JobId job);

  // The stage starts, or has lost output, and now lacks this many partitions. A stage counts with
  // the most that it has lacked, so one that is skipped does not count at all.
  void set_missing(StageId id, int missing);
  void add_done(StageId id, int partitions);
  void complete(StageId id);

  // Sets the counts of stages and of tasks.
  void fill_in(Progress& progress) const;

 private:
  struct Stage {
    int jobs = 0;  // The running ones that have it.
    bool is_counted = false;
    bool is_complete = false;
    int tasks = 0;
    int done = 0;
  };

  std::map<JobId, std::vector<StageId>> jobs_;
  std::map<StageId, Stage> stages_;
  Progress totals_;  // They include the stages of jobs that have ended.
};

}  // namespace iskra::detail
