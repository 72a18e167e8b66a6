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
using std::chrono::seconds;
using testing::Each;
using testing::ElementsAre;
using Missing = std::span<const PartitionIndex>;

constexpr std::uint64_t kMiB = 1 << 20;

std::vector<TaskSpec> in_one(const Stage& stage, Missing missing, const OutputTracker& /*outputs*/,
                             int /*slots*/) {
  return pack_partitions(stage, missing, stage.partitions);
}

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

TEST(TaskOfSeveralPartitions, ThatCrashesCountsAgainstNoPartitionUntilItIsCut) {
  Scenario s({.task_attempts = 1}, in_pairs);
  s.join(1, 1);
  const int job = s.submit(s.source(2), "count");
  s.lose(1);
  s.join(2, 2);
  s.succeed("count 0");
  s.lose(2);
  expect_failure(s, job, {"partition 1 failed"});
}

TEST(TaskOfSeveralPartitions, IsCutWhereItsTimeSliceEndsAndItsTwinIsKilled) {
  Scenario s({.speculation = {{0, 1}}}, in_one);
  s.join(1, 1);
  const int job = s.submit(s.source(6), "count");
  EXPECT_EQ(s.launch("count 0").time_slice, detail::scheduling::kTimeSlice);
  s.succeed("count 0", {.results = {"a", "b", "c"}});
  s.join(2, 1);
  s.pass(seconds(1));
  EXPECT_EQ(s.running(), "count 3 on 1, count 3 again on 2");
  s.succeed("count 3 again", {.results = {"d", "e"}});
  EXPECT_EQ(s.running(), "count 5 on 2");
  s.succeed_all();
  expect_results(s, job, {"a", "b", "c", "d", "e", "count 5"});
}

TEST(TaskOfSeveralPartitions, LosesItsTwinWhenAFailureCutsIt) {
  Scenario s({.speculation = {{0, 1}}}, in_pairs);
  s.join(1, 1);
  s.join(2, 1);
  const int job = s.submit(s.source(4), "count");
  s.succeed("count 0");
  s.pass(seconds(1));
  s.end("count 2 again", detail::TaskFailure{"boom"});
  s.end_killed();
  EXPECT_EQ(s.running(), "count 2 on 2, count 3 on 1");
  EXPECT_THAT(s.launch("count 2").partitions, ElementsAre(2));
  s.succeed_all();
  expect_results(s, job, {"count 0", "count 1", "count 2", "count 3"});
}

TEST(TaskOfSeveralPartitions, ComputesALostOutputAgainInOneGo) {
  Scenario s({}, in_one);
  s.join(1, 4);
  const int shuffled = s.shuffle(s.source(3), "map", 1);
  s.submit(shuffled, "first");
  s.succeed("map 0", {.results = {"", ""}});
  for (const char* task : {"map 2", "first 0"}) s.succeed(task);
  s.lose(1);
  s.join(2, 4);
  s.submit(shuffled, "second");
  s.end("map 0", detail::TaskFailure{"boom"}, 1);
  EXPECT_EQ(s.running(), "map 0 on 2, map 2 on 2");
  EXPECT_THAT(s.launch("map 0").partitions, ElementsAre(0, 1));
  EXPECT_EQ(s.launch("map 0").time_slice, detail::Time{0});
}

TEST(TaskOfSeveralPartitions, TimesOutOneSliceLaterAndIsCutWithoutSpendingAnAttempt) {
  Scenario s({.task_attempts = 1, .task_timeout = seconds(10)}, in_pairs);
  s.join(1, 4);
  const int job = s.submit(s.source(2), "count");
  s.pass(seconds(10));
  EXPECT_EQ(s.running(), "count 0 on 1");
  s.pass(detail::scheduling::kTimeSlice);
  s.succeed("count 0");
  s.pass(seconds(10));
  expect_failure(s, job, {"partition 1 failed", "iskra.task.timeout"});
}

TEST(TaskOfSeveralPartitions, HasTheTimeoutOfEachPartitionIfItMustRunInOneGo) {
  Scenario s({.task_attempts = 1, .task_timeout = seconds(10)}, in_one);
  s.join(1, 1);
  const int job = s.submit(s.shuffle(s.source(3), "map", 1), "reduce");
  s.succeed("map 0");
  s.lose({detail::ExecutorId{1}, "was evicted", detail::ExecutorLost::Cause::kTakenAway});
  s.join(2, 1);
  s.pass(seconds(29));
  EXPECT_EQ(s.running(), "map 0 on 2");
  s.pass(seconds(1));
  expect_failure(s, job, {"iskra.task.timeout"});
}

// A scheduler with the real plan_tasks, which notes how long the tasks of the latest plan are.
struct Packing : Scenario {
  explicit Packing(int slots, bool adaptive = true)
      : Scenario({.adaptive = adaptive}, [this](const auto&... arguments) {
          std::vector<TaskSpec> planned = detail::scheduling::plan_tasks(arguments...);
          lengths.clear();
          for (const TaskSpec& task : planned) lengths.push_back(task.count);
          return planned;
        }) {
    join(1, slots);
  }

  std::vector<int> plan_for(int rdd, const std::string& name = "count") {
    cancel(submit(rdd, name));
    end_killed();
    return lengths;
  }

  std::vector<int> lengths;
};

TEST(PlanTasks, LeavesFourTasksForEachSlot) {
  Packing one(1);
  EXPECT_THAT(one.plan_for(one.source(100)), ElementsAre(25, 25, 25, 25));
  Packing five(5);
  EXPECT_THAT(five.plan_for(five.source(100)), Each(5));
  Packing many(13);
  EXPECT_THAT(many.plan_for(many.source(100)), Each(1));
}

TEST(PlanTasks, PacksNeitherFewPartitionsNorEffectsNorWhenItIsOff) {
  Packing s(1);
  EXPECT_THAT(s.plan_for(s.source(63)), Each(1));
  EXPECT_THAT(s.plan_for(s.source(100), "foreach"), Each(1));
  Packing off(1, /*adaptive=*/false);
  EXPECT_THAT(off.plan_for(off.source(100)), Each(1));
}

TEST(PlanTasks, LimitsTheBytesOfATask) {
  Packing s(1);
  EXPECT_THAT(s.plan_for(s.sized_source(std::vector(100, 16 * kMiB))), Each(4));

  s.submit(s.shuffle(s.source(1), "map", 100), "reduce");
  s.succeed("map 0", {.partition_bytes = {{10, 100 * kMiB}, {11, 1}}});
  EXPECT_THAT(s.lengths, ElementsAre(10, 1, 25, 25, 25, 14));
}

TEST(PlanTasks, StartsTheTasksThatReadFarMoreThanTheOthersFirst) {
  Scenario s({.adaptive = true});
  s.join(1, 1);
  s.submit(s.sized_source({20 * kMiB, 21 * kMiB, 40 * kMiB, 19 * kMiB, 60 * kMiB, 20 * kMiB}),
           "count");
  std::vector<std::string> order;
  for (; !s.tasks().empty(); s.succeed_all()) order.push_back(s.tasks().front());
  EXPECT_THAT(order, ElementsAre("count 4", "count 2", "count 0", "count 1", "count 3", "count 5"));
}

TEST(PlanTasks, KeepsApartPartitionsThatPreferDifferentPlaces) {
  Packing s(1);
  std::vector<std::vector<std::string>> hosts(100, {"node1"});
  std::fill_n(hosts.begin(), 10, std::vector<std::string>{"node2"});
  EXPECT_THAT(s.plan_for(s.source(100, hosts)), ElementsAre(10, 25, 25, 25, 15));

  const int cached = s.cached(s.source(100));
  s.submit(cached, "take", {5});
  s.succeed("take 5",
            {.blocks = {{.block = {detail::RddId{cached}, 5}, .built = true, .kept = true}}});
  EXPECT_THAT(s.plan_for(cached), ElementsAre(5, 1, 25, 25, 25, 19));
}

TEST(PlanTasks, EndsATaskBeforeAJoinWhereAPieceMayStart) {
  Packing s(1);
  const int left = s.writer(s.source(640), "left", 2);
  EXPECT_THAT(s.plan_for(s.join_of(left, s.writer(s.source(640), "right", 2))), Each(10));
  EXPECT_THAT(s.plan_for(s.shuffle(s.source(640), "map", 2)), Each(160));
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
