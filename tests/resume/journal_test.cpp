// The journal's stored format, and its files.
#include <iskra/error.h>

#include "driver/journal/log.h"
#include "tests/support/files.h"
#include "tests/support/matchers.h"

namespace iskra::test {
namespace {

using namespace detail;  // NOLINT(google-build-using-namespace)
using testing::ElementsAre;
using testing::HasSubstr;

JournalKey sample_key() { return {"totals-0123456789abcdef", "the job's secret"}; }
JournalHeader sample_header() { return {{1, 2}, "00112233aabbccdd", 8}; }

std::string sample_entries() {
  const FinishedTask task{.stage = {3, 4},
                          .inputs = 5,
                          .pieces = 6,
                          .first = 7,
                          .is_whole = true,
                          .results = {"one", "two"},
                          .partition_bytes = {{8, 9}},
                          .checksum = 10,
                          .accumulators = {{AccumulatorId{11}, "total"}},
                          .blocks = {{{12, 13}, 14, 15, true, false, {}, {{16, 17}}}},
                          .copy = OutputCopy{AttemptId{18}, 19, "digest"}};
  return encode_entry(task) + encode_entry(JournalNote{{20, 21}, "note"});
}

TEST(Segment, OfVersion1IsStillReadAndWritten) {
  const std::string stored = read_file(ISKRA_JOURNAL_SAMPLE);
  EXPECT_EQ(encode_segment(sample_key(), sample_header(), sample_entries()), stored);
  const Segment segment = decode_segment(sample_key(), stored);
  ASSERT_EQ(segment.entries.size(), 2U);
  const std::string entries = encode_entry(segment.entries[0]) + encode_entry(segment.entries[1]);
  EXPECT_EQ(encode_segment(sample_key(), segment.header, entries), stored);
}

TEST(Segment, IsRefusedAfterAnyFlippedBitOrCut) {
  const std::string stored = read_file(ISKRA_JOURNAL_SAMPLE);
  for (std::size_t bit = 0; bit < 8 * stored.size(); ++bit) {
    std::string damaged = stored;
    damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ 1 << bit % 8);
    EXPECT_THROW(decode_segment(sample_key(), damaged), ParseError) << bit;
    EXPECT_THROW(decode_segment(sample_key(), stored.substr(0, bit / 8)), ParseError) << bit;
  }
}

TEST(Segment, IsRefusedWithAnotherSecretOrInAnotherJournal) {
  for (const JournalKey& key :
       {JournalKey{sample_key().name, "another"}, JournalKey{"another", sample_key().secret}}) {
    EXPECT_THAT(thrown<ParseError>([&] { decode_segment(key, read_file(ISKRA_JOURNAL_SAMPLE)); }),
                HasSubstr("was not written by this application"));
  }
}

TEST(Segment, OfALaterVersionIsNamed) {
  std::string later = read_file(ISKRA_JOURNAL_SAMPLE);
  later[8] = 2;
  EXPECT_THAT(thrown<ParseError>([&] { decode_segment(sample_key(), later); }),
              HasSubstr("has format version 2, and this release reads version 1"));
}

TEST(JournalLog, OfALongRunHasFewFilesAndEveryEntry) {
  constexpr int kWrites = 500;
  const TempFolder parent;
  const JournalFolder folder(parent.path(), sample_key().name, true);
  SegmentWriter writer(folder, sample_key(), sample_header(), 0);
  for (int i = 0; i < kWrites; ++i) {
    writer.write(encode_entry(FinishedTask{.first = i, .results = {std::to_string(i)}}));
  }
  EXPECT_LT(folder.names_in(JournalFolder::kLog).size(), 80U);
  EarlierRuns earlier = read_log(folder, sample_key(), sample_header().program);
  int next = 0;
  earlier.tasks.for_each([&](const FinishedTask& task) {
    EXPECT_THAT(task.results, ElementsAre(std::to_string(next++)));
  });
  EXPECT_EQ(next, kWrites);
}

TEST(JournalLog, RemovesTheCopiesThatNoEntryNames) {
  const TempFolder parent;
  const JournalFolder folder(parent.path(), sample_key().name, true);
  SegmentWriter(folder, sample_key(), sample_header(), 0).write(sample_entries());
  for (const char* name : {"17", "18"}) folder.write(JournalFolder::kMaps, name, "output");
  read_log(folder, sample_key(), sample_header().program);
  EXPECT_THAT(folder.names_in(JournalFolder::kMaps), ElementsAre("18"));
}

TEST(JournalFolder, ThatIsALinkIsRefused) {
  const TempFolder parent;
  const TempFolder elsewhere;
  ASSERT_EQ(symlink(elsewhere.path().c_str(), (parent / "job").c_str()), 0);
  EXPECT_THAT(thrown<IoError>([&] { JournalFolder(parent.path(), "job", false); }),
              HasSubstr("/job is not a folder"));
}

}  // namespace
}  // namespace iskra::test
