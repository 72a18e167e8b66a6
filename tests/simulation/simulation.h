// The real scheduler, dispatcher and executor manager among simulated executors, driven by one
// seed.
//
// A partition's "rows" are the versions of the map outputs and cached blocks that it was made from.
// An unstable RDD gives a new version each time that it is computed. So a job that mixes two
// attempts has two versions of one partition in its rows.
#pragma once

#include <cstdint>
#include <stdexcept>

namespace iskra::test {

// What happened in a run, to show that the seeds reach each kind of trouble.
struct Tally {
  int jobs_done = 0;
  int jobs_failed = 0;
  int executors_lost = 0;
  int fetch_failures = 0;
  int changed_outputs = 0;
  int cache_hits = 0;
  int changed_blocks = 0;
  int moved_outputs = 0;
  int speculated_tasks = 0;
  int tasks_of_many_partitions = 0;
  int internal_errors = 0;
  int silent_executors = 0;
  int failed_starts = 0;
  int late_registrations = 0;
  int clusters_given_up = 0;
  int executors_added = 0;  // Beyond the least, by dynamic allocation.
  int idle_executors = 0;   // Those that dynamic allocation has let go.
};

// Ends the run with the message `otherwise` if an invariant does not hold.
inline void require(bool holds, const char* otherwise) {
  if (!holds) throw std::logic_error(otherwise);
}

// Throws std::logic_error if a job's rows are wrong, if it hangs, if an executor is mishandled, or
// if something is left behind.
void simulate(std::uint64_t seed, Tally& tally);

}  // namespace iskra::test
