// Defines the operator's metrics with prometheus-cpp.
#include "operator/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <array>

#include "kube/api_client.h"
#include "operator/reconcile/status.h"

namespace iskra::detail::kube {
namespace {

using prometheus::BuildCounter;
using prometheus::BuildGauge;
using prometheus::BuildHistogram;
using Buckets = prometheus::Histogram::BucketBoundaries;

// Every reason with which a job can fail.
constexpr std::array kFailures{"BackoffLimitExceeded",
                               "ClientLost",
                               "DeadlineExceeded",
                               "DriverDeleted",
                               "DriverDisrupted",
                               "DriverError",
                               "DriverLost",
                               "DriverOOMKilled",
                               "DriverStartError",
                               "InvalidSpec",
                               kPreempted,
                               "StartDeadlineExceeded",
                               kYielded};
constexpr std::array kUsualErrors{"0", "403", "404", "409", "429", "500", "503"};

constexpr std::chrono::minutes kLeastStall{1};

prometheus::Labels labels_of_end(const std::string& name_space, JobPhase phase,
                                 const std::string& reason) {
  return {{"namespace", name_space}, {"phase", std::string(name_of(phase))}, {"reason", reason}};
}

std::string text_of(const prometheus::Registry& registry) {
  return prometheus::TextSerializer().Serialize(registry.Collect());
}

}  // namespace

void GaugeValues::count(const IskraJob& job, Time now) {
  const JobStatus& status = job.status;
  ++jobs[{job.name_space, status.phase}];
  if (status.phase != JobPhase::kPending && status.phase != JobPhase::kRunning) return;
  const Time since =
      parse_time(status.last_progress_time.empty() ? status.start_time : status.last_progress_time);
  if (now - since >= kLeastStall)
    stalled.push_back({job.name_space, job.name, status.phase, now - since});
}

// No label of these holds a job's name, so their series do not grow with the number of jobs.
struct Metrics::Families {
  prometheus::Registry registry;
  prometheus::Family<prometheus::Counter>& finished =
      BuildCounter()
          .Name("iskra_jobs_finished_total")
          .Help("Jobs that have become Complete or Failed.")
          .Register(registry);
  prometheus::Family<prometheus::Counter>& errors =
      BuildCounter()
          .Name("iskra_operator_reconcile_errors_total")
          .Help("Reconciliations to be retried, by HTTP status; 0 if there was no answer.")
          .Register(registry);
  prometheus::Histogram& start = BuildHistogram()
                                     .Name("iskra_job_start_seconds")
                                     .Help("From a job's start time to its first executor.")
                                     .Register(registry)
                                     .Add({}, Buckets{2, 5, 10, 30, 60, 300, 900, 3600});
  prometheus::Histogram& reconcile = BuildHistogram()
                                         .Name("iskra_operator_reconcile_seconds")
                                         .Help("The time of one look at a job, with its requests.")
                                         .Register(registry)
                                         .Add({}, Buckets{0.001, 0.01, 0.03, 0.1, 0.3, 1, 3, 10});
};

Metrics::Metrics(const std::vector<std::string>& namespaces)
    : families_(std::make_unique<Families>()) {
  for (const char* code : kUsualErrors) families_->errors.Add({{"code", code}});
  for (const std::string& name : namespaces) {
    if (!name.empty()) add_counters_of(name);
  }
}

void Metrics::add_counters_of(const std::string& name_space) {
  families_->finished.Add(labels_of_end(name_space, JobPhase::kComplete, "DriverCompleted"));
  for (const char* reason : kFailures)
    families_->finished.Add(labels_of_end(name_space, JobPhase::kFailed, reason));
}

Metrics::~Metrics() = default;

void Metrics::reconciled(std::chrono::duration<double> time) {
  families_->reconcile.Observe(time.count());
}

void Metrics::reconcile_failed(const std::exception& error) {
  const auto* refusal = dynamic_cast<const ApiError*>(&error);
  families_->errors.Add({{"code", std::to_string(refusal == nullptr ? 0 : refusal->status())}})
      .Increment();
}

void Metrics::status_written(const IskraJob& job, const JobStatus& status) {
  if (job.status.phase == JobPhase::kNew) add_counters_of(job.name_space);
  if (status.finished())
    families_->finished.Add(labels_of_end(job.name_space, status.phase, status.reason)).Increment();
  const JobCondition* started = status.condition(kExecutorsStartedCondition);
  if (started != nullptr && !status.start_time.empty() &&
      job.status.condition(kExecutorsStartedCondition) == nullptr) {
    const std::chrono::duration<double> wait = started->since - parse_time(status.start_time);
    families_->start.Observe(wait.count());
  }
}

std::string Metrics::scrape(const GaugeValues& gauges) const {
  prometheus::Registry now;
  const auto gauge = [&](const char* name, const char* help) -> auto& {
    return BuildGauge().Name(name).Help(help).Register(now);
  };
  gauge("iskra_operator_leader", "1 in the replica that acts.").Add({}, gauges.leader ? 1 : 0);
  gauge("iskra_operator_cached_pods", "Pods in the cache.")
      .Add({}, static_cast<double>(gauges.pods));
  gauge("iskra_operator_queue_depth", "Jobs that are due for a look.")
      .Add({}, static_cast<double>(gauges.queue_depth));
  auto& jobs = gauge("iskra_jobs", "Jobs that exist.");
  for (const auto& [key, count] : gauges.jobs) {
    const JobPhase phase = key.second == JobPhase::kNew ? JobPhase::kPending : key.second;
    jobs.Add({{"namespace", key.first}, {"phase", std::string(name_of(phase))}}).Increment(count);
  }
  auto& schedules =
      gauge("iskra_schedules", "IskraCronJobs that exist, by the reason in their status.");
  for (const auto& [key, count] : gauges.schedules)
    schedules.Add({{"namespace", key.first}, {"reason", key.second}}).Increment(count);
  auto& stalled =
      gauge("iskra_job_stalled_seconds", "Since a job's last progress, from a minute on.");
  for (const StalledJob& job : gauges.stalled) {
    stalled.Add({{"namespace", job.name_space},
                 {"iskrajob", job.name},
                 {"phase", std::string(name_of(job.phase))}},
                static_cast<double>(job.duration.count()));
  }
  return text_of(now) + text_of(families_->registry);
}

}  // namespace iskra::detail::kube
