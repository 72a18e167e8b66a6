// From a user's paths to files, splits and lines.
#include <iskra/error.h>
#include <sys/stat.h>

#include <filesystem>

#include "storage/fs/file_system.h"
#include "storage/table/listing.h"
#include "storage/table/splits.h"
#include "tests/support/files.h"
#include "tests/support/matchers.h"

namespace iskra::test {
namespace {

using detail::make_splits;
constexpr auto kAll = detail::SplitPolicy::kEveryFile;

class Paths : public testing::Test {
 protected:
  Paths() {
    for (const char* name : {"in/b.txt", "in/a.txt", "in/c.log", "in/_SUCCESS", "in/.a.crc",
                             "days/1/x", "days/2/x", "days/_tmp/x", "odd [1]", "a,b"}) {
      write_file(folder_ / name, "text");
    }
  }

  // In `paths`, "@" stands for the folder.
  [[nodiscard]] std::string listed(const std::string& paths) const {
    std::string whole;
    for (const char c : paths) whole += c == '@' ? folder_.path() : std::string(1, c);
    std::string names;
    for (const FileInfo& file : detail::list_input(whole).files) {
      names += file.path.substr(folder_.path().size() + 1) + ";";
    }
    return names;
  }
  [[nodiscard]] std::string refusal(const std::string& paths) const {
    return thrown<IoError>([&] { (void)listed(paths); });
  }

  TempFolder folder_;
};

TEST_F(Paths, AFolderGivesItsVisibleFilesInOrder) {
  for (const char* path : {"@/in", "@//in/./", "file:@/in", "file://@/in", "FILE://@/in"}) {
    EXPECT_EQ(listed(path), "in/a.txt;in/b.txt;in/c.log;") << path;
  }
}

TEST_F(Paths, GlobsAndLists) {
  EXPECT_EQ(listed("@/in/*.txt"), "in/a.txt;in/b.txt;");
  EXPECT_EQ(listed("@/in/[bc].???"), "in/b.txt;in/c.log;");
  EXPECT_EQ(listed("@/in/{c,a}.*"), "in/a.txt;in/c.log;");
  EXPECT_EQ(listed("@/days/*"), "days/1/x;days/2/x;");
  EXPECT_EQ(listed("@/[ai]*/"), "in/a.txt;in/b.txt;in/c.log;");
  EXPECT_EQ(listed("@/in/c.log,@/days/{1,2},@/in/c.log"), "in/c.log;days/1/x;days/2/x;in/c.log;");
}

TEST_F(Paths, TwoStarsMatchAnyDepthAndEachFileOnce) {
  for (const char* name : {"t/a.txt", "t/1/b.txt", "t/1/1/c.txt", "t/1/1/d.log", "t/_tmp/e.txt",
                           "t/.git/f.txt", "t/_day=1/g.txt"}) {
    write_file(folder_ / name, "text");
  }
  std::filesystem::create_directory_symlink("1", folder_ / "t/latest");
  std::filesystem::create_directory_symlink("..", folder_ / "t/1/up");
  for (const char* pattern : {"@/t/**/*.txt", "@/t/**/**/*.txt", "@/t/{**,1/**}/*.txt"}) {
    EXPECT_EQ(listed(pattern), "t/1/1/c.txt;t/1/b.txt;t/_day=1/g.txt;t/a.txt;") << pattern;
  }
  for (const char* pattern : {"@/t/**", "@/t/**/", "@/t/**/*"}) {
    EXPECT_EQ(listed(pattern), "t/1/1/c.txt;t/1/1/d.log;t/1/b.txt;t/_day=1/g.txt;t/a.txt;");
  }
  EXPECT_EQ(listed("@/t/**/1/*.txt"), "t/1/1/c.txt;t/1/b.txt;");
  EXPECT_EQ(listed("@/**/x"), "days/1/x;days/2/x;");
  EXPECT_THAT(refusal("@/t/**/*.csv"), says({"matches no file"}));
}

TEST_F(Paths, AFolderWhoseFilesAreNotItsDataIsRefusedHoweverItIsReached) {
  for (const std::string mark : {"_delta_log", "_spark_metadata", ".hoodie", "_temporary"}) {
    std::filesystem::remove_all(folder_ / "lake");
    for (const char* table : {"lake/flat/", "lake/parted/"}) {
      write_file(folder_ / table + mark + "/0.json", "{}");
    }
    for (const char* name : {"flat/part-0", "parted/day=1/h=2/part-0", "plain/part-0"}) {
      write_file(folder_ / "lake/" + name, "text");
    }
    for (const std::string path :
         {"flat", "flat/*", "flat/part-*", "f*", "*/part-0", "flat/{part-0,part-1}", "**", "parted",
          "parted/*/*", "parted/**/part-0", "parted/day=1/h=2", "parted/day=1/*/part-*"}) {
      EXPECT_THAT(refusal("@/lake/" + path), says({"holds " + mark})) << path;
    }
    // One file, the log itself, and a folder beside the table are what they are.
    EXPECT_EQ(listed("@/lake/flat/part-0"), "lake/flat/part-0;");
    EXPECT_EQ(listed("@/lake/flat/" + mark + "/*.json"), "lake/flat/" + mark + "/0.json;");
    EXPECT_EQ(listed("@/lake/p*/part-0"), "lake/plain/part-0;");
  }
  write_file(folder_ / "lake/flat/_SUCCESS", "");
  EXPECT_EQ(listed("@/lake/flat/*"), "lake/flat/part-0;");
}

TEST_F(Paths, ATablesParquetFilesAreRefusedInFoldersOfAnyName) {
  for (const std::string log : {"_delta_log", ".hoodie"}) {
    std::filesystem::remove_all(folder_ / "table");
    for (const std::string& name :
         {log + "/0.parquet", std::string("2020/01/a.parquet"), std::string("notes/a.txt")}) {
      write_file(folder_ / "table/" + name, "text");
    }
    for (const std::string path : {"2020/*", "2020/01", "2020/01/*.parquet", "2020/**"}) {
      EXPECT_THAT(refusal("@/table/" + path), says({"table holds " + log})) << path;
    }
    EXPECT_EQ(listed("@/table/notes"), "table/notes/a.txt;");
    EXPECT_EQ(listed("@/table/" + log + "/*.parquet"), "table/" + log + "/0.parquet;");
  }
}

TEST_F(Paths, ANameMayLookLikeAPatternOrAList) {
  EXPECT_EQ(listed("@/odd [1]"), "odd [1];");
  EXPECT_EQ(listed("@/a\\,b"), "a,b;");
}

TEST_F(Paths, ARelativePathMeansTheSameInEveryProcess) {
  EXPECT_EQ(detail::local_file_system().resolve("./in/"), std::filesystem::current_path() / "in");
}

TEST_F(Paths, TheWorkingFolderIsNeverPartOfAPattern) {
  const std::filesystem::path before = std::filesystem::current_path();
  for (const std::string name : {"d[1]", "d*", "d{a,b}", "d\\"}) {
    write_file(folder_ / (name + "/x.txt"), "text");
    std::filesystem::current_path(folder_ / name);
    EXPECT_EQ(listed("*.txt"), name + "/x.txt;");
  }
  std::filesystem::current_path(before);
}

TEST_F(Paths, WhatCannotBeReadIsNamed) {
  EXPECT_THAT(refusal("@/in,@/nothing"), says({"does not exist", folder_ / "nothing"}));
  EXPECT_THAT(refusal("@/in/*.csv"), says({"*.csv matches no file"}));
  EXPECT_THAT(refusal("@/days"), says({"holds the folder", "days/*"}));
  EXPECT_THAT(refusal("@/in/_SUCCESS"), says({"_SUCCESS", "rename it"}));
  EXPECT_THAT(refusal(""), says({"empty"}));
  EXPECT_THAT(refusal("nfs://host/in"), says({"nfs://", "s3://"}));
  EXPECT_THAT(refusal("file://host/in"), says({"file:///path"}));

  ASSERT_EQ(mkfifo((folder_ / "pipe").c_str(), 0600), 0);
  EXPECT_THAT(refusal("@/pipe"), says({"is a pipe"}));
  std::filesystem::create_symlink("nowhere", folder_ / "in/link");
  EXPECT_THAT(refusal("@/in"), says({"in/link is a broken link"}));
}

std::string describe(const std::vector<FileSplit>& splits) {
  std::string text;
  for (const FileSplit& split : splits) {
    text += split.path + std::to_string(split.start) + "+" + std::to_string(split.length) + " ";
  }
  return text;
}

TEST(Splits, TheLastPieceMayBeATenthLarger) {
  EXPECT_EQ(describe(make_splits({{"a", 210}, {"empty", 0}, {"b", 111}}, 100, kAll)),
            "a0+100 a100+110 b0+100 b100+11 ");
}

TEST(Splits, TheirSizeFollowsThePartitionsUpToABlock) {
  const std::vector<FileInfo> files{{"a", 600}, {"b", 400}};
  EXPECT_EQ(detail::split_size(files, 4, 1000), 250);
  EXPECT_EQ(detail::split_size(files, 4, 100), 100);
  EXPECT_EQ(detail::split_size(files, 5000, 100), 1);
  EXPECT_THAT(thrown<UsageError>([] { make_splits({{"a", std::int64_t{1} << 40}}, 1, kAll); }),
              says({"partitions"}));
}

using Lines = std::vector<std::pair<std::int64_t, std::string>>;

Lines naive_lines(const std::string& text) {
  Lines lines;
  for (std::size_t start = text.starts_with("\xEF\xBB\xBF") ? 3 : 0; start < text.size();) {
    const std::size_t end = std::min(text.find_first_of("\r\n", start), text.size());
    lines.emplace_back(lines.empty() ? 0 : start, text.substr(start, end - start));
    start = end + (text.compare(end, 2, "\r\n") == 0 ? 2 : 1);
  }
  return lines;
}

Lines lines_of(const std::vector<FileSplit>& splits) {
  Lines lines;
  for (const FileSplit& split : splits) {
    LineReader reader(split);
    while (const auto line = reader.next()) lines.emplace_back(reader.offset(), *line);
  }
  return lines;
}

TEST(TextLines, EverySplitOffsetOfEveryShortTextGivesEachLineOnce) {
  const TempFolder folder;
  std::vector<std::string> texts{"", "\xEF\xBB\xBF"};
  for (std::size_t next = 0; next < 2 * (1 + 3 + 9 + 27 + 81); ++next) {
    for (const char byte : {'a', '\n', '\r'}) texts.push_back(texts[next] + byte);
  }
  for (const std::string& text : texts) {
    const std::string path = write_file(folder / "text", text);
    const std::int64_t size = std::ssize(text);
    const Lines expected = naive_lines(text);
    for (std::int64_t cut = 1; cut <= size; ++cut) {
      SCOPED_TRACE(testing::PrintToString(text) + " cut at " + std::to_string(cut));
      ASSERT_EQ(lines_of({{path, 0, cut}, {path, cut, size - cut}}), expected);
      ASSERT_EQ(lines_of(make_splits({{path, size}}, cut, kAll)), expected);
    }
  }
}

// The reader's buffer holds a page more than a small split, and a power of two of a large one.
TEST(TextLines, LinesAndTheirEndsMayLieAstrideTheBuffersEdge) {
  const TempFolder folder;
  for (const std::int64_t edge : {64, 4096 + 1, 64 << 10, 128 << 10, 256 << 10}) {
    for (std::int64_t length = edge - 4; length <= edge + 1; ++length) {
      for (const char* end : {"\n", "\r", "\r\n", "\r\r\n\nlast", "\nb\r\n", ""}) {
        const std::string text = "\n" + std::string(length, 'a') + end;
        const std::string path = write_file(folder / "text", text);
        const std::int64_t size = std::ssize(text);
        const Lines expected = naive_lines(text);
        for (const std::int64_t cut : {std::int64_t{1}, std::int64_t{2}, length, size}) {
          ASSERT_TRUE(lines_of({{path, 0, cut}, {path, cut, size - cut}}) == expected)
              << length << " bytes and " << testing::PrintToString(end) << ", cut at " << cut;
        }
      }
    }
  }
}

TEST(TextLines, BytesAreKeptAsTheyAre) {
  const TempFolder folder;
  const std::string line("\0\xFF\xEF\xBB\xBF\v\f\t ", 9);
  EXPECT_EQ(lines_of({{write_file(folder / "text", line), 0, 9}}), (Lines{{0, line}}));
}

TEST(TextLines, Utf16AndUnknownCompressionsAreRefusedWithARemedy) {
  const TempFolder folder;
  const std::string path = write_file(folder / "text", "\xFF\xFEhi");
  EXPECT_THAT(thrown<IoError>([&] { lines_of({{path, 0, 4}}); }), says({path, "UTF-16", "iconv"}));
  const std::string packed = write_file(folder / "in.xz", "xz");
  EXPECT_THAT(thrown<IoError>([&] { lines_of({{packed, 0, 2}}); }), says({packed, "use gzip"}));
}

}  // namespace
}  // namespace iskra::test
