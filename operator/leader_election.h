// Elects one of the operator's replicas as the leader, through a Lease. A Lease gives no fencing,
// so two replicas may both act for a moment. That is harmless, because every action is idempotent.
//
// main() owns the election and calls it from one thread. Only api_reachable() is for other threads.
#pragma once

#include <atomic>
#include <chrono>
#include <stop_token>
#include <string>

#include "kube/api_client.h"

namespace iskra::detail::kube {

class LeaderElection {
 public:
  struct Options {
    std::string name_space;
    std::string lease;     // The name of the Lease.
    std::string pod_name;  // This replica's holderIdentity.
    // If this is set, the leader's pod owns the Lease, which is then deleted with the last leader.
    std::string pod_uid;
    std::chrono::seconds duration{15};       // How long the Lease is valid without a renewal.
    std::chrono::milliseconds period{2000};  // How often the leader renews the Lease.
  };

  LeaderElection(ApiClient api, Options options);

  // Waits until this replica is the leader. Returns false if a stop is requested first.
  bool acquire(const std::stop_token& stop);

  // Renews the Lease until a stop is requested. Throws IoError once another replica has the Lease,
  // or when renewals have failed for so long that another may soon take it.
  void hold(const std::stop_token& stop);

  // Gives the Lease up, so that another replica need not wait for it to expire. Call this only
  // after the controller has stopped.
  void release();

  // Whether the API server served the last attempt to claim the Lease, whoever won. This is the
  // readiness of a replica that stands by. Any thread may call it.
  [[nodiscard]] bool api_reachable() const { return api_reachable_; }

 private:
  using Clock = std::chrono::steady_clock;
  enum class Claim { kWon, kLost, kUnknown };

  Claim try_claim();
  bool claim();
  [[nodiscard]] Json claimed(Json lease) const;

  const ApiClient api_;
  const Options options_;
  const Collection leases_;
  // The Lease's spec, and when this replica first saw it so. Expiry is measured from that moment on
  // the local clock, because the holder's clock may be wrong.
  Json seen_;
  Clock::time_point seen_at_;
  std::atomic<bool> api_reachable_ = false;
};

}  // namespace iskra::detail::kube
