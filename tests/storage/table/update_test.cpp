// SaveMode::kAppend and SaveMode::kOverwritePartitions on a disk. disk_test.py and update_checks.py
// cut their commits off.
#include <thread>

#include "storage/commit/commit_record.h"
#include "storage/commit/table_update.h"
#include "tests/storage/table/tables.h"

namespace iskra::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr SaveMode kAppend = SaveMode::kAppend;
constexpr SaveMode kOverwritePartitions = SaveMode::kOverwritePartitions;

class Updates : public Tables {
 protected:
  Sales old_{{1, "a", january(1)}, {2, "b", january(1)}, {3, "a", january(2)}};
  Sale new_{4, "a", january(1)};
};
ISKRA_IN_EACH_FORMAT(Updates);

TEST_P(Updates, AnAppendAddsFilesToATableThatNeedNotExist) {
  for (const Names& by : {Names{}, Names{"day", "shop"}}) {
    const std::string path = fresh() + "/deep";
    save(old_, path, by, kAppend);
    const std::size_t before = files_in(path).size();
    save(Sales{new_}, path, by, kAppend);
    save(Sales{}, path, by, kAppend);
    EXPECT_THAT(read(path), ElementsAre(old_[0], old_[1], old_[2], new_));
    EXPECT_EQ(files_in(path).size(), before + 1);
    EXPECT_THAT(names_in(path), testing::Not(testing::Contains("_iskra_updates")));
  }
}

TEST_P(Updates, OnlyThePartitionsThatWereWrittenAreReplaced) {
  save(old_, out_, {"day", "shop"});
  save(Sales{new_}, out_, {"day", "shop"}, kOverwritePartitions);
  save(Sales{}, out_, {"day", "shop"}, kOverwritePartitions);
  EXPECT_THAT(read(out_), ElementsAre(old_[1], old_[2], new_));
}

TEST_P(Updates, APartitionIsReplacedHoweverItsFolderIsSpelt) {
  save(old_, out_, {"id", "shop"});
  std::filesystem::rename(out_ + "/id=1/shop=a", out_ + "/id=1/shop=%61");
  std::filesystem::rename(out_ + "/id=1", out_ + "/ID=001");
  const Sale later{1, "a", january(9)};
  save(Sales{later}, out_, {"id", "shop"}, kOverwritePartitions);
  EXPECT_THAT(read(out_), ElementsAre(later, old_[1], old_[2]));
  EXPECT_THAT(names_in(out_), ElementsAre("_SUCCESS", "id=1", "id=2", "id=3"));
}

TEST_P(Updates, AJobMayReplaceThePartitionsThatItReadsOnlyIfItReadsAllOfThem) {
  save(ctx_.parallelize(old_, 3), out_, {"day"});
  const auto renamed = [](Sale sale) {
    sale.shop = "z";
    return sale;
  };
  EXPECT_THAT(thrown<IoError>([&] {
                save(table(out_ + "/*/part-00000*").map(renamed), out_, {"day"},
                     kOverwritePartitions);
              }),
              says({"part-00001", "does not read"}));
  const Where first_day{column("day") == january(1)};
  EXPECT_THAT(
      thrown<IoError>([&] { save(table(out_, first_day), out_, {"day"}, SaveMode::kOverwrite); }),
      says({"day=2026-01-02", "does not read"}));
  EXPECT_EQ(read(out_), old_);
  save(table(out_, first_day).map(renamed), out_, {"day"}, kOverwritePartitions);
  EXPECT_THAT(read(out_), ElementsAre(renamed(old_[0]), renamed(old_[1]), old_[2]));
}

TEST_P(Updates, AJobThatFailsLeavesTheTableAsItWas) {
  const auto failing = ctx_.parallelize(old_, 3).map(
      [](const Sale& sale) { return sale.id < 3 ? sale : throw Error("a bad row"); });
  for (const SaveMode mode : {kAppend, kOverwritePartitions}) {
    EXPECT_THAT(thrown<JobError>([&] { save(failing, out_, {"day"}, mode); }), says({"a bad row"}));
    EXPECT_THAT(names_in(folder_.path()), IsEmpty());
  }
  save(old_, out_, {"day"});
  const Names before = files_in(out_);
  EXPECT_THAT(thrown<JobError>([&] { save(failing, out_, {"day"}, kOverwritePartitions); }),
              says({"a bad row"}));
  EXPECT_EQ(files_in(out_), before);
}

TEST_P(Updates, FilesThatWouldNotFitTheTableAreRefused) {
  save(old_, out_, {"day"});
  for (const Names& by : {Names{}, Names{"shop"}, Names{"day", "shop"}}) {
    EXPECT_THAT(thrown<IoError>([&] { save(old_, out_, by, kAppend); }),
                says({out_, "partition_by"}));
  }
  EXPECT_THAT(thrown<UsageError>([&] { save(old_, out_, {}, kOverwritePartitions); }),
              says({"partition_by"}));
  const std::string other = GetParam() == "csv" ? "json" : "csv";
  write_file(folder_ / ("other/old." + other), "");
  EXPECT_THAT(thrown<IoError>([&] { save(old_, folder_ / "other", {}, kAppend); }),
              says({"old." + other}));
  EXPECT_THAT(
      thrown<IoError>([&] { ctx_.range(0, 1).save_as_text_file(folder_ / "other", kAppend); }),
      says({"another format"}));
  EXPECT_EQ(read(out_), old_);
}

TEST_P(Updates, AppendsThatOverlapAllSucceedAndAReaderSeesEachWholeOrNotAtAll) {
  constexpr std::size_t kWriters = 3;
  constexpr std::size_t kRounds = 8;
  save(old_, out_, {"day", "shop"});
  std::atomic<std::size_t> running = kWriters;
  std::vector<std::jthread> writers;
  writers.reserve(kWriters);
  for (std::size_t writer = 0; writer < kWriters; ++writer) {
    writers.emplace_back([&] {
      for (std::size_t round = 0; round < kRounds; ++round) {
        EXPECT_NO_THROW(save(old_, out_, {"day", "shop"}, kAppend));
      }
      --running;
    });
  }
  while (running > 0) {
    try {
      EXPECT_EQ(table(out_).count() % old_.size(), 0U);
    } catch (const IoError& error) {
      EXPECT_THAT(error.what(),
                  testing::AnyOf(says({"has begun to commit"}), says({"has changed each time"})));
    }
  }
  EXPECT_EQ(table(out_).count(), old_.size() * (1 + kWriters * kRounds));
}

TEST_P(Updates, AnOverwriteDoesNotRemoveAnAppendThatItHasNotSeen) {
  save(old_, out_);
  const Rdd<Sale> before = table(out_);
  save(Sales{new_}, out_, {}, kAppend);
  EXPECT_THAT(thrown<IoError>([&] { save(before, out_, {}, SaveMode::kOverwrite); }),
              says({"does not read"}));
  const auto overwrite =
      detail::local_file_system().stage_output(out_, SaveMode::kOverwrite, detail::Sync::kOff, {});
  save(Sales{new_}, out_, {}, kAppend);
  EXPECT_THAT(thrown<IoError>([&] { overwrite->commit({}); }), says({"another job has saved"}));
  EXPECT_EQ(table(out_).count(), 5);
}

// A commit was to replace two files by two others, and any of the four may be missing by now.
TEST(CutOffUpdates, NoPartitionLosesItsLastFileOrKeepsTwo) {
  const Names files{"d=1/old", "d=2/old", "d=1/new", "d=2/new"};
  const detail::CommitRecord record{
      "t", kAppend, {{"s1", files[2]}, {"s2", files[3]}}, {files[0], files[1]}};
  for (unsigned present = 0; present < 16; ++present) {
    SCOPED_TRACE(present);
    const TempFolder table;
    write_file(table / "_iskra_updates/t/_commit.json", record.text());
    for (std::size_t i = 0; i < files.size(); ++i) {
      if ((present >> i & 1) != 0) write_file(table / files[i], "");
    }
    const Names before = files_under(table.path());
    try {
      detail::resolve_updates(detail::local_file_system(), table.path());
    } catch (const IoError& error) {
      EXPECT_THAT(error.what(), says({"neither finished nor undone"}));
      EXPECT_THAT(files_under(table.path()), testing::IsSupersetOf(before));
      continue;
    }
    EXPECT_EQ(files_under(table / "d=1").size(), (present & 0b0101) != 0 ? 1U : 0U);
    EXPECT_EQ(files_under(table / "d=2").size(), (present & 0b1010) != 0 ? 1U : 0U);
  }
}

TEST_P(Updates, NoSaveGoesIntoATableThatHasALog) {
  for (const std::string log : {"_delta_log", "_spark_metadata"}) {
    const std::string path = fresh();
    write_file(path + "/" + log + "/0", "");
    for (const SaveMode mode :
         {SaveMode::kErrorIfExists, SaveMode::kOverwrite, kAppend, kOverwritePartitions}) {
      for (const std::string& inner : Names{"", "/day=1", "/new/deep", "/" + log}) {
        EXPECT_THAT(thrown<IoError>([&] { save(old_, path + inner, {"shop"}, mode); }),
                    says({path, log}));
      }
    }
    const std::string link = fresh();
    std::filesystem::create_directory(path + "/day=2");
    std::filesystem::create_directory_symlink(path + "/day=2", link);
    for (const std::string& linked : {link, link + "/new/deep"}) {
      EXPECT_THAT(thrown<IoError>([&] { save(old_, linked, {}, kAppend); }), says({path, log}));
    }
    EXPECT_THAT(files_in(path), ElementsAre(log + "/0"));
  }
}

TEST(TextUpdates, AnyFormatCanBeAppendedTo) {
  const TempFolder folder;
  const Context ctx = quiet_context();
  for (int round = 0; round < 2; ++round)
    ctx.range(0, 3).save_as_text_file(folder / "out", kAppend);
  EXPECT_EQ(ctx.text_file(folder / "out").count(), 6);
}

}  // namespace
}  // namespace iskra::test
