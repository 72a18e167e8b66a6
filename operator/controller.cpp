// The controller's workers, and the API request behind each of the reconciler's actions.
#include "operator/controller.h"

#include <algorithm>
#include <utility>

#include "core/base/log.h"
#include "kube/http_status.h"

namespace iskra::detail::kube {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;
using Clock = std::chrono::steady_clock;

// Workers mostly wait for the API server, so their number bounds the requests in flight and does
// not depend on the number of cores.
constexpr int kWorkers = 4;
constexpr auto kWaitForCaches = 100ms;

}  // namespace

Controller::Controller(const ApiClient& api, const std::vector<std::string>& namespaces,
                       const JobDefaults& defaults, Metrics& metrics)
    : api_(api),
      metrics_(metrics),
      launcher_(api, defaults),
      kueue_(api),
      events_(api),
      observer_(api, namespaces, defaults.layers,
                {.on_job = [this](const std::string& uid) { queue_.add(uid); },
                 .on_schedule = [this](const std::string& uid) { schedule_queue_.add(uid); }}),
      schedules_(api, schedule_queue_, observer_, events_, metrics) {
  for (int i = 0; i < kWorkers; ++i) {
    workers_.emplace_back([this](const std::stop_token& stop) { work(stop); });
  }
}

Controller::~Controller() {
  for (std::jthread& worker : workers_) worker.request_stop();
}

GaugeValues Controller::gauge_values() const {
  GaugeValues gauges = observer_.gauge_values();
  gauges.leader = true;
  gauges.queue_depth = queue_.depth();
  return gauges;
}

void Controller::work(const std::stop_token& stop) {
  while (const auto uid = queue_.take(stop)) {
    const auto start = Clock::now();
    std::unique_lock lock(mutex_);
    JobState& state = job_states_[*uid];
    lock.unlock();
    const bool forget = reconcile_job(*uid, state);
    lock.lock();
    if (forget) job_states_.erase(*uid);
    lock.unlock();
    queue_.done(*uid);
    metrics_.reconciled(Clock::now() - start);
  }
}

// Reconciles one job, and requeues it with a backoff if that fails. Returns true if the job is gone
// or finished, so that its JobState can be dropped.
bool Controller::reconcile_job(const std::string& uid, JobState& state) {
  try {
    std::optional<Observed> observed = observer_.observe(uid, state.history);
    if (!observed) {
      queue_.add(uid, kWaitForCaches);
      return false;
    }
    const ReconcileContext context{uid, std::move(*observed), state};
    reconcile_and_perform(context);
    state.failures = 0;
    return !context.observed.job || context.observed.job->status.finished();
  } catch (const std::exception& error) {
    // These errors are routine, and are logged only with --verbose. A 409 or a 404 means that a
    // cache was a moment behind, and a refused launch shows in the job's status.
    const bool expected = is_status(error, kConflict) || is_status(error, kNotFound) ||
                          dynamic_cast<const LaunchError*>(&error) != nullptr;
    log(expected ? LogLevel::kDebug : LogLevel::kWarn, "will try the job with uid {} again: {}",
        uid, error.what());
    metrics_.reconcile_failed(error);
    queue_.retry(uid, retry_delay(++state.failures, error));
    return false;
  }
}

void Controller::reconcile_and_perform(const ReconcileContext& context) {
  for (const Action& action : reconcile(context.observed)) {
    std::visit([&](const auto& each) { this->perform(each, context); }, action);
  }
}

void Controller::create_or_report(const std::function<void()>& create,
                                  const ReconcileContext& context) {
  // Writing a refusal into the status triggers another reconciliation at once, which must not cut
  // the backoff short.
  const auto pause = context.state.launch_at - Clock::now();
  if (pause > 0s) return queue_.retry(context.uid, std::chrono::ceil<milliseconds>(pause));
  try {
    create();
    context.state.refusals = 0;
  } catch (const LaunchError& error) {
    context.state.launch_at = Clock::now() + retry_delay(++context.state.refusals, error);
    // Reconcile again with the refusal among the facts, so that it reaches the job's status. Unless
    // the refusal is permanent, rethrow it to have the job requeued.
    ReconcileContext refused = context;
    refused.observed.refusal = error.refusal();
    reconcile_and_perform(refused);
    if (error.refusal().kind != Refusal::Kind::kPermanent) throw;
  }
}

void Controller::perform(const Launch& action, const ReconcileContext& context) {
  create_or_report(
      [&] { launcher_.launch(*context.observed.job, action.attempt, action.is_queued); }, context);
}

void Controller::perform(const Enqueue& /*action*/, const ReconcileContext& context) {
  create_or_report([&] { launcher_.enqueue(*context.observed.job); }, context);
}

void Controller::perform(const Dequeue& /*action*/, const ReconcileContext& context) {
  kueue_.remove(*context.observed.job);
}

void Controller::perform(const ReportToQueue& action, const ReconcileContext& context) {
  kueue_.report(*context.observed.job, action.report, context.observed.now);
}

void Controller::perform(const Confirm& /*action*/, const ReconcileContext& context) {
  reconcile_and_perform(
      {context.uid, observer_.confirm(context.observed, context.state.history), context.state});
}

void Controller::perform(const WriteStatus& action, const ReconcileContext& context) {
  const IskraJob& job = *context.observed.job;
  const JobStatus& status = action.status;
  api_.replace(jobs_in(job.name_space).path_of(job.name) + "/status",
               {{"apiVersion", kJobApiVersion},
                {"kind", kJobKind},
                {"metadata", {{"name", job.name}, {"resourceVersion", job.resource_version}}},
                {"status", status.to_json()}});
  metrics_.status_written(job, status);
  events_.record(job, status, context.observed.now);
  if (status.reason == job.status.reason && status.phase == job.status.phase) return;
  // The message is quoted as JSON, so that a program's error text cannot forge lines of this log.
  log(LogLevel::kInfo, "job {}/{}: {}: {}", job.name_space, job.name, status.reason,
      to_text(status.message));
}

void Controller::perform(const DeleteJob& /*action*/, const ReconcileContext& context) {
  const IskraJob& job = *context.observed.job;
  api_.remove(jobs_in(job.name_space).path_of(job.name),
              {{"preconditions", {{"uid", job.uid}, {"resourceVersion", job.resource_version}}}});
  log(LogLevel::kInfo, "job {}/{}: deleted, as its time to live is over", job.name_space, job.name);
}

void Controller::perform(const ChangePod& action, const ReconcileContext& /*context*/) {
  const std::string path = pods_in(action.name_space).path_of(action.name);
  switch (action.operation) {
    case ChangePod::Operation::kRemoveFinalizer:
      return remove_outcome_finalizer(api_, action.name_space, action.name);
    case ChangePod::Operation::kStop:
      return api_.patch(path, {{"spec", {{"activeDeadlineSeconds", 1}}}});
    case ChangePod::Operation::kDelete:
      return api_.remove(path);
    case ChangePod::Operation::kForceDelete:
      return api_.remove(path, {{"gracePeriodSeconds", 0}});
  }
}

void Controller::perform(const RequeueAt& action, const ReconcileContext& context) {
  queue_.add_at(context.uid, action.at);
}

void remove_outcome_finalizer(const ApiClient& api, const std::string& name_space,
                              const std::string& name) {
  Json changes;
  changes["metadata"]["$deleteFromPrimitiveList/finalizers"].push_back(kOutcomeFinalizer);
  api.patch(pods_in(name_space).path_of(name), changes);
}

}  // namespace iskra::detail::kube
