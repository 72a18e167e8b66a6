// Sorts across partitions: their orders, how even their ranges are, and how much of their input
// they compute to choose those.
#include <fmt/format.h>

#include <atomic>

#include "tests/api/common.h"

enum class Colour { kRed, kGreen, kBlue };  // NOLINT(performance-enum-size): its Codec is smaller.

template <>
struct iskra::Codec<Colour> {
  static void encode(Writer& out, Colour colour) { out.write(static_cast<char>(colour)); }
  static Colour decode(Reader& in) { return static_cast<Colour>(in.read<char>()); }
};

namespace iskra::test {
namespace {

struct Row {
  std::string name;
  Long number = 0;
};
ISKRA_RECORD(Row, name, number)

struct Ranked {
  Long id = 0;
  Long rank = 0;
};
ISKRA_PARTIAL_RECORD(Ranked, id)

std::atomic<Long> calls;
ISKRA_PER_PROCESS(calls);

Long number_in(Long number) { return number; }
Long number_in(const std::string& line) { return parse<Long>(line.substr(0, 9)); }
Long number_in(const Row& row) { return row.number; }

// Counts its calls in `calls`, which sees every one, and in an accumulator.
auto counter_of(LongAccumulator counted) {
  return [counted](const auto& record) {
    ++calls;
    counted.add(1);
    return Pair(number_in(record), 0);
  };
}

class Sorts : public testing::TestWithParam<std::string> {
 protected:
  Context ctx_ = quiet_context(GetParam());
};
INSTANTIATE_TEST_SUITE_P(On, Sorts, testing::Values("local[2]", "local-cluster[2,1,256]"),
                         [](const auto& master) {
                           return master.index == 0 ? "Threads" : "Processes";
                         });

TEST_P(Sorts, DescendingReversesOnePartOfAKey) {
  const auto rows =
      numbers(ctx_, 1, 3000, 4).map([](Long n) { return Row{std::to_string(n * 7 % 120), n}; });
  std::vector<Row> expected = rows.collect();
  std::ranges::stable_sort(expected, [](const Row& a, const Row& b) {
    return std::tuple(a.number % 3, b.name) < std::tuple(b.number % 3, a.name);
  });
  const auto key = [](const Row& row) {
    return std::tuple{row.number % 3, descending(std::string_view(row.name))};
  };
  const auto ordered = rows.sort_by(key);
  EXPECT_EQ(ordered.partitions(), 4);
  EXPECT_TRUE(ordered.collect() == expected);
  EXPECT_EQ(rows.map(key).min(), key(expected.front()));
  EXPECT_EQ(rows.map(key).distinct().count(), 120);
  EXPECT_LT(descending("b"), descending("a"));
}

TEST_P(Sorts, TakeAComparator) {
  const auto pairs = keyed(ctx_, 3000, 4, 500);
  const auto by_place =
      iskra::bind([](const Longs& places, Long a, Long b) { return places[a % 5] < places[b % 5]; },
                  Longs{3, 0, 4, 1, 2});
  Pairs expected = pairs.collect();
  std::ranges::stable_sort(expected, by_place, &Pair::first);
  const auto ordered = pairs.sort_by_key(by_place, 3);
  EXPECT_EQ(ordered.partitions(), 3);
  EXPECT_FALSE(ordered.partitioner());
  EXPECT_EQ(ordered.collect(), expected);

  const auto within = pairs.repartition_and_sort_within_partitions(2, by_place);
  EXPECT_EQ(within.partitioner(), pairs.partition_by(2).partitioner());
  for (const Pairs& partition : within.glom().collect()) {
    EXPECT_TRUE(std::ranges::is_sorted(partition, by_place, &Pair::first));
  }
  EXPECT_EQ(numbers(ctx_, 1, 4, 2).sort_by(Modulo{9}, std::greater<>{}).collect(),
            (Longs{4, 3, 2, 1}));
}

TEST_P(Sorts, TheStandardComparatorsHaveAPlaceForNan) {
  const auto reals =
      ctx_.parallelize(std::vector<double>{1, NAN, 3, 2, NAN, 5, 4}, 2).key_by(std::identity{});
  const auto text_of = [](const auto& pairs) {
    return fmt::format("{}", fmt::join(pairs.keys().collect(), " "));
  };
  EXPECT_EQ(text_of(reals.sort_by_key(std::greater<>{})), "nan nan 5 4 3 2 1");
  EXPECT_EQ(text_of(reals.repartition_and_sort_within_partitions(1, std::less<>{})),
            "1 2 3 4 5 nan nan");
}

TEST_P(Sorts, RefuseAComparatorThatIsNotStrict) {
  const auto pairs = keyed(ctx_, 100, 2, 10);
  EXPECT_TRUE(
      fails_with<UsageError>("before itself", [&] { pairs.sort_by_key(std::less_equal<>{}); }));
  EXPECT_TRUE(fails_with<JobError>("before itself",
                                   [&] { pairs.sort_by_key(std::less_equal<>{}, 1).count(); }));
}

// Plain numbers are copied as bytes in many places, and each must agree with the others.
TEST_P(Sorts, AnEnumWithItsOwnCodecKeepsItsRowsEverywhere) {
  using Painted = std::pair<Colour, int>;
  const auto pairs = ctx_.range<int>(0, 9000, 1, 2).map([](int n) {
    return Painted(static_cast<Colour>(n % 3), n);
  });
  const std::vector<Painted> all = pairs.collect();
  EXPECT_TRUE(pairs.sort_by_key().values().take(3) == (std::vector{0, 3, 6}));
  EXPECT_EQ(pairs.reduce_by_key(std::plus<>{}).lookup(Colour::kBlue), std::vector{13'501'500});
  EXPECT_EQ(pairs.keys().repartition(3).count(), 9000);
  const auto lists = pairs.map([](const Painted& pair) {
    return std::pair(-pair.second, std::pair(std::vector(2, pair.first), std::array{pair.first}));
  });
  EXPECT_TRUE(lists.sort_by_key().first().second.second[0] == Colour::kBlue);

  // A file holds the pair as its type says, which is two ints.
  const TempFolder folder;
  pairs.cache().save_as_object_file(folder / "pairs");
  EXPECT_TRUE(ctx_.object_file<Painted>(folder / "pairs").collect() == all);
  EXPECT_EQ((ctx_.object_file<std::pair<int, int>>(folder / "pairs").take(3).back()),
            std::pair(2, 2));
}

TEST_P(Sorts, SeeAFieldThatDoesNotTravel) {
  const auto ranked = numbers(ctx_, 1, 3, 2).map([](Long n) { return Ranked{n, -n}; });
  const auto ids =
      ranked.sort_by([](const Ranked& each) { return each.rank; }).map([](const Ranked& each) {
        return each.id;
      });
  EXPECT_EQ(ids.collect(), (Longs{3, 2, 1}));
}

class Sampling : public testing::Test {
 protected:
  Sampling() { calls = 0; }

  // The keys must be the numbers below `count`. An input that is in order already is the hardest to
  // sample.
  void expect_even_and_computed_once(const Rdd<Pair>& pairs, Long count, int ranges) {
    const auto ordered = pairs.sort_by_key(true, ranges).keys().glom().collect();
    EXPECT_EQ(counted_.value(), count);
    EXPECT_LE(calls, count + count / 10);
    ASSERT_EQ(ordered.size(), ranges);
    Long next = 0;
    for (const Longs& range : ordered) {
      EXPECT_NEAR(static_cast<double>(range.size() * ranges) / static_cast<double>(count), 1, 0.35);
      ASSERT_TRUE(range == numbers(next, next + std::ssize(range) - 1));
      next += std::ssize(range);
    }
    EXPECT_EQ(next, count);
  }

  // Whether the counted function ran on a sample, and nothing was set aside after that.
  [[nodiscard]] bool was_thinned() const {
    return calls > counted_.value() && recorder_.all<detail::BlockKept>().empty();
  }

  // About 40 MB, so that a task reads ranges of it for its sample.
  std::string large_file(const char* format) {
    std::string text;
    for (Long line = 0; line < kLines; ++line) text += fmt::format(fmt::runtime(format), line, "");
    return write_file(folder_ / "in", text);
  }

  static constexpr Long kLines = 200'000;
  Context ctx_ = quiet_context();
  LongAccumulator counted_ = ctx_.long_accumulator();
  Recorder recorder_{ctx_};
  TempFolder folder_;
};

TEST_F(Sampling, ASmallInputIsSetAside) {
  expect_even_and_computed_once(ctx_.range(0, 5000, 1, 3).map(counter_of(counted_)), 5000, 4);
}

TEST_F(Sampling, SoIsTheResultOfAnAggregation) {
  expect_even_and_computed_once(ctx_.range(0, 200'000, 1, 3).distinct().map(counter_of(counted_)),
                                200'000, 4);
}

TEST_F(Sampling, ALargeInputIsThinned) {
  expect_even_and_computed_once(ctx_.range(0, 300'000, 1, 1).map(counter_of(counted_)), 300'000, 8);
  EXPECT_TRUE(was_thinned());
}

TEST_F(Sampling, AFilterThatLeavesFewRecordsStillGivesEvenRanges) {
  const auto few = ctx_.range(0, 300'000, 1, 2).filter([](Long n) { return n >= 299'000; });
  expect_even_and_computed_once(
      few.map([](Long n) { return n - 299'000; }).map(counter_of(counted_)), 1000, 4);
}

TEST_F(Sampling, SoDoFewRecordsThatEachBecomeMany) {
  const auto days = ctx_.range(0, 100, 1, 1).repartition(100);
  const auto rows =
      days.flat_map([](Long day) { return std::views::iota(day * 4000, (day + 1) * 4000); });
  expect_even_and_computed_once(rows.map(counter_of(counted_)), 400'000, 4);
}

TEST_F(Sampling, ACacheThatTheSampleFillsIsWhole) {
  const auto cached = ctx_.text_file(large_file("{:09}{:190}\n"), 1).cache();
  expect_even_and_computed_once(cached.map(counter_of(counted_)), kLines, 2);
  EXPECT_EQ(cached.count(), kLines);
}

TEST_F(Sampling, WhatACachedRddAddsToAnAccumulatorCounts) {
  expect_even_and_computed_once(ctx_.range(0, 200'000, 1, 2).map(counter_of(counted_)).cache(),
                                200'000, 4);
}

TEST_F(Sampling, TextIsSampledInRanges) {
  expect_even_and_computed_once(
      ctx_.text_file(large_file("{:09}{:190}\r\n"), 1).map(counter_of(counted_)), kLines, 3);
  EXPECT_TRUE(was_thinned());
}

TEST_F(Sampling, JsonIsSampledInRanges) {
  const std::string path = large_file("{{\"number\":{},\"name\":\"{:170}\"}}\n");
  expect_even_and_computed_once(ctx_.json_file<Row>(path, {}, 1).map(counter_of(counted_)), kLines,
                                3);
  EXPECT_TRUE(was_thinned());
}

}  // namespace
}  // namespace iskra::test
