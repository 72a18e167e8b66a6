// Decides which job yields, and how long each may stay starved before it does.
#include "operator/reconcile/contention.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <tuple>

#include "kube/quantity.h"
#include "operator/objects/job_objects.h"
#include "operator/reconcile/status.h"

namespace iskra::detail::kube {
namespace {

// The least time that a job is starved before it yields, and the least time between two yields. It
// is long enough for a driver to use the room that the previous yield has made.
constexpr std::chrono::seconds kYieldInterval{10};

// How long a job waits for room on the nodes before it yields. It is long enough for a cluster
// autoscaler to add nodes, which it does only for pods that stay pending.
constexpr std::chrono::seconds kAutoscalerTimeout{180};

// Parses the list of amounts that follows `heading` in a quota's refusal, such as
// "exceeded quota: q, requested: cpu=8,pods=1, used: ..., limited: ...".
std::map<std::string_view, double> amounts(std::string_view message, std::string_view heading) {
  const std::size_t start = message.find(heading);
  if (start == std::string_view::npos) return {};
  message.remove_prefix(start + heading.size());
  std::map<std::string_view, double> found;
  for (const auto piece : std::views::split(message.substr(0, message.find(' ')), ',')) {
    const std::string_view entry(piece.begin(), piece.end());
    const std::size_t sign = entry.find('=');
    if (sign == std::string_view::npos) continue;
    found[entry.substr(0, sign)] = value_of_quantity(entry.substr(sign + 1));
  }
  return found;
}

// In a quota, `cpu` means the same as `requests.cpu`.
double use_of(const Pod& pod, std::string_view resource) {
  if (resource == "pods" || resource == "count/pods") return 1;
  for (const std::string& name : {std::string(resource), "requests." + std::string(resource)}) {
    if (const auto found = pod.quota_use.find(name); found != pod.quota_use.end())
      return found->second;
  }
  return 0;
}

// Whether the scheduler says that the pod would fit no node even if all other pods left it. It says
// so by finding that preemption is "not helpful" on every node, as in "0/2 nodes are available: 2
// Insufficient cpu. preemption: 0/2 nodes are available: 2 Preemption is not helpful for
// scheduling."
bool outgrows_nodes(std::string_view message) {
  const std::size_t start = message.find("preemption: ");
  if (start == std::string_view::npos) return false;
  const std::string_view findings = message.substr(start);
  return findings.find("Preemption is not helpful") != std::string_view::npos &&
         findings.find(", ") == std::string_view::npos;
}

bool comes_before(const IskraJob& first, const IskraJob& second) {
  return std::tie(second.status.priority, first.created, first.name) <
         std::tie(first.status.priority, second.created, second.name);
}

Time running_changed(const IskraJob& job) {
  const JobCondition* running = job.status.condition(kRunningCondition);
  return running == nullptr ? Time() : running->since;
}

// How long the job's driver must have run before the job yields. Waiting long helps only if nodes
// may be added, so a job behind a quota yields soon. Yielding fails a job that cannot be started
// again, so such a job waits longest, for half of its start deadline.
std::chrono::seconds yield_timeout(const IskraJob& job) {
  const auto longest =
      std::max(kYieldInterval, job.spec.start_deadline.value_or(2 * kAutoscalerTimeout) / 2);
  if (!can_start_again(job)) return longest;
  return job.status.reason != "Unschedulable" ? kYieldInterval
                                              : std::min(kAutoscalerTimeout, longest);
}

// A job can yield only if no executor of it has run, so that no work is lost, and only in cluster
// mode, because a client's driver takes no room in the cluster.
bool can_yield(const IskraJob& job, Time now) {
  if (!is_starved(job) || job.spec.client_mode) return false;
  if (job.status.holds(kExecutorsStartedCondition)) return false;
  return now >= running_changed(job) + yield_timeout(job);
}

}  // namespace

void Contention::consider(const IskraJob& job, const IskraJob& other, Time now) {
  if (other.name_space != job.name_space || other.uid == job.uid || other.deleting) return;
  const JobStatus& status = other.status;
  if (comes_before(other, job)) {
    earlier_is_starved |=
        is_starved(other) && status.reason != kQuotaTooSmall && !outgrows_nodes(status.message);
  } else {
    later_can_yield = later_can_yield || (can_start_again(other) && can_yield(other, now));
  }
  const bool is_working = !status.finished() && status.executors && status.executors->running > 0;
  others_are_working |= is_working;
  others_take_room |= is_working || (!status.finished() && !status.driver_pod.empty());
  if (other.status.reason == kYielded) last_yield = std::max(last_yield, running_changed(other));
}

bool is_starved(const IskraJob& job) {
  const JobStatus& status = job.status;
  if (status.phase != JobPhase::kRunning) return false;
  if (status.executors && status.executors->running > 0) return false;
  const auto says = [&](const char* words) {
    return status.message.find(words) != std::string::npos;
  };
  return status.reason == kQuotaExceeded || status.reason == kQuotaTooSmall ||
         (status.reason == "Unschedulable" && (says("Insufficient ") || says("Too many pods")));
}

bool is_queued(const IskraJob& job) {
  const std::string& reason = job.status.reason;
  return job.status.phase == JobPhase::kPending &&
         (reason == kYielded || reason == kQueued || reason == kQuotaExceeded);
}

bool knows_its_priority(const IskraJob& job) {
  return job.status.attempts > 0 ||
         text_at(job.spec.driver_template, {"spec", "priorityClassName"}).empty();
}

bool outgrows_quota(std::string_view message, const Pod* driver) {
  constexpr double kRounding = 1 + 1e-9;
  const auto limits = amounts(message, " limited: ");
  return std::ranges::any_of(amounts(message, " requested: "), [&](const auto& request) {
    const auto& [name, amount] = request;
    const double total = amount + (driver == nullptr ? 0 : use_of(*driver, name));
    return limits.contains(name) && total > limits.at(name) * kRounding;
  });
}

bool must_yield(const IskraJob& job, const Contention& contention, Time now) {
  // A job gives up its only chance only to break a deadlock.
  if (!can_start_again(job) && contention.others_are_working) return false;
  return contention.earlier_is_starved && !contention.later_can_yield && can_yield(job, now) &&
         now >= contention.last_yield + kYieldInterval;
}

}  // namespace iskra::detail::kube
