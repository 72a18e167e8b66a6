// The rows of jobs whose executor processes die, leave, or give other output the second time.
#include <random>

#include "tests/runtime/faults.h"

namespace iskra::test {
namespace {

using detail::ExecutorLost;
using detail::TaskFinished;
using testing::IsEmpty;
using Text = const std::string&;

constexpr std::int64_t kCount = 20'000;

// The executor dies that first reaches this partition. With one slot each, earlier ones have ended.
Rdd<std::int64_t> dying_once(const Rdd<std::int64_t>& numbers, const TempFolder& marks,
                             int partition) {
  const auto die = [partition](Text mark, const TaskContext& task) {
    if (task.partition_id() == partition && first_to_claim(mark)) (void)std::raise(SIGKILL);
  };
  return with_prelude(numbers, die, marks / "died");
}

std::pair<int, std::int64_t> with_random_key(std::int64_t number) {
  thread_local std::mt19937 random(std::random_device{}());
  return {static_cast<int>(random() % 1000), number};
}

Rdd<std::int64_t> dealt_at_random(const Context& context) {
  return context.range(0, kCount, 1, 4).map(fn<with_random_key>).partition_by(6).values();
}

// Executors die after a shuffle has been written. Only the map outputs that they held are computed
// again.
TEST(Recovery, OnlyLostMapPartitionsRerunAndInOneGo) {
  const Context context =
      quiet_context("local-cluster[4,1,64]", Conf().set("iskra.task.maxFailures", "1"));
  const Recorder first(context);
  const auto shuffled = context.range(0, kCount, 1, 16).repartition(4);
  const Numbers expected = shuffled.collect();
  std::map<int, int> holders;
  const auto note_holders = [&](const Recorder& recorder, std::size_t maps) {
    for (const TaskFinished& task : recorder.all<TaskFinished>() | std::views::take(maps)) {
      holders[task.partition] = raw(task.executor);
    }
  };
  note_holders(first, 16);
  for (const std::size_t victims : {1, 3}) {
    ASSERT_TRUE(eventually([&] { return executor_processes(context).size() == 4; }));
    std::vector<pid_t> processes;
    std::size_t lost = 0;
    for (const auto& [id, process] : executor_processes(context)) {
      if (processes.size() == victims) break;
      processes.push_back(process);
      lost += std::ranges::count(holders | std::views::values, id);
    }
    const Recorder recorder(context);
    end_executors(recorder, processes, SIGKILL);
    EXPECT_EQ(shuffled.collect(), expected);
    EXPECT_EQ(recorder.all<detail::StageStarted>().size(), 2U);
    EXPECT_EQ(recorder.all<TaskFinished>().size(), lost + 4);
    note_holders(recorder, lost);
  }
}

// An executor dies in a job whose result depends on the order of its records. The recomputed
// partitions must be identical to the lost ones, so that no rollback is needed.
TEST(Recovery, RepartitionSampleAndSumsOfDoublesGiveTheSameBits) {
  const Context context = quiet_context(kProcesses);
  const TempFolder marks;
  const auto rows = [&](int dying) {
    const auto dealt =
        context.range(0, kCount, 1, 5).repartition(4).sample(false, 0.5, 7).repartition(6);
    return dying_once(dealt, marks, dying)
        .map([](std::int64_t number) {
          return std::pair(number % 7, 1.0 / static_cast<double>(number + 1));
        })
        .reduce_by_key(std::plus<>{})
        .collect();
  };
  const auto expected = rows(-1);
  const Recorder recorder(context);
  EXPECT_EQ(rows(5), expected);
  EXPECT_EQ(recorder.all<ExecutorLost>().size(), 1U);
  EXPECT_THAT(recorder.all<detail::RolledBack>(), IsEmpty());
}

// Records are shuffled by random keys, so a recomputed map output differs from the lost one. Its
// readers must be rolled back, or the save would lose some records and repeat others.
TEST(Recovery, RandomKeysAreRolledBackInASave) {
  const Context context = quiet_context(kProcesses);
  const TempFolder folder;
  const Recorder recorder(context);
  dying_once(dealt_at_random(context), folder, 5).save_as_text_file(folder / "out");
  Numbers saved;
  for (const std::string& line : saved_lines(folder / "out"))
    saved.push_back(parse<std::int64_t>(line));
  EXPECT_EQ(sorted(saved), first_numbers(kCount));
  EXPECT_FALSE(recorder.all<detail::RolledBack>().empty());
}

// A lost cached block is rebuilt with other random values. The result must not mix the two
// versions.
TEST(Recovery, ARandomCachedRddIsTheSameToAllItsReaders) {
  const Context context = quiet_context(kProcesses);
  const TempFolder marks;
  const Recorder recorder(context);
  const auto keyed = context.range(0, kCount, 1, 4).map(fn<with_random_key>).cache();
  ASSERT_EQ(keyed.count(), kCount);
  const auto codes = keyed.map([](const auto& pair) { return pair.second * 1000 + pair.first; });
  // Each partition of the product reads two blocks, and each block has four readers or more.
  const auto sums =
      codes.glom().map([](const Numbers& all) { return std::reduce(all.begin(), all.end()); });
  const Numbers seen = dying_once(sums.cartesian(sums).keys(), marks, 15).collect();
  ASSERT_EQ(seen.size(), 16U);
  for (std::size_t i = 0; i < seen.size(); ++i) EXPECT_EQ(seen[i], seen[i / 4 * 4]) << i;
  EXPECT_FALSE(recorder.all<detail::RolledBack>().empty());
}

// A random shuffle changes after part of it has been read. take can start again, but foreach and
// to_local_iterator have already given rows to the user, so they must fail.
TEST(Recovery, WhatHasHandedOutRandomRowsFailsAndTakeStartsAgain) {
  const Context context = quiet_context("local-cluster[1,1,64]");
  const auto dying = [&](const TempFolder& marks) {
    return dying_once(dealt_at_random(context), marks, 3);
  };
  const std::array<TempFolder, 3> marks;
  EXPECT_EQ(sorted(dying(marks[0]).take(kCount + 1)), first_numbers(kCount));
  EXPECT_THAT(thrown<JobError>([&] { dying(marks[1]).foreach ([](std::int64_t) {}); }),
              says({"foreach at", "already handed out", "partition_by at", "deterministic"}));
  EXPECT_THAT(thrown<JobError>([&] {
                for ([[maybe_unused]] const auto number : dying(marks[2]).to_local_iterator()) {
                }
              }),
              says({"to_local_iterator at", "already handed out"}));
}

TEST(Recovery, IndexesAreNeverGivenToAPartitionThatHasChangedItsSize) {
  const Context context = quiet_context();
  for (const int change : {-1, 1}) {
    const TempFolder marks;
    const auto resized = [change](Text mark, int partition, Records<std::int64_t>&) {
      return first_numbers(partition != 0 || first_to_claim(mark) ? 5 : 5 + change);
    };
    const auto numbered = context.range(0, 2, 1, 2)
                              .map_partitions_with_index(iskra::bind(resized, marks / "counted"))
                              .zip_with_index();
    EXPECT_THAT(thrown<JobError>([&] { numbered.collect(); }),
                says({"zip_with_index", "had 5 records"}));
  }
}

TEST(Recovery, ActionsOfTwoJobsStartAgainIfTheRddChangesBetweenThem) {
  const Context context = quiet_context();
  const auto changing = [&](const TempFolder& marks) {
    const auto rows = [](Text mark, int, Records<std::int64_t>&) {
      return first_to_claim(mark) ? Numbers{1, 2, 3} : Numbers{7, 9};
    };
    return context.range(0, 1, 1, 1).map_partitions_with_index(iskra::bind(rows, marks / "read"));
  };
  const std::array<TempFolder, 2> marks;
  EXPECT_EQ(changing(marks[0]).histogram(2).counts, (Numbers{1, 1}));
  EXPECT_EQ(sorted(changing(marks[1]).take_sample(false, 3)), (Numbers{7, 9}));
}

// A shuffle file is missing, and the user's function catches the exception. The task's wrong result
// must be discarded, and the map output computed again.
TEST(Recovery, AFetchFailureCountsEvenIfTheFunctionSwallowsIt) {
  const TempFolder scratch;
  const Context context = quiet_context(
      kProcesses, Conf().set("iskra.local.dir", scratch.path()).set("iskra.task.maxFailures", "1"));
  const auto counts = context.range(0, 20 * kCount, 1, 4)
                          .repartition(2)
                          .map_partitions([](Records<std::int64_t>& records) {
                            Numbers count{0};
                            try {
                              for ([[maybe_unused]] const auto number : records) ++count[0];
                            } catch (...) {
                              count[0] = -1;
                            }
                            return count;
                          });
  ASSERT_EQ(counts.sum(), 20 * kCount);
  std::filesystem::remove(files_under(scratch.path()).back());
  EXPECT_EQ(counts.sum(), 20 * kCount);
}

// Partitions are computed more than once, after a failed attempt and after a lost executor.
TEST(Recovery, EachPartitionAddsToAnAccumulatorOnce) {
  const Context context = quiet_context(kProcesses);
  for (const bool cached : {false, true}) {
    const TempFolder marks;
    const LongAccumulator mapped = context.long_accumulator();
    const LongAccumulator reduced = context.long_accumulator();
    const auto counting = [](LongAccumulator total) {
      return [total](std::int64_t number) {
        total.add(1);
        if (number == 9 && TaskContext::get().attempt_number() == 0)
          throw std::runtime_error("again");
        return number;
      };
    };
    auto numbers = context.range(0, kCount, 1, 6).map(counting(mapped));
    // A lost block is built again by a task of another stage.
    if (cached) numbers = numbers.cache().repartition(6).union_with(numbers);
    const auto rows =
        dying_once(cached ? numbers : numbers.repartition(6), marks, 5).map(counting(reduced));
    EXPECT_EQ(rows.count(), cached ? 2 * kCount : kCount);
    EXPECT_EQ(mapped.value(), kCount);
    EXPECT_EQ(reduced.value(), cached ? 2 * kCount : kCount);
  }
}

TEST(Leaving, ExecutorsThatGetSigtermInTurnLoseNoOutputAndSpendNoBudget) {
  Conf conf;
  for (const char* budget : {"iskra.task.maxFailures", "iskra.stage.maxConsecutiveAttempts",
                             "iskra.executor.maxNumFailures"}) {
    conf.set(budget, "1");
  }
  const Context context = quiet_context("local-cluster[3,1,64]", conf);
  const Recorder recorder(context);
  const auto leave = [](Text, const TaskContext& task) {
    if (task.partition_id() % 4 == 1) kill(getpid(), SIGTERM);
  };
  const auto shuffled = context.range(0, kCount, 1, 9).repartition(24);
  EXPECT_EQ(sorted(with_prelude(shuffled, leave).collect()), first_numbers(kCount));
  ASSERT_TRUE(eventually([&] { return !recorder.all<ExecutorLost>().empty(); }));
  for (const auto& [id, process] : executor_processes(context)) kill(process, SIGTERM);
  ASSERT_TRUE(eventually([&] { return executor_processes(context).begin()->first > 3; }));
  EXPECT_EQ(sorted(shuffled.collect()), first_numbers(kCount));
  for (const ExecutorLost& loss : recorder.all<ExecutorLost>())
    EXPECT_EQ(loss.cause, ExecutorLost::Cause::kLeft) << loss.reason;
  EXPECT_EQ(std::ranges::count(recorder.all<detail::TaskStarted>(), detail::StageId{0},
                               &detail::TaskStarted::stage),
            9);
}

TEST(Leaving, ATaskThatOutlastsTheHandOffSpendsNoAttempt) {
  const Context context = quiet_context(
      kProcesses,
      Conf().set("iskra.task.maxFailures", "1").set("iskra.executor.handOffTimeout", "200ms"));
  const auto linger = [](Text, const TaskContext& task) {
    if (task.attempt_number() != 0) return;
    kill(getpid(), SIGTERM);
    (void)eventually([&] { return task.is_interrupted(); });
  };
  EXPECT_EQ(with_prelude(context.range(0, 5, 1, 1), linger).collect(), first_numbers(5));
}

TEST(Leaving, ExecutorsComeWithABacklogAndIdleOnesGoWithoutTheirOutput) {
  const Context context = quiet_context(
      "local-cluster[1,1,64]", Conf()
                                   .set("iskra.dynamicAllocation.maxExecutors", "3")
                                   .set("iskra.dynamicAllocation.schedulerBacklogTimeout", "1ms")
                                   .set("iskra.dynamicAllocation.executorIdleTimeout", "200ms"));
  EXPECT_EQ(context.default_parallelism(), 3);
  const TempFolder marks;
  Recorder recorder(context);
  const auto meet = [](Text folder, const TaskContext& task) {
    first_to_claim(folder + "/" + std::to_string(task.executor_id()));
    (void)eventually([&] { return names_in(folder).size() >= 3; });
  };
  const auto shuffled =
      with_prelude(context.range(0, kCount, 1, 6), meet, marks.path()).repartition(1);
  const Numbers expected = shuffled.collect();
  EXPECT_EQ(names_in(marks.path()).size(), 3U);
  ASSERT_TRUE(eventually([&] { return recorder.all<ExecutorLost>().size() == 2; }));
  recorder.clear();
  EXPECT_EQ(shuffled.collect(), expected);
  EXPECT_EQ(successes(recorder), 1U);
}

TEST(SharedVolume, MapOutputOutlivesEveryExecutorAndGoesWithItsRdd) {
  const TempFolder volume;
  Context context = quiet_context(kProcesses, Conf().set("iskra.shuffle.sharedDir", volume.path()));
  std::optional shuffled = context.range(0, kCount, 1, 5).repartition(3);
  const Numbers expected = shuffled->collect();
  const auto processes = executor_processes(context);
  const Recorder recorder(context);
  end_executors(recorder, {processes.at(1), processes.at(2)}, SIGKILL);
  EXPECT_EQ(shuffled->collect(), expected);
  EXPECT_EQ(successes(recorder), 3U);

  std::filesystem::remove(files_under(volume.path()).at(0));
  EXPECT_EQ(shuffled->collect(), expected);
  EXPECT_EQ(successes(recorder), 3U + 1U + 3U);
  shuffled.reset();
  EXPECT_TRUE(eventually([&] { return files_under(volume.path()).empty(); }));
  context.stop();
  EXPECT_THAT(names_in(volume.path()), IsEmpty());
}

}  // namespace
}  // namespace iskra::test
