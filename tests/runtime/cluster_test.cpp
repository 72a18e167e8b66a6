// A driver with real executors, whose tasks and processes fail.
#include <set>

#include "driver/cluster/remote_cluster.h"
#include "driver/driver.h"
#include "tests/runtime/faults.h"

namespace iskra::test {
namespace {

using testing::ElementsAre;

enum class Fault : std::uint8_t { kThrow, kThrowInt, kKill, kFreeze, kExit };

// The first `attempts` attempts of partition 1 meet the fault.
Rdd<std::int64_t> faulty(const Rdd<std::int64_t>& numbers, Fault fault, int attempts) {
  return numbers.map([fault, attempts](std::int64_t number) {
    const TaskContext& task = TaskContext::get();
    if (task.partition_id() != 1 || task.attempt_number() >= attempts) return number;
    if (fault == Fault::kThrow) throw std::runtime_error("bad luck");
    if (fault == Fault::kThrowInt) throw 7;
    if (fault == Fault::kExit) _exit(3);
    (void)std::raise(fault == Fault::kKill ? SIGKILL : SIGSTOP);
    return number;
  });
}

void expect_attempts(const std::string& master, int attempts, const Conf& conf = {}) {
  const Context context = quiet_context(master, conf);
  const auto numbers = context.range(0, 3, 1, 3);
  EXPECT_THAT(faulty(numbers, Fault::kThrow, attempts - 1).collect(), ElementsAre(0, 1, 2));
  EXPECT_THAT(thrown<JobError>([&] { faulty(numbers, Fault::kThrow, attempts).collect(); }),
              says({"job 1 failed in stage 1", "cluster_test.cpp:", "partition 1", "bad luck"}));
}

TEST(Attempts, OneOnThreads) { expect_attempts("local[2]", 1); }
TEST(Attempts, AsManyAsTheMasterSays) { expect_attempts("local[2,3]", 3); }
TEST(Attempts, FourOnProcesses) { expect_attempts(kProcesses, 4); }
TEST(Attempts, AsManyAsTheSettingSays) {
  expect_attempts(kProcesses, 2, Conf().set("iskra.task.maxFailures", "2"));
}

TEST(Attempts, AnExceptionOfAnyTypeFailsTheJob) {
  const Context context = quiet_context();
  EXPECT_THAT(
      thrown<JobError>([&] { faulty(context.range(0, 3, 1, 3), Fault::kThrowInt, 1).collect(); }),
      says({"partition 1", "exception"}));
}

// The fault strikes in the second of three stages, when every executor holds map output.
void expect_recovery(Fault fault, const std::string& reason, const Conf& conf = {}) {
  const Context context = quiet_context(kProcesses, conf);
  const Recorder recorder(context);
  const auto rows = [&](int attempts) {
    return faulty(context.range(0, 50'000, 1, 6).repartition(5), fault, attempts)
        .repartition(3)
        .collect();
  };
  const Numbers expected = rows(0);
  ASSERT_EQ(std::set(expected.begin(), expected.end()).size(), 50'000U);
  EXPECT_EQ(rows(1), expected);
  const auto lost = recorder.all<detail::ExecutorLost>();
  ASSERT_FALSE(lost.empty());
  EXPECT_THAT(lost.front().reason, says({reason}));
}

TEST(ExecutorLoss, AKillMidJobChangesNoRow) { expect_recovery(Fault::kKill, "signal 9"); }
TEST(ExecutorLoss, AnExitMidJobChangesNoRow) { expect_recovery(Fault::kExit, "code 3"); }
TEST(ExecutorLoss, AFreezeMidJobChangesNoRow) {
  expect_recovery(Fault::kFreeze, "iskra.network.timeout",
                  Conf().set("iskra.network.timeout", "3s"));
}

TEST(Secret, IsInNoArgumentOrEnvironmentOfAnExecutor) {
  const Context context = quiet_context(kProcesses);
  const auto seen =
      context.range(0, 2, 1, 2)
          .map([](std::int64_t index) {
            return read_file(index == 0 ? "/proc/self/cmdline" : "/proc/self/environ");
          })
          .collect();
  std::string inherited;
  for (char** entry = environ; *entry != nullptr; ++entry) inherited.append(*entry).push_back('\0');
  EXPECT_TRUE(seen.at(1) == inherited);

  std::string arguments = seen.at(0).substr(seen.at(0).find("--iskra-executor"));
  std::ranges::replace(arguments, '\0', ' ');
  EXPECT_THAT(arguments, testing::Not(testing::ContainsRegex("[0-9a-f]{32}")));
}

// Starts nothing, so that a test can start an executor of its own choice.
class ManualBackend final : public detail::ExecutorBackend {
 public:
  explicit ManualBackend(std::uint16_t& port) : port_(port) {}

  [[nodiscard]] detail::ClusterShape shape() const override { return {1, 1, "127.0.0.1", "right"}; }
  void launch(detail::ExecutorId /*id*/, std::uint16_t driver_port) override {
    port_ = driver_port;
  }
  void remove(detail::ExecutorId /*id*/) override {}
  void stop() override {}

 private:
  std::uint16_t& port_;
};

// An executor that does not get in must remove its scratch folder, since its driver may be gone.
Outcome try_to_join(const std::string& program, const std::string& secret) {
  const TempFolder folder;
  const TempFolder scratch;
  const detail::Settings settings{Conf()};
  detail::Driver driver({});
  std::uint16_t port = 0;
  const auto cluster = detail::make_remote_cluster(
      driver, settings, [&](auto&) { return std::make_unique<ManualBackend>(port); });
  Outcome outcome =
      Process({program, "--iskra-executor", "--driver-host", "127.0.0.1", "--driver-port",
               std::to_string(port), "--id", "1", "--host", "127.0.0.1", "--slots", "1",
               "--scratch", scratch.path(), "--secret-file", write_file(folder / "secret", secret)})
          .wait();
  cluster->stop({});
  EXPECT_FALSE(std::filesystem::exists(scratch.path()));
  return outcome;
}

TEST(Joining, AnExecutorOfAnotherBuildIsRefused) {
  const Outcome outcome = try_to_join(ISKRA_OTHER_PROGRAM, "right");
  EXPECT_EQ(outcome.code, 1);
  EXPECT_THAT(outcome.err, says({"another build of the program"}));
}

TEST(Joining, AnExecutorWithoutTheSecretIsRefused) {
  const Outcome outcome = try_to_join("/proc/self/exe", "wrong");
  EXPECT_EQ(outcome.code, 1);
  EXPECT_THAT(outcome.err, says({"cannot join the driver at 127.0.0.1",
                                 "did not accept the application's secret"}));
}

}  // namespace
}  // namespace iskra::test
