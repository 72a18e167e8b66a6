// Compressed text, against the programs gzip, bzip2 and zstd.
#include "storage/formats/compression.h"

#include "tests/storage/formats.h"
#include "tests/support/process.h"

namespace iskra::test {
namespace {

using testing::ElementsAre;

struct Tool {
  std::string program;
  std::string ending;
  Compression compression;
};

class Compressed : public Formats, public testing::WithParamInterface<Tool> {
 protected:
  static std::string run(const char* option, const std::string& path) {
    const Outcome outcome = Process({GetParam().program, option, path}).wait();
    EXPECT_EQ(outcome.code, 0) << outcome.err;
    return outcome.out;
  }
  std::string packed(std::string_view text) { return run("-c", file(text, "plain")); }
  std::vector<std::string> lines_of(std::string_view bytes) {
    return ctx_.text_file(file(bytes, name_), 4).collect();
  }

  std::string name_ = "in" + GetParam().ending;
};

INSTANTIATE_TEST_SUITE_P(Text, Compressed,
                         testing::Values(Tool{"gzip", ".gz", Compression::kGzip},
                                         Tool{"bzip2", ".bz2", Compression::kBzip2},
                                         Tool{"zstd", ".zst", Compression::kZstd}),
                         [](const auto& tool) { return tool.param.program; });

TEST_P(Compressed, WhatIsSavedIsReadByTheToolAndByIskra) {
  const auto lines = rows<text_row>(20'000);
  const std::string out = fresh();
  ctx_.parallelize(lines, 1).save_as_text_file(out, GetParam().compression);
  const std::string part = "part-00000" + GetParam().ending;
  ASSERT_THAT(names_in(out), ElementsAre("_SUCCESS", part));
  std::string text;
  for (const std::string& line : lines) text += line + "\n";
  EXPECT_TRUE(run("-dc", out + "/" + part) == text);
  EXPECT_EQ(ctx_.text_file(out, 8).get_num_partitions(), 1);
  EXPECT_TRUE(ctx_.text_file(out, 8).collect() == lines);
  EXPECT_TRUE(ctx_.whole_text_files(out).first().second == text);
}

// A file may be several compressed streams in a row, and a line may span two of them.
TEST_P(Compressed, MembersAreJoinedAndMayBeEmpty) {
  const std::string none = packed("");
  EXPECT_THAT(lines_of(none + packed("\xEF\xBB\xBFone\r\ntw") + none + packed("o\nthree") + none),
              ElementsAre("one", "two", "three"));
  EXPECT_THAT(lines_of(none), ElementsAre());
}

// Whether three copies of a stream, cut into pieces of each of several sizes, give three of `text`.
bool is_read_in_pieces(Compression compression, const std::string& stream,
                       const std::string& text) {
  const std::string streams = stream + stream + stream;
  return std::ranges::all_of(
      std::array<std::size_t, 6>{1, 3, 7, 9, 17, 100'000}, [&](std::size_t piece) {
        const auto coder = detail::make_decompressor(compression);
        detail::Buffer<char> out;
        for (std::size_t at = 0; at < streams.size(); at += piece) {
          coder->run(streams.substr(at, piece), out, at + piece >= streams.size());
        }
        return std::string(out.data(), out.size()) == text + text + text;
      });
}

// The tools put the file's name in a header.
TEST_P(Compressed, StreamsMayArriveInPiecesOfAnySize) {
  std::string text;
  for (const std::string& line : rows<text_row>(300)) text += line + "\n";
  EXPECT_TRUE(is_read_in_pieces(GetParam().compression, packed(text), text));
}

TEST(Deflated, StreamsMayEndAtAnyBit) {
  std::string text;
  for (int number = 0; number < 200; text += std::to_string(++number * 37 % 1000)) {
    for (const Compression compression : {Compression::kGzip, Compression::kDeflate}) {
      detail::Buffer<char> stream;
      detail::make_compressor(compression)->run(text, stream);
      ASSERT_TRUE(is_read_in_pieces(compression, {stream.data(), stream.size()}, text)) << text;
    }
  }
}

TEST_P(Compressed, ACutOrAFlippedBitIsAnErrorThatNamesTheFile) {
  expect_damage_is_found(
      file(packed("one\ntwo\nthree, and a few words more\n"), name_), 1,
      [&](const std::string& path) { return ctx_.text_file(path).collect(); }, 1);
}

TEST_F(Formats, GzipAndZstdAreNotTakenForText) {
  for (const Compression compression : {Compression::kGzip, Compression::kZstd}) {
    const std::string out = fresh();
    ctx_.range(0, 3, 1, 1).save_as_text_file(out, compression);
    const std::string renamed = file(read_file(files_under(out).back()));
    EXPECT_THAT(thrown<JobError>([&] { ctx_.text_file(renamed, 1).count(); }), says({".gz or"}));
  }
}

TEST_P(Compressed, WhatIsNotCompressedIsNeverDropped) {
  for (const std::string& bytes : {std::string("plain text\n"), packed("one\n") + "plain text\n"}) {
    EXPECT_THAT(thrown<JobError>([&] { lines_of(bytes); }), says({name_, "offset"}));
  }
}

}  // namespace
}  // namespace iskra::test
