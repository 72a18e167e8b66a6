// Watches one job for the command line, and logs to stderr what the job is waiting for.
#pragma once

#include <chrono>
#include <mutex>
#include <stop_token>
#include <string>

#include "cli/kube/remote.h"
#include "kube/job.h"
#include "kube/watcher.h"

namespace iskra::detail {

// A snapshot of a watched job.
struct JobView {
  std::string name;
  kube::JobStatus status;
  bool deleted = false;

  // This token is stopped when the snapshot goes out of date: the job's phase or driver pod
  // changes, or the job is deleted.
  std::stop_token outdated;

  [[nodiscard]] bool ended() const { return deleted || status.finished(); }

  // Sleeps until the snapshot is outdated, or for `longest` at most.
  void wait(std::chrono::milliseconds longest = std::chrono::seconds(5)) const;
};

// Owns a thread that watches the job. The command that follows the job owns the JobWatch, and any
// thread may call it.
class JobWatch final : private kube::WatchSink {
 public:
  JobWatch(const Remote& remote, const kube::Json& job);

  // Returns the latest snapshot. It also warns, once, if no operator has taken up the job in time.
  [[nodiscard]] JobView now();

 private:
  void begin_list() override { was_listed_ = false; }
  void listed(const kube::Json& object) override;
  void end_list() override;
  void changed(const kube::Json& object) override;
  void deleted(const kube::Json& object) override;

  [[nodiscard]] bool is_ours(const kube::Json& object) const;
  void mark_deleted();
  void outdate();

  const std::string name_space_;
  const std::string uid_;
  // The current list has shown the job. Only the watcher's thread uses it.
  bool was_listed_ = false;

  std::mutex mutex_;
  JobView view_;
  std::stop_source current_;
  // When to warn if no operator has taken up the job. It is empty once the warning is given.
  std::optional<std::chrono::steady_clock::time_point> warn_at_;

  // It is declared last, so that its thread ends before the other members do.
  kube::Watcher watcher_;
};

// Prints how a job has ended, and returns the exit code that the command should have.
int report_end(const JobView& job);

// Returns a remedy for the few known failures whose own message gives none, or else an empty
// string.
std::string advice_for(int exit_code, const std::string& message);

}  // namespace iskra::detail
