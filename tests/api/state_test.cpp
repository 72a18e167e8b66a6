// What outlives a task: accumulators, broadcasts, per_executor objects, caches and checkpoints.
#include <atomic>
#include <filesystem>

#include "tests/api/common.h"

namespace iskra::test {
namespace {

class State : public ::testing::TestWithParam<const char*> {
 protected:
  // The numbers from 1 to 6, which count how often they are computed.
  Rdd<Long> counted() {
    return numbers(ctx_, 1, 6, 3).map([calls = calls_](Long number) {
      calls += 1;
      return number;
    });
  }

  TempFolder folder_;
  Context ctx_ = quiet_context(GetParam(), Conf().set("iskra.local.dir", folder_ / "scratch"));
  LongAccumulator calls_ = ctx_.long_accumulator();
};
INSTANTIATE_TEST_SUITE_P(Threads, State, ::testing::Values("local[2,2]"));
INSTANTIATE_TEST_SUITE_P(Processes, State, ::testing::Values("local-cluster[2,1,256]"));

TEST_P(State, AccumulatorsOfEachKindAddInPartitionOrder) {
  const DoubleAccumulator halves = ctx_.double_accumulator();
  const auto seen = ctx_.collection_accumulator<Long>();
  const auto text = ctx_.accumulator(std::string(">"));
  const auto most = ctx_.accumulator(Long{0}, [](Long a, Long b) { return std::max(a, b); });
  numbers(ctx_, 1, 6, 6).foreach ([=](Long number) {
    halves += static_cast<double>(number) / 2;
    seen.add(number);
    text += std::to_string(number);
    most.add(number % 5);
  });
  EXPECT_EQ(halves.avg(), 1.75);
  EXPECT_EQ(seen.value(), numbers(1, 6));
  EXPECT_EQ(most.value(), 4);
  text += "!";
  EXPECT_EQ(text.value(), ">123456!");
  text.reset();
  EXPECT_EQ(text.value(), ">");
  EXPECT_TRUE(fails_with<JobError>(
      "but not read it", [&] { counted().foreach ([most](Long) { (void)most.value(); }); }));
}

TEST_P(State, ASkippedStageAddsNothing) {
  const auto rdd = counted().repartition(2);
  EXPECT_EQ(rdd.count() + rdd.count(), 12);
  EXPECT_EQ(calls_.value(), 6);
}

TEST_P(State, ABroadcastIsReadUntilItIsDestroyed) {
  const auto squares = ctx_.broadcast(std::map<Long, Long>{{1, 1}, {2, 4}});
  const auto rdd =
      numbers(ctx_, 1, 2, 2).map([squares](Long number) { return squares->at(number); });
  EXPECT_EQ(rdd.collect(), (Longs{1, 4}));
  squares.unpersist();
  EXPECT_EQ(rdd.collect(), (Longs{1, 4}));
  EXPECT_EQ(squares.value().size(), 2U);
  EXPECT_EQ(*ctx_.broadcast("text"), "text");
  squares.destroy();
  EXPECT_TRUE(fails_with<JobError>("was destroyed", [&] { rdd.collect(); }));
}

TEST_P(State, PerExecutorBuildsOneObjectInEachExecutorForEachKey) {
  const auto tickets = numbers(ctx_, 1, 12, 12).map([](Long number) {
    auto& next = per_executor(std::to_string(number % 2), [] { return std::atomic<Long>(0); });
    return Pair(TaskContext::get().executor_id() * 2 + number % 2, next++);
  });
  std::map<Long, Long> expected;
  for (const auto& [object, ticket] : sorted(tickets.union_with(tickets).collect()))
    EXPECT_EQ(ticket, expected[object]++);
  EXPECT_TRUE(fails_with<UsageError>("on the driver", [] { per_executor([] { return 1; }); }));
}

TEST_P(State, PerExecutorBuildsAnotherObjectForOtherParameters) {
  const auto labels = [](const std::string& text, Long number) {
    const char letter = text[0];
    const std::string bound =
        per_executor(iskra::bind([](const std::string& given) { return given; }, text));
    const std::string& captured =
        per_executor([letter, number] { return std::string(number, letter); });
    return bound + captured + per_executor(text, [&] { return text; });
  };
  const auto rdd = numbers(ctx_, 1, 2, 1);
  EXPECT_EQ(rdd.map(iskra::bind(labels, "a")).collect(), (Strings{"aaa", "aaaa"}));
  EXPECT_EQ(rdd.map(iskra::bind(labels, "b")).collect(), (Strings{"bbb", "bbbb"}));
}

TEST(PerExecutor, PaddingInWhatIsCapturedMakesNoOtherObject) {
  struct Make {
    char letter;
    Long number;
    Long operator()() const { return 0; }
  };
  const Context ctx = quiet_context("local");
  const auto count_calls = [](Long filler) {
    Make make;
    std::memset(&make, static_cast<int>(filler), sizeof make);
    make.letter = 'a';
    make.number = 1;
    return ++per_executor(make);
  };
  EXPECT_EQ(numbers(ctx, 1, 3, 1).map(count_calls).collect(), numbers(1, 3));
}

TEST_P(State, ARandomSplitIsRefusedIfItsInputChangesItsOrder) {
  const auto in_order_of_stage = [](Records<Long>& records) {
    Longs all;
    for (const Long number : records) all.push_back(number);
    std::ranges::rotate(all, all.begin() + TaskContext::get().stage_id());
    return all;
  };
  const auto mixed = numbers(ctx_, 1, 100, 2).map_partitions(in_order_of_stage);
  const auto parts = mixed.random_split({1, 1});
  parts[0].count();
  EXPECT_TRUE(fails_with<UsageError>("would overlap", [&] { parts[1].count(); }));
  const auto cached = mixed.cache().random_split({1, 1});
  EXPECT_EQ(cached[0].sum() + cached[1].sum(), 5050);

  // The order stays, though a field differs each time.
  const auto stamp = [](Long number) { return Pair(number, TaskContext::get().stage_id()); };
  const auto stamped = numbers(ctx_, 1, 100, 2).map(stamp).random_split({1, 1});
  EXPECT_EQ(stamped[0].keys().sum() + stamped[1].keys().sum(), 5050);
}

TEST_P(State, EachStorageLevelComputesOnceUntilUnpersisted) {
  for (const StorageLevel level :
       {StorageLevel::kDiskOnly, StorageLevel::kMemoryOnly, StorageLevel::kMemoryAndDisk}) {
    calls_.reset();
    const auto rdd = counted().persist(level);
    EXPECT_EQ(rdd.get_storage_level(), level);
    EXPECT_EQ(rdd.first(), 1);
    EXPECT_EQ(calls_.value(), 2);
    EXPECT_EQ(rdd.collect(), numbers(1, 6));
    EXPECT_EQ(rdd.collect(), numbers(1, 6));
    EXPECT_EQ(calls_.value(), 6);
    EXPECT_EQ(rdd.unpersist().get_storage_level(), StorageLevel::kNone);
    EXPECT_EQ(rdd.count() + rdd.count(), 12);
    EXPECT_EQ(calls_.value(), 18);
  }
  EXPECT_TRUE(fails_with<UsageError>("another storage level",
                                     [&] { counted().cache().persist(StorageLevel::kDiskOnly); }));
}

TEST(Storage, WhatDoesNotFitInMemoryIsRecomputedOrKeptOnDisk) {
  constexpr Long kCount = 300'000;
  const Context ctx = quiet_context("local", Conf().set("iskra.executor.memory", "1m"));
  for (const StorageLevel level : {StorageLevel::kMemoryOnly, StorageLevel::kMemoryAndDisk}) {
    const LongAccumulator calls = ctx.long_accumulator();
    const auto rdd = ctx.range(0, kCount, 1, 1)
                         .filter([calls](Long number) {
                           if (number == 0) calls += 1;
                           return true;
                         })
                         .persist(level);
    EXPECT_EQ(rdd.count() + rdd.count(), 2 * kCount);
    EXPECT_EQ(calls.value(), level == StorageLevel::kMemoryOnly ? 2 : 1);
  }
}

TEST_P(State, ACheckpointCutsTheLineageForItsChildrenToo) {
  const auto rdd = counted();
  EXPECT_TRUE(fails_with<UsageError>("set_checkpoint_dir", [&] { rdd.checkpoint(); }));
  ctx_.set_checkpoint_dir(folder_ / "checkpoints");
  const auto child = rdd.checkpoint().map(Affine{1, 1});
  EXPECT_FALSE(rdd.is_checkpointed());
  EXPECT_EQ(child.first(), 2);
  ASSERT_TRUE(rdd.is_checkpointed());
  EXPECT_TRUE(rdd.get_checkpoint_file()->starts_with(*ctx_.get_checkpoint_dir()));
  EXPECT_EQ(child.to_debug_string().find("parallelize"), std::string::npos);
  calls_.reset();
  EXPECT_EQ(child.collect(), numbers(2, 7));
  EXPECT_EQ(calls_.value(), 0);

  std::filesystem::remove_all(*rdd.get_checkpoint_file());
  EXPECT_TRUE(fails_with<JobError>("part-0000", [&] { child.count(); }));
}

TEST_P(State, ALocalCheckpointCutsTheLineageAndCannotBeRecomputed) {
  const auto rdd = counted().local_checkpoint();
  EXPECT_EQ(rdd.first(), 1);
  EXPECT_TRUE(rdd.is_checkpointed());
  EXPECT_FALSE(rdd.get_checkpoint_file());
  EXPECT_TRUE(rdd.dependencies().empty());
  EXPECT_EQ(rdd.collect(), numbers(1, 6));
  EXPECT_EQ(calls_.value(), 6);
  EXPECT_TRUE(fails_with<JobError>("checkpoint", [&] { rdd.unpersist().count(); }));
}

TEST_P(State, TaskContextDescribesTheAttempt) {
  EXPECT_FALSE(TaskContext::is_active());
  EXPECT_TRUE(fails_with<UsageError>("outside a task", [] { TaskContext::get(); }));
  const auto describe = [](Records<Long>&) {
    const TaskContext& task = TaskContext::get();
    if (task.partition_id() == 1 && task.attempt_number() == 0) throw std::runtime_error("once");
    return Longs{task.partition_id(), task.num_partitions(), task.attempt_number(), task.stage_id(),
                 task.task_attempt_id()};
  };
  const Recorder recorder(ctx_);
  const auto tasks = ctx_.run_job(counted(), describe, {1, 2});
  const Long stage = detail::raw(recorder.all<detail::StageStarted>().at(0).stage);
  EXPECT_EQ(tasks, (std::vector<Longs>{{1, 3, 1, stage, 2}, {2, 3, 0, stage, 1}}));
}

TEST_P(State, CompletionListenersRunInReverseEvenAfterAFailure) {
  const auto fail = [](const std::string& file, Long) {
    TaskContext::get().add_task_completion_listener(
        [file] { write_file(file, read_file(file) + " first"); });
    TaskContext::get().add_task_completion_listener([file] { write_file(file, "second"); });
    throw std::runtime_error("boom");
  };
  EXPECT_THROW(numbers(ctx_, 1, 1, 1).foreach (iskra::bind(fail, folder_ / "log")), JobError);
  EXPECT_EQ(read_file(folder_ / "log"), "second first");
}

}  // namespace
}  // namespace iskra::test
