// Kueue's Workload, by which a job asks a queue for room. Kueue decides when a Workload is admitted
// or evicted, and its owner does the rest: it starts and stops the pods, gives the room back after
// an eviction, and says when the pods are ready and when the job has finished. These are pure
// functions.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "kube/objects.h"
#include "operator/objects/job_defaults.h"

namespace iskra::detail::kube {

inline constexpr const char* kQueueLabel = "kueue.x-k8s.io/queue-name";
inline constexpr const char* kPriorityClassLabel = "kueue.x-k8s.io/priority-class";

// The LocalQueue that the job's label names, or an empty string.
std::string queue_of(const IskraJob& job);

struct Workload {
  std::string name;
  std::string name_space;
  std::string owner;  // The uid of its controller.
  std::string queue;
  bool deleting = false;
  bool is_reserved = false;  // It holds quota, which it does from before its admission.
  bool is_admitted = false;  // Its pods may run.
  bool are_pods_ready = false;
  bool is_finished = false;
  std::optional<Cause> eviction;  // It stays set until Kueue reserves quota again.
  std::string why_waiting;        // In Kueue's words. It is empty until Kueue has looked.

  static Workload from(const Json& object);
  [[nodiscard]] const std::string& job_uid() const { return owner; }
};

// What Kueue has to do with one job.
struct QueueState {
  bool is_installed = false;  // It is looked up only for a job that needs a Workload.
  std::optional<Workload> workload;
};

// The job's Workload, for its driver and its most executors, without a priority. Throws what
// driver_pod() throws.
Json workload_for(const IskraJob& job, const JobDefaults& defaults);

// Whether two Workloads ask for the same room. The installation's defaults can change while a job
// waits.
bool asks_for_the_same(const Json& stored, const Json& wanted);

// What a Workload's owner writes into its status.
enum class WorkloadReport : std::uint8_t {
  kPodsReady,
  kStopped,  // The pods have stopped after an eviction, so the quota is free.
  kSucceeded,
  kFailed,
};

// Returns `workload` with the report in its status, or null if the report no longer applies.
Json with_report(Json workload, WorkloadReport report, Time now);

// Returns PodAdditions::placement for an admitted Workload. `flavors` has the spec of each of its
// ResourceFlavors, by name.
Json placement_of(const Json& workload, const Json& flavors);

}  // namespace iskra::detail::kube
