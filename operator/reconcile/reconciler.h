// Decides what to do about one job from what exists now, never from what happened. It is a pure
// function, and each action is safe to repeat, so the operator may die between any two.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "kube/objects.h"
#include "operator/reconcile/contention.h"

namespace iskra::detail::kube {

// Why a Launch did not work.
struct Refusal {
  enum class Kind : std::uint8_t { kForNow, kUnauthorized, kForGood };

  std::string message;
  Kind kind = Kind::kForNow;
};

struct Observed {
  std::optional<IskraJob> job;  // Empty once the job is gone.
  std::vector<Pod> pods;        // All that carry its uid.
  std::optional<ClientLease> lease;
  Time lease_changed;  // When its present renewal was first seen, by the operator's clock.
  Contention contention;
  std::optional<Refusal> refusal;
  bool confirmed = false;  // The pods and the Lease come from the API server, not from a cache.
  Time now;
};

// Creates the job's Secret and the attempt's driver pod, or a client's Lease, unless they exist.
struct Launch {
  int attempt = 1;
  bool operator==(const Launch&) const = default;
};

// Asks for the same question again, on confirmed facts. A cache may be far behind, so it is not
// proof enough to end an attempt.
struct Confirm {
  bool operator==(const Confirm&) const = default;
};

// Fails if the job has changed since it was observed.
struct WriteStatus {
  JobStatus status;
  bool operator==(const WriteStatus&) const = default;
};

// So does this.
struct DeleteJob {
  bool operator==(const DeleteJob&) const = default;
};

struct ChangePod {
  enum class How : std::uint8_t {
    kRelease,  // Removes the outcome finalizer.
    kStop,     // Ends its containers, and keeps the pod with their logs.
    kDelete,
    kForceDelete,  // Without waiting for its kubelet.
  };

  How how;
  std::string name;
  std::string name_space;
  bool operator==(const ChangePod&) const = default;
};

// Something is due then, even if nothing changes.
struct Recheck {
  Time at;
  bool operator==(const Recheck&) const = default;
};

using Action = std::variant<Launch, Confirm, WriteStatus, DeleteJob, ChangePod, Recheck>;
using Actions = std::vector<Action>;

Actions reconcile(const Observed& observed);

// A pod that has a node but no container for this long may be stuck for a reason that only its
// Events give. The caller is to look there, and to report what it finds as the pod's obstacle.
inline constexpr std::chrono::seconds kPreparingPatience{3};

}  // namespace iskra::detail::kube
