// The scheduler, with executors that fail, straggle and leave.
#include "tests/driver/scenario.h"

namespace iskra::test {
namespace {

using detail::ExecutorId;
using detail::LaunchTask;
using detail::OutputMoved;
using detail::TaskFailure;
using std::chrono::seconds;
using testing::ElementsAre;
using testing::IsEmpty;
using Cause = detail::ExecutorLost::Cause;

TEST(FailureCounts, AnExecutorThatIsTakenAwaySpendsNoBudget) {
  Scenario s({.task_attempts = 1, .stage_attempts = 1, .executor_failures = 1});
  const int job = s.submit(s.source(1), "count");
  for (int executor = 1; executor < 20; ++executor) {
    s.join(executor, 1);
    s.lose({ExecutorId{executor}, "was evicted", Cause::kTakenAway});
  }
  s.join(20, 1);
  s.succeed("count 0");
  expect_results(s, job, {"count 0"});
}

TEST(FailureCounts, ACrashSpendsAnAttemptOfTheCrashedTaskAlone) {
  Scenario s({.task_attempts = 1});
  s.join(1, 2);
  const int innocent = s.submit(s.source(1), "innocent");
  const int guilty = s.submit(s.source(1), "guilty");
  s.lose({ExecutorId{1}, "crashed", Cause::kFailed, s.launch("guilty 0").attempt});
  s.join(2, 1);
  s.succeed("innocent 0");
  expect_results(s, innocent, {"innocent 0"});
  expect_failure(s, guilty, {"partition 0", "crashed"});
}

TEST(FailureCounts, ExecutorsThatDieBetweenTasksEndTheJobAtTheirOwnBudget) {
  Scenario s({.executor_failures = 3});
  const int job = s.submit(s.shuffle(s.source(2), "map", 1), "reduce");
  for (int executor = 1; executor <= 3; ++executor) {
    s.join(executor, 1);
    s.step(detail::ExecutorUnreachable{ExecutorId{executor}});
    s.succeed("map 0");
    s.lose(executor);
  }
  expect_failure(s, job, {"3 executors failed", "iskra.executor.maxNumFailures", "was lost"});
}

TEST(Retries, AvoidTheExecutorsThatFailedThemUnlessAllHave) {
  Scenario s;
  s.join(1, 1);
  s.join(2, 1);
  s.submit(s.source(2), "count");
  s.end("count 0", TaskFailure{"boom"});
  EXPECT_EQ(s.running(), "count 1 on 2");
  s.succeed("count 1");
  EXPECT_EQ(s.running(), "count 0 on 2");
  s.end("count 0", TaskFailure{"boom"});
  EXPECT_EQ(s.running(), "count 0 on 1");
}

TEST(Retries, StopWaitingForAnExecutorThatGoes) {
  Scenario s;
  s.join(1, 1);
  s.join(2, 1);
  s.submit(s.source(2), "count");
  s.end("count 0", TaskFailure{"boom"});
  s.step(detail::ExecutorUnreachable{ExecutorId{2}});
  EXPECT_EQ(s.running(), "count 0 on 1, count 1 on 2");
}

TEST(Exclusion, NeedsTasksThatAnotherExecutorFinishes) {
  Scenario s({.can_replace_executors = true});
  s.join(1, 1);
  s.join(2, 1);
  const int job = s.submit(s.source(4), "count");
  for (const char* task : {"count 0", "count 2", "count 3"}) s.end(task, TaskFailure{"boom"});
  for (const char* task : {"count 1", "count 0", "count 2"}) s.succeed(task);
  EXPECT_THAT(s.replaced, IsEmpty());
  s.succeed("count 3");
  EXPECT_THAT(s.replaced, ElementsAre(1));
  expect_results(s, job, {"count 0", "count 1", "count 2", "count 3"});
}

TEST(Exclusion, AppliesToAnExecutorWhoseOutputCannotBeReadTwice) {
  Scenario s({.can_replace_executors = true});
  s.join(1, 1);
  const int shuffled = s.shuffle(s.source(1), "map", 1);
  s.submit(shuffled, "reduce");
  for (int round = 0; round < 2; ++round) {
    EXPECT_THAT(s.replaced, IsEmpty());
    const LaunchTask map = s.launch("map 0");
    s.succeed("map 0");
    s.end("reduce 0", missing(shuffled, map));
  }
  EXPECT_THAT(s.replaced, ElementsAre(1));
}

TEST(Exclusion, AppliesToAnExecutorThatCannotReadFromItsPeers) {
  Scenario s({.stage_attempts = 2, .can_replace_executors = true});
  for (const int executor : {1, 2, 3}) s.join(executor, 1);
  const int shuffled = s.shuffle(s.source(3), "map", 1);
  s.submit(shuffled, "reduce");
  const std::array maps{s.launch("map 1"), s.launch("map 2")};
  s.succeed_all();
  for (const LaunchTask& map : maps) {
    ASSERT_EQ(s.running(), "reduce 0 on 1");
    s.end("reduce 0", missing(shuffled, map));
    s.succeed_all();
  }
  EXPECT_THAT(s.replaced, ElementsAre(1));
  expect_results(s, 0, {"reduce 0"});
}

TEST(FailureCounts, ACachedBlockThatGoesWithItsExecutorSpendsNoBudget) {
  Scenario s({.stage_attempts = 1});
  s.join(1, 1);
  const int cached = s.cached(s.source(1));
  const int job = s.submit(cached, "count");
  s.step(detail::TaskEnded{.attempt = s.launch("count 0").attempt,
                           .outcome = detail::MissingBlock{},
                           .gone = {{{detail::RddId{cached}, 0}, 0, ExecutorId{2}}}});
  s.succeed("count 0 again");
  expect_results(s, job, {"count 0 again"});
}

TEST(SharedVolume, LosesOneOutputAtATimeUntilThatKeepsHappening) {
  Scenario s({.stage_attempts = 2, .shared_volume = true});
  s.join(1, 2);
  const int shuffled = s.shuffle(s.source(2), "map", 1);
  const int job = s.submit(shuffled, "reduce");
  for (int loss = 1; loss <= 10; ++loss) {
    EXPECT_EQ(s.tasks().size(), loss == 1 || loss == 10 ? 2U : 1U) << loss;
    detail::FetchFailure failure = missing(shuffled, s.launch("map 0"));
    failure.holder = detail::kSharedVolume;
    s.succeed_all();
    s.end("reduce 0", failure);
  }
  expect_failure(s, job, {"lost 2 times", "on executor 1"});
}

TEST(Timeouts, ATaskThatHeedsItsCancellationLeavesItsExecutorAlone) {
  Scenario s({.task_timeout = seconds(10), .can_replace_executors = true});
  s.join(1, 1);
  s.submit(s.source(1), "count");
  s.pass(seconds(10));
  s.end_killed();
  s.pass(seconds(5));
  EXPECT_THAT(s.removed, IsEmpty());
  EXPECT_EQ(s.running(), "count 0 on 1");
}

TEST(Timeouts, ATaskThatPassesItsLimitEndsItsExecutorAndSpendsAnAttempt) {
  Scenario s({.task_attempts = 2, .task_timeout = seconds(10), .can_replace_executors = true});
  const int job = s.submit(s.source(1), "count");
  for (const int executor : {1, 2}) {
    s.join(executor, 1);
    s.pass(seconds(10));
    EXPECT_THAT(s.removed, IsEmpty());
    s.pass(seconds(1));
    EXPECT_THAT(s.removed.at(0).reason, says({"stage 0, partition 0"}));
    s.lose(std::exchange(s.removed, {}).at(0));
  }
  expect_failure(s, job, {"partition 0 failed 2 times", "10000 ms (iskra.task.timeout)"});
}

TEST(Timeouts, ThreadsThatAllIgnoreTheirCancellationFailTheJobsThatWait) {
  Scenario s({.kill_timeout = seconds(10)});
  s.join(0, 2);
  s.cancel(s.submit(s.source(1), "stuck"));
  const int second = s.submit(s.source(1), "second");
  s.pass(seconds(10));
  s.cancel(second);
  const int waiting = s.submit(s.source(1), "waiting");
  s.pass(seconds(9));
  EXPECT_FALSE(s.finished.contains(waiting));
  s.pass(seconds(1));
  expect_failure(s, waiting, {"ignored its cancellation", "iskra.task.reaper.killTimeout"});
}

// One task of two has taken a second, and the other has run for four.
std::string straggling(Scenario& s, const std::string& name) {
  s.join(1, 1);
  s.join(2, 1);
  s.submit(s.source(2), name);
  s.pass(seconds(1));
  s.succeed(name + " 0");
  s.pass(seconds(2));
  EXPECT_EQ(s.running(), name + " 1 on 2");
  s.pass(seconds(1));
  return s.running();
}

TEST(Speculation, TheFirstAttemptToEndWins) {
  for (const char* winner : {"count 1", "count 1 again"}) {
    Scenario s({.speculation = {{0.5, 3}}});
    EXPECT_EQ(straggling(s, "count"), "count 1 on 2, count 1 again on 1");
    s.succeed(winner);
    expect_results(s, 0, {"count 0", winner});
  }
}

TEST(Speculation, SparesForeachAndIsOffByDefault) {
  Scenario on({.speculation = {{0.5, 3}}});
  EXPECT_EQ(straggling(on, "foreach"), "foreach 1 on 2");
  Scenario off;
  EXPECT_EQ(straggling(off, "count"), "count 1 on 2");
}

// Executor 2 holds the output of map 1, and is leaving while a reducer runs on executor 1.
class Decommissioning : public testing::Test {
 protected:
  Decommissioning() {
    s_.join(1, 1);
    s_.join(2, 1);
    s_.submit(shuffled_, "reduce");
    map_ = s_.launch("map 1");
    s_.step(detail::ExecutorLeaving{ExecutorId{2}, "got SIGTERM"});
    s_.succeed_all();
    s_.pass(seconds(1));
  }

  Scenario s_{{.task_attempts = 1, .stage_attempts = 1}};
  int shuffled_ = s_.shuffle(s_.source(2), "map", 2);
  LaunchTask map_;
};

TEST_F(Decommissioning, TheExecutorStaysUntilNoTaskCanLookForItsOutput) {
  s_.step(OutputMoved{s_.moves.at(0)});
  s_.pass(seconds(1));
  EXPECT_THAT(s_.removed, IsEmpty());
  s_.succeed("reduce 0");
  s_.pass(seconds(1));
  s_.lose(s_.removed.at(0));
  s_.succeed("reduce 1");
  expect_results(s_, 0, {"reduce 0", "reduce 1"});
  EXPECT_EQ(s_.moves.size(), 1U);
}

TEST_F(Decommissioning, AReaderThatLookedInTheOldPlaceOnlyRunsAgain) {
  s_.step(OutputMoved{s_.moves.at(0)});
  s_.end("reduce 0", missing(shuffled_, map_));
  EXPECT_EQ(s_.running(), "reduce 0 on 1");
}

TEST_F(Decommissioning, AnOutputThatCannotBeCopiedIsComputedAgain) {
  s_.step(OutputMoved{s_.moves.at(0), false});
  s_.pass(seconds(1));
  s_.lose(s_.removed.at(0));
  s_.end("reduce 0", missing(shuffled_, map_));
  EXPECT_EQ(s_.running(), "map 1 on 1");
}

TEST_F(Decommissioning, AMoveToAnExecutorThatDiesGoesElsewhere) {
  s_.lose({ExecutorId{1}, "was evicted", Cause::kTakenAway});
  s_.step(OutputMoved{s_.moves.at(0)});
  s_.join(3, 1);
  s_.pass(seconds(1));
  EXPECT_EQ(s_.moves.at(1).to, ExecutorId{3});
}

}  // namespace
}  // namespace iskra::test
