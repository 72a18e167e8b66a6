#include "ui/model/application.h"

#include <gmock/gmock.h>

#include "ui/server/shapes.h"

namespace iskra::detail::ui {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr Micros kSecond = 1'000'000;

struct ApplicationTest : testing::Test {
  void give(Record::Event event) { application.apply({now, std::move(event)}); }

  // Runs a job of one stage, with tasks of these times, one after another.
  const Stage& run(const std::vector<Micros>& times, int slots = 2) {
    const int id = next++;
    const int count = static_cast<int>(times.size());
    give(record::ExecutorJoined{.executor = 1, .slots = slots});
    give(record::JobStarted{id, {{id, "count", count}}});
    give(record::StageStarted{id, "count", count});
    for (int partition = 0; partition < count; ++partition) {
      give(record::TaskStarted{++attempt, id, partition, 1});
      now += times[partition];
      give(record::TaskEnded{attempt});
    }
    give(record::StageEnded{id, true});
    give(record::JobEnded{id});
    return application.stages.at(id);
  }

  static std::vector<std::string> kinds(const Stage& stage) {
    std::vector<std::string> all;
    all.reserve(stage.findings.size());
    for (const Finding& finding : stage.findings) all.emplace_back(finding.kind);
    return all;
  }

  Application application;
  Micros now = 0;
  int next = 0;
  std::int64_t attempt = 0;
};

TEST_F(ApplicationTest, ManyTasksAreTooManyOnlyIfTheyAreShort) {
  EXPECT_THAT(kinds(run(std::vector<Micros>(3000, 100))), ElementsAre("too_many_tasks"));
  EXPECT_THAT(kinds(run(std::vector<Micros>(3000, kSecond))), IsEmpty());
  EXPECT_THAT(kinds(run(std::vector<Micros>(300, 100))), IsEmpty());
}

TEST_F(ApplicationTest, FewTasksAreTooFewOnlyIfTheyAreLong) {
  EXPECT_THAT(kinds(run({3 * kSecond, 3 * kSecond}, 8)), ElementsAre("too_few_tasks"));
  EXPECT_THAT(kinds(run({1000, 1000})), IsEmpty());
  EXPECT_THAT(kinds(run(std::vector<Micros>(5, 3 * kSecond))), IsEmpty());
}

TEST_F(ApplicationTest, AnActionOnSomePartitionsDoesNotHaveTooFewTasks) {
  give(record::ExecutorJoined{.executor = 1, .slots = 8});
  give(record::JobStarted{0, {{.tasks = 1, .rdds = {{.partitions = 100}}}}});
  EXPECT_THAT(kinds(run({3 * kSecond})), IsEmpty());
}

TEST_F(ApplicationTest, AnRddIsBlamedOnlyIfBothOfItsStagesWereSlow) {
  const auto read = [&](Micros time) {
    const record::Rdd action{.id = 10 + next, .partitions = 1, .parents = {1}};
    give(record::JobStarted{next, {{.id = next, .tasks = 1, .rdds = {{.id = 1}, action}}}});
    return kinds(run({time}));
  };
  EXPECT_THAT(read(1000), IsEmpty());
  EXPECT_THAT(read(kSecond), IsEmpty());
  EXPECT_THAT(read(kSecond), ElementsAre("computed_twice"));
}

TEST_F(ApplicationTest, ASlowTaskIsNamed) {
  const Stage& stage = run({kSecond, 20 * kSecond, kSecond});
  ASSERT_THAT(kinds(stage), ElementsAre("slow_task"));
  EXPECT_EQ(stage.findings[0].partition, 1);
}

TEST_F(ApplicationTest, ForgetsTheOldestAndKeepsTheTotals) {
  application = Application({.jobs = 3, .tasks = 10});
  for (int job = 0; job < 6; ++job) run({1, 1, 1, 1});
  EXPECT_EQ(application.jobs.size(), 3);
  EXPECT_EQ(application.stages.begin()->first, 3);
  EXPECT_THAT(application.tasks_of(3), IsEmpty());
  EXPECT_EQ(application.tasks_of(std::nullopt).size(), 8);
  EXPECT_EQ(run(std::vector<Micros>(25, 1)).tasks.size(), 10);
  EXPECT_EQ(application.totals.complete, 49);
}

TEST_F(ApplicationTest, ASkippedStageRunsIfItsOutputIsLost) {
  give(record::JobStarted{0, {{.id = 1, .tasks = 4, .skipped = true}, {.id = 2}}, 1});
  EXPECT_EQ(application.stages.at(1).state, State::kSkipped);
  give(record::StageStarted{1, "join", 1});
  give(record::StageStarted{0, "left out", 2});
  EXPECT_EQ(application.stages.at(1).state, State::kRunning);
  EXPECT_EQ(application.stages.at(1).done, 3);
  EXPECT_THAT(application.jobs.at(0).stages, ElementsAre(0, 1, 2));
}

TEST_F(ApplicationTest, CachedBlocksGoWithTheirExecutor) {
  for (const int id : {1, 2}) {
    give(record::ExecutorJoined{id});
    give(record::BlockCached{7, id, id, 100});
  }
  give(record::BlockDropped{7, 2, 1});  // A copy that no longer counts.
  give(record::ExecutorEnded{1, "died", true});
  EXPECT_EQ(application.cache.at(7).bytes, 100);
  EXPECT_EQ(application.cache.at(7).most_bytes, 200);
  EXPECT_EQ(application.executors.at(2).cached_bytes, 100);
}

TEST_F(ApplicationTest, ATimelineHasEveryTaskInFewBars) {
  run(std::vector<Micros>(20'000, 50));
  const Timeline timeline = timeline_of(application.tasks_of(0));
  ASSERT_EQ(timeline.lanes.at(1).size(), 1);
  std::int64_t tasks = 0;
  for (const Bar& bar : timeline.lanes.at(1)[0]) tasks += bar.tasks;
  EXPECT_EQ(tasks, 20'000);
  EXPECT_LE(timeline.lanes.at(1)[0].size(), 800);
}

TEST(Distribution, HasQuartilesAndCountsEveryValue) {
  const Distribution found = distribution_of({24, 0, 1, 12, 2});
  EXPECT_THAT(found.quantiles, ElementsAre(0, 1, 2, 12, 24));
  EXPECT_EQ(std::ranges::count(found.histogram, 1), 5);
  EXPECT_EQ(found.histogram.back(), 1);
}

}  // namespace
}  // namespace iskra::detail::ui
