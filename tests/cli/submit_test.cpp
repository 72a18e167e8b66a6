// The `iskra` command and iskra::run, as a user at a shell meets them.
#include <fcntl.h>
#include <iskra/version.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "core/os/file.h"
#include "tests/cli/submitting.h"

namespace iskra::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr const char* kJob = ISKRA_SCRIPTED_JOB;

// It failed with one error, which is the last line, and which holds these parts.
void expect_refusal(const Outcome& outcome, const Lines& parts) {
  EXPECT_THAT(outcome.code, testing::AnyOf(1, 2)) << outcome.err;
  EXPECT_EQ(outcome.out, "");
  const std::size_t error = outcome.err.find("error: ");
  ASSERT_NE(error, std::string::npos) << outcome.err;
  const std::string message = outcome.err.substr(error);
  EXPECT_EQ(message.find('\n'), message.size() - 1) << outcome.err;
  EXPECT_THAT(message, says(parts));
}

using Command = Submitting;

TEST_F(Command, HelpAndVersionGoToStdout) {
  EXPECT_THAT(command({"--help"}).out, says({"submit", "--version"}));
  const Outcome help = command({"submit", "--help"});
  EXPECT_EQ(help.code, 0);
  EXPECT_THAT(help.out, says({"--master", "local-cluster[N,cores,MiB]", "--conf", "PROGRAM"}));
  const Outcome version = command({"--version"});
  EXPECT_EQ(version.code, 0);
  EXPECT_EQ(version.out, "iskra " + std::string(iskra::version()) + "\n");
}

TEST_F(Command, SettingsReachTheProgramAndTheLastOneWins) {
  const Outcome outcome = command({"submit", "--conf", "app.x=old", "--name", "n", "-c",
                                   "app.x=a=b,c", "--master=local[3]", kJob, "show"});
  EXPECT_EQ(outcome.out, "app.x=a=b,c\niskra.app.name=n\niskra.master=local[3]\n[show]\n4\n");
}

TEST_F(Command, ConfWinsOverAPropertiesFileUnderEitherSpelling) {
  write_file(in_,
             "iskra.task.maxFailures 2\nspark.network.timeout 90\nspark.master local[3]\n"
             "spark.driver.memory 4g\napp.x 1\nlog4j.rootLogger INFO\n");
  const Outcome outcome = command({"submit", "-c", "spark.task.maxFailures=5", "--properties-file",
                                   in_, "--num-executors=2", "--name=n", kJob, "show"});
  EXPECT_EQ(outcome.out,
            "app.x=1\niskra.app.name=n\niskra.master=local[3]\niskra.network.timeout=90s\n"
            "iskra.task.maxFailures=5\n[show]\n4\n");
  EXPECT_THAT(outcome.err, says({"ignoring \"log4j.rootLogger\""}));
}

TEST_F(Command, WhatOnlyAJvmOrPythonCouldUseIsRefused) {
  expect_refusal(command({"submit", "--class", "a.Main", "a.jar"}), {"--class", "JVM"});
  expect_refusal(command({"submit", "--jars=a.jar", "job.py"}), {"--jars", "JVM"});
  expect_refusal(command({"shell", "--packages", "a:b:1"}), {"--packages", "JVM"});
  expect_refusal(command({"submit", "--files", in_, kJob}), {"--files", ".py"});
  expect_refusal(command({"submit", "-c", "spark.io.encryption.enabled=true", kJob}),
                 {"unknown setting", "spark.io.encryption.enabled"});
}

TEST_F(Command, AllThatFollowsTheProgramIsItsOwn) {
  const Outcome outcome = submit(kThreads, {kJob, "show", "--master", "x", "--help", "--", "-c", "",
                                            "a b", "submit", "++", "--version"});
  EXPECT_EQ(outcome.code, 0) << outcome.err;
  EXPECT_THAT(outcome.out,
              says({"iskra.master=local[2]\n",
                    "[show][--master][x][--help][--][-c][][a b][submit][++][--version]\n"}));
}

TEST_F(Command, TwoDashesMayEndTheOptions) {
  const Outcome outcome = submit(kThreads, {"--", kJob, "show", "--help", "--"});
  EXPECT_THAT(outcome.out, HasSubstr("[show][--help][--]\n")) << outcome.err;
}

TEST_F(Command, AProgramRunsByItself) {
  const Outcome outcome = Process({kJob, "show"}, {{"TMPDIR", scratch_.path()}}).wait();
  EXPECT_EQ(outcome.out, "iskra.app.name=scripted_job\niskra.master=local[*]\n[show]\n4\n");
}

TEST_F(Command, TheExitCodeIsThePrograms) {
  EXPECT_EQ(submit(kProcesses, {kJob, "exit", "7"}).code, 7);
}

TEST_F(Command, MistakesAreNamedBeforeTheProgramRuns) {
  expect_refusal(submit("locl[2]", {kJob, "show"}), {"bad master \"locl[2]\"", "local[N]"});
  expect_refusal(submit(kThreads, {"--conf", "iskra.task.maxFailure=2", kJob, "show"}),
                 {"did you mean iskra.task.maxFailures?"});
  expect_refusal(submit(kThreads, {"--conf", "iskra.executor.memory=lots", kJob, "show"}),
                 {"\"lots\"", "iskra.executor.memory", "512m"});
  expect_refusal(submit(kThreads, {"--conf", "novalue", kJob, "show"}), {"KEY=VALUE"});
  expect_refusal(command({"submit", "--mastr", "local", kJob}), {"unknown option \"--mastr\""});
  expect_refusal(command({"submit"}), {"needs a program"});
  expect_refusal(command({"submit", "no-such-program"}), {"./no-such-program"});
  expect_refusal(command({"submit", write_file(in_, "text")}), {in_, "Permission denied"});
}

TEST_F(Command, AMistypedSubcommandIsNamed) {
  expect_refusal(command({"sumbit", kJob}), {"\"sumbit\"", "iskra --help"});
  expect_refusal(command({"submit", "--master"}), {"--master"});
}

TEST_F(Command, ProgressIsPlainLinesOffATerminal) {
  const Outcome outcome = submit(kProcesses, {kJob, "show"});
  EXPECT_THAT(outcome.err, says({"executor 1 joined", "stage 0 finished: 2 tasks"}));
  EXPECT_EQ(outcome.err.find_first_of("\r\x1b"), std::string::npos);
  EXPECT_EQ(submit(kProcesses, {"-c", "iskra.ui.showConsoleProgress=false", kJob, "show"}).err, "");
}

TEST_F(Command, AClosedOrFullStderrChangesNoOutcome) {
  const auto run = [&](const std::string& script) {
    return Process({"bash", "-c", script, kJob, example("sort"), in_, out_},
                   {{"TMPDIR", scratch_.path()},
                    {"ISKRA_CONF", R"({"iskra.task.trace": "true", "iskra.master": "local[4]",
                                       "iskra.hadoop.fs.local.block.size": "20k"})"}})
        .wait();
  };
  EXPECT_EQ(
      run(R"(seq 100000 299999 >"$2"; "$@" <&- >&- 2>&- && cat "$3"/part-* | cmp - "$2")").code, 0);
  EXPECT_EQ(run(R"("$0" throw 2>/dev/full)").code, 1);
}

TEST_F(Command, ProgressIsBarsOnATerminal) {
  const detail::Descriptor screen(posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK));
  ASSERT_EQ(unlockpt(screen.get()), 0);
  const detail::Descriptor terminal(open(ptsname(screen.get()), O_RDWR | O_NOCTTY));
  Process driver =
      start({"submit", "--master", kThreads, kJob, "hold", out_, folder_.path()}, terminal.get());
  std::string shown;
  const auto shows = [&](const std::string& text) {
    return eventually([&] {
      for (char byte = 0; read(screen.get(), &byte, 1) == 1;) shown += byte;
      return shown.find(text) != std::string::npos;
    });
  };
  ASSERT_TRUE(shows("(3 + 1) / 4]")) << shown;
  EXPECT_THAT(shown, says({"\r\x1b[K[Stage 0:", "===>"}));

  write_file(folder_ / "go", "");
  EXPECT_TRUE(shows("stage 0 finished")) << shown;
  EXPECT_EQ(driver.wait().out, "");
}

class OnMaster : public Submitting, public testing::WithParamInterface<const char*> {};
INSTANTIATE_TEST_SUITE_P(On, OnMaster, testing::Values(kThreads, kProcesses), [](const auto& each) {
  return each.index == 0 ? "Threads" : "Processes";
});

TEST_P(OnMaster, AMissingInputIsNamed) {
  expect_refusal(submit(GetParam(), {example("wordcount"), in_, out_}), {"does not exist", in_});
  EXPECT_THAT(names_in(folder_.path()), IsEmpty());
}

TEST_P(OnMaster, AMissingArgumentIsNamed) {
  expect_refusal(submit(GetParam(), {example("wordcount"), write_file(in_, "a")}),
                 {"wordcount needs at least 2 arguments"});
}

TEST_P(OnMaster, ExecutorsThatStillStartWhenTheProgramEndsSayNothing) {
  for (int run = 0; run < 40; ++run)
    expect_refusal(submit(GetParam(), {example("wordcount")}), {"wordcount needs at least"});
}

TEST_P(OnMaster, AnOutputThatExistsIsLeftAlone) {
  write_file(out_ + "/part-00000", "precious\n");
  expect_refusal(submit(GetParam(), {example("wordcount"), write_file(in_, "a"), out_}),
                 {out_, "already exists"});
  EXPECT_THAT(files_under(folder_.path()), ElementsAre(in_, out_ + "/part-00000"));
  EXPECT_THAT(saved_lines(out_), ElementsAre("precious"));
}

TEST_P(OnMaster, AnExceptionInATaskIsNamedAndLeavesNoOutput) {
  expect_refusal(submit(GetParam(), {kJob, "fail", out_}),
                 {"stage 0", "scripted_job.cpp:", "partition 3", "three is too many"});
  EXPECT_THAT(names_in(folder_.path()), IsEmpty());
}

TEST_P(OnMaster, ABadLineIsQuoted) {
  expect_refusal(submit(GetParam(), {example("groupby"), write_file(in_, "1\t2\n1\tx\n"), out_}),
                 {"\"x\" is not an integer"});
  EXPECT_THAT(names_in(folder_.path()), ElementsAre("in"));
}

TEST_P(OnMaster, AnExceptionInTheDriverIsNamed) {
  expect_refusal(submit(GetParam(), {kJob, "abandon", out_, folder_.path()}),
                 {"the driver gives up"});
  expect_refusal(submit(GetParam(), {kJob, "throw"}), {"the driver gives up"});
}

TEST_P(OnMaster, AScratchFolderThatCannotBeMadeIsNamed) {
  const std::string setting = "iskra.local.dir=" + write_file(in_, "a file");
  expect_refusal(submit(GetParam(), {"-c", setting, kJob, "show"}), {in_, "iskra.local.dir"});
}

TEST_P(OnMaster, CtrlCAndSigtermCleanUpEvenAroundAStuckTask) {
  for (const int signal : {SIGINT, SIGTERM}) {
    const TempFolder marks;
    Process driver = start({"submit", "--master", GetParam(), kJob, "hold", out_, marks.path()});
    ASSERT_TRUE(eventually([&] { return std::filesystem::exists(marks / "holding"); }));
    EXPECT_THAT(names_in(scratch_.path()), Not(IsEmpty()));
    EXPECT_FALSE(std::filesystem::exists(out_));

    driver.signal(signal);
    const Outcome outcome = driver.wait();
    EXPECT_EQ(outcome.code, 128 + signal);
    EXPECT_THAT(outcome.err, HasSubstr("is stopping"));
    EXPECT_THAT(names_in(folder_.path()), IsEmpty());
  }
}

TEST_F(Command, ExecutorsOfAKilledDriverEndAndRemoveTheirScratch) {
  Process driver = start({"submit", "--master", kProcesses, kJob, "hold", out_, folder_.path()});
  ASSERT_TRUE(eventually([&] { return std::filesystem::exists(folder_ / "holding"); }));
  EXPECT_EQ(processes_with(scratch_.path()).size(), 2U);

  driver.signal(SIGKILL);
  EXPECT_EQ(driver.wait().code, 128 + SIGKILL);
  EXPECT_TRUE(eventually([&] { return processes_with(scratch_.path()).empty(); }));
  EXPECT_FALSE(std::filesystem::exists(out_));
}

}  // namespace
}  // namespace iskra::test
