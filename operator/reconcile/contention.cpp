// Decides which job yields, and how long each may stay starved before it does.
#include "operator/reconcile/contention.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <tuple>

#include "kube/quantity.h"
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

// Whether the refused pod asks for more than the whole quota, so that no yield could help it.
bool outgrows_quota(std::string_view message) {
  const auto limits = amounts(message, " limited: ");
  return std::ranges::any_of(amounts(message, " requested: "), [&](const auto& request) {
    return limits.contains(request.first) && request.second > limits.at(request.first);
  });
}

Time running_changed(const IskraJob& job) {
  const JobCondition* running = job.status.condition(kRunningCondition);
  return running == nullptr ? Time() : running->since;
}

// How long the job's driver must have run before the job yields. Waiting long helps only if nodes
// may be added, so a job behind a quota yields soon. An uploaded program cannot be started again,
// so yielding fails its job; such a job waits longest, for half of its start deadline.
std::chrono::seconds yield_timeout(const IskraJob& job) {
  const auto longest =
      std::max(kYieldInterval, job.spec.start_deadline.value_or(2 * kAutoscalerTimeout) / 2);
  if (!job.spec.upload_sha256.empty()) return longest;
  return job.status.reason == kQuotaExceeded ? kYieldInterval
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
  if (std::tie(other.created, other.name) < std::tie(job.created, job.name)) {
    older_is_starved |= is_starved(other) && !outgrows_quota(other.status.message);
  } else {
    younger_can_yield = younger_can_yield || can_yield(other, now);
  }
  if (other.status.reason == kYielded) last_yield = std::max(last_yield, running_changed(other));
}

bool is_starved(const IskraJob& job) {
  const JobStatus& status = job.status;
  if (status.phase != JobPhase::kRunning) return false;
  if (status.executors && status.executors->running > 0) return false;
  const auto says = [&](const char* words) {
    return status.message.find(words) != std::string::npos;
  };
  return status.reason == kQuotaExceeded ||
         (status.reason == "Unschedulable" && (says("Insufficient ") || says("Too many pods")));
}

bool is_queued(const IskraJob& job) {
  const std::string& reason = job.status.reason;
  return job.status.phase == JobPhase::kPending &&
         (reason == kYielded || reason == kQueued || reason == kQuotaExceeded);
}

bool must_yield(const IskraJob& job, const Contention& contention, Time now) {
  return contention.older_is_starved && !contention.younger_can_yield && can_yield(job, now) &&
         now >= contention.last_yield + kYieldInterval;
}

}  // namespace iskra::detail::kube
