// The transformations and actions that Spark's recorded cases and the property test do not reach.
#include <gmock/gmock.h>

#include <numeric>

#include "tests/api/common.h"

namespace iskra::test {
namespace {

using ::testing::ContainsRegex;
using Partitions = std::vector<Longs>;

constexpr std::plus<> kPlus;

class Operations : public ::testing::Test {
 protected:
  Context ctx_ = quiet_context();
  Rdd<Long> six_ = numbers(ctx_, 1, 6, 3);
  Rdd<Pair> pairs_ = keyed(ctx_, 6, 3, 2);
};

TEST_F(Operations, MapPartitionsKnowsItsIndexAndMayKeepThePartitioner) {
  const auto tag = [](int index, Records<Long>& records) -> Generator<Long> {
    for (const Long number : records) co_yield 100 * index + number;
  };
  EXPECT_EQ(six_.map_partitions_with_index(tag).collect(), (Longs{1, 2, 103, 104, 205, 206}));
  const auto same = [](Records<Pair>& records) -> Records<Pair>& { return records; };
  const auto hashed = pairs_.partition_by(2);
  EXPECT_FALSE(hashed.map_partitions(same).partitioner());
  EXPECT_TRUE(hashed.map_partitions(same, true).partitioner() == hashed.partitioner());
  EXPECT_EQ(hashed.map_partitions(same).collect(), hashed.collect());
}

TEST_F(Operations, ZipPartitionsTakesUpToFourRdds) {
  const auto sum = [](auto&... sides) {
    Long total = 0;
    for (Records<Long>* side : {&sides...}) {
      for (const Long number : *side) total += number;
    }
    return std::array{total};
  };
  const auto three = numbers(ctx_, 101, 103, 3);
  EXPECT_EQ(six_.zip_partitions(three, sum).collect(), (Longs{104, 109, 114}));
  EXPECT_EQ(six_.zip_partitions(three, six_, sum).collect(), (Longs{107, 116, 125}));
  EXPECT_EQ(six_.zip_partitions(three, six_, three, sum).collect(), (Longs{208, 218, 228}));
}

TEST_F(Operations, UnionAllAndCoalesceKeepTheOrder) {
  const auto all = ctx_.union_all<Long>({six_, ctx_.empty_rdd<Long>(), numbers(ctx_, 7, 8, 1)});
  EXPECT_EQ(all.coalesce(2).glom().collect(), (Partitions{{1, 2, 3, 4}, {5, 6, 7, 8}}));
  EXPECT_EQ(all.coalesce(9).partitions(), 4);
  EXPECT_EQ(ctx_.union_all<Long>({}).count(), 0);
}

TEST(Cartesian, IsTheSameWhetherOrNotTheRightSideFitsInMemory) {
  const Context ctx = quiet_context("local[2]", Conf().set("iskra.executor.memory", "1m"));
  for (const Long size : {3, 50'000}) {
    Pairs expected;
    for (const Long left : {1, 2}) {
      for (const Long right : numbers(1, size)) expected.emplace_back(left, right);
    }
    EXPECT_TRUE(numbers(ctx, 1, 2, 1).cartesian(numbers(ctx, 1, size, 1)).collect() == expected)
        << size;
  }
}

// A partition is far larger than the memory budget. An intersection need not hold the copies of a
// record, so it succeeds. glom must hold the whole partition, so it fails with a clear error.
TEST(LittleMemory, AHotRecordPassesAnIntersectionAndAHugeGlomIsAnError) {
  const Context ctx = quiet_context("local[1]", Conf().set("iskra.executor.memory", "1m"));
  const Rdd<Long> hot = ctx.range(0, 2'000'000, 1, 1).map(Modulo{2});
  EXPECT_EQ(sorted(hot.intersection(hot).collect()), (Longs{0, 1}));
  EXPECT_TRUE(fails_with<JobError>("glom: the partition needs more", [&] { hot.glom().count(); }));
}

TEST_F(Operations, SubtractingFromAnRddWithNoPartitionsGivesNothing) {
  EXPECT_EQ(ctx_.empty_rdd<Long>().subtract(numbers(ctx_, 1, 3, 2)).count(), 0);
  EXPECT_EQ(ctx_.empty_rdd<Pair>().subtract_by_key(keyed(ctx_, 3, 2, 2)).count(), 0);
}

TEST_F(Operations, TheLocalIteratorGoesOnWhereItWasLeft) {
  auto records = numbers(ctx_, 1, 4, 2).to_local_iterator();
  EXPECT_EQ(*records.begin(), 1);
  Longs all;
  for (const Long record : records) all.push_back(record);
  EXPECT_EQ(all, numbers(1, 4));
}

TEST_F(Operations, SamplesFollowTheirFractionAndSeed) {
  const auto all = numbers(ctx_, 1, 10'000, 4);
  const Longs tenth = all.sample(false, 0.1, 7).collect();
  EXPECT_NEAR(tenth.size(), 1000, 150);
  EXPECT_EQ(std::ranges::adjacent_find(tenth, std::greater_equal{}), tenth.end());
  EXPECT_EQ(all.sample(false, 0.1, 7).collect(), tenth);
  EXPECT_NE(all.sample(false, 0.1, 8).collect(), tenth);
  EXPECT_NE(all.sample(false, 0.1).collect(), all.sample(false, 0.1).collect());
  EXPECT_EQ(all.sample(false, 0).count(), 0);
  EXPECT_EQ(all.sample(false, 1).count(), 10'000);
  EXPECT_NEAR(all.sample(true, 2.5).count(), 25'000, 800);
  EXPECT_NEAR(six_.sample(true, 2000).count(), 12'000, 550);
}

TEST_F(Operations, SampleByKeyNeedsAFractionForEachKey) {
  const auto pairs = keyed(ctx_, 9000, 3, 3);
  auto counts = pairs.sample_by_key(false, {{0, 0.0}, {1, 0.5}, {2, 1.0}}, 1).count_by_key();
  EXPECT_EQ(counts[0], 0);
  EXPECT_NEAR(counts[1], 1500, 140);
  EXPECT_EQ(counts[2], 3000);
  EXPECT_TRUE(
      fails_with<JobError>("no fraction", [&] { pairs.sample_by_key(true, {{0, 2.0}}).count(); }));
}

TEST_F(Operations, RandomSplitPutsEachRecordInOnePart) {
  const auto parts = numbers(ctx_, 1, 4000, 3).random_split({3, 0, 1});
  EXPECT_NEAR(parts.at(0).count(), 3000, 140);
  EXPECT_EQ(parts.at(1).count(), 0);
  EXPECT_EQ(sorted(ctx_.union_all(parts).collect()), numbers(1, 4000));
}

TEST_F(Operations, TakeSampleGivesExactlyAsManyAsThereAre) {
  EXPECT_EQ(sorted(six_.take_sample(false, 10)), numbers(1, 6));
  EXPECT_EQ(six_.take_sample(false, 4, 1), six_.take_sample(false, 4, 1));
  EXPECT_THAT(six_.take_sample(false, 4), ::testing::IsSubsetOf(numbers(1, 6)));
  const Longs many = six_.take_sample(true, 600);
  EXPECT_EQ(many.size(), 600U);
  for (const Long number : numbers(1, 6)) EXPECT_NEAR(std::ranges::count(many, number), 100, 45);
}

TEST_F(Operations, AggregationsByKeyMayChangeTheType) {
  using Texts = std::map<Long, std::string>;
  const auto append = [](std::string& text, Long number) { text += std::to_string(number); };
  EXPECT_EQ(pairs_.aggregate_by_key("|", append, kPlus).collect_as_map(),
            (Texts{{0, "|2|4|6"}, {1, "|1|3|5"}}));
  const auto create = [](Long number) { return "<" + std::to_string(number); };
  EXPECT_EQ(pairs_.combine_by_key(create, append, kPlus, 1, false).collect_as_map(),
            (Texts{{0, "<246"}, {1, "<135"}}));
  EXPECT_EQ(pairs_.reduce_by_key_locally(kPlus), (std::map<Long, Long>{{0, 12}, {1, 9}}));
}

TEST_F(Operations, GroupsHoldTheirValuesInTheOrderOfTheInput) {
  EXPECT_EQ(six_.group_by(Modulo{2}).collect_as_map(),
            (std::map<Long, Longs>{{0, {2, 4, 6}}, {1, {1, 3, 5}}}));
  const auto one = keyed(ctx_, 1, 1, 2);
  EXPECT_EQ(pairs_.cogroup(one, pairs_).lookup(0).at(0),
            std::tuple(Longs{2, 4, 6}, Longs{}, Longs{2, 4, 6}));
  EXPECT_EQ(one.cogroup(one, one, pairs_, 2).lookup(1).at(0),
            std::tuple(Longs{1}, Longs{1}, Longs{1}, Longs{1, 3, 5}));
}

TEST_F(Operations, SortsAreStableAndBalanced) {
  EXPECT_EQ(six_.sort_by(Modulo{2}).collect(), (Longs{2, 4, 6, 1, 3, 5}));
  EXPECT_EQ(six_.sort_by(Modulo{2}, false, 2).collect(), (Longs{1, 3, 5, 2, 4, 6}));
  // Nearly all of the input is in one of many partitions.
  const auto uneven = numbers(ctx_, 1, 40, 40).union_with(numbers(ctx_, 41, 20'000, 1));
  for (const Longs& partition : uneven.sort_by(Modulo{20'001}, true, 4).glom().collect())
    EXPECT_NEAR(partition.size(), 5000, 2000);
}

struct ByTens {
  [[nodiscard]] int partitions() const { return count; }
  int operator()(Long key) const { return static_cast<int>(key / 10); }
  bool operator==(const ByTens&) const = default;

  int count;
};

TEST_F(Operations, AUsersPartitionerPlacesKeysAndSavesShuffles) {
  const auto placed = keyed(ctx_, 25, 2, 100).reduce_by_key(ByTens{3}, kPlus);
  EXPECT_EQ(sorted(placed.keys().glom().collect().at(2)), numbers(20, 25));
  EXPECT_EQ(placed.partitioner()->as<ByTens>()->count, 3);
  EXPECT_EQ(placed.partitioner()->as<HashPartitioner>(), nullptr);
  const auto sides = placed.join(pairs_, *placed.partitioner()).dependencies();
  EXPECT_EQ(sides.at(0).kind(), DependencyKind::kOneToOne);
  EXPECT_EQ(sides.at(1).kind(), DependencyKind::kShuffle);
  EXPECT_TRUE(fails_with<JobError>("partitioner", [&] { placed.partition_by(ByTens{2}).count(); }));
}

TEST_F(Operations, AHotKeyIsSpreadByRandomPartitionsAndBySalts) {
  const auto hot = keyed(ctx_, 4000, 2, 1);
  const auto spread = hot.partition_by(RandomPartitioner(4));
  EXPECT_FALSE(spread.partitioner());
  for (const Longs& partition : spread.values().glom().collect())
    EXPECT_NEAR(partition.size(), 1000, 140);
  for (const Longs& partition :
       hot.join_salted(keyed(ctx_, 1, 1, 1), 100, 4).keys().glom().collect())
    EXPECT_NEAR(partition.size(), 1000, 700);
}

TEST_F(Operations, ActionsTakeAnOrder) {
  EXPECT_EQ(six_.min(std::greater<>{}), 6);
  EXPECT_EQ(six_.max(std::greater<>{}), 1);
  EXPECT_EQ(six_.top(2, std::greater<>{}), (Longs{1, 2}));
  EXPECT_EQ(six_.take_ordered(2, std::greater<>{}), (Longs{6, 5}));
}

TEST_F(Operations, NumbersAreSummedExactlyOrNotAtAll) {
  constexpr Long kMost = std::numeric_limits<Long>::max();
  EXPECT_EQ(ctx_.parallelize(Longs{kMost - 1, 1}).sum(), kMost);
  EXPECT_TRUE(fails_with<Error>("does not fit", [&] { ctx_.parallelize(Longs{kMost, 1}).sum(); }));
  EXPECT_DOUBLE_EQ(six_.sample_variance(), 3.5);
  EXPECT_DOUBLE_EQ(six_.stdev(), std::sqrt(35.0 / 12));
  EXPECT_EQ(six_.histogram(2).counts, (Longs{3, 3}));
  EXPECT_EQ(numbers(ctx_, 1, 100, 50).tree_reduce(kPlus, 3), 5050);
}

TEST_F(Operations, ApproximateCountsAreWithinTheirAccuracy) {
  for (const Long distinct : {1, 10, 1000, 50'000}) {
    const auto rdd = numbers(ctx_, 1, 100'000, 3).map(Modulo{distinct});
    EXPECT_NEAR(rdd.count_approx_distinct(0.02), distinct, 0.06 * distinct);
  }
  EXPECT_EQ(pairs_.count_approx_distinct_by_key().lookup(1), Longs{3});
}

TEST_F(Operations, TakeAndTheLocalIteratorComputeLittleMoreThanTheyNeed) {
  const LongAccumulator calls = ctx_.long_accumulator();
  const auto rdd = ctx_.range(0, 3000, 1, 3).filter([calls](Long) {
    calls += 1;
    return true;
  });
  EXPECT_EQ(rdd.take(3), (Longs{0, 1, 2}));
  EXPECT_FALSE(rdd.is_empty());
  EXPECT_LT(calls.value(), 10);
  calls.reset();
  for (const Long number : rdd.to_local_iterator()) {
    if (number == 1000) break;
  }
  EXPECT_EQ(calls.value(), 2000);
}

TEST_F(Operations, BadArgumentsNameTheCauseAndTheCallSite) {
  const std::vector<std::pair<const char*, std::function<void()>>> cases{
      {"reduce at operations_test.cpp:", [&] { ctx_.empty_rdd<Long>().reduce(kPlus); }},
      {"(-1) must be positive", [&] { six_.repartition(-1); }},
      {"(0) must be positive", [&] { pairs_.reduce_by_key(kPlus, 0); }},
      {"(-2) cannot be negative", [&] { pairs_.group_by_key(-2); }},
      {"(-3) must be positive", [&] { pairs_.sort_by_key(true, -3); }},
      {"(-4) must be positive", [&] { pairs_.partition_by(RandomPartitioner(-4)); }},
      {"(-5) must be positive", [&] { ctx_.text_file("/", -5); }},
      {"fraction (-0.1)", [&] { six_.sample(true, -0.1); }},
      {"fraction (1.5)", [&] { six_.sample(false, 1.5); }},
      {"fraction (nan)", [&] { six_.sample(false, std::nan("")); }},
      {"weight (-1)", [&] { six_.random_split({2, -1}); }},
      {"positive, finite sum", [&] { six_.random_split({}); }},
      {"depth (0)", [&] { six_.tree_reduce(kPlus, 0); }},
      {"accuracy (0)", [&] { six_.count_approx_distinct(0); }},
      {"salts", [&] { pairs_.join_salted(pairs_, 0); }},
      {"ascending", [&] { six_.histogram({2.0, 1.0}); }},
      {"different Contexts", [&] { six_.union_with(numbers(quiet_context(), 1, 1, 1)); }},
  };
  for (const auto& [cause, call] : cases) EXPECT_TRUE(fails_with<UsageError>(cause, call)) << cause;
}

// A captured RDD does not compile, so a global is the only way in.
const Rdd<Long>* global_rdd = nullptr;

TEST_F(Operations, AnRddUsedInsideATaskIsAnError) {
  global_rdd = &six_;
  EXPECT_TRUE(fails_with<JobError>("an RDD was used inside a task",
                                   [&] { six_.foreach ([](Long) { global_rdd->count(); }); }));
}

TEST_F(Operations, ThePlanShowsNamesStagesAndCallSites) {
  const auto source = keyed(ctx_, 6, 3, 2).set_name("orders").cache();
  const auto rdd = source.reduce_by_key(kPlus, 2).values();
  EXPECT_EQ(source.name(), "orders");
  EXPECT_THAT(
      rdd.to_debug_string(),
      ContainsRegex(
          R"(^\(2\) values\[[0-9]+\] at operations_test.cpp:[0-9]+)"
          "\n \\|  reduce_by_key.*\n \\+-\\(3\\) orders: key_by.*cached in memory\n.*parallelize"));
  EXPECT_THAT(rdd.explain(), ContainsRegex("^Stage 0: 3 tasks\n.*shuffle into 2 partitions, for "
                                           "reduce_by_key at operations_test.cpp.*"
                                           "Stage 1: 2 tasks, after stage 0\n"));
  const Dependency shuffle = rdd.dependencies().at(0).rdd().dependencies().at(0);
  EXPECT_EQ(shuffle.rdd().id(), source.id());
  EXPECT_EQ(shuffle.parents(1), (std::vector{0, 1, 2}));
  const Dependency range = six_.union_with(six_).dependencies().at(1);
  EXPECT_EQ(range.kind(), DependencyKind::kRange);
  EXPECT_EQ(range.parents(4), std::vector{1});
  EXPECT_EQ(range.parents(0), std::vector<int>{});
}

std::string log_of(Conf conf, const std::function<void(const Context&)>& program) {
  ::testing::internal::CaptureStderr();
  program(quiet_context("local[2]", conf.set("iskra.log.level", "warn")));
  return ::testing::internal::GetCapturedStderr();
}

TEST(Log, TheTraceHasALineForEachTask) {
  const std::string log = log_of(Conf().set("iskra.task.trace", "true"),
                                 [](const Context& ctx) { numbers(ctx, 1, 2, 2).count(); });
  for (const std::string partition : {"0", "1"}) {
    EXPECT_THAT(log, ContainsRegex("host [^ ]+ process [0-9]+ thread [0-9]+ stage 0 partition " +
                                   partition));
  }
}

TEST(Log, ASkewedPartitionIsNamed) {
  const auto shuffle_by = [](Long keys) {
    return log_of({}, [&](const Context& ctx) {
      ctx.range(0, 600'000).key_by(Modulo{keys}).partition_by(4).count();
    });
  };
  EXPECT_THAT(shuffle_by(1), ContainsRegex("stage 1 .* is skewed: partition " +
                                           std::to_string(HashPartitioner(4)(Long{0}))));
  EXPECT_EQ(shuffle_by(1000), "");
}

}  // namespace
}  // namespace iskra::test
