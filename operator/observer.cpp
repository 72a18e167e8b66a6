// Assembles a job's observed state from the watch caches, or from live reads.
#include "operator/observer.h"

#include <fmt/core.h>

#include <algorithm>

#include "kube/watch_cache.h"
#include "operator/objects/pod_builder.h"

namespace iskra::detail::kube {

// The caches of one namespace, or of all namespaces together.
struct Observer::NamespaceCaches {
  NamespaceCaches(const ApiClient& api, const std::string& name_space,
                  const std::function<void(const std::string&)>& on_change)
      : jobs(api, jobs_in(name_space), on_change),
        pods(api, pods_in(name_space, kJobUidLabel), on_change),
        leases(api, leases_in(name_space, kJobUidLabel), on_change) {}

  [[nodiscard]] bool synced() const { return jobs.synced() && pods.synced() && leases.synced(); }

  // Adds the job's pods, its Lease and, if it lacks room, its contention with other jobs. Anyone
  // can put a job's label on an object, so only objects of the job's own namespace count.
  void add_related_objects(const IskraJob& job, Observed& observed) const {
    observed.pods = pods.of_job(job.uid);
    std::erase_if(observed.pods, [&](const Pod& pod) { return pod.name_space != job.name_space; });
    for (ClientLease& lease : leases.of_job(job.uid)) {
      if (lease.name_space == job.name_space && lease.name == base_name(job)) {
        observed.lease = std::move(lease);
      }
    }
    if (is_starved(job) || is_queued(job)) {
      jobs.for_each(
          [&](const IskraJob& other) { observed.contention.consider(job, other, observed.now); });
    }
  }

  WatchCache<IskraJob> jobs;
  WatchCache<Pod> pods;
  WatchCache<ClientLease> leases;
};

Observer::Observer(const ApiClient& api, const std::vector<std::string>& namespaces,
                   const std::function<void(const std::string&)>& on_change)
    : api_(api) {
  for (const std::string& name : namespaces) {
    caches_.push_back(std::make_unique<NamespaceCaches>(api, name, on_change));
  }
}

Observer::~Observer() = default;

bool Observer::synced() const {
  return std::ranges::all_of(caches_, [](const auto& caches) { return caches->synced(); });
}

GaugeValues Observer::gauge_values() const {
  GaugeValues gauges;
  const Time now = current_time();
  for (const auto& caches : caches_) {
    caches->jobs.for_each([&](const IskraJob& job) { gauges.count(job, now); });
    caches->pods.for_each([&](const Pod& /*pod*/) { ++gauges.pods; });
  }
  return gauges;
}

std::optional<Observed> Observer::observe(const std::string& uid, JobHistory& history) const {
  Observed observed{.now = current_time()};
  bool complete = true;
  for (const auto& caches : caches_) {
    const bool synced = caches->synced();
    // Read the pods before the job. The operator creates a pod only for a job that is in its cache,
    // so if a pod is seen and then its job is not, the job has really been deleted.
    const std::vector<Pod> pods = caches->pods.of_job(uid);
    std::vector<IskraJob> jobs = caches->jobs.of_job(uid);
    if (synced && !jobs.empty()) {
      caches->add_related_objects(observed.job.emplace(std::move(jobs.front())), observed);
      add_history(observed, history);
      return observed;
    }
    complete = complete && (synced || (jobs.empty() && pods.empty()));
    observed.pods.insert(observed.pods.end(), pods.begin(), pods.end());
  }
  return complete ? std::optional(std::move(observed)) : std::nullopt;
}

Observed Observer::confirm(Observed observed, JobHistory& history) const {
  const IskraJob& job = *observed.job;
  observed.pods.clear();
  (void)api_.list(pods_in(job.name_space, fmt::format("{}={}", kJobUidLabel, job.uid)),
                  [&](const Json& pod) { observed.pods.push_back(Pod::from(pod)); }, {});
  if (job.spec.client_mode) {
    const Json lease = api_.get(leases_in(job.name_space).path_of(base_name(job)));
    observed.lease = lease.is_null() ? std::nullopt : std::optional(ClientLease::from(lease));
  }
  observed.confirmed = true;
  add_history(observed, history);
  return observed;
}

void Observer::add_history(Observed& observed, JobHistory& history) const {
  // The client's clock may be wrong, so its renewTime is never compared with ours. What counts is
  // when the operator saw that value change.
  if (observed.lease && observed.lease->renewal != history.renewal) {
    history.renewal = observed.lease->renewal;
    history.renewal_seen = observed.now;
  }
  observed.lease_changed = history.renewal_seen;

  if (observed.job->status.finished()) return;
  // A pod that has a node but does not start may be stuck for a reason that only its Events give.
  // Reading them costs a request, so it is done for one pod of the job, and not each time.
  const auto stuck = std::ranges::find_if(observed.pods, [&](const Pod& pod) {
    return !pod.deleting && pod.preparing_since &&
           observed.now >= *pod.preparing_since + kStuckPodThreshold;
  });
  if (stuck == observed.pods.end()) return;
  if (observed.now >= history.warning_read + kStuckPodThreshold) {
    history.warning_read = observed.now;
    history.warning = last_warning(*stuck);
    history.stuck_pod = stuck->name;
  }
  if (stuck->name == history.stuck_pod) stuck->obstacle = history.warning;
}

// Returns the pod's latest Warning Event that still applies. A volume that cannot be mounted, for
// example, shows only there, and not in the pod's status.
std::optional<Cause> Observer::last_warning(const Pod& pod) const {
  Collection events = events_in(pod.name_space);
  events.field_selector = "reason!=FailedScheduling,involvedObject.uid=" + pod.uid;
  std::optional<Cause> last;
  // Events are listed in the order of their first occurrence. The kubelet pulls images only once
  // all volumes are mounted, so a pull makes the earlier warnings obsolete.
  const auto on_event = [&](const Json& event) {
    const std::string reason = text_at(event, {"reason"});
    if (reason == "Pulling" || reason == "Pulled") last.reset();
    if (text_at(event, {"type"}) == "Warning") last = {reason, text_at(event, {"message"})};
  };
  (void)api_.list(events, on_event, {});
  return last;
}

}  // namespace iskra::detail::kube
