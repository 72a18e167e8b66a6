// Reading a reduce partition from many holders, over real connections.
#include "executor/shuffle/shuffle_reader.h"

#include <iskra/detail/engine/batch.h>

#include <filesystem>
#include <random>

#include "executor/shuffle/fetch_plan.h"
#include "tests/executor/holder.h"
#include "tests/support/files.h"
#include "tests/support/matchers.h"

namespace iskra::detail {
namespace {

using test::says;
using test::thrown;
using testing::ElementsAre;

constexpr int kShuffle = 5;
constexpr unsigned kSeed = 20261229;

// Executor 0 reads, and holds some outputs itself.
class Reading : public testing::Test {
 protected:
  void start(int holders, std::uint64_t memory = std::uint64_t{64} << 20) {
    for (int id = 0; id < holders; ++id) {
      holders_.emplace_back(id, folder_.path(), memory);
      *table_.add_peers() = holders_.back().services.self;
    }
  }

  void list(int map, int holder, std::int64_t attempt) {
    table_.add_maps(map);
    table_.add_executors(holder);
    table_.add_attempts(attempt);
  }

  std::string read(int partition, int first_map = 0, int end_map = 1 << 30) {
    const MapLocations locations(table_, nullptr);
    const StreamPtr frames =
        read_shuffle_blocks(holders_[0].services, locations,
                            {ShuffleId{kShuffle}, partition, first_map, end_map,
                             give_up_after(std::chrono::seconds(60)),
                             [this](wire::FetchFailure failure) { failure_ = std::move(failure); }},
                            metrics_);
    std::string content;
    for (RawBatch frame; (frame = frames->next()).size != 0;) content += as_text(frame);
    return content;
  }

  // Writes random outputs, and returns what each reduce partition should give.
  std::vector<std::string> write_at_random(int maps, int partitions, int frames_each) {
    std::mt19937 random(kSeed);
    std::vector<std::string> expected(partitions);
    for (int map = 0; map < maps; ++map) {
      std::vector<std::pair<int, std::string>> frames;
      for (auto left = random() % (2 * frames_each); left > 0; --left) {
        const auto partition = static_cast<int>(random() % partitions);
        const std::size_t padding = random() % 20 == 0 ? 3 * kSmallFrameBytes : random() % 300;
        frames.emplace_back(partition, std::to_string(random()) + std::string(padding, '.'));
        expected[partition] += frames.back().second;
      }
      // The outputs hold three map partitions each, and attempts are in no order.
      const auto holder = static_cast<int>(random() % holders_.size());
      holders_[holder].write(kShuffle, 3 * map, 100'000 - map, partitions, frames);
      list(3 * map, holder, 100'000 - map);
    }
    return expected;
  }

  test::TempFolder folder_;
  std::deque<test::Holder> holders_;
  wire::Locations table_;
  wire::Metrics metrics_;
  wire::FetchFailure failure_;
};

TEST_F(Reading, BlocksComeInMapOrderHoweverFewConnectionsMayBeOpen) {
  start(7, 1 << 20);
  const std::vector<std::string> expected = write_at_random(60, 9, 12);
  for (const std::size_t connections : {100, 4, 1}) {
    holders_[0].services.connections_per_fetch = connections;
    for (int partition = 0; partition < 9; ++partition) {
      ASSERT_EQ(read(partition), expected[partition]) << "seed " << kSeed;
    }
  }
  EXPECT_EQ(read(4, 0, 50) + read(4, 50, 99) + read(4, 99), expected[4]);
  EXPECT_GT(metrics_.local_bytes(), 0U);
  EXPECT_GT(metrics_.remote_bytes(), metrics_.local_bytes());
}

TEST_F(Reading, MoreOutputsThanCanStayOpenAreReadThroughPagesOnDisk) {
  start(1, 1 << 20);
  const auto maps = static_cast<int>(SpillableFile::most_kept_open()) + 300;
  const std::vector<std::string> expected = write_at_random(maps, 500, 3);
  for (int partition = 500; partition-- > 0;) {
    ASSERT_EQ(read(partition), expected[partition]) << "seed " << kSeed;
  }
}

TEST_F(Reading, AnIndexOfManyFramesIsSearchedForEachPage) {
  start(2, 1 << 20);
  const std::vector<std::string> expected = write_at_random(4, 3000, 8000);
  for (int partition = 0; partition < 3000; ++partition) {
    ASSERT_EQ(read(partition), expected[partition]) << "seed " << kSeed;
  }
}

TEST_F(Reading, OutputsThatTheDriverDoesNotListAreLeftOutEvenIfDamaged) {
  start(2);
  for (int holder = 0; holder < 2; ++holder) {
    holders_[holder].write(kShuffle, 0, 10 + holder, 1, {{0, holder == 0 ? "a" : "loser"}});
    holders_[holder].write(kShuffle, 1, 20, 1, {{0, "b"}});  // It has moved from 0 to 1.
    std::filesystem::remove(holders_[holder].write(kShuffle, 1, 30 + holder, 1, {{0, "lost"}}));
  }
  list(0, 0, 10);
  list(1, 1, 20);
  EXPECT_EQ(read(0), "ab");
}

TEST_F(Reading, AnOutputThatItsHolderLacksNeverPassesForAnEmptyOne) {
  start(2);
  for (int holder = 0; holder < 2; ++holder) {
    holders_[holder].write(kShuffle, 0, 1, 1, {{0, "a"}});
    table_.clear_maps();
    table_.clear_executors();
    table_.clear_attempts();
    list(0, holder, 1);
    list(1, holder, 2);
    EXPECT_THAT(thrown<IoError>([&] { read(0); }), says({"map output 1", "is gone"}));
    EXPECT_EQ(failure_.attempt(), 2);
    EXPECT_EQ(failure_.holder(), holder);
  }
}

TEST_F(Reading, EachFlippedByteOfAnOutputFailsItsReaderAndNamesThatOutput) {
  const auto read_damaged = [&](std::size_t at) {
    holders_.clear();
    table_.Clear();
    start(1);
    holders_[0].write(kShuffle, 0, 1, 2, {{1, "good"}});
    const std::string path = holders_[0].write(kShuffle, 1, 2, 2, {{1, "one"}, {1, "two"}});
    list(0, 0, 1);
    list(1, 0, 2);
    std::string bytes = test::read_file(path);
    if (at == bytes.size()) return false;
    bytes[at] ^= 16;
    test::write_file(path, bytes);
    EXPECT_THAT(thrown<IoError>([&] { read(1); }), says({"map output 1", "damaged"})) << at;
    return true;
  };
  std::size_t at = 0;
  while (read_damaged(at)) ++at;
  EXPECT_GT(at, 80U);
}

TEST_F(Reading, APeerThatIsGoneIsNamedWhetherItIsStreamedOrStaged) {
  start(3);
  write_at_random(12, 1, 3);
  holders_[1].server.reset();
  holders_[2].server.reset();
  for (const std::size_t connections : {2, 1}) {
    holders_[0].services.connections_per_fetch = connections;
    EXPECT_THAT(thrown<IoError>([&] { read(0); }), says({"cannot fetch map output"}));
    EXPECT_NE(failure_.holder(), 0);
  }
}

TEST_F(Reading, APlanAsksEachPeerOnceAndStreamsThoseWithMost) {
  int map = 0;
  for (const int holder : {1, 2, 2, 0, -1, 3, 3, 3, 4, 5}) {
    list(map, holder, map);
    ++map;
  }
  const MapLocations locations(table_, nullptr);
  const auto id = [](int number) { return ExecutorId{number}; };
  const FetchPlan plan = plan_fetch(locations, id(0), 0, 10, 2);
  EXPECT_THAT(plan.streamed, ElementsAre(id(3), id(2)));
  EXPECT_THAT(plan.staged_waves, ElementsAre(ElementsAre(id(5), id(4)), ElementsAre(id(1))));
  EXPECT_THAT(plan_fetch(locations, id(0), 2, 6, 2).streamed, ElementsAre(id(2), id(3)));
}

}  // namespace
}  // namespace iskra::detail
