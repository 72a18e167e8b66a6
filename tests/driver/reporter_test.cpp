// What the user reads on stderr for a stream of notices.
#include "driver/report/reporter.h"

#include "tests/support/matchers.h"

namespace iskra::detail {
namespace {

using std::chrono::seconds;
using test::says;
using testing::HasSubstr;
using testing::Not;

constexpr StageId kStage{3};
constexpr ExecutorId kExecutor{1};
constexpr std::uint64_t kMiB = 1 << 20;

std::string report(const std::vector<std::pair<Time, Notice>>& notices, Conf conf = {},
                   bool on_terminal = false) {
  set_log_level(LogLevel::kInfo);
  Reporter reporter(Settings(conf.set_master("local-cluster[1,1,64]")), on_terminal);
  testing::internal::CaptureStderr();
  for (const auto& [now, notice] : notices) reporter.notice(now, notice);
  return testing::internal::GetCapturedStderr();
}

// A stage whose tasks read so many bytes and take three seconds each.
std::vector<std::pair<Time, Notice>> stage_reading(const std::vector<std::uint64_t>& inputs) {
  Time now{0};
  std::vector<std::pair<Time, Notice>> notices{
      {now, ExecutorJoined{kExecutor, 1, "node-a", "10.0.0.1", 4321}},
      {now, StageStarted{kStage, "join at job.cpp:9", static_cast<int>(inputs.size())}}};
  for (int partition = 0; partition < std::ssize(inputs); ++partition) {
    const AttemptId attempt{partition};
    notices.emplace_back(now, TaskStarted{kStage, partition, attempt, kExecutor});
    notices.emplace_back(now += seconds(3), Tick{});
    notices.emplace_back(now, TaskFinished{kStage,
                                           partition,
                                           attempt,
                                           kExecutor,
                                           seconds(3),
                                           {},
                                           {.thread = 77, .remote_bytes = inputs[partition]}});
  }
  notices.emplace_back(now, StageEnded{kStage, true});
  return notices;
}

TEST(Reporter, NamesTheTaskThatHoldsAStageUp) {
  auto notices = stage_reading({10, 20, 30});
  const auto is_end = [](const auto& entry) {
    return std::holds_alternative<TaskFinished>(entry.second);
  };
  notices.erase(std::ranges::find_if(notices, is_end), notices.end());
  notices.emplace_back(seconds(60), Tick{});
  EXPECT_THAT(report(notices),
              HasSubstr("0 of 3 tasks done; partition 0 has run for 60 s on executor 1"));
}

TEST(Reporter, WritesPlainLinesOffATerminal) {
  const std::string text = report(stage_reading({10, 20, 30}));
  EXPECT_THAT(text, says({"executor 1 joined: node node-a", "stage 3 running: 1 of 3 tasks done",
                          "stage 3 finished: 3 tasks in 9.00 s", "60 B from other executors",
                          "[join at job.cpp:9]"}));
  EXPECT_THAT(text, Not(HasSubstr("\r")));
}

TEST(Reporter, DrawsBarsOnATerminalAndErasesThem) {
  const std::string text = report(stage_reading({0, 0}), {}, true);
  EXPECT_THAT(text, says({"[Stage 3:>", "(0 + 1) / 2]", "=>", "(1 + 1) / 2]\r\x1b[K"}));
  EXPECT_THAT(text, Not(HasSubstr("running")));
}

TEST(Reporter, IsSilentWhenProgressIsOff) {
  const Conf off = Conf().set("iskra.ui.showConsoleProgress", "false");
  EXPECT_EQ(report(stage_reading({1, 2}), off, false), "");
  EXPECT_EQ(report(stage_reading({1, 2}), off, true), "");
}

// The first `count` notices of a stage whose partition 0 has this many rows, of a byte each.
std::string report_of_skew(std::uint64_t rows, std::size_t count, bool is_python = false) {
  auto notices = stage_reading({0, 0});
  notices.resize(count);
  notices.emplace(notices.begin() + 2, Time{0},
                  SkewFound{kStage, 0, "join", "job.cpp:7", rows, rows, 10, 10});
  notices.emplace(notices.begin(), Time{0}, JobStarted{.labels = {.is_python = is_python}});
  return report(notices);
}

TEST(Reporter, WarnsOfALargeSkewedPartitionBeforeItsTaskStarts) {
  EXPECT_THAT(
      report_of_skew(9 * kMiB, 2),
      says({"stage 3 (join at job.cpp:9) is skewed: partition 0 gets 9,437,184 rows (9.0 MiB)",
            "from join at job.cpp:7", "join_salted"}));
  EXPECT_THAT(report_of_skew(9 * kMiB, 2, /*is_python=*/true), HasSubstr("collectAsMap"));
}

TEST(Reporter, WarnsOfASmallSkewedPartitionOnceItsTaskRunsLong) {
  EXPECT_THAT(report_of_skew(5000, 3), Not(HasSubstr("skew")));
  EXPECT_THAT(report_of_skew(5000, 4), HasSubstr("partition 0 gets 5,000 rows"));
}

TEST(Reporter, ProgressFallsWhenOutputIsLostAndCountsEachStageOnce) {
  Reporter reporter(
      Settings(Conf().set_master("local").set("iskra.ui.showConsoleProgress", "false")), false);
  const auto after = [&](const std::vector<Notice>& notices) {
    for (const Notice& notice : notices) reporter.notice({}, notice);
    const Progress now = reporter.progress();
    return fmt::format("{} of {} stages, {} of {} tasks", now.stages_done, now.stages,
                       now.tasks_done, now.tasks);
  };
  const TaskStarted start{kStage};
  const auto done = [](int partitions) {
    return TaskFinished{.stage = kStage, .partitions = partitions};
  };
  EXPECT_EQ(after({JobStarted{{}, {{kStage}}}, StageStarted{kStage, "map", 20}, start, done(16)}),
            "0 of 1 stages, 16 of 20 tasks");
  EXPECT_EQ(after({OutputLost{kStage, {0, 1, 2}, 7}}), "0 of 1 stages, 13 of 20 tasks");
  EXPECT_EQ(after({start, done(7), StageEnded{kStage, true}}), "1 of 1 stages, 20 of 20 tasks");
  EXPECT_EQ(after({OutputLost{kStage, {4, 5}, 2}, StageStarted{kStage, "map", 2}}),
            "0 of 1 stages, 18 of 20 tasks");
  EXPECT_EQ(after({start, done(2), StageEnded{kStage, true}, JobEnded{}}),
            "1 of 1 stages, 20 of 20 tasks");
}

TEST(Reporter, TracesEveryTaskOnlyWhenAsked) {
  EXPECT_THAT(report(stage_reading({0, 0}), Conf().set("iskra.task.trace", "true")),
              says({"host node-a process 4321 thread 77 stage 3 partition 0, done",
                    "host node-a process 4321 thread 77 stage 3 partition 1, done"}));
  EXPECT_THAT(report(stage_reading({0, 0})), Not(HasSubstr("thread")));
}

TEST(Reporter, TellsOfLossesAndRetries) {
  auto notices = stage_reading({0});
  notices.insert(notices.begin() + 2, {{{}, TaskStarted{kStage, 0, {}, kExecutor}},
                                       {{}, ExecutorLost{kExecutor, "was evicted"}},
                                       {{}, TaskFinished{kStage, 0, {}, kExecutor, {}, "boom"}}});
  EXPECT_THAT(report(notices),
              says({"executor 1 was evicted", "stage 3 retried 1 failed attempt", "boom"}));
}

}  // namespace
}  // namespace iskra::detail
