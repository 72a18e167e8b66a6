// Starts and ends the watch on Workloads, and reads them directly until it has synced.
#include "operator/kueue/workload_cache.h"

#include <utility>

#include "operator/reconcile/status.h"

namespace iskra::detail::kube {

WorkloadCache::WorkloadCache(const ApiClient& api, std::string name_space,
                             std::function<void(const std::string&)> on_change)
    : api_(api),
      kueue_(api),
      name_space_(std::move(name_space)),
      on_change_(std::move(on_change)) {}

QueueState WorkloadCache::state_of(const IskraJob& job) {
  // Between its attempts, a job asks whether Kueue has come or gone. Any other job asks only if an
  // earlier operator may have made a Workload for it.
  const bool wants_one = !queue_of(job).empty() && !job.status.finished() && !in_attempt(job);
  const bool had_one = job.status.condition(kAdmittedCondition) != nullptr;
  if (const Cache cache = current(); cache && cache->synced()) {
    for (Workload& workload : cache->of_job(job.uid)) {
      if (workload.name_space == job.name_space) return {true, std::move(workload)};
    }
    if (!wants_one && (!had_one || job.status.finished())) return {};
  }
  if (!wants_one && !had_one) return {};
  if (!follow_installation()) return {};
  return {true, kueue_.workload_of(job)};
}

WorkloadCache::Cache WorkloadCache::current() {
  const std::lock_guard lock(mutex_);
  return cache_;
}

// Watches if Kueue is installed, and returns whether it is.
bool WorkloadCache::follow_installation() {
  const bool is_installed = kueue_.is_installed();
  const std::lock_guard lock(mutex_);
  if (!is_installed) cache_.reset();
  if (is_installed && !cache_) {
    cache_ = std::make_shared<WatchCache<Workload>>(api_, workloads_in(name_space_, kJobUidLabel),
                                                    on_change_);
  }
  return is_installed;
}

}  // namespace iskra::detail::kube
