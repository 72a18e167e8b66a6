#include "operator/reconcile/contention.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <tuple>

#include "kube/quantity.h"
#include "operator/reconcile/status.h"

namespace iskra::detail::kube {
namespace {

// Long enough for a driver to use the room that a yield has made, before the next job yields.
constexpr std::chrono::seconds kPatience{10};

// Long enough for an autoscaler to add nodes, which it does only for pods that keep waiting.
constexpr std::chrono::seconds kNodePatience{180};

// The list after `heading` in a message such as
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

// A program that was sent along cannot be started again, so its job fails by yielding, and holds
// out longest.
std::chrono::seconds patience_of(const IskraJob& job) {
  const auto longest = std::max(kPatience, job.spec.start_deadline.value_or(2 * kNodePatience) / 2);
  if (!job.spec.upload_sha256.empty()) return longest;
  return job.status.reason == kQuotaExceeded ? kPatience : std::min(kNodePatience, longest);
}

// Only a job that has run no task yields, and only one whose driver takes room.
bool can_yield(const IskraJob& job, Time now) {
  if (!is_starved(job) || job.spec.client_mode) return false;
  if (job.status.holds(kExecutorsStartedCondition)) return false;
  return now >= running_changed(job) + patience_of(job);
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
         now >= contention.last_yield + kPatience;
}

}  // namespace iskra::detail::kube
