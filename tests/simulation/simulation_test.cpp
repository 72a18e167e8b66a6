#include "tests/simulation/simulation.h"

#include <gmock/gmock.h>
#include <iskra/text.h>

#include <array>
#include <cstdlib>

namespace iskra::test {
namespace {

// The variable ISKRA_SIMULATION_SEEDS sets how many seeds run.
int seed_count() {
  const char* const asked = std::getenv("ISKRA_SIMULATION_SEEDS");  // NOLINT(concurrency-mt-unsafe)
  return asked == nullptr ? 2000 : parse<int>(asked);
}

TEST(Simulation, JobsEndWithTheRightRowsUnderRandomFaults) {
  const int seeds = seed_count();
  Tally tally;
  for (int seed = 0; seed < seeds; ++seed)
    ASSERT_NO_THROW(simulate(seed, tally)) << "seed " << seed;
  for (const int count :
       {tally.jobs_done, tally.jobs_failed, tally.executors_lost, tally.fetch_failures,
        tally.changed_outputs, tally.cache_hits, tally.changed_blocks, tally.moved_outputs,
        tally.speculated_tasks, tally.tasks_of_many_partitions, tally.internal_errors,
        tally.silent_executors, tally.failed_starts, tally.late_registrations,
        tally.clusters_given_up, tally.executors_added, tally.idle_executors}) {
    EXPECT_GT(count, seeds / 20) << "the seeds hardly reach one kind of event";
  }
  EXPECT_THAT((std::array{tally.slices_ended_early, tally.failures_inside_tasks,
                          tally.packed_tasks_destroyed, tally.fixed_tasks, tally.result_pieces,
                          tally.map_pieces, tally.empty_pieces_after_cache,
                          tally.empty_pieces_after_checkpoint, tally.rollbacks_after_split,
                          tally.held_left_sides, tally.location_changes}),
              testing::Each(testing::Gt(seeds / 100)))
      << "the seeds hardly reach one kind of adaptive plan";
}

TEST(Simulation, JobsEndWithTheRightRowsWhenTheirDriversAreKilled) {
  const int seeds = seed_count();
  Tally tally;
  for (int seed = 0; seed < seeds; ++seed)
    ASSERT_NO_THROW(simulate_killed_drivers(seed, tally)) << "seed " << seed;
  EXPECT_THAT((std::array{tally.drivers_killed, tally.kills_inside_steps, tally.kills_between_jobs,
                          tally.kills_while_restoring, tally.kills_between_copy_and_entry,
                          tally.entries_damaged, tally.stages_resumed, tally.stages_refused,
                          tally.split_stages_resumed, tally.outputs_restored,
                          tally.copies_unreadable, tally.rollbacks_after_resuming}),
              testing::Each(testing::Gt(seeds / 50)))
      << "the seeds hardly reach one kind of event";
}

}  // namespace
}  // namespace iskra::test
