#include "driver/session.h"

#include <absl/time/clock.h>
#include <iskra/detail/plan/node.h>
#include <iskra/error.h>
#include <unistd.h>

#include "core/globals/guard.h"
#include "core/os/file.h"
#include "core/os/output_tap.h"
#include "driver/cluster/pod_setup.h"
#include "driver/driver.h"
#include "driver/exit_hooks.h"
#include "driver/job_scope.h"
#include "driver/journal/fingerprints.h"
#include "driver/journal/journal.h"
#include "driver/report/monitor.h"
#include "driver/report/reporter.h"

namespace iskra::detail {
namespace {

// The first job waits this long for all executors, so that it is spread over them.
constexpr std::chrono::seconds kExecutorWait{30};
constexpr std::chrono::seconds kKilledWait{5};

SchedulerLimits limits_of(const Settings& settings, const Journal* journal) {
  const bool remote = settings.master.kind != Master::Kind::kLocal;
  const Speculation speculation{settings.speculation_quantile, settings.speculation_multiplier};
  return {.task_attempts = settings.task_attempts,
          .stage_attempts = settings.stage_attempts,
          .result_bytes = settings.max_result_size,
          .locality_wait = settings.locality_wait,
          .executor_failures = settings.executor_failures,
          .task_timeout = settings.task_timeout,
          .kill_timeout = settings.kill_timeout,
          .speculation = settings.speculation ? std::optional(speculation) : std::nullopt,
          .can_replace_executors = remote,
          .shared_volume = remote && !settings.shared_dir.empty(),
          .adaptive = settings.adaptive,
          .has_journal = journal != nullptr,
          .first_attempt = journal != nullptr ? journal->first_attempt() : AttemptId{}};
}

int parallelism_of(const Settings& settings, const Cluster& cluster) {
  return std::max(cluster.slots(), settings.master.kind == Master::Kind::kLocal ? 1 : 2);
}

// Ids sort by the time of their start.
std::string new_application_id() {
  return fmt::format("app-{}-{}",
                     absl::FormatTime("%Y%m%d%H%M%S", absl::Now(), absl::UTCTimeZone()),
                     random_token(4));
}

JobAborted cancellation(JobId job, const std::string& reason) {
  return {job, fmt::format("job {} was cancelled{}", raw(job), reason)};
}

void refuse_changed_globals(const NodeDefinition& action) {
  if (const std::optional<std::string> refusal = check_globals())
    throw JobError(fmt::format("{} was refused: {}", describe(action), *refusal));
}

}  // namespace

Session::Session(Settings settings, const MakeCluster& make_cluster,
                 const std::optional<Script>& script)
    : Session(job_attempt(settings), std::move(settings), make_cluster, script) {}

Session::Session(const std::optional<JobAttempt>& attempt, Settings&& settings,
                 const MakeCluster& make_cluster, const std::optional<Script>& script)
    : settings_(std::move(settings)),
      id_(new_application_id()),
      journal_(settings_.resume_dir.empty()
                   ? nullptr
                   : std::make_shared<Journal>(settings_, script, attempt)),
      driver_(std::make_shared<Driver>(limits_of(settings_, journal_.get()), script.has_value())),
      reporter_(std::make_shared<Reporter>(settings_, isatty(STDERR_FILENO) != 0)),
      variables_(settings_.local_dir,
                 [driver = driver_](BroadcastId id) { driver->drop_broadcast(id); }),
      saves_(settings_.sync_output ? Sync::kOn : Sync::kOff,
             [driver = driver_] { driver->await_killed(kKilledWait); }) {
  set_log_level(settings_.log_level);
  set_log_format(settings_.log_format);
  if (is_in_driver_pod()) buffer_stdout_by_line();
  if (attempt || journal_) fingerprints_ = std::make_unique<Fingerprints>(settings_, script);
  if (attempt) {
    static std::atomic<int> applications{0};
    retry_token_ = fmt::format("{}-{}", attempt->save_token, applications++);
    saves_.set_owner({attempt->save_token, journal_ != nullptr, true, attempt->number == 1});
  } else if (journal_) {
    retry_token_ = journal_->token();
    saves_.set_owner({retry_token_, true});
  }
  if (!settings_.checkpoint_dir.empty()) set_checkpoint_dir(settings_.checkpoint_dir);
  driver_->add_listener(
      [reporter = reporter_](Time now, const Notice& notice) { reporter->notice(now, notice); });
  if (settings_.ui || settings_.logs_events() || settings_.metrics_port != 0) {
    monitor_ = std::make_shared<ui::Monitor>(settings_, id_, is_in_driver_pod());
    driver_->add_listener(
        [monitor = monitor_](Time /*now*/, const Notice& notice) { monitor->notice(notice); });
  }
  cluster_ = make_cluster(driver_, settings_);
  if (journal_) begin_journal();
  ticker_ = std::thread([this] { tick_until_stopped(); });
}

// The driver ignores all events before the journal ends, so it may keep pointers to it.
void Session::begin_journal() try {
  Journal* const journal = journal_.get();
  driver_->use_journal([journal](RecordTask task) { journal->record(std::move(task)); },
                       journal->copy_folder(), journal->is_authenticated());
  driver_->add_listener([journal](Time /*now*/, const Notice& notice) {
    if (const auto* const dropped = std::get_if<DropRdd>(&notice)) journal->drop(dropped->rdd);
  });
  // A run that is taken over cancels its jobs, since a save that failed would remove the parts that
  // the later run now counts on.
  journal->begin(
      parallelism_of(settings_, *cluster_),
      {[driver = driver_](Resumed notice) { driver->announce(std::move(notice)); },
       [driver = driver_](const std::string& reason) { driver->refuse_jobs(reason, true); }});
} catch (...) {
  driver_->shut_down();
  cluster_->stop({});
  throw;
}

Session::~Session() { stop("the Context has ended"); }

Progress Session::progress() const {
  Progress progress = reporter_->progress();
  if (monitor_) progress.event_log = monitor_->log_folder();
  return progress;
}

void Session::await_executors() {
  const int wanted = cluster_->executors();
  const auto start = std::chrono::steady_clock::now();
  driver_->await_executors(wanted, kExecutorWait);
  if (std::chrono::steady_clock::now() - start < kExecutorWait) return;
  log(LogLevel::kWarn,
      "only {} of {} executors have joined within {} s, so the job is slower until the others do. "
      "On "
      "Kubernetes, `iskra status` says what holds them up",
      progress().executors, wanted, kExecutorWait.count());
}

void Session::tick_until_stopped() {
  std::unique_lock lock(mutex_);
  while (!stopping_.wait_for(lock, kTickPeriod, [&] { return is_stopping_; })) {
    lock.unlock();
    driver_->handle(Tick{});
    cluster_->tick(progress());
    lock.lock();
  }
}

void Session::stop(const std::string& reason) {
  std::call_once(stopped_, [&] {
    {
      const std::lock_guard lock(mutex_);
      is_stopping_ = true;
    }
    stopping_.notify_all();
    ticker_.join();
    driver_->refuse_jobs("the job was cancelled: " + reason, true);
    driver_->shut_down();
    cluster_->stop(progress());
    saves_.abandon_all();
    const bool has_succeeded =
        failure_.empty() && std::uncaught_exceptions() <= exceptions_at_start_;
    if (journal_ && has_succeeded) {
      // The program may still fail, and its next run must then know what this one has saved.
      journal_->flush();
      at_exit([journal = journal_, conclude = saves_.conclusion()](bool is_success) {
        journal->end(is_success);
        if (is_success) conclude();
      });
    } else if (journal_) {
      journal_->end(false);
    } else if (has_succeeded) {
      saves_.conclusion()();
    }
    if (monitor_) monitor_->stop(failure_);
  });
}

void Session::note_failure(const std::string& error) {
  const std::lock_guard lock(mutex_);
  if (!is_stopping_ && failure_.empty()) failure_ = error;
}

std::optional<std::string> Session::ui_url() const {
  return monitor_ ? monitor_->url() : std::nullopt;
}

int Session::default_parallelism() const {
  return settings_.default_parallelism.value_or(journal_ ? journal_->default_parallelism()
                                                         : parallelism_of(settings_, *cluster_));
}

// Gives the job its fingerprint, and returns what the journal has of it.
std::vector<FinishedTask> Session::earlier_tasks(Plan& plan, const std::vector<int>& partitions,
                                                 JobKind kind) {
  PlanNode& last = plan.nodes.back();
  if (!last.definition->writes_shuffle()) {
    last.fingerprint = fingerprints_->of_job(last.fingerprint, partitions);
    if (partitions.empty()) return {};  // It runs no stage, so a later job has run them.
  }
  std::vector<FinishedTask> tasks = journal_->take_tasks(plan);
  // The job of a local checkpoint runs only to fill the cache.
  const bool fills_cache = last.definition->function == FunctionId::kOpen;
  const auto is_intact = [this](const std::string& result) { return saves_.is_intact(result); };
  const auto lost = std::erase_if(tasks, [&](const FinishedTask& task) {
    if (task.stage != last.fingerprint) return false;
    return fills_cache ||
           (kind != JobKind::kAction && !std::ranges::all_of(task.results, is_intact));
  });
  if (lost > 0 && !fills_cache) {
    journal_->announce_loss(
        fmt::format("the parts that {} tasks of {} had written are gone or damaged", lost,
                    describe(*last.definition)));
  }
  return tasks;
}

std::vector<std::string> Session::run(Plan plan, std::vector<int> partitions, JobKind kind) {
  const std::shared_ptr<const NodeDefinition> action = plan.nodes.back().definition;
  refuse_changed_globals(*action);
  std::call_once(executors_awaited_, [&] { await_executors(); });
  if (action->has_effects) cluster_->announce_side_effects();
  // Of two jobs that share a stage, the one that gets its earlier tasks must be submitted first.
  std::unique_lock lock(mutex_);
  std::vector<FinishedTask> earlier;
  if (journal_) earlier = earlier_tasks(plan, partitions, kind);
  const JobId job = driver_->submit(std::move(plan), std::move(partitions), std::move(earlier));
  groups_[job] = job_group();
  lock.unlock();

  JobScope* const scope = JobScope::current();
  if (scope != nullptr) scope->set_running([this, job] { cancel(job); });
  FinishJob outcome = driver_->await(job);
  if (scope != nullptr) scope->set_running(nullptr);

  lock.lock();
  groups_.erase(job);
  lock.unlock();
  if (kind == JobKind::kSaveAgain) outcome.accumulators.clear();
  if (!outcome.accumulators.empty()) saves_.note_accumulation();
  std::vector<std::string_view> bad_row_reports;
  for (const AccumulatorUpdate& update : outcome.accumulators) {
    if (update.id == kBadRowReports) {
      bad_row_reports.push_back(update.total);
    } else {
      add_on_driver(update.id, update.total);
    }
  }
  driver_->announce_totals(outcome.accumulators);
  bad_rows_.add(bad_row_reports);
  if (outcome.error && outcome.cancelled) throw JobCancelled(*outcome.error);
  if (outcome.error && outcome.input_changed) throw InputChanged(*outcome.error);
  if (outcome.error) throw JobError(*outcome.error);
  // Another thread may have changed one meanwhile. Executors check for what their tasks change.
  refuse_changed_globals(*action);
  if (journal_) journal_->job_succeeded();
  // A save that is committed must not cost its job again.
  if (journal_ && kind != JobKind::kAction) journal_->flush();
  return std::move(outcome.results);
}

void Session::cancel(JobId job) { driver_->handle(cancellation(job, "")); }

void Session::cancel_group(const std::optional<std::string>& group) {
  const std::lock_guard lock(mutex_);
  // The youngest first, so that none gets the slots of an older one.
  for (auto job = groups_.rbegin(); job != groups_.rend(); ++job) {
    if (group && job->second != *group) continue;
    driver_->handle(
        cancellation(job->first, group ? " with its group " + *group : " with all jobs"));
  }
}

std::vector<int> Session::active_jobs() {
  const std::lock_guard lock(mutex_);
  std::vector<int> jobs;
  jobs.reserve(groups_.size());
  for (const auto& [job, group] : groups_) jobs.push_back(raw(job));
  return jobs;
}

void Session::set_checkpoint_dir(const std::string& folder) {
  // A folder of its own, so that applications can share the setting.
  std::string own = file_system_for(folder).resolve(folder) + "/" +
                    (journal_ ? journal_->token() : random_token(8));
  const std::lock_guard lock(mutex_);
  checkpoint_dir_ = std::move(own);
}

std::optional<std::string> Session::checkpoint_dir() {
  const std::lock_guard lock(mutex_);
  return checkpoint_dir_;
}

}  // namespace iskra::detail
