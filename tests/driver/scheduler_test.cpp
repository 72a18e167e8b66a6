// The planner and the scheduler, with no thread, socket or clock.
#include "driver/scheduler/planner.h"
#include "tests/driver/scenario.h"

namespace iskra::test {
namespace {

using detail::AttemptId;
using detail::LaunchTask;
using detail::TaskEnded;
using detail::TaskFailure;
using detail::TaskSuccess;
using std::chrono::milliseconds;
using testing::ElementsAre;

TEST(Planner, CutsAtShufflesAndNowhereElse) {
  Lineage l;
  const int shared = l.shuffle(l.narrow({l.source(2)}), "first", 2);
  const int joined = l.narrow({l.shuffle(l.narrow({shared}), "second", 2), shared, l.source(2)});
  const detail::Plan plan = l.plan(l.narrow({joined}), "collect");
  std::string stages;
  for (const detail::StageCut& cut : detail::cut_stages(plan)) {
    stages += plan.nodes[cut.end].definition->operation + "(";
    for (const int parent : cut.parents) stages += plan.nodes[parent].definition->operation + ";";
    stages += ") ";
  }
  EXPECT_EQ(stages, "first() second(first;) collect(first;second;) ");
}

TEST(Planner, VisitsEachNodeOfADeepLadderOnce) {
  constexpr int kDepth = 20'000;  // Every rung doubles the paths to the source.
  Lineage l;
  int rdd = l.source(2);
  for (int rung = 0; rung < kDepth; ++rung) rdd = l.narrow({rdd, rung % 2 == 0 ? rdd : rdd - 1});
  const detail::Plan plan = l.plan(rdd, "count");
  const int end = kDepth + 1;
  EXPECT_EQ(detail::cut_stages(plan).size(), 1U);
  EXPECT_EQ(std::ssize(detail::stage_nodes(plan, end)), kDepth + 2);
  int visits = 0;
  detail::walk_task(plan, end, 1, [&](const auto&, int) { return ++visits < 10 * kDepth; });
  EXPECT_EQ(visits, kDepth + 2);
}

TEST(Scheduler, RunsAStageOnceItsParentIsWholeAndOrdersTheResults) {
  Scenario s;
  const int job = s.submit(s.shuffle(s.source(3), "map", 2), "reduce");
  EXPECT_EQ(s.running(), "");
  s.join(1, 1);
  s.join(2, 1);
  EXPECT_EQ(s.running(), "map 0 on 1, map 1 on 2");
  s.succeed("map 1");
  s.succeed("map 0");
  EXPECT_EQ(s.running(), "map 2 on 2");
  s.succeed("map 2");
  s.succeed("reduce 1");
  s.succeed("reduce 0");
  expect_results(s, job, {"reduce 0", "reduce 1"});
}

TEST(Scheduler, RunsOnlyTheChosenPartitions) {
  Scenario s;
  s.join(1, 4);
  const int job = s.submit(s.source(9), "take", {7, 2});
  s.succeed_all();
  expect_results(s, job, {"take 7", "take 2"});
}

TEST(Scheduler, AJobWithNoPartitionsEndsAtOnce) {
  Scenario s;
  expect_results(s, s.submit(s.source(0), "count"), {});
}

TEST(Scheduler, GivesATaskFourAttemptsAndThenKillsTheRest) {
  Scenario s;
  s.join(1, 2);
  const int job = s.submit(s.source(2), "count");
  for (int attempt = 0; attempt < 4; ++attempt) {
    EXPECT_EQ(s.launch("count 1").attempt_number, attempt);
    s.end("count 1", TaskFailure{"boom"});
  }
  EXPECT_EQ(s.running(), "");
  EXPECT_FALSE(s.idle()) << "a killed task keeps its slot until it ends";
  expect_failure(s, job, {"stage 0 (count at job.cpp:1)", "partition 1 failed 4 times", "boom"});
}

TEST(Scheduler, ServesJobsFirstInFirstOut) {
  Scenario s;
  s.join(1, 2);
  s.submit(s.shuffle(s.source(1), "map", 2), "old");
  const int young = s.submit(s.source(2), "young");
  EXPECT_EQ(s.running(), "map 0 on 1, young 0 on 1");
  s.succeed_all();
  EXPECT_EQ(s.running(), "old 0 on 1, old 1 on 1");
  s.succeed_all();
  s.succeed_all();
  expect_results(s, young, {"young 0", "young 1"});
}

TEST(Scheduler, SkipsAStageWhoseOutputExistsUntilItIsReleased) {
  Scenario s;
  s.join(1, 1);
  const int shuffled = s.shuffle(s.source(1), "map", 1);
  s.submit(shuffled, "first");
  s.succeed("map 0");
  s.succeed("first 0");
  const int job = s.submit(shuffled, "second");
  s.succeed("second 0");
  expect_results(s, job, {"second 0"});

  s.step(detail::RddsReleased{{detail::RddId{Lineage::writer_of(shuffled)}}});
  EXPECT_THAT(s.dropped, ElementsAre(Lineage::writer_of(shuffled)));
}

TEST(Scheduler, RerunsOnlyTheMapOutputOfLostExecutors) {
  Scenario s({.task_attempts = 1});
  for (int executor = 1; executor <= 4; ++executor) s.join(executor, 1);
  const int shuffled = s.shuffle(s.source(4), "map", 1);
  const int job = s.submit(shuffled, "reduce");
  const LaunchTask lost = s.launch("map 2");
  s.succeed_all();
  EXPECT_EQ(s.running(), "reduce 0 on 1");
  for (const int executor : {2, 3, 4})
    s.step(detail::ExecutorUnreachable{detail::ExecutorId{executor}});
  for (const int executor : {2, 3, 4}) s.lose(executor);
  s.end("reduce 0", missing(shuffled, lost));  // It spends none of the task's attempts.
  for (const char* task : {"map 1", "map 2", "map 3", "reduce 0"}) s.succeed(task);
  expect_results(s, job, {"reduce 0"});
}

TEST(Scheduler, ManyReportsOfOneLossCostOneStageAttempt) {
  Scenario s({.task_attempts = 1, .stage_attempts = 2});
  s.join(1, 4);
  const int shuffled = s.shuffle(s.source(1), "map", 3);
  const int job = s.submit(shuffled, "reduce");
  const LaunchTask lost = s.launch("map 0");
  s.succeed("map 0");
  s.end("reduce 0", missing(shuffled, lost));
  s.end("reduce 1", missing(shuffled, lost));
  s.succeed("map 0");
  s.end("reduce 2", missing(shuffled, lost));  // Late: it must not erase the new output.
  EXPECT_EQ(s.running(), "reduce 0 on 1, reduce 1 on 1, reduce 2 on 1");
  s.succeed_all();
  expect_results(s, job, {"reduce 0", "reduce 1", "reduce 2"});
}

TEST(Scheduler, GivesUpOnInputThatIsAlwaysLost) {
  Scenario s;
  s.join(1, 1);
  const int shuffled = s.shuffle(s.source(1), "map", 1);
  const int job = s.submit(shuffled, "reduce");
  for (int round = 0; round < 4; ++round) {
    const LaunchTask attempt = s.launch("map 0");
    s.succeed("map 0");
    s.end("reduce 0", missing(shuffled, attempt));
  }
  expect_failure(s, job, {"reduce at", "lost 4 times in a row", "no such block"});
}

TEST(Scheduler, IgnoresReportsThatAreLateOrRepeated) {
  Scenario s;
  s.join(1, 1);
  s.join(2, 1);
  const int job = s.submit(s.source(2), "collect");
  const AttemptId dead = s.launch("collect 0").attempt;
  const AttemptId repeated = s.launch("collect 1").attempt;
  s.lose(1);
  s.lose(1);
  s.step(TaskEnded{dead, TaskSuccess{{"from the dead"}}});
  s.succeed("collect 1");
  s.step(TaskEnded{repeated, TaskSuccess{{"again"}}});
  s.step(TaskEnded{repeated, TaskFailure{"again"}});
  s.succeed("collect 0");
  expect_results(s, job, {"collect 0", "collect 1"});
}

TEST(Scheduler, ASuccessCountsWhileItsStageWaitsForLostInput) {
  Scenario s;
  s.join(1, 2);
  const int shuffled = s.shuffle(s.source(1), "map", 2);
  const int job = s.submit(shuffled, "reduce");
  const LaunchTask lost = s.launch("map 0");
  s.succeed("map 0");
  s.end("reduce 0", missing(shuffled, lost));
  s.succeed("reduce 1");
  s.succeed("map 0");
  EXPECT_EQ(s.running(), "reduce 0 on 1");
  s.succeed_all();
  expect_results(s, job, {"reduce 0", "reduce 1"});
}

TEST(Scheduler, ASharedStageOutlivesACancelledJob) {
  Scenario s;
  s.join(1, 1);
  const int shuffled = s.shuffle(s.source(2), "map", 1);
  const int first = s.submit(shuffled, "first");
  const int second = s.submit(shuffled, "second");
  s.cancel(first);
  EXPECT_TRUE(s.finished.at(first).cancelled);
  for (const char* task : {"map 0", "map 1", "second 0"}) s.succeed(task);
  expect_results(s, second, {"second 0"});
}

TEST(Scheduler, ASharedStageThatFailsEndsEveryJob) {
  Scenario s({.task_attempts = 1});
  s.join(1, 1);
  const int shuffled = s.shuffle(s.source(2), "map", 1);
  const std::vector<int> jobs{s.submit(shuffled, "first"), s.submit(shuffled, "second")};
  s.end("map 0", TaskFailure{"boom"});
  for (const int job : jobs) expect_failure(s, job, {"map at", "boom"});
}

TEST(Scheduler, RerunsSkippedStagesWhoseOutputVanishes) {
  Scenario s;
  s.join(1, 1);
  const int shuffled = s.shuffle(s.shuffle(s.source(1), "early", 1), "late", 1);
  s.submit(shuffled, "first");
  for (const char* task : {"early 0", "late 0", "first 0"}) s.succeed(task);
  const int job = s.submit(shuffled, "second");
  EXPECT_EQ(s.running(), "second 0 on 1");
  s.lose(1);
  s.join(2, 1);
  for (const char* task : {"early 0", "late 0", "second 0"}) s.succeed(task);
  expect_results(s, job, {"second 0"});
}

TEST(Scheduler, WaitsAWhileForTheNodeThatHoldsASplit) {
  Scenario s({.locality_wait = milliseconds(100)});
  s.join(1, 1);
  s.join(2, 1);
  s.submit(s.source(2, {{"node2"}, {"node2"}}), "read");
  s.pass(milliseconds(99));
  EXPECT_EQ(s.running(), "read 0 on 2");
  s.pass(milliseconds(1));
  EXPECT_EQ(s.running(), "read 0 on 2, read 1 on 1");
}

TEST(Scheduler, DoesNotWaitForANodeWithoutAnExecutor) {
  Scenario s({.locality_wait = milliseconds(100)});
  s.join(1, 1);
  s.join(2, 1);
  s.submit(s.source(2, {{"elsewhere"}, {"node1"}}), "read");
  EXPECT_EQ(s.running(), "read 0 on 2, read 1 on 1");
}

TEST(Scheduler, SendsATaskToMostOfItsInput) {
  Scenario s;
  s.join(1, 1);
  s.join(2, 1);
  s.submit(s.shuffle(s.source(2), "map", 2), "reduce");
  s.succeed("map 0", {.partition_bytes = {{0, 1}, {1, 100}}});
  s.succeed("map 1", {.partition_bytes = {{0, 100}, {1, 1}}});
  EXPECT_EQ(s.running(), "reduce 0 on 2, reduce 1 on 1");
}

TEST(Scheduler, SendsATaskToItsCachedBlockAndSkipsWhatTheCacheHides) {
  Scenario s;
  s.join(1, 1);
  const int cached = s.cached(s.shuffle(s.source(1), "map", 1));
  s.submit(cached, "first");
  s.succeed("map 0");
  s.step(detail::ExecutorUnreachable{detail::ExecutorId{1}});
  s.end("first 0", TaskFailure{"move on"});
  s.join(3, 1);
  s.succeed("first 0",
            {.blocks = {{.block = {detail::RddId{cached}, 0}, .built = true, .kept = true}}});
  s.lose(1);
  s.join(2, 1);
  s.submit(cached, "second");
  EXPECT_EQ(s.running(), "second 0 on 3");
  s.lose(3);
  EXPECT_EQ(s.running(), "map 0 on 2");
}

TEST(Scheduler, StopsAJobWhoseResultsPassTheLimit) {
  Scenario s({.result_bytes = 10});
  s.join(1, 2);
  const int job = s.submit(s.source(3), "collect");
  s.succeed("collect 0", {.results = {"123456"}});
  EXPECT_EQ(s.launch("collect 2").result_limit, 4U);
  s.succeed("collect 1", {.results = {"12345"}});
  expect_failure(s, job, {"iskra.driver.maxResultSize (10 bytes)"});

  const int next = s.submit(s.source(1), "collect");
  s.end("collect 0", detail::OversizedResult{});
  expect_failure(s, next, {"iskra.driver.maxResultSize"});
}

}  // namespace
}  // namespace iskra::test
