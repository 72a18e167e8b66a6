// Drivers take room that their executors need, so enough of them can starve each other for ever.
// The way out: while an older job of the namespace is starved, the youngest starved one gives up
// its driver, and waits. Pure functions of jobs' statuses.
#pragma once

#include "kube/job.h"

namespace iskra::detail::kube {

// What one job needs to know of the others in its namespace.
struct Contention {
  bool older_is_starved = false;  // And would fit if others made room.
  bool younger_can_yield = false;
  Time last_yield;

  void consider(const IskraJob& job, const IskraJob& other, Time now);
};

// Its driver runs, no executor does, and there is no room for one.
bool is_starved(const IskraJob& job);

// It has no driver for lack of room, and so lets older jobs' executors go first.
bool is_queued(const IskraJob& job);

bool must_yield(const IskraJob& job, const Contention& contention, Time now);

}  // namespace iskra::detail::kube
