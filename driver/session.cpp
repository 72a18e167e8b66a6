#include "driver/session.h"

#include <iskra/error.h>
#include <unistd.h>

#include <array>
#include <ctime>

#include "core/file.h"
#include "core/global_guard.h"
#include "driver/driver.h"
#include "driver/job_scope.h"
#include "driver/reporter.h"
#include "driver/ui/monitor.h"

namespace iskra::detail {
namespace {

// The first job waits this long for all executors, so that it is spread over them.
constexpr std::chrono::seconds kExecutorWait{30};
constexpr std::chrono::seconds kKilledWait{5};

SchedulerLimits limits_of(const Settings& settings) {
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
          .shared_volume = remote && !settings.shared_dir.empty()};
}

// Ids sort by the time of their start.
std::string new_application_id() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> stamp{};
  (void)std::strftime(stamp.data(), stamp.size(), "%Y%m%d%H%M%S", gmtime_r(&now, &parts));
  return fmt::format("app-{}-{}", stamp.data(), random_token(4));
}

JobAborted cancellation(JobId job, const std::string& reason) {
  return {job, fmt::format("job {} was cancelled{}", raw(job), reason)};
}

void refuse_changed_globals(const NodeDefinition& action) {
  if (const std::optional<std::string> refusal = check_globals())
    throw JobError(fmt::format("{} was refused: {}", describe(action), *refusal));
}

}  // namespace

Session::Session(Settings settings, const MakeCluster& make_cluster)
    : settings_(std::move(settings)),
      id_(new_application_id()),
      driver_(std::make_shared<Driver>(limits_of(settings_))),
      reporter_(std::make_shared<Reporter>(settings_, isatty(STDERR_FILENO) != 0)),
      variables_([driver = driver_](BroadcastId id) { driver->drop_broadcast(id); }) {
  set_log_level(settings_.log_level);
  if (!settings_.checkpoint_dir.empty()) set_checkpoint_dir(settings_.checkpoint_dir);
  driver_->add_listener(
      [reporter = reporter_](Time now, const Notice& notice) { reporter->notice(now, notice); });
  if (settings_.ui || settings_.logs_events()) {
    monitor_ = std::make_shared<ui::Monitor>(settings_, id_);
    driver_->add_listener(
        [monitor = monitor_](Time /*now*/, const Notice& notice) { monitor->notice(notice); });
  }
  cluster_ = make_cluster(driver_, settings_);
  ticker_ = std::thread([this] { tick_until_stopped(); });
}

Session::~Session() { stop("the Context has ended"); }

void Session::tick_until_stopped() {
  std::unique_lock lock(mutex_);
  while (!stopping_.wait_for(lock, kTickPeriod, [&] { return is_stopping_; })) {
    lock.unlock();
    driver_->handle(Tick{});
    cluster_->tick(reporter_->progress());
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
    cluster_->stop(reporter_->progress());
    {
      const std::lock_guard lock(committing_);
      for (std::unique_ptr<StagedOutput>& output : outputs_) output.reset();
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
  const int least = settings_.master.kind == Master::Kind::kLocal ? 1 : 2;
  return settings_.default_parallelism.value_or(std::max(cluster_->slots(), least));
}

std::vector<std::string> Session::run(Plan plan, std::vector<int> partitions) {
  const std::shared_ptr<const NodeDefinition> action = plan.nodes.back().definition;
  refuse_changed_globals(*action);
  std::call_once(executors_awaited_,
                 [&] { driver_->await_executors(cluster_->executors(), kExecutorWait); });
  std::unique_lock lock(mutex_);
  const JobId job = driver_->submit(std::move(plan), std::move(partitions));
  groups_[job] = job_group();
  lock.unlock();

  JobScope* const scope = JobScope::current();
  if (scope != nullptr) scope->set_running([this, job] { cancel(job); });
  FinishJob outcome = driver_->await(job);
  if (scope != nullptr) scope->set_running(nullptr);

  lock.lock();
  groups_.erase(job);
  lock.unlock();
  for (const AccumulatorUpdate& update : outcome.accumulators)
    add_on_driver(update.id, update.total);
  if (outcome.error && outcome.cancelled) throw JobCancelled(*outcome.error);
  if (outcome.error && outcome.input_changed) throw InputChanged(*outcome.error);
  if (outcome.error) throw JobError(*outcome.error);
  // Another thread may have changed one meanwhile. Executors check for what their tasks change.
  refuse_changed_globals(*action);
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

void Session::save(const std::string& path, SaveMode mode, const std::string& ending,
                   const std::function<std::vector<std::string>(const std::string&)>& write) {
  const FileSystem& files = file_system_for(path);
  const Sync sync = settings_.sync_output ? Sync::kOn : Sync::kOff;
  std::unique_ptr<StagedOutput> staged = files.stage_output(files.resolve(path), mode, sync);
  const std::string staging = encoded(Staging{staged->staging_folder(), ending});
  std::shared_lock lock(committing_);
  const auto output = [&] {
    const std::lock_guard listing(mutex_);
    return outputs_.insert(outputs_.end(), std::move(staged));
  }();
  const auto forget = [&] {
    output->reset();
    const std::lock_guard listing(mutex_);
    outputs_.erase(output);
  };
  try {
    lock.unlock();
    std::vector<StagedPart> parts;
    for (const std::string& result : write(staging)) parts.push_back(decoded<StagedPart>(result));
    lock.lock();
    if (!*output) throw JobCancelled("the save was cancelled: the Context has ended");
    const std::string place = files.canonical(files.resolve(path));
    (*output)->commit(parts);
    const std::lock_guard noting(mutex_);
    saved_.insert(place);
  } catch (...) {
    // On a store, nothing keeps a task from finishing its file after the folder has gone.
    if (&files != &local_file_system()) driver_->await_killed(kKilledWait);
    if (!lock) lock.lock();
    forget();
    throw;
  }
  forget();
}

bool Session::has_saved(const std::string& path) {
  const FileSystem& files = file_system_for(path);
  const std::string place = files.canonical(files.resolve(path));
  const std::lock_guard lock(mutex_);
  return saved_.contains(place);
}

void Session::set_checkpoint_dir(const std::string& folder) {
  // A folder of its own, so that applications can share the setting.
  std::string own = file_system_for(folder).resolve(folder) + "/" + random_token(8);
  const std::lock_guard lock(mutex_);
  checkpoint_dir_ = std::move(own);
}

std::optional<std::string> Session::checkpoint_dir() {
  const std::lock_guard lock(mutex_);
  return checkpoint_dir_;
}

}  // namespace iskra::detail
