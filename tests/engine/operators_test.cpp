// Operators alone, on a task in memory. This program links no driver, executor or storage.
#include <gmock/gmock.h>
#include <iskra/detail/engine/combine_table.h>
#include <iskra/detail/engine/join_table.h>
#include <iskra/detail/engine/partition_operators.h>

#include "tests/engine/test_task.h"

namespace iskra::test {
namespace {

using detail::shipped;
using ::testing::ElementsAre;
using ::testing::Pair;
using ::testing::UnorderedElementsAre;
using Row = std::pair<int, int>;
using Rows = std::vector<Row>;

TEST(Operators, MapCallsItsFunctionWithItsCaptures) {
  const auto add = [by = 10](int number) { return number + by; };
  TestTask task;
  task.add_parent(std::vector{1, 2, 3, 4, 5, 6});
  EXPECT_THAT(
      task.run<int>(&detail::open_stream<detail::MapStream<int, std::decay_t<decltype(add)>>>,
                    shipped(add)),
      ElementsAre(11, 12, 13, 14, 15, 16));
}

TEST(Operators, ConcatenationGivesItsParentsInOrder) {
  TestTask task;
  task.add_parent(std::vector{1, 2});
  task.add_parent(std::vector<int>{});
  task.add_parent(std::vector{3});
  EXPECT_THAT(task.run<int>(&detail::concatenate_parents), ElementsAre(1, 2, 3));
}

TEST(Operators, CancellationStopsAStream) {
  TestTask task;
  task.add_parent(std::vector{1});
  task.set_cancelled();
  EXPECT_THROW(task.run<int>(&detail::concatenate_parents), JobCancelled);
}

TEST(Operators, NumberingRefusesAnotherCountThanItsSplitHas) {
  const auto number = [](std::int64_t counted) {
    TestTask task;
    task.add_parent(std::vector{7, 8});
    task.split_bytes = shipped(detail::NumberingSplit{100, counted});
    return task.run<std::pair<int, std::int64_t>>(&detail::open_numbered<int>,
                                                  shipped(detail::Numbering{{}, 1, 0}));
  };
  EXPECT_THAT(number(2), ElementsAre(Pair(7, 100), Pair(8, 101)));
  EXPECT_THROW(number(1), UsageError);
  EXPECT_THROW(number(3), UsageError);
}

TEST(Operators, CombiningSpillsAndStillAddsUpEachKey) {
  using Sums = detail::CombineTable<Row, int, detail::Identity, std::plus<>, std::plus<>>;
  constexpr int kKeys = 20'000;
  Rows rows;
  Rows expected;
  for (int i = 0; i < 2 * kKeys; ++i) rows.emplace_back(i % kKeys, i);
  for (int key = 0; key < kKeys; ++key) expected.emplace_back(key, 2 * key + kKeys);
  TestTask task;
  task.table_share = 128 << 10;
  task.add_parent(rows, DependencyKind::kShuffle);
  Rows sums = task.run<Row>(&Sums::open, Sums::Arguments{{}, {}, {}, false}.encode());
  std::ranges::sort(sums);
  EXPECT_EQ(sums, expected);
  EXPECT_GT(task.spill_files, 0);
}

TEST(Operators, ALeftJoinKeepsRowsWithoutAMatch) {
  using Join = detail::JoinOperator<detail::JoinKind::kLeftOuter, Row, Row>;
  TestTask task;
  task.add_parent(Rows{{1, 10}, {2, 20}});
  task.add_parent(Rows{{1, 11}, {1, 12}, {3, 30}}, DependencyKind::kShuffle);
  EXPECT_THAT(task.run<Join::Out>(&Join::open),
              UnorderedElementsAre(Pair(1, Pair(10, 11)), Pair(1, Pair(10, 12)),
                                   Pair(2, Pair(20, std::nullopt))));
}

TEST(Operators, RoundRobinFillsEachReducePartitionAlike) {
  TestTask task;
  task.definition().reduce_partitions = 2;
  task.add_parent(std::vector{1, 2, 3, 4});
  task.run<int>(&detail::write_round_robin<int>);
  EXPECT_THAT((std::vector{task.written<int>(0), task.written<int>(1)}),
              UnorderedElementsAre(ElementsAre(1, 3), ElementsAre(2, 4)));
}

}  // namespace
}  // namespace iskra::test
