// The scheduler, when a map output or a cached block comes out differently a second time.
#include "tests/driver/scenario.h"

namespace iskra::test {
namespace {

using detail::BlockUse;
using detail::LaunchTask;
using detail::RddId;
using testing::ElementsAre;

// Two reducers have ended or are running when the map output is lost, and comes back with
// `checksum`.
void recompute_with(Scenario& s, std::uint64_t checksum) {
  s.join(1, 3);
  const int shuffled = s.shuffle(s.source(1), "map", 3);
  s.submit(shuffled, "reduce");
  const LaunchTask lost = s.launch("map 0");
  s.succeed("map 0", {.checksum = 1});
  s.succeed("reduce 0", {.results = {"old"}, .accumulators = {{{}, "old"}}});
  s.end("reduce 1", missing(shuffled, lost));
  s.succeed("map 0", {.checksum = checksum});
  s.end_killed();
}

TEST(Rollback, KeepsWhatWasDerivedFromAnOutputThatRecomputesAlike) {
  Scenario s;
  recompute_with(s, 1);
  EXPECT_EQ(s.launch("reduce 2").attempt_number, 0);
  s.succeed_all();
  expect_results(s, 0, {"old", "reduce 1", "reduce 2"});
  EXPECT_EQ(s.finished.at(0).accumulators.size(), 1U);
}

TEST(Rollback, RollsBackWhatWasDerivedFromAnOutputThatDiffers) {
  Scenario s;
  recompute_with(s, 2);
  EXPECT_EQ(s.launch("reduce 2").attempt_number, 1);
  s.succeed_all();
  expect_results(s, 0, {"reduce 0", "reduce 1", "reduce 2"});
  EXPECT_TRUE(s.finished.at(0).accumulators.empty());
}

TEST(Rollback, ReachesLaterShuffles) {
  Scenario s;
  s.join(1, 1);
  const int early = s.shuffle(s.source(1), "early", 2);
  const int late = s.shuffle(early, "late", 1);
  const int job = s.submit(late, "collect");
  const LaunchTask lost = s.launch("early 0");
  s.succeed("early 0", {.checksum = 1});
  s.succeed("late 0", {.checksum = 1});
  s.end("late 1", missing(early, lost));
  s.succeed("early 0", {.checksum = 2});
  EXPECT_THAT(s.dropped, ElementsAre(Lineage::writer_of(late)));
  for (const char* task : {"late 0", "late 1", "collect 0"}) s.succeed(task);
  expect_results(s, job, {"collect 0"});
}

// Partition 0 of a cached RDD, as a task of the stage that ends in `reader` has built or read it.
BlockUse built(int cached, std::uint64_t checksum, int reader, bool kept = true) {
  return {{RddId{cached}, 0}, checksum, true, kept, {RddId{reader}}};
}
BlockUse read(int cached, std::uint64_t checksum, int reader) {
  return {{RddId{cached}, 0}, checksum, false, false, {RddId{reader}}};
}

TEST(Rollback, OfTwoTasksThatBuildABlockAtOnceTheSecondRunsAgain) {
  Scenario s({.task_attempts = 1});
  s.join(1, 2);
  const int cached = s.cached(s.source(2));
  const int action = s.action(cached, "collect");
  const int job = s.submit_part(action, {0, 1});
  s.succeed("collect 0", {.blocks = {built(cached, 1, action)}});
  s.succeed("collect 1", {.results = {"mixed"}, .blocks = {built(cached, 2, action)}});
  s.succeed("collect 1", {.blocks = {read(cached, 1, action)}});
  expect_results(s, job, {"collect 0", "collect 1"});
}

TEST(Rollback, ATaskThatHadEffectsFromABlockThatDoesNotCountFailsItsJob) {
  for (const bool first_is_kept : {true, false}) {
    Scenario s;
    s.join(1, 2);
    const int cached = s.cached(s.source(1));
    const int earlier = s.action(cached, "collect");
    const int action = s.action(cached, "foreach");
    s.submit_part(earlier, {0});
    const int job = s.submit_part(action, {0});
    s.succeed("collect 0", {.blocks = {built(cached, 1, earlier, first_is_kept)}});
    s.succeed("foreach 0", {.blocks = {built(cached, 2, action)}});
    expect_failure(s, job, {"foreach", "already handed out", "count() first"});
  }
}

TEST(Rollback, StopsAtACheckpoint) {
  for (const bool is_cut : {true, false}) {
    Scenario s;
    s.join(1, 1);
    const int cached = s.cached(s.source(1));
    const int checkpoint = s.cached(cached);
    const int action = s.action(checkpoint, "count");
    s.submit_part(action, {0});
    s.succeed("count 0",
              {.blocks = {built(cached, 1, checkpoint, false), built(checkpoint, 7, action)}});
    if (is_cut) s.step(detail::LineageCut{RddId{checkpoint}});
    const int later = s.action(cached, "collect");
    s.submit_part(later, {0});
    s.succeed("collect 0", {.blocks = {built(cached, 2, later)}});
    EXPECT_EQ(s.dropped.empty(), is_cut);
  }
}

TEST(Rollback, ALostBlockThatChangesTakesOnlyItsReadersWithIt) {
  Scenario s;
  s.join(1, 1);
  const int cached = s.cached(s.source(1));
  const int reader = s.shuffle(cached, "reader", 1);
  const int unrelated = s.shuffle(s.source(1), "unrelated", 1);
  const int action = s.action(s.narrow({cached, reader, unrelated}), "collect");
  const int job = s.submit_part(action, {0});
  s.succeed("reader 0", {.blocks = {built(cached, 1, Lineage::writer_of(reader), false)}});
  s.succeed("unrelated 0");
  s.succeed("collect 0", {.results = {"mixed"}, .blocks = {built(cached, 2, action)}});
  EXPECT_THAT(s.dropped, ElementsAre(Lineage::writer_of(reader)));
  s.succeed("reader 0", {.blocks = {built(cached, 3, Lineage::writer_of(reader))}});
  s.succeed("collect 0", {.blocks = {read(cached, 3, action)}});
  expect_results(s, job, {"collect 0"});
}

TEST(Rollback, ABlockThatNeverStaysTheSameEndsTheJob) {
  Scenario s;
  s.join(1, 1);
  const int cached = s.cached(s.source(2));
  const int action = s.action(cached, "collect");
  const int job = s.submit_part(action, {0, 1});
  for (std::uint64_t version = 0; version < 8; ++version) {
    s.succeed(s.tasks().at(0), {.blocks = {built(cached, version, action, false)}});
  }
  expect_failure(s, job, {"cached partition 0", "differently 4 times", "kMemoryAndDisk"});
}

TEST(Rollback, ALaterJobMayFindAnotherVersionIfNothingHoldsTheFirst) {
  Scenario s;
  s.join(1, 1);
  const int cached = s.cached(s.source(1));
  for (const std::uint64_t version : {1, 2}) {
    const int action = s.action(cached, "collect");
    const int job = s.submit_part(action, {0});
    s.succeed("collect 0", {.blocks = {built(cached, version, action, false)}});
    expect_results(s, job, {"collect 0"});
    s.step(detail::RddsReleased{{RddId{action}}});
  }
}

TEST(Rollback, AnActionThatHasHandedOutResultsFailsInstead) {
  for (const std::string name : {"foreach", "to_local_iterator"}) {
    Scenario s;
    s.join(1, 1);
    const int action = s.action(s.shuffle(s.source(1), "map", 2), name);
    int job = s.submit_part(action, name == "foreach" ? std::vector{0, 1} : std::vector{0});
    s.succeed("map 0", {.checksum = 1});
    s.succeed(name + " 0");
    if (name != "foreach") job = s.submit_part(action, {1});
    s.lose(1);
    s.join(2, 1);
    s.succeed("map 0", {.checksum = 2});
    expect_failure(s, job, {name, "already handed out", "partition 0 of map at job.cpp:1"});
    EXPECT_TRUE(s.finished.at(job).input_changed);
  }
}

}  // namespace
}  // namespace iskra::test
