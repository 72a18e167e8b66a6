// Adaptive tasks on real executors: they give the rows of one task for each partition.
#include <thread>

#include "tests/runtime/faults.h"

namespace iskra::test {
namespace {

using detail::TaskStarted;
using testing::HasSubstr;
using Pair = std::pair<std::int64_t, std::int64_t>;
using Text = const std::string&;

Context plain_context() {
  return quiet_context("local[2]", Conf().set("iskra.adaptive.enabled", "false"));
}

std::string choices(const Recorder& recorder) {
  std::string all;
  for (const auto& planned : recorder.all<detail::TasksPlanned>()) all += planned.choices + "\n";
  return all;
}

class Adaptive : public testing::TestWithParam<const char*> {
 protected:
  Context context_ = quiet_context(GetParam());
  Recorder recorder_{context_};
};
INSTANTIATE_TEST_SUITE_P(On, Adaptive, testing::Values("local[2,4]", kProcesses),
                         [](const auto& each) {
                           return each.index == 0 ? "Threads" : "Processes";
                         });

// Sums of doubles, whose last bits depend on every order along the way.
auto wide_sums(const Context& context) {
  return context.range(0, 30'000, 1, 300)
      .sample(false, 0.7, 3)
      .repartition(200)
      .map([](std::int64_t n) { return std::pair(n % 501, 1.0 / static_cast<double>(n + 1)); })
      .reduce_by_key(std::plus<>{}, 150);
}

TEST_P(Adaptive, SmallPartitionsShareTasksAndNoBitChanges) {
  const auto sums = wide_sums(context_);
  EXPECT_EQ(sums.glom().collect(), wide_sums(plain_context()).glom().collect());
  EXPECT_LT(recorder_.all<TaskStarted>().size(), 150U);
  EXPECT_THAT(choices(recorder_), HasSubstr("300 small partitions are packed"));
  EXPECT_THAT(sums.explain(), HasSubstr("when it last ran: 300 small partitions are packed"));
}

TEST_P(Adaptive, EachPartitionKeepsItsOwnContextListenersAndFile) {
  const LongAccumulator ended = context_.long_accumulator();
  const auto ids = context_.range(0, 100, 1, 100).map([ended](std::int64_t number) {
    TaskContext& task = TaskContext::get();
    task.add_task_completion_listener(
        [=] { ended.add(TaskContext::get().partition_id() == number ? 1 : 0); });
    return task.partition_id() == number ? task.task_attempt_id() : -1;
  });
  const Numbers seen = ids.collect();
  EXPECT_EQ(std::set(seen.begin(), seen.end()).size(), 100U);
  EXPECT_GE(std::ranges::min(seen), 0);
  EXPECT_EQ(ended.value(), 100);

  const TempFolder folder;
  context_.range(0, 100, 1, 100).save_as_text_file(folder / "out");
  EXPECT_EQ(read_file(folder / "out/part-00057"), "57\n");
  EXPECT_EQ(names_in(folder / "out").size(), 101U);
}

TEST_P(Adaptive, EveryPartitionMayFailAsOftenAsItCouldAlone) {
  const LongAccumulator counted = context_.long_accumulator();
  const auto flaky = context_.range(0, 100, 1, 100).map([counted](std::int64_t number) {
    if (TaskContext::get().attempt_number() < 3) throw std::runtime_error("again");
    counted.add(1);
    return number;
  });
  EXPECT_EQ(sorted(flaky.repartition(3).collect()), first_numbers(100));
  EXPECT_EQ(counted.value(), 100);

  const auto broken = context_.range(0, 100, 1, 100).map([](std::int64_t number) {
    if (number == 41) throw std::runtime_error("broken");
    return number;
  });
  EXPECT_THAT(thrown<JobError>([&] { broken.count(); }), says({"partition 41 failed 4 times"}));
}

TEST(Packing, ATaskThatRunsLongHandsItsOtherPartitionsBack) {
  const Context context = quiet_context("local[2]");
  const Recorder recorder(context);
  const auto slow = [](Text, const TaskContext& task) {
    if (task.partition_id() == 0) std::this_thread::sleep_for(std::chrono::milliseconds(1100));
  };
  EXPECT_EQ(with_prelude(context.range(0, 80, 1, 80), slow).coalesce(1, true).collect(),
            first_numbers(80));
  std::set<int> firsts;
  for (const TaskStarted& task : recorder.all<TaskStarted>()) firsts.insert(task.partition);
  EXPECT_TRUE(firsts.contains(1) && firsts.contains(9));
}

TEST(Packing, ATaskHoldsFewMegabytesOfDataOrOfResults) {
  const Context context = quiet_context("local[1]");
  Recorder recorder(context);
  const auto most_partitions = [&] {
    return std::ranges::max(recorder.all<detail::TaskFinished>(), {},
                            &detail::TaskFinished::partitions)
        .partitions;
  };
  constexpr std::size_t kSize = 500'000;
  const std::vector<std::string> texts(64, std::string(kSize, 'x'));
  EXPECT_EQ(context.parallelize(texts, 64).count(), 64);
  EXPECT_EQ(most_partitions(), 4);
  recorder.clear();
  const auto text = [](std::int64_t) { return std::string(kSize, 'x'); };
  EXPECT_TRUE(context.range(0, 64, 1, 64).map(text).collect() == texts);
  EXPECT_LE(most_partitions(), 5);
}

TEST(Packing, LostOutputIsComputedAgainInTheSameTasksWithoutARollback) {
  const Context context = quiet_context(kProcesses);
  const auto sums = wide_sums(context);
  const auto expected = sums.collect();
  const Recorder recorder(context);
  end_executors(recorder, {executor_processes(context).begin()->second}, SIGKILL);
  EXPECT_EQ(sums.collect(), expected);
  EXPECT_THAT(recorder.all<detail::RolledBack>(), testing::IsEmpty());
}

constexpr std::int64_t kRows = 400'000;

// Half of the rows have the key 0. A tenth of the other keys have no match.
Rdd<Pair> skewed(const Context& context) {
  return context.range(0, kRows, 1, 8).map([](std::int64_t n) {
    return Pair(n % 2 * (n % 1000), n);
  });
}
Rdd<Pair> keys(const Context& context) {
  return context.range(-50, 900, 1, 2).map([](std::int64_t key) { return Pair(key, -key); });
}

template <class Join>
void expect_plain_rows(const Context& context, const Join& join) {
  auto rows = join(context).collect();
  auto expected = join(plain_context()).collect();
  EXPECT_EQ(join(context).count(), std::ssize(expected));
  std::ranges::sort(rows);
  std::ranges::sort(expected);
  EXPECT_TRUE(rows == expected);
}

TEST_P(Adaptive, ASkewedJoinIsSplitWhicheverWayItIsWritten) {
  expect_plain_rows(context_,
                    [](const Context& c) { return skewed(c).left_outer_join(keys(c), 8); });
  EXPECT_THAT(choices(recorder_), HasSubstr("is split over"));
  EXPECT_THAT(choices(recorder_), testing::Not(HasSubstr("left side")));
  recorder_.clear();
  expect_plain_rows(context_, [](const Context& c) { return keys(c).join(skewed(c), 8); });
  EXPECT_THAT(choices(recorder_), says({"holds its left side", "is split over"}));
}

TEST_P(Adaptive, AJoinIsNotSplitWhereThatWouldChangeItsRows) {
  expect_plain_rows(context_,
                    [](const Context& c) { return keys(c).full_outer_join(skewed(c), 8); });
  expect_plain_rows(context_, [](const Context& c) {
    return skewed(c).join(keys(c), 8).map([n = 0](const auto&) mutable { return ++n; });
  });
  EXPECT_THAT(choices(recorder_), testing::Not(HasSubstr("split")));
}

TEST(SkewedJoin, LostPiecesGiveTheSameRowsEvenAfterTheJoinIsCachedOrCheckpointed) {
  const Context context = quiet_context(kProcesses);
  const TempFolder folder;
  context.set_checkpoint_dir(folder.path());
  for (const int change : {0, 1, 2}) {
    const Recorder recorder(context);
    const auto joined = skewed(context).join(keys(context), 8);
    const auto totals = joined.map([](const auto& row) { return Pair(row.first % 5, 1); })
                            .reduce_by_key(std::plus<>{}, 2);
    const auto expected = totals.collect_as_map();
    EXPECT_EQ(expected.at(0), kRows / 2 + kRows / 1000 * 90);
    EXPECT_THAT(choices(recorder), HasSubstr("is split over"));
    if (change == 1) joined.cache();
    if (change == 2) joined.checkpoint();
    EXPECT_EQ(joined.count(), kRows / 2 + kRows / 1000 * 450);
    end_executors(recorder, {executor_processes(context).begin()->second}, SIGKILL);
    EXPECT_TRUE(totals.collect_as_map() == expected) << change;
    EXPECT_EQ(joined.count(), kRows / 2 + kRows / 1000 * 450);
  }
}

// The first action computes all the rounds in one task, and the later ones a round each.
TEST(CachedRounds, JoinsBehindACachedRddTakeNoShareOfMemory) {
  const Context context = quiet_context("local[1]", Conf().set("iskra.executor.memory", "256m"));
  const Recorder recorder(context);
  const auto ones = context.range(0, 100'000, 1, 1)
                        .map([](std::int64_t key) { return Pair(key, 1); })
                        .partition_by(1)
                        .cache();
  Rdd<Pair> state = ones;
  for (int round = 1; round <= 30; ++round) {
    state = state.join(ones).map_values([](Pair both) { return both.first + both.second; }).cache();
    if (round < 20) continue;
    EXPECT_EQ(state.values().sum(), 100'000 * (round + 1));
  }
  for (const auto& task : recorder.all<detail::TaskFinished>()) {
    EXPECT_EQ(task.metrics.spilled_bytes, 0U);
  }
}

TEST(BulkData, LargeResultsAndBroadcastsArriveWhole) {
  const Context context = quiet_context("local-cluster[5,1,64]");
  const auto table = context.broadcast(first_numbers(600'000));
  const auto copies = context.range(0, 10, 1, 10).map([table](std::int64_t) { return *table; });
  for (int round = 0; round < 2; ++round) {
    EXPECT_TRUE(copies.collect() == std::vector(10, first_numbers(600'000)));
    table.unpersist();
  }
}

// Counts how many decoded copies exist in this process.
struct Tracked {
  static std::atomic<int>& alive() {
    static auto* const count = new std::atomic<int>(0);
    return *count;
  }
  std::shared_ptr<void> token;
};

}  // namespace
}  // namespace iskra::test

template <>
struct iskra::Codec<iskra::test::Tracked> {
  static void encode(Writer& out, const test::Tracked& /*value*/) { out.write(true); }
  static test::Tracked decode(Reader& in) {
    in.read<bool>();
    ++test::Tracked::alive();
    return {{nullptr, [](void* /*nothing*/) { --test::Tracked::alive(); }}};
  }
};

namespace iskra::test {
namespace {

TEST(BulkData, ABroadcastLeavesMemoryWhenNoJobUsesItUnlessAnObjectMayPointIntoIt) {
  const Context context = quiet_context("local[2]");
  const auto numbers = context.range(0, 4, 1, 4);
  const auto value = context.broadcast(Tracked{});
  // This also initialises the counter. A task that did so would keep its broadcast in memory.
  ASSERT_EQ(Tracked::alive(), 0);
  const auto alive = [value](std::int64_t) { return (void)*value, Tracked::alive().load(); };
  EXPECT_EQ(numbers.map(alive).collect(), std::vector(4, 1));
  EXPECT_TRUE(eventually([] { return Tracked::alive() == 0; }));

  numbers.foreach ([value](std::int64_t) { per_executor([value] { return &*value; }); });
  const auto other = context.broadcast(1);
  numbers.foreach ([other](std::int64_t) { (void)*other; });
  EXPECT_EQ(Tracked::alive(), 1);
}

TEST(BulkData, AnObjectKeepsABroadcastThatItsMakerDidNotReadOnlyUntilThatIsDestroyed) {
  const Context context = quiet_context("local[1]");
  const auto numbers = context.range(0, 1, 1, 1);
  auto value = context.broadcast(Tracked{});
  const auto address = [value](std::int64_t) {
    const Tracked& read = *value;
    return per_executor("address", [&] { return &read; }) == &read;
  };
  const auto other = context.broadcast(1);
  for (int round = 0; round < 2; ++round) {
    EXPECT_TRUE(numbers.map(address).first());
    numbers.foreach ([other](std::int64_t) { (void)*other; });
    EXPECT_EQ(Tracked::alive(), 1);
  }
  value.destroy();
  EXPECT_TRUE(eventually([] { return Tracked::alive() == 0; }));
}

}  // namespace
}  // namespace iskra::test
