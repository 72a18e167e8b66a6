// The real scheduler, dispatcher and executor manager among simulated executors, driven by one
// seed.
//
// A partition's "rows" are the versions of the map outputs and cached blocks that it was made from.
// An unstable RDD gives a new version each time that it is computed. So a job that mixes two
// attempts has two versions of one partition in its rows.
//
// The rows also have a weight, to which every partition of every ancestor contributes. A result has
// the expected weight only if each map partition, and each piece of one, has reached it exactly
// once.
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
  int slices_ended_early = 0;
  int failures_inside_tasks = 0;   // Those of a partition that is not the first of its task.
  int packed_tasks_destroyed = 0;  // Along with their executors.
  int fixed_tasks = 0;             // They compute a lost output of several partitions again.
  int result_pieces = 0;
  int map_pieces = 0;
  int empty_pieces_after_cache = 0;
  int empty_pieces_after_checkpoint = 0;
  int rollbacks_after_split = 0;
  int held_left_sides = 0;
  int location_changes = 0;
  int internal_errors = 0;
  int silent_executors = 0;
  int failed_starts = 0;
  int late_registrations = 0;
  int clusters_given_up = 0;
  int executors_added = 0;  // Beyond the least, by dynamic allocation.
  int idle_executors = 0;   // Those that dynamic allocation has let go.

  int drivers_killed = 0;
  int kills_inside_steps = 0;  // Between two of the commands of one step.
  int kills_between_jobs = 0;
  int kills_while_restoring = 0;
  int kills_between_copy_and_entry = 0;
  int entries_damaged = 0;
  int stages_resumed = 0;
  int stages_refused = 0;  // Some of their earlier tasks were made from other versions.
  int split_stages_resumed = 0;
  int outputs_restored = 0;
  int copies_unreadable = 0;
  int rollbacks_after_resuming = 0;
};

// Ends the run with the message `otherwise` if an invariant does not hold.
inline void require(bool holds, const char* otherwise) {
  if (!holds) throw std::logic_error(otherwise);
}

// Throws std::logic_error if a job's rows are wrong, if it hangs, if an executor is mishandled, or
// if something is left behind.
void simulate(std::uint64_t seed, Tally& tally);

// Does the same with a journal, and kills the driver up to four times. Each new driver has a new
// cluster, and runs the same jobs again from the first.
void simulate_killed_drivers(std::uint64_t seed, Tally& tally);

}  // namespace iskra::test
