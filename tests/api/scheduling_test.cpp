// Jobs: their order, their cancellation, what they share, where their tasks run, and deep lineages.
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include "driver/driver.h"
#include "driver/session.h"
#include "tests/api/common.h"

namespace iskra::test {
namespace {

using detail::StageStarted;
using detail::TaskFinished;
using detail::TaskStarted;

constexpr std::plus<> kPlus;
constexpr const char* kProcesses = "local-cluster[2,1,256]";

// The suite's time limit ends a wait that is never met.
void wait_until(const std::function<bool()>& condition) {
  while (!condition()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

Long pass_gate(const std::string& file, Long number) {
  wait_until([&] { return std::filesystem::exists(file) || TaskContext::get().is_interrupted(); });
  return number;
}

// Holds tasks, in any process, until it is opened or they are cancelled.
class Gate {
 public:
  [[nodiscard]] Rdd<Long> after(const Rdd<Long>& rdd) const {
    return rdd.map(iskra::bind(fn<pass_gate>, folder_ / "open"));
  }
  void open() const { write_file(folder_ / "open", ""); }

 private:
  TempFolder folder_;
};

void await_tasks(const Recorder& recorder, std::size_t count) {
  wait_until([&] { return recorder.all<TaskStarted>().size() >= count; });
}

// Returns once the scheduler has forgotten every job and every RDD.
void await_empty_tables(const Context& ctx) {
  wait_until([&] {
    return detail::Access::session(ctx).driver().inspect([](const detail::Scheduler& scheduler) {
      return scheduler.idle() && scheduler.outputs().empty();
    });
  });
}

Rdd<Long> executor_ids(const Rdd<Long>& rdd) {
  return rdd.map([](Long) { return Long{TaskContext::get().executor_id()}; });
}

class Jobs : public ::testing::TestWithParam<const char*> {
 protected:
  Context ctx_ = quiet_context(GetParam());
  Recorder recorder_{ctx_};
  Gate gate_;
};
INSTANTIATE_TEST_SUITE_P(Threads, Jobs, ::testing::Values("local[2]"));
INSTANTIATE_TEST_SUITE_P(Processes, Jobs, ::testing::Values(kProcesses));

TEST_P(Jobs, CancellingOneOfTwoThatShareAStageLetsTheOtherEnd) {
  {
    const auto shared =
        gate_.after(numbers(ctx_, 1, 20, 4)).key_by(Modulo{5}).reduce_by_key(kPlus, 3);
    const auto older = shared.count_async();
    const auto younger = shared.values().collect_async();
    await_tasks(recorder_, 2);
    older.cancel();
    EXPECT_THROW(older.get(), JobCancelled);
    gate_.open();
    EXPECT_EQ(sorted(younger.get()), (Longs{34, 38, 42, 46, 50}));
    EXPECT_EQ(recorder_.all<TaskStarted>().size(), 4U + 3U);
  }
  await_empty_tables(ctx_);
}

TEST_P(Jobs, RunFirstInFirstOut) {
  std::vector<std::jthread> threads;
  for (std::size_t job = 1; job <= 3; ++job) {
    threads.emplace_back([&] { EXPECT_EQ(gate_.after(numbers(ctx_, 1, 5, 5)).count(), 5); });
    wait_until([&] { return ctx_.active_job_ids().size() == job; });
  }
  gate_.open();
  threads.clear();
  const auto tasks = recorder_.all<TaskStarted>();
  EXPECT_EQ(tasks.size(), 15U);
  EXPECT_TRUE(std::ranges::is_sorted(tasks, {}, &TaskStarted::stage));
}

TEST_P(Jobs, AreCancelledByIdByGroupOrAllAtOnce) {
  const auto held = gate_.after(numbers(ctx_, 1, 4, 4));
  std::jthread blocked([&] {
    ctx_.set_job_group("reports");
    EXPECT_TRUE(fails_with<JobCancelled>("with its group reports", [&] { held.count(); }));
  });
  await_tasks(recorder_, 1);
  ctx_.set_job_group("reports");
  const auto in_group = held.count_async();
  ctx_.clear_job_group();
  const auto by_id = held.count_async();
  const auto last = held.count_async();

  ctx_.cancel_job_group("reports");
  blocked.join();
  EXPECT_THROW(in_group.get(), JobCancelled);
  ASSERT_EQ(ctx_.active_job_ids(), (std::vector{2, 3}));
  ctx_.cancel_job(2);
  EXPECT_THROW(by_id.get(), JobCancelled);
  EXPECT_FALSE(last.is_completed());
  ctx_.cancel_all_jobs();
  EXPECT_THROW(last.get(), JobCancelled);

  gate_.open();
  EXPECT_EQ(held.count(), 4);
}

TEST_P(Jobs, EndWhenTheContextStops) {
  const auto rdd = gate_.after(numbers(ctx_, 1, 4, 4));
  const auto running = rdd.count_async();
  ctx_.stop();
  EXPECT_THROW(running.get(), JobCancelled);
  EXPECT_TRUE(fails_with<JobCancelled>("the Context has ended", [&] { rdd.count(); }));
}

TEST_P(Jobs, CancelAnEndlessPipelineAndItsCommand) {
  const auto endless = ctx_.range(0, std::numeric_limits<Long>::max(), 1, 1);
  const auto counting = endless.count_async();
  const auto piping = endless.pipe("cat").count_async();
  await_tasks(recorder_, 2);
  ctx_.cancel_all_jobs();
  EXPECT_THROW(counting.get(), JobCancelled);
  EXPECT_THROW(piping.get(), JobCancelled);
  EXPECT_EQ(endless.pipe("cat").take(2), (Strings{"0", "1"}));
}

TEST_P(Jobs, AsynchronousActionsGiveResultsAndErrors) {
  const auto rdd = numbers(ctx_, 1, 10, 5);
  const LongAccumulator total = ctx_.long_accumulator();
  const auto each = rdd.foreach_async([total](Long number) { total += number; });
  const auto partitions = rdd.foreach_partition_async([total](Records<Long>&) { total += 100; });
  EXPECT_EQ(rdd.take_async(5).get(), numbers(1, 5));
  each.get();
  partitions.wait();
  EXPECT_TRUE(partitions.is_completed());
  EXPECT_EQ(total.value(), 555);
  each.cancel();
  EXPECT_NO_THROW(each.get());
  const auto failing = rdd.foreach_async([](Long) { throw std::runtime_error("boom"); });
  EXPECT_TRUE(fails_with<JobError>("boom", [&] { failing.get(); }));
}

TEST_P(Jobs, RunJobReadsTheChosenPartitionsInTheirOrder) {
  const auto rdd = numbers(ctx_, 1, 8, 4);
  const auto first = [](Records<Long>& records) { return *records.begin(); };
  EXPECT_EQ(ctx_.run_job(rdd, first, {3, 1, 3}), (Longs{7, 3, 7}));
  EXPECT_EQ(recorder_.all<TaskStarted>().size(), 3U);
  EXPECT_EQ(ctx_.run_job(rdd, first), (Longs{1, 3, 5, 7}));
  EXPECT_EQ(ctx_.run_job(rdd, first, {}), Longs{});
  EXPECT_TRUE(fails_with<UsageError>("no partition 4", [&] { ctx_.run_job(rdd, first, {4}); }));
}

TEST_P(Jobs, SubmitMapStageGivesTheSizeOfEachPartition) {
  const auto rdd = keyed(ctx_, 100, 2, 1).partition_by(3);
  const Longs sizes = ctx_.submit_map_stage(rdd.dependencies().at(0)).get();
  ASSERT_EQ(sizes.size(), 3U);
  for (int partition = 0; partition < 3; ++partition) {
    EXPECT_EQ(sizes[partition] > 0, partition == HashPartitioner(3)(Long{0}));
  }
  EXPECT_EQ(ctx_.submit_map_stage(rdd.dependencies().at(0)).get(), sizes);
  EXPECT_EQ(recorder_.all<TaskStarted>().size(), 2U);
  EXPECT_TRUE(fails_with<UsageError>(
      "narrow", [&] { (void)ctx_.submit_map_stage(rdd.values().dependencies().at(0)); }));
}

TEST_P(Jobs, ALineageTenThousandDeepRuns) {
  Rdd<Long> rdd = numbers(ctx_, 1, 4, 2);
  for (int depth = 0; depth < 10'000; ++depth) rdd = rdd.map(Affine{1, 1});
  EXPECT_EQ(rdd.collect(), numbers(10'001, 10'004));
  EXPECT_EQ(std::ranges::count(rdd.to_debug_string(), '\n'), 10'001);
}

TEST_P(Jobs, TenThousandUnionsRun) {
  const Rdd<Long> none = ctx_.empty_rdd<Long>();
  Rdd<Long> rdd = numbers(ctx_, 1, 4, 2);
  for (int depth = 0; depth < 10'000; ++depth) rdd = rdd.union_with(none);
  EXPECT_EQ(rdd.collect(), numbers(1, 4));
}

TEST(Lineage, AChainOfTenThousandShufflesRuns) {
  const Context ctx = quiet_context();
  {
    Rdd<Long> rdd = numbers(ctx, 1, 4, 1);
    for (int depth = 0; depth < 10'000; ++depth) rdd = rdd.repartition(1);
    EXPECT_EQ(rdd.collect(), numbers(1, 4));
    EXPECT_NE(rdd.explain().find("Stage 10000:"), std::string::npos);
  }
  await_empty_tables(ctx);
}

// Reading it would open 2^30 sources, so the first of them ends the job.
TEST_P(Jobs, AnRddZippedWithItselfThirtyTimesIsPlannedShippedAndDestroyed) {
  {
    const auto refuse = [](Records<Long>&) -> Longs { throw std::runtime_error("reached"); };
    Rdd<Long> rdd = numbers(ctx_, 1, 4, 2).map_partitions(refuse);
    for (int depth = 0; depth < 30; ++depth) rdd = rdd.zip(rdd).keys();
    EXPECT_LT(rdd.to_debug_string().size() + rdd.explain().size(), 20'000U);
    EXPECT_TRUE(fails_with<JobError>("reached", [&] { rdd.count(); }));
  }
  await_empty_tables(ctx_);
}

// A second job skips the stages whose shuffle files exist. Once those files are deleted, a third
// job must run the stages again.
TEST(SkippedStage, RunsAgainWhenItsFilesVanish) {
  const TempFolder scratch;
  const Context ctx = quiet_context(
      "local[2]",  // Map output goes to files only if it has no room in memory.
      Conf().set("iskra.local.dir", scratch.path()).set("iskra.memory.storageFraction", "0"));
  Recorder recorder(ctx);
  {
    const auto rdd = keyed(ctx, 20, 4, 5).reduce_by_key(kPlus, 3).values().repartition(2);
    const Longs expected = rdd.collect();
    recorder.clear();
    ASSERT_EQ(rdd.collect(), expected);
    ASSERT_EQ(recorder.all<StageStarted>().size(), 1U);
    for (const std::string& file : files_under(scratch.path())) std::filesystem::remove(file);
    recorder.clear();
    EXPECT_EQ(rdd.collect(), expected);
    EXPECT_GE(recorder.all<StageStarted>().size(), 3U);
  }
  await_empty_tables(ctx);
}

TEST(SkippedStage, RunsAgainWhenItsExecutorDiesDuringTheJob) {
  const Context ctx = quiet_context("local-cluster[1,1,256]");
  Recorder recorder(ctx);
  {
    const Gate gate;
    const auto sums = keyed(ctx, 20, 4, 5).reduce_by_key(kPlus, 3).values();
    const Longs expected = sums.collect();
    const pid_t executor = ctx.run_job(sums, [](Records<Long>&) { return getpid(); }, {0}).at(0);
    recorder.clear();
    const auto second = gate.after(sums).collect_async();
    await_tasks(recorder, 1);
    ASSERT_EQ(recorder.all<StageStarted>().size(), 1U);
    ASSERT_EQ(kill(executor, SIGKILL), 0);
    wait_until([&] { return !recorder.all<detail::ExecutorLost>().empty(); });
    gate.open();
    EXPECT_EQ(second.get(), expected);
    EXPECT_GE(recorder.all<TaskFinished>().size(), 4U + 3U);
  }
  await_empty_tables(ctx);
}

Context patient_cluster() {
  return quiet_context(kProcesses, Conf().set("iskra.locality.wait", "1h"));
}

TEST(Locality, ATaskRunsWhereItsBlockIsCached) {
  const Context ctx = patient_cluster();
  const auto holders = executor_ids(numbers(ctx, 1, 8, 8)).cache();
  const Longs expected = holders.collect();
  ASSERT_NE(std::ranges::min(expected), std::ranges::max(expected));
  EXPECT_EQ(executor_ids(holders).collect(), expected);
  for (int partition = 0; partition < 8; ++partition) {
    const auto one = holders.prune_partitions([&](int index) { return index == partition; });
    EXPECT_EQ(executor_ids(one).collect(), Longs{expected[partition]});
  }
}

TEST(Locality, AReducerRunsWhereMostOfItsInputIs) {
  const Context ctx = patient_cluster();
  const auto writers = executor_ids(numbers(ctx, 1, 2, 2)).cache();
  const Longs ids = writers.collect();
  for (int writer = 0; writer < 2; ++writer) {
    const auto one = writers.prune_partitions([&](int index) { return index == writer; });
    EXPECT_EQ(executor_ids(one.repartition(1)).collect(), Longs{ids[writer]});
  }
}

struct Placed {
  [[nodiscard]] Longs partitions() const { return {0, 1}; }
  [[nodiscard]] Longs compute(Long split) const { return {split}; }
  [[nodiscard]] Strings preferred_locations(Long split) const {
    return {split == 0 ? "elsewhere.invalid" : "127.0.0.1"};
  }
};

// The executors share a host, so it shows in the order: a task that is local there goes first.
TEST(Locality, ASplitOnTheExecutorsHostGoesFirstAndOneOnNoExecutorsDoesNotWait) {
  const Context ctx = patient_cluster();
  const Recorder recorder(ctx);
  EXPECT_EQ(ctx.custom_rdd(Placed{}).collect(), (Longs{0, 1}));
  EXPECT_EQ(recorder.all<TaskStarted>().at(0).partition, 1);
}

TEST(Locality, ATaskStopsWaitingForABusyExecutor) {
  const Context ctx = quiet_context(kProcesses, Conf().set("iskra.locality.wait", "50ms"));
  const Gate gate;
  const auto holder = executor_ids(numbers(ctx, 1, 1, 1)).cache();
  const Longs held_by = holder.collect();
  const auto busy = gate.after(holder).count_async();
  EXPECT_NE(executor_ids(holder).collect(), held_by);
  gate.open();
}

}  // namespace
}  // namespace iskra::test
