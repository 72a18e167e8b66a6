// Tasks that crash, hang or straggle in executor processes, and executors that fail every task.
#include <iostream>

#include "tests/runtime/faults.h"

namespace iskra::test {

// NOLINTNEXTLINE(misc-no-recursion, misc-use-internal-linkage): the backtrace must name it.
[[gnu::noinline]] int exhaust_the_stack(int depth) {
  return depth < 0 ? 0 : exhaust_the_stack(depth + 1) + 1;
}

namespace {

using detail::ExecutorLost;
using testing::ElementsAre;
using testing::IsEmpty;
using Text = const std::string&;

void misbehave(Text how, const TaskContext& task) {
  if (task.partition_id() != 1) return;
  const rlimit no_core_file{0, 0};
  setrlimit(RLIMIT_CORE, &no_core_file);
  if (how == "hang") (void)eventually([] { return false; });
  if (how == "throw") throw std::runtime_error("bad luck");
  std::cerr << "about to " << how << '\n';
  if (how == "overflow") exhaust_the_stack(0);
  if (how == "abort") std::abort();
  (void)std::raise(how == "segfault" ? SIGSEGV : SIGKILL);
}

struct Case {
  const char* how;
  std::vector<std::string> message;
};

std::ostream& operator<<(std::ostream& out, const Case& each) { return out << each.how; }

class BadTask : public testing::TestWithParam<Case> {};
INSTANTIATE_TEST_SUITE_P(
    That, BadTask,
    testing::Values(Case{"throw", {"bad luck"}},
                    Case{"segfault",
                         {"Segmentation fault", "Stage 0, partition 1 crashed in", "misbehave",
                          "about to segfault"}},
                    Case{"overflow", {"Segmentation fault", "exhaust_the_stack"}},
                    Case{"abort", {"Aborted", "misbehave"}},
                    Case{"be_killed", {"signal 9", "about to be_killed"}},
                    Case{"hang", {"iskra.task.timeout"}}),
    [](const auto& each) { return each.param.how; });

TEST_P(BadTask, FailsItsJobAfterFourAttemptsAndTheNextJobRuns) {
  const TempFolder scratch;
  const bool hangs = GetParam().how == std::string("hang");
  Context context = quiet_context(
      kProcesses,
      Conf().set("iskra.local.dir", scratch.path()).set("iskra.task.timeout", hangs ? "1s" : "0"));
  const auto numbers = context.range(0, 3, 1, 3);
  const std::string error =
      thrown<JobError>([&] { with_prelude(numbers, fn<misbehave>, GetParam().how).collect(); });
  EXPECT_THAT(error, says({"stage 0", "partition 1 failed 4 times"}));
  EXPECT_THAT(error, says(GetParam().message));
  EXPECT_THAT(numbers.collect(), ElementsAre(0, 1, 2));
  context.stop();
  EXPECT_THAT(names_in(scratch.path()), IsEmpty());
  EXPECT_THAT(processes_with(scratch.path()), IsEmpty());
}

TEST(Cancellation, ThatIsIgnoredEndsTheExecutor) {
  const Context context =
      quiet_context("local-cluster[1,1,64]", Conf().set("iskra.task.reaper.killTimeout", "100ms"));
  const TempFolder marks;
  const Recorder recorder(context);
  const auto hang = [](Text mark, const TaskContext&) {
    (void)eventually([&] { return first_to_claim(mark) && false; });
  };
  const auto stuck = with_prelude(context.range(0, 1, 1, 1), hang, marks / "stuck").count_async();
  ASSERT_TRUE(eventually([&] { return !names_in(marks.path()).empty(); }));
  stuck.cancel();
  EXPECT_EQ(context.range(0, 5).count(), 5);
  EXPECT_THAT(recorder.all<ExecutorLost>().at(0).reason, says({"ignored its cancellation"}));
}

// Every task fails on one executor, and on no other. The jobs must still succeed.
TEST(BrokenExecutor, IsSetAsideAndReplaced) {
  for (const char* master : {"local-cluster[1,1,64]", kProcesses}) {
    const Context context = quiet_context(master);
    const Recorder recorder(context);
    const auto fail_on_first = [](Text, const TaskContext& task) {
      if (task.executor_id() == 1) throw std::runtime_error("this one is broken");
    };
    const auto numbers = with_prelude(context.range(0, 40, 1, 40), fail_on_first);
    ASSERT_TRUE(eventually([&] {
      EXPECT_EQ(numbers.collect(), first_numbers(40));
      return !recorder.all<ExecutorLost>().empty();
    }));
    EXPECT_THAT(recorder.all<ExecutorLost>().at(0).reason, says({"was set aside"}));
    EXPECT_TRUE(eventually([&] {
      return executor_processes(context).size() == (master == std::string(kProcesses) ? 2U : 1U);
    }));
  }
}

// The first attempt of one task waits until its speculative copy has finished the save. It must
// then neither change the output nor add to the accumulator.
TEST(Speculation, AStragglerThatWakesAfterItsTwinHasWonChangesNothing) {
  const Context context = quiet_context(
      kProcesses, Conf().set("iskra.speculation", "true").set("iskra.speculation.quantile", "0.5"));
  const TempFolder folder;
  const LongAccumulator tasks = context.long_accumulator();
  const auto straggle = [tasks](Text marks, const TaskContext& task) {
    tasks.add(1);
    if (task.partition_id() != 1 || task.attempt_number() != 0) return;
    (void)eventually([&] { return std::filesystem::exists(marks + "/wake"); });
  };
  with_prelude(context.range(0, 4, 1, 4), straggle, folder.path())
      .save_as_text_file(folder / "out");
  write_file(folder / "wake", "");
  ASSERT_TRUE(eventually([&] { return executor_processes(context).size() == 2; }));
  EXPECT_THAT(names_in(folder.path()), ElementsAre("out", "wake"));
  EXPECT_THAT(names_in(folder / "out"),
              ElementsAre("_SUCCESS", "part-00000", "part-00001", "part-00002", "part-00003"));
  EXPECT_THAT(saved_lines(folder / "out"), ElementsAre("0", "1", "2", "3"));
  EXPECT_EQ(tasks.value(), 4);
}

}  // namespace
}  // namespace iskra::test
