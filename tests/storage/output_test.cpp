// What Iskra writes to keep: committed outputs and checkpoint files.
#include <iskra/detail/engine/batch.h>
#include <iskra/error.h>
#include <sys/stat.h>
#include <unistd.h>

#include <barrier>
#include <filesystem>
#include <future>

#include "storage/formats/checkpoint_file.h"
#include "storage/fs/file_system.h"
#include "tests/support/files.h"
#include "tests/support/matchers.h"

namespace iskra::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

namespace fs = std::filesystem;
constexpr auto kSync = detail::Sync::kOn;

class Commit : public testing::Test {
 protected:
  // Two attempts have written the first partition, and one the second.
  [[nodiscard]] std::unique_ptr<detail::StagedOutput> staged(SaveMode mode) const {
    auto output = detail::local_file_system().stage_output(out_, mode, kSync, {});
    for (const std::string name : {"loser", "winner", "second"}) {
      const auto file = detail::local_file_system().create(output->staging_folder() + "/" + name);
      file->write(name + "\n");
      file->close();
    }
    return output;
  }

  TempFolder folder_;
  const std::string out_ = folder_ / "out";
  const std::vector<detail::StagedPart> parts_{{"winner", detail::part_name(0)},
                                               {"second", detail::part_name(1)}};
};

TEST_F(Commit, ShowsExactlyTheChosenPartsAtOnce) {
  auto output = staged(SaveMode::kErrorIfExists);
  EXPECT_THAT(detail::local_file_system().list(folder_.path()), IsEmpty());
  output->commit(parts_);
  output.reset();
  EXPECT_THAT(names_in(folder_.path()), ElementsAre("out"));
  EXPECT_THAT(names_in(out_), ElementsAre("_SUCCESS", "part-00000", "part-00001"));
  EXPECT_THAT(saved_lines(out_), ElementsAre("winner", "second"));
}

TEST_F(Commit, AnAbandonedOutputLeavesNothing) {
  staged(SaveMode::kErrorIfExists).reset();
  EXPECT_THAT(names_in(folder_.path()), IsEmpty());
}

TEST_F(Commit, RefusesWhateverIsInItsPlace) {
  const auto refusal = [&] {
    return thrown<IoError>([&] { (void)staged(SaveMode::kErrorIfExists); });
  };
  std::filesystem::create_directory(out_);
  EXPECT_THAT(refusal(), says({out_, "already exists"}));
  std::filesystem::remove(out_);
  std::filesystem::create_symlink("nowhere", out_);
  EXPECT_THAT(refusal(), says({out_, "already exists"}));
  EXPECT_THAT(names_in(folder_.path()), ElementsAre("out"));
}

TEST_F(Commit, RefusesAnOutputThatAppearedMeanwhile) {
  const auto output = staged(SaveMode::kErrorIfExists);
  write_file(out_ + "/part-00000", "theirs\n");
  EXPECT_THAT(thrown<IoError>([&] { output->commit(parts_); }), says({"already exists"}));
  EXPECT_THAT(saved_lines(out_), ElementsAre("theirs"));
}

TEST_F(Commit, OverwritesOnlyOnceTheNewOutputIsWhole) {
  write_file(out_ + "/part-00007", "old\n");
  EXPECT_THAT(thrown<IoError>([&] { staged(SaveMode::kOverwrite)->commit({{"gone", "part"}}); }),
              says({"gone"}));
  EXPECT_THAT(saved_lines(out_), ElementsAre("old"));

  staged(SaveMode::kOverwrite)->commit(parts_);
  EXPECT_THAT(saved_lines(out_), ElementsAre("winner", "second"));
  EXPECT_THAT(names_in(folder_.path()), ElementsAre("out"));
}

TEST_F(Commit, OverwritesTheTargetOfALinkAndKeepsTheLink) {
  fs::create_symlink("middle", out_);
  fs::create_symlink("volume/data/", folder_ / "middle");
  for (int turn = 0; turn < 2; ++turn) {  // The target is missing at first.
    staged(SaveMode::kOverwrite)->commit(parts_);
    EXPECT_TRUE(fs::is_symlink(out_) && fs::is_symlink(folder_ / "middle"));
    EXPECT_THAT(saved_lines(folder_ / "volume/data"), ElementsAre("winner", "second"));
    write_file(folder_ / "volume/data/part-00007", "old\n");
  }
  EXPECT_THAT(names_in(folder_ / "volume"), ElementsAre("data"));
}

TEST_F(Commit, KeepsWhoMayReadTheFolderEvenWhileItIsWritten) {
  const auto access_of = [](const std::string& path) {
    struct stat status{};
    EXPECT_EQ(stat(path.c_str(), &status), 0);
    return std::tuple(status.st_mode, status.st_uid, status.st_gid);
  };
  fs::create_directory(out_);
  ASSERT_TRUE(geteuid() != 0 || chown(out_.c_str(), 1234, 5678) == 0);
  for (const mode_t mode : {0700, 02770, 01777}) {
    ASSERT_EQ(chmod(out_.c_str(), mode), 0);
    const auto before = access_of(out_);
    const auto output = staged(SaveMode::kOverwrite);
    EXPECT_EQ(access_of(output->staging_folder()), before);
    output->commit(parts_);
    EXPECT_EQ(access_of(out_), before);
  }
}

TEST_F(Commit, OfOverwritesThatOverlapExactlyOneSucceeds) {
  constexpr int kRivals = 2;
  for (int turn = 0; turn < 40; ++turn) {
    if (turn % 4 == 0) fs::remove_all(out_);
    std::barrier all_staged(kRivals);
    const auto save = [&](int rival) {
      const auto output = staged(SaveMode::kOverwrite);
      all_staged.arrive_and_wait();
      try {
        output->commit({{"winner", detail::part_name(rival)}});
        return true;
      } catch (const IoError& error) {
        EXPECT_THAT(error.what(), says({out_, "another job"}));
        return false;
      }
    };
    auto second = std::async(std::launch::async, save, 1);
    const bool first_won = save(0);
    ASSERT_NE(first_won, second.get());
    EXPECT_THAT(names_in(out_), ElementsAre("_SUCCESS", detail::part_name(first_won ? 0 : 1)));
  }
}

TEST_F(Commit, OverwritesNeitherAFileNorWhereTheProgramRuns) {
  write_file(out_, "a file");
  EXPECT_THAT(thrown<IoError>([&] { (void)staged(SaveMode::kOverwrite); }),
              says({out_, "is a file"}));

  const std::filesystem::path before = std::filesystem::current_path();
  write_file(folder_ / "a/b/kept", "");
  std::filesystem::current_path(folder_ / "a/b");
  const detail::FileSystem& files = detail::local_file_system();
  for (const char* path : {".", "..", "../b/"}) {
    EXPECT_THAT(thrown<IoError>([&] {
                  (void)files.stage_output(files.resolve(path), SaveMode::kOverwrite, kSync, {});
                }),
                says({"running in it"}));
  }
  std::filesystem::current_path(before);
}

TEST_F(Commit, AParentThatIsAFileIsNamed) {
  write_file(out_, "a file");
  EXPECT_THAT(thrown<IoError>([&] {
                (void)detail::local_file_system().stage_output(out_ + "/sub", SaveMode::kOverwrite,
                                                               kSync, {});
              }),
              says({"cannot write sub into " + out_}));
  EXPECT_EQ(read_file(out_), "a file");
}

using Frames = std::vector<std::string>;

class GivenFrames final : public detail::Stream {
 public:
  explicit GivenFrames(Frames frames) : frames_(std::move(frames)) {}

  detail::RawBatch next() override {
    return given_ < frames_.size() ? detail::as_frame(frames_[given_++]) : detail::RawBatch{};
  }

 private:
  Frames frames_;
  std::size_t given_ = 0;
};

Frames frames_in(const std::string& path) {
  Frames frames;
  const detail::StreamPtr stream = detail::read_checkpoint_file(path);
  for (auto frame = stream->next(); frame.size != 0; frame = stream->next()) {
    frames.emplace_back(detail::as_text(frame));
  }
  return frames;
}

// Written by the first release, and never to be written again: later ones must read it.
constexpr const char* kSample = ISKRA_SAMPLES "/checkpoint-v1";

// The second is stored compressed.
Frames sample_frames() { return {"first", std::string(2000, 'z'), "last"}; }

TEST(CheckpointFile, FormatVersion1StaysReadable) {
  EXPECT_EQ(frames_in(kSample), sample_frames());
}

TEST(CheckpointFile, GivesBackItsFrames) {
  for (const Frames& frames : {sample_frames(), Frames()}) {
    const TempFolder folder;
    detail::write_checkpoint_file(std::make_unique<GivenFrames>(frames),
                                  *detail::local_file_system().create(folder / "part"));
    EXPECT_EQ(frames_in(folder / "part"), frames);
  }
}

TEST(CheckpointFile, EveryFlippedBitAndEveryCutIsAnErrorThatNamesTheFile) {
  const TempFolder folder;
  const auto expect_refusal = [path = folder / "part"](const std::string& bytes) {
    EXPECT_THAT(thrown<IoError>([&] { frames_in(write_file(path, bytes)); }), says({path}));
  };
  const std::string whole = read_file(kSample);
  for (std::size_t bit = 0; bit < 8 * whole.size(); ++bit) {
    SCOPED_TRACE("bit " + std::to_string(bit));
    std::string damaged = whole;
    damaged[bit / 8] ^= static_cast<char>(1 << bit % 8);
    expect_refusal(damaged);
    if (bit % 8 == 0) expect_refusal(whole.substr(0, bit / 8));
  }
  expect_refusal(whole + "more");
}

TEST(CheckpointFile, ALaterVersionIsNamed) {
  const TempFolder folder;
  const std::string path = write_file(folder / "part", read_file(kSample).replace(8, 1, "\x02"));
  EXPECT_THAT(thrown<IoError>([&] { frames_in(path); }), says({"version 2", "later Iskra"}));
}

}  // namespace
}  // namespace iskra::test
