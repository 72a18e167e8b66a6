// Tells the user, on stderr, what the scheduler's notices say: progress bars on a terminal, plain
// lines elsewhere, and warnings. It also keeps the progress that a backend reports.
#pragma once

#include <map>
#include <mutex>

#include "core/settings.h"
#include "driver/cluster/executor_backend.h"
#include "driver/report/stage_counts.h"

namespace iskra::detail {

// The driver's Session owns it. Notices come from one thread at a time, and any thread may ask for
// the progress.
class Reporter {
 public:
  Reporter(const Settings& settings, bool on_terminal);

  void notice(Time now, const Notice& notice);
  [[nodiscard]] Progress progress();

 private:
  struct Attempt {
    int partition;
    ExecutorId executor;
    Time started;
  };

  struct Stage {
    std::string name;
    Time started;
    Time last_line;
    int tasks = 0;  // Of this run of the stage.
    int done = 0;
    std::map<AttemptId, Attempt> running;  // The oldest comes first.
    int failed = 0;
    int restored = 0;  // Of those that are done.
    std::string first_error;
    TaskMetrics totals;
    // A skewed partition that is too small to warn of unless its task runs long, and that task's
    // attempt while it is among `running`.
    std::optional<SkewFound> small_skew;
    std::optional<AttemptId> skewed_attempt;
  };

  void on(const JobStarted& notice);
  void on(const JobEnded& notice) { counts_.end_job(notice.job); }
  void on(const StageStarted& notice);
  void on(const SkewFound& notice);
  void on(const OutputLost& notice);
  void on(const TasksPlanned& notice) const;
  void on(const StageEnded& notice);
  void on(const TaskStarted& notice);
  void on(const TaskFinished& notice);
  void on(const TaskKilled& notice);
  void on(const ExecutorJoined& notice);
  static void on(const ExecutorLeaving& notice);
  static void on(const RolledBack& notice);
  void on(const Resumed& notice);
  void on(const ExecutorLost& notice);
  void on(const Tick& notice);
  static void on(const auto& /*notice*/) {}

  void trace(const TaskFinished& task);
  void log_summary(StageId id, const Stage& stage) const;
  void warn_of_skew(const SkewFound& skew, const Stage& stage) const;
  Stage& end_attempt(StageId id, AttemptId attempt);
  [[nodiscard]] std::string describe_oldest(const Stage& stage) const;
  void draw_bars() const;

  bool bars_;        // Whether to draw progress bars.
  bool lines_;       // Whether to log progress as lines.
  bool trace_;       // Whether to log every task.
  bool in_process_;  // Whether the executor is a part of the driver's process.
  Time now_{0};
  bool is_python_ = false;
  std::map<StageId, Stage> stages_;  // Those that run.
  StageCounts counts_;
  std::map<ExecutorId, ExecutorJoined> executors_;
  // Lost executors stay in executors_ until the next tick, because the notices that end their tasks
  // come after the loss, and trace() looks the executor up.
  std::vector<ExecutorId> lost_;
  std::int64_t resumed_tasks_ = 0;
  std::int64_t resumed_stages_ = 0;
  std::string first_loss_;  // The first reason why finished work could not be resumed.
  std::mutex mutex_;
  Progress progress_;
};

}  // namespace iskra::detail
