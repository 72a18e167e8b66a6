// Defines the operator's metrics with prometheus-cpp.
#include "operator/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include "kube/api_client.h"
#include "operator/reconcile/status.h"

namespace iskra::detail::kube {
namespace {

using prometheus::BuildCounter;
using prometheus::BuildGauge;
using prometheus::BuildHistogram;
using Buckets = prometheus::Histogram::BucketBoundaries;

std::string text_of(const prometheus::Registry& registry) {
  return prometheus::TextSerializer().Serialize(registry.Collect());
}

}  // namespace

// No label holds a job's name, so the number of series does not grow with the number of jobs.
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

Metrics::Metrics() : families_(std::make_unique<Families>()) {}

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
  if (status.finished()) {
    families_->finished
        .Add({{"namespace", job.name_space},
              {"phase", std::string(name_of(status.phase))},
              {"reason", status.reason}})
        .Increment();
  }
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
  return text_of(now) + text_of(families_->registry);
}

}  // namespace iskra::detail::kube
