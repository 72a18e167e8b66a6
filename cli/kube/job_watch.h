// Follows one job, and says on stderr what it is waiting for.
#pragma once

#include <chrono>
#include <mutex>
#include <stop_token>
#include <string>

#include "cli/kube/remote.h"
#include "kube/job.h"
#include "kube/watcher.h"

namespace iskra::detail {

struct JobView {
  std::string name;
  kube::JobStatus status;
  bool deleted = false;

  // Stops once the phase or the driver's pod is another, or the job is deleted.
  std::stop_token outdated;

  [[nodiscard]] bool ended() const { return deleted || status.finished(); }

  // Returns early when it is outdated.
  void wait(std::chrono::milliseconds longest = std::chrono::seconds(5)) const;
};

// Any thread may call it.
class JobWatch final : private kube::WatchSink {
 public:
  JobWatch(const Remote& remote, const kube::Json& job);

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
  bool was_listed_ = false;

  std::mutex mutex_;
  JobView view_;
  std::stop_source current_;
  std::optional<std::chrono::steady_clock::time_point> warn_at_;  // If no operator has taken it up.

  kube::Watcher watcher_;  // Last, so that its thread ends first.
};

// Says how a job that has ended did so, and gives the exit code for that.
int report_end(const JobView& job);

// What to do about a failure whose message does not say. Empty for most.
std::string advice_for(int exit_code, const std::string& message);

}  // namespace iskra::detail
