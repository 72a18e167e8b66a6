// Scratch folders that are removed under an application, and those that killed processes leave.
#include <gmock/gmock.h>

#include "core/os/scratch_space.h"
#include "tests/runtime/faults.h"

namespace iskra::test {
namespace {

namespace fs = std::filesystem;
using detail::ScratchSpace;
using testing::ElementsAre;
using testing::IsEmpty;

struct Scratch : testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(On, Scratch, testing::Values("local[2]", kProcesses),
                         [](const auto& each) {
                           return each.index == 0 ? "Threads" : "Processes";
                         });

TEST_P(Scratch, JobsGoOnEachTimeThatTheFolderIsRemoved) {
  const TempFolder folder;
  Context context = quiet_context(GetParam(), Conf().set("iskra.local.dir", folder / "scratch"));
  const auto cached =
      context.range(0, 20'000, 1, 4).repartition(3).persist(StorageLevel::kDiskOnly);
  const auto rows = cached.repartition(5).repartition(2);
  const Numbers expected = rows.collect();
  for (int round = 0; round < 5; ++round) {
    fs::remove_all(folder / "scratch");
    EXPECT_EQ(rows.collect(), expected);
    EXPECT_EQ(sorted(cached.collect()), first_numbers(20'000));
  }
  // The new folders are in use as the first ones were.
  const std::vector<std::string> files = files_under(folder.path());
  detail::remove_abandoned_scratch(folder / "scratch");
  EXPECT_EQ(files_under(folder.path()), files);
  context.stop();
  EXPECT_THAT(files_under(folder.path()), IsEmpty());
}

TEST_P(Scratch, TheNextRunRemovesWhatAKilledDriverLeftAndNothingElse) {
  const TempFolder scratch;
  const auto start = [&](const TempFolder& marks) {
    const std::string conf = R"({"iskra.local.dir": ")" + scratch.path() + "\"}";
    auto job = std::make_unique<Process>(
        std::vector<std::string>{ISKRA_OTHER_PROGRAM, "hold", marks / "out", marks.path()},
        std::map<std::string, std::string>{{"ISKRA_CONF", conf}});
    EXPECT_TRUE(eventually([&] { return fs::exists(marks / "holding"); }));
    return job;
  };
  const std::array<TempFolder, 3> others;
  write_file(scratch / "iskra-backup/kept", "a user's");
  fs::create_directory_symlink(others[2].path(),
                               scratch / "iskra-scratch-00000000-0123456789abcdef");
  write_file(others[2] / "kept", "a user's");
  const auto living = start(others[0]);
  const std::vector<std::string> before = names_in(scratch.path());
  const auto killed = start(others[1]);
  killed->signal(SIGKILL);
  killed->wait();
  ASSERT_EQ(names_in(scratch.path()).size(), before.size() + 1);

  quiet_context(GetParam(), Conf().set("iskra.local.dir", scratch.path())).stop();
  EXPECT_EQ(names_in(scratch.path()), before);
  EXPECT_THAT(names_in(others[2].path()), ElementsAre("kept"));
}

TEST(SharedVolume, JobsGoOnAfterTheApplicationsFolderIsRemoved) {
  const TempFolder volume;
  const Context context =
      quiet_context(kProcesses, Conf().set("iskra.shuffle.sharedDir", volume.path()));
  const auto rows = context.range(0, 1000, 1, 4).repartition(3);
  const Numbers expected = rows.collect();
  fs::remove_all(volume / names_in(volume.path()).at(0));
  EXPECT_EQ(rows.collect(), expected);
}

TEST(ScratchSpaces, AreMadeAgainPrivatelyButNotThroughALinkOrAfterTheirEnd) {
  const TempFolder parent;
  const TempFolder elsewhere;
  ScratchSpace space(parent.path());
  fs::remove(space.path());
  space.restore();
  EXPECT_EQ(fs::status(space.path()).permissions(), fs::perms::owner_all);

  fs::remove(space.path());
  fs::create_directory_symlink(elsewhere.path(), space.path());
  EXPECT_THAT(thrown<IoError>([&] { space.restore(); }), says({"iskra.local.dir"}));

  space.remove();
  space.restore();
  EXPECT_THAT(names_in(parent.path()), IsEmpty());
}

}  // namespace
}  // namespace iskra::test
