// A program's globals give the same answer on threads and on processes, or its job is refused.
#include <dlfcn.h>
#include <sys/auxv.h>

#include <filesystem>

#include "tests/support/matchers.h"
#include "tests/support/process.h"

namespace iskra::test {
namespace {

using Words = std::vector<std::string>;

constexpr const char* kThreads = "local[2]";
constexpr const char* kProcesses = "local-cluster[2,2,64]";

class Globals : public testing::TestWithParam<const char*> {
 protected:
  // Runs globals_job.cpp in a folder of its own. The scratch folder's name tries the quoting.
  Outcome run(const Words& arguments, const Words& program = {ISKRA_GLOBALS_JOB}) {
    Words command{"/usr/bin/env", "-C", folder_.path()};
    command.insert(command.end(), program.begin(), program.end());
    command.insert(command.end(), arguments.begin(), arguments.end());
    const std::string conf = R"({"iskra.ui.enabled": "false", "iskra.local.dir": ")" +
                             scratch_.path() + R"(/a \"b\\", "iskra.master": ")" + GetParam() +
                             "\"}";
    return Process(command, {{"ISKRA_CONF", conf}}).wait();
  }

  void expect_output(const Words& arguments, const std::string& out) {
    const Outcome outcome = run(arguments);
    EXPECT_EQ(outcome.code, 0) << outcome.err;
    EXPECT_EQ(outcome.out, out);
  }

  static void expect_refusal(const Outcome& outcome, const std::string& names) {
    EXPECT_EQ(outcome.code, 1);
    EXPECT_THAT(outcome.err, says({names + " changed after the call of iskra::run",
                                   "globals_job.cpp:", "ISKRA_PER_PROCESS"}));
  }

  static bool has_processes() { return GetParam() == std::string_view(kProcesses); }

  TempFolder folder_;
  TempFolder scratch_;
};

INSTANTIATE_TEST_SUITE_P(On, Globals, testing::Values(kThreads, kProcesses), [](const auto& each) {
  return each.index == 0 ? "Threads" : "Processes";
});

TEST_P(Globals, AFlagThatMainParsesStrictlyAndRemovesReachesTasks) {
  expect_output({"least", "--least", "90"}, "10\n");
}

TEST_P(Globals, MainHasTheSameArgumentsAndDirectoryInEveryProcess) {
  std::filesystem::create_directory(folder_ / "work");
  expect_output(
      {"start", "--directory=work", "--", "", "a b", "\"\xff", "--iskra-executor"},
      "work[start][--directory=work][--][][a b][\"\xff][--iskra-executor][globals_job]\n");
}

TEST_P(Globals, IsExecutorAnswersInStaticInitialisersAndInMain) {
  expect_output({"--once", "made", "roles"}, has_processes() ? "00\n100\n" : "00\n0\n");
}

TEST_P(Globals, AnExecutorThatEndsInMainNamesIsExecutor) {
  const Outcome outcome = run({"--always", "made", "least"});
  EXPECT_EQ(outcome.code, has_processes() ? 1 : 0);
  EXPECT_EQ(outcome.err.find("iskra::is_executor()") != std::string::npos, has_processes());
}

TEST_P(Globals, AnExecutorThatEndsBeforeItJoinsIsInTheLog) {
  const Outcome outcome = run({"--always", "made", "least"});
  const auto warning = testing::ContainsRegex("warning: before it joined, executor [0-9]+ exited");
  EXPECT_EQ(testing::Value(outcome.err, warning), has_processes()) << outcome.err;
}

TEST_P(Globals, EveryKindThatTheDriverSetsIsRefusedByName) {
  const Outcome outcome = run({"set"});
  expect_refusal(
      outcome,
      "variables config::Limits::least, config::setting()::value, g_inline_text, g_large, "
      "g_list, g_state, g_text, g_with_first_value");
  EXPECT_EQ(outcome.out, "");
}

TEST_P(Globals, ACounterThatTasksChangeIsRefusedBeforeTheDriverReadsIt) {
  const Outcome outcome = run({"count"});
  expect_refusal(outcome, "variable g_counter");
  EXPECT_EQ(outcome.out, "");
}

TEST_P(Globals, OneThatIsSetWhileASaveRunsIsRefusedAndNothingIsPublished) {
  expect_refusal(run({"meanwhile"}), "variable g_least");
  EXPECT_FALSE(std::filesystem::exists(folder_ / "out"));
}

TEST_P(Globals, LaterContextsCompareWithTheSameStart) {
  const Outcome outcome = run({"--least=90", "contexts"});
  expect_refusal(outcome, "variable g_least");
  EXPECT_EQ(outcome.out, "10\n10\n");
}

TEST_P(Globals, OneThatHasItsFirstValueAgainIsAccepted) { expect_output({"restore"}, "10\n"); }

TEST_P(Globals, TablesThatAreFilledOnFirstUseAreAccepted) {
  expect_output({"lazy"}, "10\n10\n");
  expect_output({"lazy", "first in the driver"}, "10\n10\n");
  expect_output({"static"}, "10\n10\n");
}

TEST_P(Globals, ABroadcastThatAStaticPointsIntoStaysInMemory) {
  expect_output({"broadcasts"}, "10\n10\n10\n10\n");
}

TEST_P(Globals, HeldLocksAndTheVariablesOfLibrariesAreAccepted) {
  expect_output({"locks"}, "10\n");
}

TEST_P(Globals, ThoseThatAreDeclaredPerProcessAreAccepted) { expect_output({"declared"}, "10\n"); }

// The launcher starts a program that is sent along in this way.
TEST_P(Globals, AProgramThatIsStartedThroughItsLoaderBehavesTheSame) {
  Dl_info loader{};
  ASSERT_NE(dladdr(reinterpret_cast<void*>(getauxval(AT_BASE)), &loader), 0);
  // LeakSanitizer would not know the loader, and would report what that keeps for itself.
  const Words program{"LSAN_OPTIONS=detect_leaks=0", loader.dli_fname, ISKRA_GLOBALS_JOB};
  EXPECT_EQ(run({"--least=90", "least"}, program).out, "10\n");
  expect_refusal(run({"count"}, program), "variable g_counter");
}

TEST_P(Globals, ASharedLibraryWithItsOwnCopyOfIskraChangesNoProcessesRole) {
  // The flag makes an executor that takes itself for a driver end, before it starts others.
  const Words program{"LD_PRELOAD=" ISKRA_SECOND_COPY, "ASAN_OPTIONS=verify_asan_link_order=0",
                      ISKRA_GLOBALS_JOB};
  EXPECT_EQ(run({"--once=made", "--least=90", "least"}, program).out, "10\n");
}

TEST_P(Globals, AStrippedProgramStillRunsAndGetsItsFlags) {
  ASSERT_EQ(Process({"/usr/bin/strip", "-o", folder_ / "stripped", ISKRA_GLOBALS_JOB}).wait().code,
            0);
  EXPECT_EQ(run({"--least=90", "least"}, {"./stripped"}).out, "10\n");
  EXPECT_EQ(run({"lazy"}, {"./stripped"}).out, "10\n10\n");
}

}  // namespace
}  // namespace iskra::test
