// Breaks deadlocks between the jobs of a namespace. Drivers use the quota and the nodes that
// executors need, so enough drivers can leave no room for any executor, and all wait for ever.
//
// Such a job is *starved*. While an older job is starved, the youngest starved job *yields*: its
// driver is deleted, and it is *queued* until no older job is starved. These are pure functions of
// the jobs' statuses.
#pragma once

#include "kube/job.h"

namespace iskra::detail::kube {

// What one job needs to know of the others in its namespace.
struct Contention {
  bool older_is_starved = false;   // An older job is starved, and might fit if others made room.
  bool younger_can_yield = false;  // A younger job is able to yield, and should do so first.
  Time last_yield;                 // When another job last yielded.

  // Updates the fields with what `other` means for `job`. Call it with every cached job; it ignores
  // `job` itself and the jobs of other namespaces.
  void consider(const IskraJob& job, const IskraJob& other, Time now);
};

// Whether the job's driver runs, none of its executors does, and a quota or the nodes have no room
// for one.
bool is_starved(const IskraJob& job);

// Whether the job has no driver for lack of room. It then lets older jobs' executors go first.
bool is_queued(const IskraJob& job);

// Whether the job should give up its driver now. Jobs yield one at a time, the youngest first.
bool must_yield(const IskraJob& job, const Contention& contention, Time now);

}  // namespace iskra::detail::kube
