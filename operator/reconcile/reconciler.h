// The operator's decisions. reconcile() is level-triggered, as in controller-runtime: it decides
// what to do about one job from the state that exists now, never from the events that led there. It
// is a pure function, whose actions the Controller performs. Each action is idempotent, so the
// operator may die between any two.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "kube/objects.h"
#include "operator/kueue/workload.h"
#include "operator/reconcile/contention.h"

namespace iskra::detail::kube {

// Why a Launch or an Enqueue failed. A permanent refusal fails the job, and the other kinds are
// retried. kUnauthorized means that the driver's service account may not create pods.
struct Refusal {
  enum class Kind : std::uint8_t { kTransient, kUnauthorized, kPermanent };

  std::string message;
  Kind kind = Kind::kTransient;
};

// Everything that reconcile() knows about one job. The Observer assembles it.
struct Observed {
  std::optional<IskraJob> job;  // It is empty once the job is gone.
  std::vector<Pod> pods;        // The pods whose label has the job's uid.
  std::optional<ClientLease> lease;
  // When the Lease's current renewTime was first seen, by the operator's clock.
  Time lease_changed;
  Contention contention;
  QueueState queue{};
  // The job is a run of a schedule whose status does not show it yet. It must not start before,
  // since only that status keeps the run from being created again once it has been deleted.
  bool awaits_its_schedule = false;
  std::optional<Refusal> refusal;  // It is set if a Launch or an Enqueue has just failed.
  // The pods, the Lease and the Workload come from the API server, not from a cache.
  bool confirmed = false;
  Time now;
};

// Creates the job's Secret and the attempt's driver pod, or a client's Lease, unless they exist.
struct Launch {
  int attempt = 1;
  bool is_queued = false;  // The job has a Workload, which says where its pods go.
  bool operator==(const Launch&) const = default;
};

// Creates the job's Workload, unless it exists.
struct Enqueue {
  bool operator==(const Enqueue&) const = default;
};

// Deletes the job's Workload, which frees its quota and gives up its place in the queue.
struct Dequeue {
  bool operator==(const Dequeue&) const = default;
};

// Tells Kueue what has become of the job.
struct ReportToQueue {
  WorkloadReport report;
  bool operator==(const ReportToQueue&) const = default;
};

// Reads the pods, Lease and Workload from the API server, and reconciles again with `confirmed`
// set. A cache may be far behind, so cached state alone is not enough evidence to end an attempt.
struct Confirm {
  bool operator==(const Confirm&) const = default;
};

// Replaces the job's status. It fails with a conflict if the job has changed since it was observed.
struct WriteStatus {
  JobStatus status;
  bool operator==(const WriteStatus&) const = default;
};

// Deletes a job whose ttlSecondsAfterFinished has passed. It fails with a conflict if the job has
// changed since it was observed.
struct DeleteJob {
  bool operator==(const DeleteJob&) const = default;
};

// Cleans up one pod of the job.
struct ChangePod {
  enum class Operation : std::uint8_t {
    kRemoveFinalizer,  // Removes the outcome finalizer.
    kStop,             // Ends the pod's containers, and keeps the pod with their logs.
    kDelete,           // Deletes the pod with its usual grace period.
    kForceDelete,      // Deletes the pod without waiting for its kubelet.
  };

  Operation operation;
  std::string name;
  std::string name_space;
  bool operator==(const ChangePod&) const = default;
};

// Asks for another reconciliation at a given time, even if nothing changes until then.
struct RequeueAt {
  Time at;
  bool operator==(const RequeueAt&) const = default;
};

using Action = std::variant<Launch, Enqueue, Dequeue, ReportToQueue, Confirm, WriteStatus,
                            DeleteJob, ChangePod, RequeueAt>;
using Actions = std::vector<Action>;

// Returns the actions to perform, in order. The caller stops at the first that fails, and
// reconciles again later.
Actions reconcile(const Observed& observed);

// A pod that has had a node for this long, and has not started, may be stuck for a reason that only
// its Events give. The Observer then reads them, and reports what it finds as the pod's obstacle.
inline constexpr std::chrono::seconds kStuckPodThreshold{3};

}  // namespace iskra::detail::kube
