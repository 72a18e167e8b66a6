// Builds the driver's Prometheus metrics from the model of its application, anew for each request.
#include "ui/server/metrics.h"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <algorithm>

#include "core/os/resources.h"
#include "core/settings.h"

namespace iskra::detail::ui {
namespace {

using Labels = std::vector<prometheus::ClientMetric::Label>;

class Families {
 public:
  // Adds a sample. By Prometheus's convention, a name that ends in _total is a counter, and any
  // other is a gauge.
  template <class Number>
  void add(const std::string& name, const char* help, Number value, Labels labels = {}) {
    using prometheus::MetricType;
    auto family = std::ranges::find(families_, name, &prometheus::MetricFamily::name);
    if (family == families_.end()) {
      const auto type = name.ends_with("_total") ? MetricType::Counter : MetricType::Gauge;
      family = families_.insert(family, {name, help, type});
    }
    prometheus::ClientMetric& metric = family->metric.emplace_back();
    metric.label = std::move(labels);
    metric.counter.value = metric.gauge.value = static_cast<double>(value);
  }

  void add(const std::string& prefix, const Totals& totals, const Labels& labels) {
    add(prefix + "tasks_running", "Task attempts that run now.", totals.running, labels);
    for (const auto& [state, count] : {std::pair{"complete", totals.complete},
                                       {"failed", totals.failed},
                                       {"cancelled", totals.cancelled}}) {
      Labels all = labels;
      all.push_back({"state", state});
      add(prefix + "tasks_total", "Task attempts that have ended.", count, all);
    }
    add(prefix + "task_seconds_total", "The time of those attempts.", totals.task_seconds, labels);
    add(prefix + "shuffle_read_bytes_total", "Read from shuffles.", totals.shuffle_read_bytes,
        labels);
    add(prefix + "shuffle_written_bytes_total", "Map output.", totals.shuffle_written_bytes,
        labels);
    add(prefix + "spilled_bytes_total", "Spilled to disk.", totals.spilled_bytes, labels);
  }

  [[nodiscard]] std::string text() const {
    return prometheus::TextSerializer().Serialize(families_);
  }

 private:
  std::vector<prometheus::MetricFamily> families_;
};

}  // namespace

std::string metrics_of(const Application& application) {
  const auto running = [](const auto& entry) { return entry.second.state == State::kRunning; };
  Families all;
  all.add("iskra_driver_jobs_running", "Jobs that run now.",
          std::ranges::count_if(application.jobs, running));
  for (const State state : {State::kComplete, State::kFailed, State::kCancelled}) {
    const auto count = application.ended_jobs.find(state);
    all.add("iskra_driver_jobs_total", "Jobs that have ended.",
            count == application.ended_jobs.end() ? 0 : count->second, {{"state", name_of(state)}});
  }
  all.add("iskra_driver_stages_running", "Stages that run now.",
          std::ranges::count_if(application.stages, running));
  all.add("iskra_driver_", application.totals, {});
  all.add("iskra_driver_executors_lost_total", "Executors that failed or were taken away.",
          application.lost_executors);
  all.add("iskra_driver_peak_memory_bytes", "The most that the process has had resident.",
          peak_memory());
  for (const auto& [id, executor] : application.executors) {
    if (executor.span.end) continue;
    const Labels labels{{"executor", std::to_string(id)}};
    all.add("iskra_executor_slots", "Tasks that it can run at once.", executor.joined.slots,
            labels);
    all.add("iskra_executor_", executor.totals, labels);
    all.add("iskra_executor_cached_bytes", "Cached partitions.", executor.cached_bytes, labels);
    all.add("iskra_executor_peak_memory_bytes", "The most that the process has had resident.",
            executor.peak_memory_bytes, labels);
  }
  return all.text();
}

}  // namespace iskra::detail::ui
