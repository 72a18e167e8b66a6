// The decisions on executors in other processes, with no backend, socket or clock.
#include "driver/cluster/executor_manager.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

namespace iskra::detail {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;
using Manager = ExecutorManager;

constexpr ExecutorId kFirst{1};
constexpr ExecutorId kSecond{2};

std::string text_of(const Manager::Launch& launch) {
  return fmt::format("launch {}", raw(launch.executor));
}
std::string text_of(const Manager::Stop& stop) {
  return fmt::format("{} {}", stop.got_sigterm ? "release" : "stop", raw(stop.executor));
}
std::string text_of(const Manager::RefuseJobs& refusal) { return "refuse: " + refusal.reason; }
std::string text_of(const ExecutorUnreachable& event) {
  return fmt::format("{} is unreachable", raw(event.executor));
}
std::string text_of(const ExecutorLeaving& event) {
  return fmt::format("{} leaves: {}", raw(event.executor), event.reason);
}
std::string text_of(const ExecutorLost& loss) {
  constexpr std::array kCauses{"failed", "taken away", "left"};
  return fmt::format("{} {}{}: {}", raw(loss.executor), kCauses.at(raw(loss.cause)),
                     loss.crashed_attempt ? fmt::format(" in {}", raw(*loss.crashed_attempt)) : "",
                     loss.reason);
}

// A manager that has started, whose commands come back as text, such as "stop 1, launch 2".
class Executors {
 public:
  static constexpr Manager::Limits kOne{
      .network_timeout = seconds(5), .start_timeout = seconds(10), .failed_starts = 3};

  explicit Executors(const Manager::Limits& limits = kOne) : manager(limits) {
    started = step(Manager::Rescale{});
  }

  std::string step(Manager::Event event) { return run({std::move(event)}); }

  // Time passes, in which the scheduler has this load and no executor is heard.
  std::string pass(milliseconds time, const Load& load = {}) {
    std::vector<Manager::Event> events;
    for (auto ticks = time / kTickPeriod; ticks > 0; --ticks) {
      events.insert(events.end(), {Tick{}, Manager::Rescale{load}});
    }
    return run(events);
  }

  std::string exit(ExecutorId id, ExitCause cause = ExitCause::kApplication) {
    return step(Manager::Exited{id, "exited", cause});
  }

  Manager manager;
  std::string started;

 private:
  std::string run(const std::vector<Manager::Event>& events) {
    std::vector<std::string> texts;
    for (const Manager::Event& event : events) {
      if (std::holds_alternative<Tick>(event)) now_ += kTickPeriod;
      for (const Manager::Command& command : manager.step(now_, event)) {
        texts.push_back(std::visit([](const auto& held) { return text_of(held); }, command));
      }
    }
    return fmt::format("{}", fmt::join(texts, ", "));
  }

  Time now_{0};
};

TEST(Launching, StartsTheLeastAndAdmitsEachOnce) {
  Executors e({.allocation = {.least = 2, .most = 2}});
  EXPECT_EQ(e.started, "launch 1, launch 2");
  EXPECT_FALSE(e.manager.expects(ExecutorId{3}));
  EXPECT_TRUE(e.manager.expects(kFirst));
  e.step(Manager::Registered{kFirst});
  EXPECT_FALSE(e.manager.expects(kFirst));
}

TEST(Launching, ReplacesALaunchThatHangsAndTurnsItAwayLater) {
  Executors e;
  EXPECT_EQ(e.pass(seconds(10)), "");
  EXPECT_EQ(e.pass(kTickPeriod),
            "stop 1, 1 failed: was silent for 10000 ms (iskra.network.timeout), launch 2");
  EXPECT_FALSE(e.manager.expects(kFirst));
}

TEST(Launching, WaitsForEverIfTheBackendHasItsOwnDeadline) {
  Executors e({.network_timeout = seconds(1)});
  EXPECT_EQ(e.pass(seconds(60)), "");
}

TEST(Launching, GivesUpForGoodAfterFailuresInARow) {
  Executors e;
  for (const int id : {1, 2}) e.exit(ExecutorId{id});
  EXPECT_EQ(
      e.exit(ExecutorId{3}),
      "stop 3, refuse: 3 executors in a row failed to start; the last exited, 3 failed: exited");
  EXPECT_EQ(e.pass(seconds(1)), "");
}

TEST(Launching, CountsNeitherEvictionsNorFailuresBeforeARegistration) {
  Executors e;
  for (const int id : {1, 2}) e.exit(ExecutorId{id});
  EXPECT_EQ(e.exit(ExecutorId{3}, ExitCause::kCluster), "stop 3, 3 taken away: exited, launch 4");
  e.step(Manager::Registered{ExecutorId{4}});
  e.step(Manager::Disconnected{ExecutorId{4}});
  for (const int id : {4, 5}) e.exit(ExecutorId{id});
  EXPECT_EQ(e.exit(ExecutorId{6}), "stop 6, 6 failed: exited, launch 7");
}

// Executor 1 has registered.
class RunningExecutor : public testing::Test {
 protected:
  RunningExecutor() { e_.step(Manager::Registered{kFirst}); }

  Executors e_;
};

TEST_F(RunningExecutor, IsLostAfterASilenceThatNoHeartbeatBreaks) {
  EXPECT_EQ(e_.pass(seconds(5)), "");
  e_.step(Manager::Heartbeat{kFirst});
  EXPECT_EQ(e_.pass(seconds(5)), "");
  EXPECT_EQ(e_.pass(kTickPeriod),
            "stop 1, 1 failed: was silent for 5000 ms (iskra.network.timeout), launch 2");
}

TEST_F(RunningExecutor, IsNotLostBecauseTheDriverWasFrozen) {
  EXPECT_TRUE(e_.manager.step(std::chrono::hours(1), Tick{}).empty());
}

TEST_F(RunningExecutor, IsLostOnceBothSignsOfItsEndHaveComeAndLaterNewsIsIgnored) {
  EXPECT_EQ(e_.step(Manager::Disconnected{kFirst}), "1 is unreachable");
  EXPECT_EQ(e_.exit(kFirst), "stop 1, 1 failed: exited, launch 2");
  EXPECT_EQ(e_.exit(kFirst), "");
  EXPECT_EQ(e_.step(Manager::GotSigterm{kFirst}), "");
  EXPECT_EQ(e_.step(RemoveExecutor{{kFirst, "was ended"}}), "");
}

TEST_F(RunningExecutor, WaitsThreeSecondsForTheCauseOfAClosedConnection) {
  e_.step(Manager::Disconnected{kFirst});
  EXPECT_EQ(e_.pass(seconds(3)), "");
  EXPECT_EQ(e_.pass(kTickPeriod), "stop 1, 1 failed: closed its connection, launch 2");
}

TEST_F(RunningExecutor, WaitsHalfASecondForItsConnectionAfterAnExit) {
  EXPECT_EQ(e_.exit(kFirst, ExitCause::kCluster), "1 is unreachable");
  EXPECT_EQ(e_.pass(milliseconds(500)), "");
  EXPECT_EQ(e_.pass(kTickPeriod), "stop 1, 1 taken away: exited, launch 2");
}

TEST_F(RunningExecutor, HasItsCrashReportedEvenIfTheExitWasSeenFirst) {
  e_.step(Manager::Exited{kFirst, "got signal 11\nits stderr", ExitCause::kCluster});
  e_.step(Manager::Crashed{kFirst, "a backtrace", AttemptId{7}});
  EXPECT_EQ(e_.step(Manager::Disconnected{kFirst}),
            "stop 1, 1 failed in 7: got signal 11\na backtrace\nits stderr, launch 2");
}

TEST_F(RunningExecutor, IsReplacedAtOnceOnSigtermAndItsEndIsNoFailure) {
  EXPECT_EQ(e_.step(Manager::GotSigterm{kFirst}), "1 leaves: got SIGTERM, launch 2");
  e_.exit(kFirst);
  EXPECT_EQ(e_.step(Manager::Disconnected{kFirst}), "release 1, 1 taken away: exited");
}

TEST_F(RunningExecutor, IsReplacedAndRemovedWhenTheSchedulerAsks) {
  e_.step(ReplaceExecutor{kFirst});
  EXPECT_EQ(e_.pass(kTickPeriod), "launch 2");
  EXPECT_EQ(e_.step(RemoveExecutor{{kFirst, "has left", ExecutorLost::Cause::kLeft}}),
            "stop 1, 1 left: has left");
}

TEST(Scaling, AddsExecutorsForABacklogAndTakesThemBackAfterIt) {
  Executors e({.allocation = {1, 4, 1, seconds(1), seconds(10)}, .network_timeout = seconds(100)});
  e.step(Manager::Registered{kFirst});
  EXPECT_EQ(e.pass(seconds(3), {1, 100, 1}), "launch 2, launch 3, launch 4");
  e.step(Manager::Registered{kSecond});
  const Load idle{0, 0, 2, {{kFirst, seconds(3)}, {kSecond, seconds(3)}}};
  EXPECT_EQ(e.pass(seconds(9), idle), "stop 4, stop 3");
  EXPECT_EQ(e.pass(seconds(1), idle), "1 leaves: was idle");
}

TEST(Shutdown, StopsOnlyTheExecutorsThatAreStartingAndLaunchesNoMore) {
  Executors e({.allocation = {.least = 2, .most = 2}});
  e.step(Manager::Registered{kFirst});
  EXPECT_EQ(e.step(Manager::Shutdown{}), "stop 2");
  EXPECT_EQ(e.exit(kFirst), "");
  EXPECT_EQ(e.pass(seconds(1)), "");
}

}  // namespace
}  // namespace iskra::detail
