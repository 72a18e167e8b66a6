// Claims and renews the leader's Lease, by the same rules as client-go's leaderelection package.
#include "operator/leader_election.h"

#include <fmt/core.h>

#include <utility>

#include "core/base/log.h"
#include "kube/http_status.h"
#include "kube/time.h"

namespace iskra::detail::kube {
namespace {

std::string holder_of(const Json& lease) { return text_at(lease, {"spec", "holderIdentity"}); }

}  // namespace

LeaderElection::LeaderElection(ApiClient api, Options options)
    : api_(std::move(api)), options_(std::move(options)), leases_(leases_in(options_.name_space)) {}

bool LeaderElection::acquire(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    if (try_claim() == Claim::kWon) return true;
    pause_until(Clock::now() + options_.period / 2, stop);
  }
  return false;
}

void LeaderElection::hold(const std::stop_token& stop) {
  // The leader gives up well before the other replicas would consider the Lease expired.
  const auto renew_deadline = std::chrono::milliseconds(options_.duration) * 2 / 3;
  for (Clock::time_point renewed = Clock::now();;) {
    pause_until(Clock::now() + options_.period, stop);
    if (stop.stop_requested()) return;
    const Clock::time_point asked = Clock::now();
    const Claim result = try_claim();
    if (result == Claim::kWon) {
      renewed = asked;
    } else if (result == Claim::kLost || Clock::now() > renewed + renew_deadline) {
      throw IoError(fmt::format("lost the Lease {}, so another replica may lead", options_.lease));
    }
  }
}

void LeaderElection::release() {
  try {
    Json lease = api_.get(leases_.path_of(options_.lease));
    if (holder_of(lease) != options_.pod_name) return;
    lease["spec"]["holderIdentity"] = "";
    api_.replace(leases_.path_of(options_.lease), lease);
  } catch (const IoError& error) {
    log(LogLevel::kWarn, "leaving the Lease {} to lapse: {}", options_.lease, error.what());
  }
}

LeaderElection::Claim LeaderElection::try_claim() {
  try {
    const bool won = claim();
    api_reachable_ = true;
    return won ? Claim::kWon : Claim::kLost;
  } catch (const IoError& error) {
    api_reachable_ = is_status(error, kConflict);
    if (!api_reachable_)
      log(LogLevel::kWarn, "cannot claim the Lease {}: {}", options_.lease, error.what());
    return Claim::kUnknown;
  }
}

bool LeaderElection::claim() {
  const Json lease = api_.get(leases_.path_of(options_.lease));
  if (lease.is_null()) {
    return api_.create(leases_, claimed({{"apiVersion", "coordination.k8s.io/v1"},
                                         {"kind", "Lease"},
                                         {"metadata", {{"name", options_.lease}}}}));
  }
  if (field(lease, {"spec"}) != seen_) {
    seen_ = field(lease, {"spec"});
    seen_at_ = Clock::now();
  }
  const std::string holder = holder_of(lease);
  const std::chrono::seconds duration(integer_at(seen_, {"leaseDurationSeconds"}));
  if (!holder.empty() && holder != options_.pod_name && Clock::now() < seen_at_ + duration) {
    return false;
  }
  // The update carries the resourceVersion that was read, so of several concurrent claims only one
  // succeeds.
  api_.replace(leases_.path_of(options_.lease), claimed(lease));
  return true;
}

Json LeaderElection::claimed(Json lease) const {
  const std::string now = micro_time(std::chrono::system_clock::now());
  Json& spec = lease["spec"];
  if (holder_of(lease) != options_.pod_name) {
    spec["leaseTransitions"] = integer_at(spec, {"leaseTransitions"}) + 1;
    spec["holderIdentity"] = options_.pod_name;
    spec["acquireTime"] = now;
  }
  spec["renewTime"] = now;
  spec["leaseDurationSeconds"] = options_.duration.count();
  if (!options_.pod_uid.empty()) {
    const Json pod = {{"apiVersion", "v1"},
                      {"kind", "Pod"},
                      {"name", options_.pod_name},
                      {"uid", options_.pod_uid}};
    lease["metadata"]["ownerReferences"] = Json::array({pod});
  }
  return lease;
}

}  // namespace iskra::detail::kube
