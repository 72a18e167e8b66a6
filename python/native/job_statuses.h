// What SparkContext.statusTracker and the job tags know of an application's jobs. It listens to the
// driver's notices. Any thread may call it.
#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <set>

#include "driver/scheduler/scheduler_io.h"

namespace iskra::detail::python {

// The tags of the jobs that the calling thread starts.
std::set<std::string>& job_tags();

class JobStatuses {
 public:
  struct Job {
    std::string group;
    std::set<std::string> tags;
    std::vector<int> stages;
    std::string status;  // Spark's word: RUNNING, SUCCEEDED or FAILED.
  };
  struct Stage {
    std::string name;
    int tasks = 0;
    int starts = 0;
    int active = 0;
    int completed = 0;
    int failed = 0;
    int jobs = 0;  // How many of the jobs that are kept have it.
  };

  // A job's start must come on the thread that has submitted it, whose group and tags it gets.
  void notice(const Notice& notice);

  // The jobs that run, and the last 1,000 others.
  [[nodiscard]] std::map<int, Job> jobs();
  [[nodiscard]] std::optional<Job> job(int id);
  [[nodiscard]] std::optional<Stage> stage(int id);
  [[nodiscard]] std::vector<int> active_stages();

 private:
  void take(const JobStarted& started);
  void take(const JobEnded& ended);
  void take(const StageStarted& started);
  void take(const StageEnded& ended) { active_stages_.erase(static_cast<int>(raw(ended.stage))); }
  void take(const OutputLost& loss);
  void take(const TaskStarted& started);
  void take(const TaskFinished& finished);
  void take(const TaskKilled& killed) { end_attempt(killed.stage, killed.attempt); }
  static void take(const auto& /*other*/) {}
  // Returns the stage, or null if the attempt has ended before or its stage is no longer kept.
  Stage* end_attempt(StageId stage, AttemptId attempt);

  std::mutex mutex_;
  std::map<int, Job> jobs_;
  std::deque<int> ended_jobs_;
  std::map<int, Stage> stages_;
  std::set<int> active_stages_;
  std::set<AttemptId> attempts_;
};

}  // namespace iskra::detail::python
