// The scheduler, when a job takes up what an earlier run has finished. The simulation covers the
// versions of shuffles and cached blocks.
#include "tests/driver/scenario.h"

namespace iskra::test {
namespace {

using detail::FinishedTask;
using detail::OutputCopy;
using testing::ElementsAre;

constexpr detail::SchedulerLimits kLimits{.task_attempts = 1, .has_journal = true};

int two_shuffles(Scenario& s) { return s.shuffle(s.shuffle(s.source(1), "early", 1), "late", 2); }

// Returns the journal of a run that is killed when the first of its action's two tasks has ended.
std::vector<FinishedTask> killed_run(const std::string& action) {
  Scenario s(kLimits);
  s.join(1, 2);
  s.submit(two_shuffles(s), action);
  s.succeed("early 0", {.checksum = 1, .copy = OutputCopy{.digest = "early"}});
  s.succeed("late 0", {.checksum = 2, .copy = OutputCopy{.digest = "late"}});
  s.end(action + " 0", detail::TaskSuccess{.results = {"old"}});
  return s.recorded;
}

void resume(Scenario& s, const std::string& action) {
  s.join(1, 2);
  const auto plan = std::make_shared<detail::Plan>(s.plan(two_shuffles(s), action));
  s.step(detail::JobResumed{{plan, {0, 1}}, killed_run(action)});
}

TEST(Resumption, RestoresOnlyTheShuffleThatIsStillRead) {
  Scenario s(kLimits);
  resume(s, "count");
  EXPECT_EQ(s.running(), "late 0 on 1");
  EXPECT_EQ(s.launch("late 0").restore->digest, "late");
  s.succeed("late 0");
  EXPECT_EQ(s.running(), "count 1 on 1");
  s.succeed_all();
  expect_results(s, 0, {"old", "count 1"});
}

TEST(Resumption, ComputesADamagedCopyAgainWithoutSpendingAnAttempt) {
  Scenario s(kLimits);
  resume(s, "count");
  s.end("late 0", detail::TaskFailure{"it is damaged"});
  EXPECT_EQ(s.launch("early 0").restore->digest, "early");
  s.succeed("early 0");
  EXPECT_EQ(s.launch("late 0").restore, nullptr);
  s.succeed("late 0", {.checksum = 2});
  EXPECT_THAT(s.tasks(), ElementsAre("count 1"));
  s.succeed_all();
  expect_results(s, 0, {"old", "count 1"});
}

TEST(Resumption, RestoresAnOutputAgainUnlessItsReaderHasFoundItDamaged) {
  for (const bool is_damaged : {false, true}) {
    Scenario s(kLimits);
    resume(s, "count");
    const detail::LaunchTask restored = s.launch("late 0");
    s.succeed("late 0");
    s.end("count 1", detail::FetchFailure{restored.plan->nodes[restored.node].shuffle(), 0,
                                          restored.attempt, "", restored.executor, is_damaged});
    EXPECT_EQ(s.running(), is_damaged ? "early 0 on 1" : "late 0 on 1");
  }
}

TEST(Resumption, FailsAForeachWhoseEarlierEffectsCameFromOtherRows) {
  Scenario s(kLimits);
  resume(s, "foreach");
  s.end("late 0", detail::TaskFailure{"it is damaged"});
  s.succeed("early 0");
  s.succeed("late 0", {.checksum = 3});
  expect_failure(s, 0, {"has already handed out results", "has since come out differently"});
}

// Partition 1 holds rows of the inner block, though its task has read only the outer. Without the
// task that built the outer block, nothing would show that those rows are outdated.
TEST(Resumption, DoesNotMixABlockWithOneThatWasBuiltFromItsEarlierVersion) {
  using detail::RddId;
  const RddId inner{1};
  const RddId outer{2};
  const RddId action{3};
  const auto start = [](Scenario& s, std::vector<FinishedTask> earlier) {
    s.join(1, 2);
    const auto plan =
        std::make_shared<detail::Plan>(s.plan(s.cached(s.cached(s.source(2))), "count"));
    s.step(detail::JobResumed{{plan, {0, 1}}, std::move(earlier)});
  };
  Scenario first(kLimits);
  start(first, {});
  first.end("count 0", detail::TaskSuccess{.results = {"old"},
                                           .blocks = {{{inner, 0}, 1, true, true, {outer}},
                                                      {{outer, 0}, 2, true, true, {action}}}});
  first.end("count 1", detail::TaskSuccess{.results = {"old"},
                                           .blocks = {{{outer, 0}, 2, false, false, {action}}}});

  Scenario whole(kLimits);
  start(whole, first.recorded);
  expect_results(whole, 0, {"old", "old"});

  Scenario damaged(kLimits);
  start(damaged, {first.recorded.at(1)});
  damaged.succeed("count 0", {.blocks = {{{inner, 0}, 9, true, true, {action}}}});
  damaged.succeed_all();
  expect_results(damaged, 0, {"count 0", "count 1"});
}

TEST(Resumption, RecordsNoResultsBeyondTheLimitOfAJob) {
  Scenario s(kLimits);
  s.join(1, 2);
  s.submit(s.source(2), "collect");
  s.succeed("collect 0",
            {.results = {std::string(detail::scheduling::kMostRecordedResultBytes, 'x')}});
  s.succeed("collect 1");
  ASSERT_EQ(s.recorded.size(), 1U);
  EXPECT_EQ(s.recorded[0].first, 0);
}

}  // namespace
}  // namespace iskra::test
