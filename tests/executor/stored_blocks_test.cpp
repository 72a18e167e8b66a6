// What an executor keeps between tasks: map output, cached blocks and broadcasts.
#include <iskra/iskra.h>
#include <sched.h>
#include <sys/mount.h>

#include <fstream>

#include "executor/blocks/spillable_file.h"
#include "tests/runtime/faults.h"

namespace iskra::test {
namespace {

using testing::IsEmpty;

// The first numbers, each of which adds one to `computed` whenever it is computed.
Rdd<std::int64_t> counted(const Context& context, std::int64_t count, LongAccumulator computed) {
  return context.range(0, count, 1, 4).map([computed](std::int64_t number) {
    computed.add(1);
    return number;
  });
}

class Stored : public testing::TestWithParam<const char*> {
 protected:
  [[nodiscard]] std::vector<std::string> files() const { return files_under(scratch_.path()); }

  TempFolder scratch_;
  // With no memory for storage, map output is in files on threads too.
  Context context_ = quiet_context(
      GetParam(),
      Conf().set("iskra.local.dir", scratch_.path()).set("iskra.memory.storageFraction", "0"));
  LongAccumulator computed_ = context_.long_accumulator();
};
INSTANTIATE_TEST_SUITE_P(On, Stored, testing::Values("local[2]", "local-cluster[2,1,64]"),
                         [](const auto& each) {
                           return each.index == 0 ? "Threads" : "Processes";
                         });

void flip_a_bit(const std::string& path) {
  std::string bytes = read_file(path);
  bytes.at(bytes.size() / 2) ^= 4;
  write_file(path, bytes);
}
void cut_short(const std::string& path) {
  std::filesystem::resize_file(path, std::filesystem::file_size(path) / 2);
}
void remove_file(const std::string& path) { std::filesystem::remove(path); }

TEST_P(Stored, DamagedMapOutputIsRecomputed) {
  for (const auto damage : {flip_a_bit, cut_short, remove_file}) {
    ASSERT_TRUE(eventually([&] { return files().empty(); }));
    const auto shuffled = counted(context_, 20'000, computed_).repartition(3);
    const Numbers first = shuffled.collect();
    ASSERT_EQ(sorted(first), first_numbers(20'000));
    ASSERT_EQ(files().size(), 4U);

    const std::int64_t before = computed_.value();
    damage(files().front());
    EXPECT_EQ(shuffled.collect(), first);
    EXPECT_GT(computed_.value(), before);
  }
}

TEST_P(Stored, ADamagedCachedBlockIsRecomputed) {
  for (const auto damage : {flip_a_bit, cut_short, remove_file}) {
    ASSERT_TRUE(eventually([&] { return files().empty(); }));
    const auto cached = counted(context_, 20'000, computed_).persist(StorageLevel::kDiskOnly);
    ASSERT_EQ(cached.count(), 20'000);
    ASSERT_EQ(files().size(), 4U);

    const std::int64_t before = computed_.value();
    damage(files().front());
    EXPECT_EQ(cached.collect(), first_numbers(20'000));
    EXPECT_EQ(computed_.value() - before, 5'000);
  }
}

TEST_P(Stored, ADamagedCheckpointIsAnErrorThatNamesTheFile) {
  for (const auto damage : {flip_a_bit, cut_short, remove_file}) {
    const TempFolder folder;
    context_.set_checkpoint_dir(folder.path());
    const auto numbers = context_.range(0, 20'000, 1, 2);
    numbers.checkpoint();
    ASSERT_EQ(numbers.count(), 20'000);
    const std::string file = files_under(folder.path()).back();
    damage(file);
    EXPECT_THAT(thrown<JobError>([&] { numbers.collect(); }), says({file}));
  }
}

// Spill files have no name, but the task that spills has them open.
void flip_a_bit_of_each_spill() {
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    std::error_code closed;
    if (read_symlink(entry.path(), closed).native().find("/spill-") == std::string::npos) continue;
    std::fstream file(entry.path());
    const int byte = file.seekg(20).get();
    file.seekp(20).put(static_cast<char>(byte ^ 4));
  }
}

TEST(Spills, DamagedOnesFailTheAttemptAndNeverReachTheRows) {
  const Context context = quiet_context("local[1,2]", Conf().set("iskra.executor.memory", "1m"));
  const Recorder recorder(context);
  const auto totals = context.range(0, 200'000, 1, 1).map([](std::int64_t number) {
    if (number == 199'999 && TaskContext::get().attempt_number() == 0) flip_a_bit_of_each_spill();
    return std::pair(-number, number);
  });
  // Being partitioned already, the pairs are sorted in the task that makes them.
  const auto placed =
      context.range(0, 1, 1, 1).key_by([](std::int64_t key) { return key; }).partition_by(1);
  const auto rows =
      placed
          .zip_partitions(totals, true,
                          [](auto&, auto& pairs) { return std::ranges::ref_view(pairs); })
          .repartition_and_sort_within_partitions(1)
          .values()
          .collect();
  EXPECT_EQ(sorted(rows), first_numbers(200'000));
  EXPECT_THAT(recorder.all<detail::TaskFinished>().at(1).error.value_or(""),
              says({"spill-", "damaged"}));
}

TEST_P(Stored, ShuffleFilesGoWhenTheirRddDoes) {
  for (int iteration = 0; iteration < 200; ++iteration) {
    const auto shuffled = context_.range(0, 100, 1, 2).repartition(2);
    ASSERT_EQ(shuffled.count(), 100);
    ASSERT_TRUE(eventually([&] { return files().size() == 2; })) << "iteration " << iteration;
  }
  EXPECT_TRUE(eventually([&] { return files().empty(); }));
}

TEST_P(Stored, UnpersistRemovesTheBlocks) {
  const auto cached = counted(context_, 100, computed_).persist(StorageLevel::kDiskOnly);
  EXPECT_EQ(cached.count() + cached.count(), 200);
  EXPECT_EQ(computed_.value(), 100);
  cached.unpersist();
  EXPECT_TRUE(eventually([&] { return files().empty(); }));
  EXPECT_EQ(cached.count(), 100);
  EXPECT_EQ(computed_.value(), 200);
}

TEST_P(Stored, StopRemovesEveryFile) {
  const auto shuffled = context_.range(0, 100, 1, 2).repartition(2);
  ASSERT_EQ(shuffled.count(), 100);
  context_.stop();
  EXPECT_THAT(names_in(scratch_.path()), IsEmpty());
  EXPECT_THAT(thrown<JobCancelled>([&] { shuffled.count(); }), says({"the Context has ended"}));
}

TEST_P(Stored, ABroadcastIsFetchedAgainUntilItIsDestroyed) {
  const Numbers table = first_numbers(500'000);
  const auto shared = context_.broadcast(table);
  const auto looked_up = context_.range(0, 8, 1, 8).map([shared](std::int64_t index) {
    return shared->at(499'992 + index);
  });
  const Numbers expected(table.end() - 8, table.end());
  EXPECT_EQ(looked_up.collect(), expected);
  shared.unpersist();
  EXPECT_EQ(looked_up.collect(), expected);
  shared.destroy();
  EXPECT_THAT(thrown<JobError>([&] { looked_up.collect(); }), says({"broadcast", "destroyed"}));
}

// The cache has room for one of these RDDs, and not for two.
class SmallCache : public testing::Test {
 protected:
  static constexpr std::int64_t kCount = 14'000;

  // How many records a read of the RDD had to compute.
  std::int64_t cost_of(const Rdd<std::int64_t>& rdd, std::int64_t count = kCount) {
    const std::int64_t before = computed_.value();
    EXPECT_EQ(rdd.collect(), first_numbers(count));
    return computed_.value() - before;
  }

  Context context_ = quiet_context("local[1]", Conf().set("iskra.executor.memory", "1m"));
  LongAccumulator computed_ = context_.long_accumulator();
};

TEST_F(SmallCache, TheOlderRddIsEvictedAndRecomputed) {
  const auto older = counted(context_, kCount, computed_).cache();
  const auto newer = counted(context_, kCount, computed_).cache();
  EXPECT_EQ(cost_of(older), kCount);
  EXPECT_EQ(cost_of(older), 0);
  EXPECT_EQ(cost_of(newer), kCount);
  EXPECT_EQ(cost_of(newer), 0);
  EXPECT_GT(cost_of(older), 0);
}

TEST_F(SmallCache, MemoryAndDiskIsNeverRecomputed) {
  const auto older = counted(context_, kCount, computed_).persist(StorageLevel::kMemoryAndDisk);
  const auto large = counted(context_, 9 * kCount, computed_).persist(StorageLevel::kMemoryAndDisk);
  EXPECT_EQ(cost_of(older), kCount);
  EXPECT_EQ(cost_of(counted(context_, kCount, computed_).cache()), kCount);
  EXPECT_EQ(cost_of(large, 9 * kCount), 9 * kCount);
  EXPECT_EQ(cost_of(older), 0);
  EXPECT_EQ(cost_of(large, 9 * kCount), 0);
}

TEST(MapOutputOnThreads, StaysInMemoryWhileItFitsAndMakesRoomForTheCache) {
  const TempFolder scratch;
  const Context context = quiet_context(
      "local[2]",
      Conf().set("iskra.local.dir", scratch.path()).set("iskra.executor.memory", "64m"));
  const LongAccumulator computed = context.long_accumulator();
  // The storage share is about 11 MB, and this takes 4 MB of it, with as much again to grow.
  const auto shuffled = counted(context, 1'300'000, computed).repartition(3);
  const Numbers first = shuffled.collect();
  EXPECT_THAT(files_under(scratch.path()), IsEmpty());

  const auto cached = counted(context, 1'000'000, computed).cache();
  EXPECT_EQ(cached.count() + cached.count(), 2'000'000);
  EXPECT_THAT(files_under(scratch.path()), testing::Not(IsEmpty()));
  EXPECT_EQ(shuffled.collect(), first);
  EXPECT_EQ(computed.value(), 2'300'000);
}

TEST(MapOutputOnThreads, StaysWhereAReaderViewsItAndIsCountedUntilThen) {
  using detail::SpillableFile;
  const TempFolder scratch;
  detail::MemoryPool pool(10'000);
  const auto file = SpillableFile::create(scratch / "out", SpillableFile::Naming::kNamed, &pool);
  file->append("some bytes");
  std::optional<SpillableFile::Reader> reader(file);
  EXPECT_FALSE(reader->view(5, 5));
  file->finish();
  const std::optional<std::string_view> bytes = reader->view(5, 5);
  EXPECT_THROW(reader->view(5, 6), IoError);
  ASSERT_TRUE(pool.spill_one());
  EXPECT_EQ(bytes, "bytes");
  EXPECT_FALSE(SpillableFile::Reader(file).view(5, 5));
  EXPECT_FALSE(pool.try_reserve(10'000));
  reader.reset();
  EXPECT_TRUE(pool.try_reserve(10'000));
}

TEST_F(SmallCache, ABlockThatCannotFitIsStillRead) {
  const auto large = counted(context_, 9 * kCount, computed_).cache();
  EXPECT_EQ(cost_of(large, 9 * kCount), 9 * kCount);
  EXPECT_EQ(cost_of(large, 9 * kCount), 9 * kCount);
}

// A volume of 1 MiB that only this thread, and those that it starts, can see.
class SmallVolume : public testing::Test {
 protected:
  void SetUp() override {
    mounted_ = unshare(CLONE_NEWNS) == 0 &&
               mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
               mount("tmpfs", volume_.path().c_str(), "tmpfs", 0, "size=1m") == 0;
    if (!mounted_) GTEST_SKIP() << "mounting a small volume needs root";
  }
  void TearDown() override {
    if (mounted_) umount2(volume_.path().c_str(), MNT_DETACH);
  }

  TempFolder volume_;
  bool mounted_ = false;
};

TEST_F(SmallVolume, FullScratchIsANamedErrorAndTheNextJobRuns) {
  const Context context = quiet_context(
      "local[2]",
      Conf().set("iskra.local.dir", volume_.path()).set("iskra.memory.storageFraction", "0"));
  EXPECT_THAT(thrown<JobError>([&] { context.range(0, 1'000'000, 1, 2).repartition(2).count(); }),
              says({"stage 0", volume_.path(), "No space left on device"}));
  ASSERT_TRUE(eventually([&] { return files_under(volume_.path()).empty(); }));
  EXPECT_EQ(context.range(0, 1'000, 1, 2).repartition(2).count(), 1'000);
}

TEST_F(SmallVolume, AFullOutputIsANamedErrorAndLeavesNothing) {
  const Context context = quiet_context();
  EXPECT_THAT(thrown<JobError>(
                  [&] { context.range(0, 1'000'000, 1, 2).save_as_text_file(volume_ / "out"); }),
              says({volume_.path(), "No space left on device"}));
  EXPECT_THAT(names_in(volume_.path()), IsEmpty());
}

}  // namespace
}  // namespace iskra::test
