#include "tests/simulation/model_cluster.h"

namespace iskra::test {
namespace {

using detail::ExecutorId;
using detail::ExitCause;
using detail::kTickPeriod;
using detail::raw;
using Cause = detail::ExecutorLost::Cause;

constexpr int kTicksBetweenHeartbeats = 3;
constexpr int kNetworkTimeoutTicks = 6;
constexpr int kStartTimeoutTicks = 12;
constexpr const char* kCrashReport = "a backtrace";

}  // namespace

ModelCluster::ModelCluster(detail::Random& random, ModelExecutors& executors, Driver& driver,
                           Tally& tally)
    : random_(random),
      executors_(executors),
      driver_(driver),
      tally_(tally),
      limits_(random_limits()),
      manager_(limits_),
      bad_launches_left_(below(3) == 0 ? below(5) : 0) {}

ModelCluster::Manager::Limits ModelCluster::random_limits() {
  const int least = 1 + below(4);
  return {.allocation = {.least = least,
                         .most = below(3) == 0 ? least + 1 + below(3) : least,
                         .slots = 1,
                         .backlog_timeout = std::chrono::milliseconds(100),
                         .idle_timeout = std::chrono::milliseconds(200)},
          .network_timeout = kNetworkTimeoutTicks * kTickPeriod,
          .start_timeout = kStartTimeoutTicks * kTickPeriod,
          .failed_starts = 2 + below(4)};
}

void ModelCluster::start() {
  step(Manager::Rescale{});
  while (!news_.empty()) deliver_news();
  is_broken_ = below(10) == 0;
}

void ModelCluster::tick() {
  ++ticks_;
  for (const auto& [id, executor] : executors_.alive) {
    if ((ticks_ + id) % kTicksBetweenHeartbeats == 0) step(Manager::Heartbeat{ExecutorId{id}});
  }
  for (Manager::Event& request : std::exchange(requests_, {})) {
    if (const auto* const replace = std::get_if<detail::ReplaceExecutor>(&request)) {
      processes_.at(replace->executor).is_leaving = true;
    }
    step(std::move(request));
  }
  step(detail::Tick{});
  step(Manager::Rescale{driver_.load()});
  require(has_refused_jobs_ || staying() >= limits_.allocation.least,
          "an executor was not replaced");
}

void ModelCluster::deliver_news() {
  if (news_.empty()) return;
  const auto next = news_.begin() + below(news_.size());
  Manager::Event event = *next;
  if (below(8) != 0) news_.erase(next);
  if (const auto* const hello = std::get_if<Manager::Registered>(&event)) {
    return admit(hello->executor);
  }
  if (const auto* const crash = std::get_if<Manager::Crashed>(&event)) {
    processes_.at(crash->executor).reported_crash = true;
  }
  step(std::move(event));
}

void ModelCluster::admit(ExecutorId id) {
  Process& process = processes_.at(id);
  if (!manager_.expects(id)) {
    require(process.was_stopped || process.has_registered, "a wanted executor was turned away");
    if (!process.has_registered) ++tally_.late_registrations;
    return;
  }
  require(!process.was_stopped && !process.has_registered, "an unwanted executor was admitted");
  process.has_registered = true;
  if (!has_refused_jobs_) failed_starts_ = 0;
  if (!process.is_faulty) executors_.alive[raw(id)];
  step(Manager::Registered{id});
  driver_.executor_joined(id);
}

void ModelCluster::destroy(int id) {
  const ExecutorId executor{id};
  processes_.at(executor).is_faulty = true;
  const ModelExecutor last_state = std::move(executors_.alive.extract(id).mapped());
  for (const ModelExecutor::Task& task : last_state.tasks) {
    if (task.launch.partitions_size() > 1) ++tally_.packed_tasks_destroyed;
  }
  const int fault = below(5);
  if (fault == 0) {  // It freezes, so only its silence shows that anything is wrong.
    ++tally_.silent_executors;
    return;
  }
  if (fault == 1) {
    Manager::Crashed crash{executor, kCrashReport};
    if (!last_state.tasks.empty()) {
      crash.attempt = detail::AttemptId{last_state.tasks.front().launch.attempt()};
    }
    news_.emplace_back(std::move(crash));
  }
  const ExitCause cause = fault == 2 ? ExitCause::kCluster : ExitCause::kApplication;
  if (below(8) != 0) news_.emplace_back(Manager::Exited{executor, "was killed", cause});
  if (below(8) != 0) news_.emplace_back(Manager::Disconnected{executor});
}

void ModelCluster::send_sigterm(int id) {
  news_.emplace_back(Manager::GotSigterm{ExecutorId{id}});
  if (below(6) == 0) destroy(id);  // Its grace period ends before it has handed off its output.
}

int ModelCluster::staying() const {
  return static_cast<int>(std::ranges::count_if(processes_, [](const auto& entry) {
    return !entry.second.was_stopped && !entry.second.is_leaving;
  }));
}

bool ModelCluster::is_quiet() const {
  const auto has_settled = [this](const auto& entry) {
    const auto& [id, process] = entry;
    if (process.was_stopped) return true;
    // Without replacements, an executor that is leaving may have no peer to take its output.
    return executors_.alive.contains(raw(id)) && (!process.is_leaving || has_refused_jobs_);
  };
  return news_.empty() && requests_.empty() && std::ranges::all_of(processes_, has_settled);
}

void ModelCluster::stop() {
  for (const auto& [id, process] : processes_) {
    require(!process.has_registered || process.was_stopped == process.was_lost,
            "the scheduler never heard of an executor's loss");
  }
  require(has_refused_jobs_ || driver_.load().executors == staying(),
          "the scheduler and the cluster disagree on the executors");
  require(manager_.step(driver_.now(), Manager::Shutdown{}).empty() &&
              manager_.step(driver_.now(), Manager::Rescale{}).empty(),
          "the cluster acts after its shutdown");
}

void ModelCluster::step(Manager::Event event) {
  for (const Manager::Command& command : manager_.step(driver_.now(), std::move(event))) {
    std::visit([this](const auto& held) { carry_out(held); }, command);
  }
  require(has_refused_jobs_ == (failed_starts_ >= limits_.failed_starts),
          "jobs were not refused exactly when too many executors had failed to start");
}

void ModelCluster::carry_out(const Manager::Launch& launch) {
  const ExecutorId id = launch.executor;
  require(!has_refused_jobs_, "an executor was launched after the cluster gave up");
  require(processes_.emplace(id, Process{ticks_}).second, "an executor's id was used twice");
  require(staying() <= limits_.allocation.most, "there are more executors than the most");
  if (staying() > limits_.allocation.least) ++tally_.executors_added;
  const bool is_bad = is_broken_ || (bad_launches_left_ > 0 && below(2) == 0);
  if (!is_bad) {
    news_.emplace_back(Manager::Registered{id});
    return;
  }
  --bad_launches_left_;
  processes_.at(id).is_faulty = true;
  if (below(3) == 0) return;  // The launch hangs.
  news_.emplace_back(Manager::Exited{id, "could not start", ExitCause::kApplication});
  // It may have asked to register just before it died. If that always got through first, a broken
  // cluster would never run out of starts, and its jobs would only end at the scheduler's limit.
  if (!is_broken_ && below(3) == 0) news_.emplace_back(Manager::Registered{id});
}

void ModelCluster::carry_out(const Manager::Stop& stop) {
  const ExecutorId id = stop.executor;
  Process& process = processes_.at(id);
  require(!std::exchange(process.was_stopped, true), "an executor was stopped twice");
  executors_.alive.erase(raw(id));
  // The manager still hears of it: its end, or a registration that was already on its way.
  news_.emplace_back(Manager::Exited{id, "was stopped", ExitCause::kApplication});
  if (process.has_registered) {
    news_.emplace_back(Manager::Disconnected{id});
  } else if (below(2) == 0) {
    news_.emplace_back(Manager::Registered{id});
  }
}

void ModelCluster::carry_out(const Manager::RefuseJobs& refusal) {
  if (std::exchange(has_refused_jobs_, true)) return;
  ++tally_.clusters_given_up;
  driver_.refuse_jobs(refusal.reason);
}

void ModelCluster::carry_out(const detail::ExecutorLeaving& event) {
  processes_.at(event.executor).is_leaving = true;
  if (event.reason == "was idle") ++tally_.idle_executors;
  driver_.handle(event);
}

void ModelCluster::carry_out(const detail::ExecutorLost& loss) {
  Process& process = processes_.at(loss.executor);
  require(process.was_stopped, "an executor was reported as lost, but left running");
  require(!std::exchange(process.was_lost, true), "an executor was lost twice");
  const bool has_failed = loss.cause == Cause::kFailed;
  if (process.reported_crash) {
    require(has_failed && loss.reason.find(kCrashReport) != std::string::npos,
            "a crash was not reported as one");
  } else if (has_failed) {
    const bool started_too_slowly =
        !process.has_registered && ticks_ - process.launch_tick > kStartTimeoutTicks;
    require(process.is_faulty || started_too_slowly, "a healthy executor was given up");
    require(!process.is_leaving, "an executor that was leaving counted as failed");
  }
  if (has_failed && !process.has_registered) {
    ++failed_starts_;
    ++tally_.failed_starts;
  }
  driver_.executor_lost(loss);
}

}  // namespace iskra::test
