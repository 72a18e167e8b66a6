// Breaks deadlocks between the jobs of a namespace. Drivers use the quota and the nodes that
// executors need, so enough drivers can leave no room for any executor, and all wait for ever.
//
// Such a job is *starved*. Jobs have an order: by priority, and then by age. While an earlier job
// is starved, the last starved job *yields*: its driver is deleted, and it is *queued* until no
// earlier job is starved. These are pure functions of the jobs' statuses.
#pragma once

#include <string_view>

#include "kube/objects.h"

namespace iskra::detail::kube {

// What one job needs to know of the others in its namespace.
struct Contention {
  bool earlier_is_starved = false;  // An earlier job is starved, and might fit if others made room.
  bool later_can_yield = false;     // A later job is able to yield, and should do so first.
  bool others_take_room = false;    // Another job has pods, so room will be free when it ends.
  bool others_are_working = false;  // Another job has executors, so it will end by itself.
  Time last_yield;                  // When another job last yielded.

  // Updates the fields with what `other` means for `job`. Call it with every cached job; it ignores
  // `job` itself and the jobs of other namespaces.
  void consider(const IskraJob& job, const IskraJob& other, Time now);
};

// Whether the job's driver runs, none of its executors does, and a quota or the nodes have no room
// for one.
bool is_starved(const IskraJob& job);

// Whether the job has no driver for lack of room. It then lets earlier jobs' executors go first.
bool is_queued(const IskraJob& job);

// A job's priority is known from its driver's pod. So one that names a PriorityClass, and has had
// no driver, is not held back for others.
bool knows_its_priority(const IskraJob& job);

// Whether a quota's refusal is of a pod that would not fit even if the quota held nothing but the
// job's own driver, so that no wait could help it. `driver` is null if the job has no such pod.
bool outgrows_quota(std::string_view message, const Pod* driver);

// Whether the job should give up its driver now. Jobs yield one at a time, the last first.
bool must_yield(const IskraJob& job, const Contention& contention, Time now);

}  // namespace iskra::detail::kube
