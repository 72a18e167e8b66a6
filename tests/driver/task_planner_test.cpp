// When the scheduler asks for a stage's tasks, and how it runs tasks of several partitions.
#include "driver/scheduler/planner.h"
#include "tests/driver/packing_planner.h"
#include "tests/driver/scenario.h"

namespace iskra::test {
namespace {

using detail::OutputTracker;
using detail::scheduling::PartitionIndex;
using detail::scheduling::Stage;
using detail::scheduling::TaskSpec;
using testing::ElementsAre;
using Missing = std::span<const PartitionIndex>;

std::vector<TaskSpec> in_pairs(const Stage& stage, Missing missing,
                               const OutputTracker& /*outputs*/, int /*slots*/) {
  return pack_partitions(stage, missing, 2);
}

TEST(TaskPlanner, IsAskedWhenAStageBecomesRunnableAndSeesTheSizesOfItsInput) {
  std::vector<std::uint64_t> sizes;
  Scenario s({}, [&](const Stage& stage, Missing missing, const OutputTracker& outputs, int slots) {
    for (const int writer : detail::shuffles_read(stage.plan(), stage.end())) {
      sizes = outputs.shuffle(stage.plan().nodes[writer].shuffle()).partition_bytes;
    }
    return detail::scheduling::plan_tasks(stage, missing, outputs, slots);
  });
  s.join(1, 2);
  s.submit(s.shuffle(s.source(2), "map", 2), "reduce");
  s.succeed("map 0", {.partition_bytes = {{0, 1}, {1, 20}}});
  EXPECT_TRUE(sizes.empty());
  s.succeed("map 1", {.partition_bytes = {{0, 2}, {1, 40}}});
  EXPECT_THAT(sizes, ElementsAre(3, 60));
}

TEST(TaskPlanner, IsAskedOnlyAboutPartitionsThatHaveNeitherATaskNorAnEarlierOutput) {
  std::vector<std::string> asked;
  Scenario s({}, [&](const Stage& stage, Missing missing, const OutputTracker& outputs, int slots) {
    for (const PartitionIndex index : missing) {
      asked.push_back(
          fmt::format("{} {}", stage.last_node().definition->operation, detail::raw(index)));
    }
    return in_pairs(stage, missing, outputs, slots);
  });
  s.join(1, 1);
  const int shuffled = s.shuffle(s.source(3), "map", 1);
  const int first = s.submit(shuffled, "first");
  s.succeed("map 0", {.results = {"only the first partition"}});
  s.cancel(first);
  s.end_killed();
  asked.clear();

  const int job = s.submit(shuffled, "second");
  EXPECT_THAT(asked, ElementsAre("map 1", "map 2"));
  s.lose({detail::ExecutorId{1}, "was evicted", detail::ExecutorLost::Cause::kTakenAway});
  s.join(2, 3);
  EXPECT_THAT(asked, ElementsAre("map 1", "map 2"));
  EXPECT_EQ(s.running(), "map 0 on 2, map 1 on 2") << "partitions 1 and 2 are still one task";
  for (const char* task : {"map 0", "map 1", "second 0"}) s.succeed(task);
  expect_results(s, job, {"second 0"});
}

TEST(TaskOfSeveralPartitions, IsOneLaunchAndGivesAResultForEach) {
  Scenario s({}, in_pairs);
  s.join(1, 4);
  const int job = s.submit(s.source(9), "take", {8, 3, 5});
  EXPECT_EQ(s.running(), "take 5 on 1, take 8 on 1");
  EXPECT_THAT(s.launch("take 8").partitions, ElementsAre(8, 3));
  s.succeed_all();
  expect_results(s, job, {"take 8", "take 3", "take 5"});
}

TEST(TaskOfSeveralPartitions, IsCutWhenItFailsSoThatEachPartitionHasAttemptsOfItsOwn) {
  Scenario s({.task_attempts = 2}, in_pairs);
  s.join(1, 4);
  const int job = s.submit(s.source(9), "take", {8, 3});
  s.end("take 8", detail::TaskFailure{"boom"}, 1);
  EXPECT_EQ(s.running(), "take 3 on 1, take 8 on 1");
  EXPECT_EQ(s.launch("take 3").attempt_number, 1);
  s.end("take 8", detail::TaskFailure{"its first failure"});
  s.end("take 3", detail::TaskFailure{"its second failure"});
  expect_failure(s, job, {"partition 3 failed 2 times"});
}

TEST(TaskPlanner, APlanThatMissesOrRepeatsAPartitionIsAnInternalError) {
  const TaskSpec first{PartitionIndex{0}, 1};
  for (const std::vector<TaskSpec>& tasks :
       {std::vector{first}, {first, first}, {{PartitionIndex{0}, 3}}}) {
    Scenario s({}, [&](const Stage&, Missing, const OutputTracker&, int) { return tasks; });
    s.join(1, 2);
    expect_failure(s, s.submit(s.source(2), "count"), {"internal error"});
    EXPECT_EQ(std::exchange(s.internal_errors, {}).size(), 1U);
  }
}

}  // namespace
}  // namespace iskra::test
