// The real launcher, getting a program in both ways: as a driver's, and as an executor's.
#include <elf.h>
#include <fmt/core.h>
#include <iskra/error.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "core/net/http_client.h"
#include "kube/contract.h"
#include "launcher/executable.h"
#include "launcher/source.h"
#include "tests/support/matchers.h"
#include "tests/support/process.h"

namespace iskra::detail {
namespace {

namespace fs = std::filesystem;
using test::Outcome;
using test::Process;
using test::read_file;
using test::says;
using test::thrown;
using test::write_file;

constexpr const char* kLoopback = "127.0.0.1";

class LauncherTest : public testing::Test {
 protected:
  void SetUp() override {
    fs::create_directory(folder_ / "built");
    fs::copy(ISKRA_GREETING, library_);
    // What follows the end of an ELF file is not loaded, and makes this one three pieces.
    write_file(program_, read_file(ISKRA_GREETER) + std::string(2 * kPieceBytes, 'x'));
    fs::permissions(program_, fs::perms::owner_all);
    setenv("LD_LIBRARY_PATH", (folder_ / "built").c_str(), 1);
    manifest_ = describe_program(program_);
  }

  // From here on the program and its library are, as in a pod, not at their paths.
  void pack() {
    source_ = std::make_shared<BundleSource>(manifest_.to_text());
    fs::remove_all(folder_ / "built");
  }

  Process launch(std::map<std::string, std::string> variables) {
    variables.insert({{kube::kUploadSha256Variable, source_->id()},
                      {kube::kScratchVariable, scratch_.path()},
                      {kube::kProgramVariable, "greeter"}});
    return Process({ISKRA_LAUNCHER, "--help", "a b"}, variables);
  }

  Outcome run_as_executor(const std::string& secret = "sesame", const char* host = kLoopback) {
    const auto driver = serve_bundle(source_, host, "sesame");
    return launch({{kSourceHostVariable, host},
                   {kSourcePortVariable, std::to_string(driver->port())},
                   {kSecretFileVariable, write_file(folder_ / "secret", secret)}})
        .wait();
  }

  // The port is fixed, so each test's launcher has an address of its own on the loopback network.
  Process start_as_driver() { return launch({{kube::kPodIpVariable, address_}}); }

  HttpResponse post(const std::string& body) {
    const auto client =
        make_http_client(fmt::format("http://{}:{}", address_, kube::kUploadPort), "");
    HttpResponse response;
    EXPECT_TRUE(test::eventually([&] {
      try {
        response = client->send({.method = "POST", .target = kPiecesPath, .body = body});
        return true;
      } catch (const IoError&) {
        return false;  // It does not listen yet.
      }
    }));
    return response;
  }

  std::string refusal_to_send(const std::string& bytes) {
    return thrown<UsageError>([&] { describe_program(write_file(program_, bytes)); });
  }

  test::TempFolder folder_;
  test::TempFolder scratch_;
  const std::string program_ = folder_ / "built/greeter";
  const std::string library_ = folder_ / "built/libgreeting.so";
  const std::string address_ =
      fmt::format("127.{}.{}.{}", 1 + (getpid() >> 16), (getpid() >> 8) & 255, getpid() & 255);
  Manifest manifest_;
  std::shared_ptr<BundleSource> source_;
};

TEST_F(LauncherTest, AnExecutorGetsTheProgramAndItsLibraryFromItsDriver) {
  pack();
  const Outcome outcome = run_as_executor();
  EXPECT_EQ(outcome.out, "hello[--help][a b]") << outcome.err;
  EXPECT_EQ(outcome.code, 7);
}

TEST_F(LauncherTest, TheDriverMayHaveAnIpv6Address) {
  if (!fs::exists("/proc/net/if_inet6")) GTEST_SKIP() << "this system has no IPv6";
  pack();
  EXPECT_EQ(run_as_executor("sesame", "::1").out, "hello[--help][a b]");
}

TEST_F(LauncherTest, FilesWithoutAProgramArriveAndTheImagesProgramRuns) {
  manifest_ = describe_files({{"0-data", write_file(folder_ / "built/data", "rows")},
                              {"1-empty", write_file(folder_ / "built/empty", "")}});
  pack();
  const std::string program =
      write_file(folder_ / "show", "#!/bin/sh\ncat \"$ISKRA_BUNDLE\"/files/*; echo \" $2\"");
  fs::permissions(program, fs::perms::owner_all);
  Process launcher = launch({{kube::kPodIpVariable, address_}, {kube::kProgramVariable, program}});
  for (std::string wanted = source_->id(); !wanted.empty();) {
    wanted = post(source_->piece(wanted)).body;
  }
  EXPECT_EQ(launcher.wait().out, "rows a b\n");
}

TEST_F(LauncherTest, ALaterDriverRunsTheKeptProgramAndAsksOnlyForWhatIsDamaged) {
  pack();
  const std::string kept = folder_ / "resume/program";
  const auto start = [&] {
    return launch({{kube::kPodIpVariable, address_}, {kube::kUploadFolderVariable, kept}});
  };
  Process first = start();
  for (std::string wanted = source_->id(); !wanted.empty();)
    wanted = post(source_->piece(wanted)).body;
  EXPECT_EQ(first.wait().out, "hello[--help][a b]");
  EXPECT_EQ(start().wait().out, "hello[--help][a b]");

  const std::string damaged = manifest_.files.front().pieces.at(1);
  write_file(kept + "/" + damaged, "another program");
  Process third = start();
  std::string wanted = post(source_->manifest()).body;
  EXPECT_EQ(wanted, damaged);
  while (!wanted.empty()) wanted = post(source_->piece(wanted)).body;
  EXPECT_EQ(third.wait().out, "hello[--help][a b]");
}

TEST_F(LauncherTest, AProgramThatCannotBeKeptStillRuns) {
  pack();
  Process launcher = launch({{kube::kPodIpVariable, address_},
                             {kube::kUploadFolderVariable, write_file(folder_ / "file", "")}});
  for (std::string wanted = source_->id(); !wanted.empty();)
    wanted = post(source_->piece(wanted)).body;
  const Outcome outcome = launcher.wait();
  EXPECT_EQ(outcome.out, "hello[--help][a b]");
  EXPECT_THAT(outcome.err, says({"cannot be kept"}));
}

TEST_F(LauncherTest, AProgramRunsWithTheLoaderAndTheSystemLibrariesThatCameWithIt) {
  pack();
  Manifest foreign = manifest_;
  for (BundleFile& file : foreign.files) file.path = "/on/another/system";
  Process launcher = launch(
      {{kube::kPodIpVariable, address_}, {kube::kUploadSha256Variable, sha256(foreign.to_text())}});
  std::string wanted = post(foreign.to_text()).body;
  while (!wanted.empty()) wanted = post(source_->piece(wanted)).body;
  EXPECT_EQ(launcher.wait().out, "hello[--help][a b]");
  const std::string files = scratch_ / test::names_in(scratch_.path()).at(0) + kFilesName;
  EXPECT_TRUE(fs::is_regular_file(fs::symlink_status(files + "/libc.so.6")));
  EXPECT_TRUE(fs::is_regular_file(fs::symlink_status(files + "/" + manifest_.loader)));
}

TEST_F(LauncherTest, ADriverAsksOnlyForWhatItLacksAndIgnoresOtherBytes) {
  pack();
  Process launcher = start_as_driver();
  int pieces = 0;
  for (std::string wanted = source_->id(); !wanted.empty(); ++pieces) {
    ASSERT_EQ(post("something else").body, wanted);
    wanted = post(source_->piece(wanted)).body;
  }
  EXPECT_EQ(pieces, 5);  // The manifest, three of the program, and its library.
  EXPECT_EQ(launcher.wait().out, "hello[--help][a b]");

  const auto left = BundleSource::left_in(scratch_ / test::names_in(scratch_.path()).at(0));
  EXPECT_EQ(left.id(), source_->id());
  for (const BundleFile& file : manifest_.files) {
    EXPECT_EQ(sha256(left.piece(file.pieces.back())), file.pieces.back());
  }
}

TEST_F(LauncherTest, AProgramForAnotherProcessorIsRefusedWithTheReason) {
  manifest_.machine = "riscv64";
  pack();
  Process launcher = start_as_driver();
  EXPECT_EQ(post(source_->manifest()).status, 422);
  const Outcome outcome = launcher.wait();
  EXPECT_EQ(outcome.code, 126);
  EXPECT_THAT(outcome.err, says({"cannot start greeter", "built for riscv64", own_machine()}));
}

TEST_F(LauncherTest, AManifestCannotNameAFileOutsideItsFolder) {
  manifest_.files.front().name = "../escaped";
  EXPECT_THAT(thrown<ConfigError>([&] { Manifest::parse(manifest_.to_text()); }),
              says({"../escaped"}));
}

TEST_F(LauncherTest, TheDriverServesNoOneWithoutTheSecret) {
  pack();
  const Outcome outcome = run_as_executor("wrong");
  EXPECT_EQ(outcome.code, 126);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, says({"cannot reach the driver"}));
}

TEST_F(LauncherTest, AFileThatIsOverwrittenMeanwhileIsNotSent) {
  const BundleSource source(manifest_.to_text());
  std::ofstream(program_) << "rebuilt";
  EXPECT_THAT(thrown<IoError>([&] { (void)source.piece(manifest_.files[0].pieces[0]); }),
              says({program_, "has changed"}));
}

TEST_F(LauncherTest, WhatCannotBeSentIsRefusedWithTheReason) {
  const std::string whole = read_file(ISKRA_GREETER);
  std::string foreign = whole;
  foreign[offsetof(Elf64_Ehdr, e_machine)] = static_cast<char>(EM_RISCV);
  EXPECT_THAT(refusal_to_send("#!/bin/sh\n"), says({program_, "a script", "local:"}));
  EXPECT_THAT(refusal_to_send(""), says({"not a 64-bit Linux executable"}));
  EXPECT_THAT(refusal_to_send(whole.substr(0, 2000)), says({"cut short"}));
  EXPECT_THAT(refusal_to_send(foreign), says({"is built for", "cannot find its libraries"}));
  fs::remove(library_);
  EXPECT_THAT(refusal_to_send(whole), says({"does not load here", "libgreeting.so"}));
}

}  // namespace
}  // namespace iskra::detail
