// One application in the driver: what a Context and all of its RDDs share. Any thread may call it.
#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>

#include "core/plan/plan.h"
#include "core/settings.h"
#include "driver/cluster/cluster.h"
#include "driver/journal/script.h"
#include "driver/saves.h"
#include "engine/running_task.h"
#include "storage/table/bad_rows.h"

namespace iskra::detail {

class Driver;
class Fingerprints;
class Journal;
class Reporter;
struct FinishedTask;
struct JobAttempt;
namespace ui {
class Monitor;
}

class Session : public std::enable_shared_from_this<Session> {
 public:
  using MakeCluster =
      std::function<std::unique_ptr<Cluster>(const std::shared_ptr<Driver>&, const Settings&)>;

  // An interpreter with iskra.resume.dir must give its `script`.
  Session(Settings settings, const MakeCluster& make_cluster,
          const std::optional<Script>& script = std::nullopt);
  ~Session();

  // Cancels every job, ends the executors, and removes what is unfinished. Later calls wait for it.
  // Unless a failure has been noted, or an exception is unwinding, the journal is removed once the
  // process exits with 0.
  void stop(const std::string& reason);

  // The event log will end with this error, or with an earlier one.
  void note_failure(const std::string& error);

  [[nodiscard]] const std::string& id() const { return id_; }
  [[nodiscard]] std::optional<std::string> ui_url() const;
  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] int default_parallelism() const;
  [[nodiscard]] int default_min_partitions() const { return std::min(default_parallelism(), 2); }
  Driver& driver() { return *driver_; }
  Saves& saves() { return saves_; }
  Journal* journal() { return journal_.get(); }  // Null without iskra.resume.dir.
  // These two are null and empty unless the application can be retried. The token is the same in
  // each of its runs, and in no other application.
  Fingerprints* fingerprints() { return fingerprints_.get(); }
  [[nodiscard]] const std::string& retry_token() const { return retry_token_; }
  SharedVariables& variables() { return variables_; }

  enum class JobKind : std::uint8_t {
    kAction,
    kSave,      // Its results name the parts that its tasks have staged.
    kSaveAgain  // It repeats the save before it, and so adds to no accumulator.
  };

  // Blocks until the job ends, and throws if it failed. It belongs to this thread's job group.
  std::vector<std::string> run(Plan plan, std::vector<int> partitions,
                               JobKind kind = JobKind::kAction);
  void cancel(JobId job);
  void cancel_group(const std::optional<std::string>& group);  // Without one, every job.
  [[nodiscard]] std::vector<int> active_jobs();

  void set_checkpoint_dir(const std::string& folder);
  [[nodiscard]] std::optional<std::string> checkpoint_dir();

  RddId next_rdd() { return RddId{next_rdd_++}; }
  std::uint64_t next_seed() { return next_seed_++; }

  std::mutex lineage;  // Guards what can change in this session's nodes.

 private:
  Session(const std::optional<JobAttempt>& attempt, Settings&& settings,
          const MakeCluster& make_cluster, const std::optional<Script>& script);

  void begin_journal();
  std::vector<FinishedTask> earlier_tasks(Plan& plan, const std::vector<int>& partitions,
                                          JobKind kind);
  [[nodiscard]] Progress progress() const;
  void await_executors();
  void tick_until_stopped();

  const Settings settings_;
  const std::string id_;
  std::shared_ptr<Journal> journal_;
  std::unique_ptr<Fingerprints> fingerprints_;
  std::string retry_token_;
  std::shared_ptr<Driver> driver_;
  std::shared_ptr<Reporter> reporter_;
  std::shared_ptr<ui::Monitor> monitor_;  // If there is a UI or an event log.
  SharedVariables variables_;
  Saves saves_;
  BadRowCounts bad_rows_;
  std::unique_ptr<Cluster> cluster_;
  const int exceptions_at_start_ = std::uncaught_exceptions();
  std::atomic<int> next_rdd_{0};
  std::atomic<std::uint64_t> next_seed_{std::uint64_t{1} << 62};  // Far from those that users pick.
  std::once_flag executors_awaited_;
  std::once_flag stopped_;

  std::mutex mutex_;
  std::condition_variable stopping_;
  bool is_stopping_ = false;
  std::string failure_;
  std::map<JobId, std::string> groups_;
  std::optional<std::string> checkpoint_dir_;

  std::thread ticker_;
};

}  // namespace iskra::detail
