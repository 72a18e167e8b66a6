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

TEST(Reporter, WarnsOfASkewedPartition) {
  EXPECT_THAT(report(stage_reading({kMiB, kMiB, 9 * kMiB, kMiB})),
              says({"stage 3 (join at job.cpp:9) is skewed", "partition 2", "join_salted"}));
}

TEST(Reporter, DoesNotWarnOfAnEvenOrATinyStage) {
  EXPECT_THAT(report(stage_reading({8 * kMiB, 9 * kMiB, 12 * kMiB})), Not(HasSubstr("skew")));
  EXPECT_THAT(report(stage_reading({1, 1, 1000})), Not(HasSubstr("skew")));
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
