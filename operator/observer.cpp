// Assembles a job's observed state from the watch caches, or from live reads.
#include "operator/observer.h"

#include <fmt/core.h>

#include <algorithm>

#include "kube/watch_cache.h"
#include "operator/kueue/workload_cache.h"
#include "operator/objects/pod_builder.h"

namespace iskra::detail::kube {

// The caches of one namespace, or of all namespaces together.
struct Observer::NamespaceCaches {
  NamespaceCaches(const ApiClient& api, const std::string& name_space, const Listeners& listeners)
      : jobs(api, jobs_in(name_space), listeners.on_job),
        pods(api, pods_in(name_space, kJobUidLabel), listeners.on_job),
        leases(api, leases_in(name_space, kJobUidLabel), listeners.on_job),
        workloads(api, name_space, listeners.on_job),
        runs(api, {jobs_in(name_space).path, kCronJobLabel}, listeners.on_schedule),
        schedules(api, cron_jobs_in(name_space), [this, listeners](const std::string& uid) {
          listeners.on_schedule(uid);
          // A run may be waiting for its schedule's status.
          for (const Run& run : runs.of_job(uid)) {
            if (run.phase == JobPhase::kNew || run.phase == JobPhase::kSuspended)
              listeners.on_job(run.job.uid);
          }
        }) {}

  [[nodiscard]] bool synced() const { return jobs.synced() && pods.synced() && leases.synced(); }

  [[nodiscard]] bool knows_runs() const { return synced() && runs.synced(); }

  // Adds the job's pods, its Lease, its Workload and, if it lacks room, its contention with other
  // jobs. Anyone can put a job's label on an object, so only those of the job's own namespace
  // count.
  void add_related_objects(const IskraJob& job, Observed& observed) {
    observed.queue = workloads.state_of(job);
    observed.awaits_its_schedule = awaits_its_schedule(job);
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

  [[nodiscard]] bool awaits_its_schedule(const IskraJob& job) const {
    if (!job.scheduled_time || job.is_manual || job.owner.empty() || job.status.attempts > 0)
      return false;
    if (!schedules.synced()) return true;
    const std::vector<IskraCronJob> owner = schedules.of_job(job.owner);
    return !owner.empty() && !owner.front().deleting &&
           owner.front().status.last_schedule_time < job.scheduled_time;
  }

  [[nodiscard]] bool has_driver(const Run& run) const {
    return std::ranges::any_of(pods.of_job(run.job.uid), [&](const Pod& pod) {
      return pod.role == kDriverRole && pod.owner == run.job.uid && !pod.terminal && !pod.exit_code;
    });
  }

  WatchCache<IskraJob> jobs;
  WatchCache<Pod> pods;
  WatchCache<ClientLease> leases;
  WorkloadCache workloads;
  // The jobs again, but only those of schedules, and filed by their schedule.
  WatchCache<Run> runs;
  WatchCache<IskraCronJob> schedules;
};

Observer::Observer(const ApiClient& api, const std::vector<std::string>& namespaces,
                   DefaultLayers defaults, const Listeners& listeners)
    : api_(api), defaults_(std::move(defaults)) {
  for (const std::string& name : namespaces) {
    caches_.push_back(std::make_unique<NamespaceCaches>(api, name, listeners));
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
    caches->schedules.for_each([&](const IskraCronJob& each) {
      if (!each.status.reason.empty()) ++gauges.schedules[{each.name_space, each.status.reason}];
    });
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
      observed.job = defaults_.under(std::move(jobs.front()));
      caches->add_related_objects(*observed.job, observed);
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
  if (observed.queue.is_installed) observed.queue.workload = KueueClient(api_).workload_of(job);
  observed.confirmed = true;
  add_history(observed, history);
  return observed;
}

bool Observer::lacks_runs_of(const std::string& uid) const {
  return std::ranges::any_of(caches_, [&](const auto& caches) {
    return !caches->knows_runs() && !caches->schedules.of_job(uid).empty();
  });
}

std::optional<ObservedSchedule> Observer::observe_schedule(const std::string& uid) const {
  for (const auto& caches : caches_) {
    std::vector<IskraCronJob> found = caches->schedules.of_job(uid);
    if (found.empty() || !caches->knows_runs()) continue;
    ObservedSchedule observed{.cron_job = std::move(found.front()),
                              .runs = caches->runs.of_job(uid),
                              .now = current_time()};
    const std::string& name_space = observed.cron_job.name_space;
    std::erase_if(observed.runs, [&](const Run& run) { return run.name_space != name_space; });
    // Every scheduled run is in the status before it starts, so a cache that is behind hides none.
    for (const RunReference& active : observed.cron_job.status.active) {
      if (std::ranges::count(observed.runs, active, &Run::job) != 0) continue;
      const Run run = Run::from(api_.get(jobs_in(name_space).path_of(active.name)));
      observed.runs.push_back(
          run.job == active && run.owner == uid ? run : Run{.job = active, .deleting = true});
    }
    for (Run& run : observed.runs) run.has_driver = caches->has_driver(run);
    return observed;
  }
  return std::nullopt;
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
