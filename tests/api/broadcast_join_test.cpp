// broadcast_join gives the rows of join, in the order of the large side and without a shuffle.
#include <cmath>
#include <random>

#include "tests/api/common.h"
#include "tests/support/matchers.h"

namespace iskra::test {

// Two tickets with the same number are one key, whatever their notes say.
struct Ticket {
  int number;
  std::string note;
  bool operator==(const Ticket& other) const { return number == other.number; }
};
ISKRA_RECORD(Ticket, number, note)

// It has no std::hash, and its encoding loses a field that its == compares.
struct BadKey {
  int number;
  int ignored = 0;
  int lost = 0;
  bool operator==(const BadKey& other) const {
    return number == other.number && lost == other.lost;
  }
};
ISKRA_PARTIAL_RECORD(BadKey, number, ignored)

}  // namespace iskra::test

template <>
struct std::hash<iskra::test::Ticket> {
  // It collides often, so that equality has to decide.
  std::size_t operator()(const iskra::test::Ticket& key) const { return key.number % 97; }
};

namespace iskra::test {
namespace {

constexpr unsigned kSeed = 20240611;

// Rows are compared by their encodings, which tell apart even keys that are equal.
template <class T>
Strings sorted_encodings(const Rdd<T>& rdd) {
  Strings encodings;
  for (const T& row : rdd.collect()) encodings.push_back(detail::encoded(row));
  std::ranges::sort(encodings);
  return encodings;
}

class BroadcastJoin : public testing::Test {
 protected:
  // Each pair's value is its position, and its key is `key_of` a random number below `keys`.
  template <class KeyOf>
  auto random_pairs(int count, int keys, KeyOf key_of) {
    std::vector<std::pair<decltype(key_of(0)), Long>> pairs;
    pairs.reserve(count);
    for (int i = 0; i < count; ++i)
      pairs.emplace_back(key_of(static_cast<int>(random_() % keys)), i);
    return context_.parallelize(pairs, 3);
  }

  template <class Large, class Small>
  static void expect_rows_of_join(const Rdd<Large>& large, const Rdd<Small>& small) {
    using Inner = decltype(large.join(small));
    const Strings matches = sorted_encodings(large.join(small));
    EXPECT_TRUE(sorted_encodings<typename Inner::Record>(large.broadcast_join(small)) == matches);
    using Outer = decltype(large.left_outer_join(small));
    EXPECT_TRUE(sorted_encodings<typename Outer::Record>(large.broadcast_left_outer_join(small)) ==
                sorted_encodings(large.left_outer_join(small)));
  }

  // The small side has few repeated keys in one round, and many in the other.
  template <class KeyOf>
  void expect_rows_of_join(KeyOf key_of) {
    for (const int keys : {2000, 300}) {
      expect_rows_of_join(random_pairs(3000, keys + 50, key_of), random_pairs(1500, keys, key_of));
    }
  }

  const testing::ScopedTrace seed_{__FILE__, __LINE__, "seed " + std::to_string(kSeed)};
  std::mt19937 random_{kSeed};
  Context context_ = quiet_context();
};

std::string text_of(int number) {
  return std::string(number % 3 * 6, 'k') + std::to_string(number);
}

TEST_F(BroadcastJoin, MatchesJoinOnIntegers) {
  expect_rows_of_join([](int number) { return Long{number}; });
}

TEST_F(BroadcastJoin, MatchesJoinOnUniqueKeysAndOnEmptySides) {
  const Rdd<Pair> large = keyed(context_, 5000, 3, 700);
  expect_rows_of_join(large, keyed(context_, 500, 2, 500));
  expect_rows_of_join(large, context_.parallelize(Pairs{}, 2));
  expect_rows_of_join(large, context_.empty_rdd<Pair>());
  expect_rows_of_join(context_.empty_rdd<Pair>(), large);
}

TEST_F(BroadcastJoin, MatchesJoinOnZerosAndNans) {
  expect_rows_of_join([&](int number) {
    const double magnitude = number < 5 ? 0.0 : number < 10 ? std::nan("") : number / 2.0;
    return random_() % 2 == 0 ? magnitude : -magnitude;
  });
}

TEST_F(BroadcastJoin, MatchesJoinOnViewsOfShortAndLongStrings) {
  const auto borrow = [](const std::pair<std::string, Long>& pair) {
    return std::pair<std::string_view, std::string_view>(pair.first, pair.first);
  };
  expect_rows_of_join(random_pairs(3000, 400, text_of).map(borrow),
                      random_pairs(1500, 300, text_of).map(borrow));
}

TEST_F(BroadcastJoin, MatchesJoinOnKeysWithTheirOwnEquality) {
  expect_rows_of_join([&](int number) { return Ticket{number, std::to_string(random_() % 3)}; });
}

TEST_F(BroadcastJoin, RefusesTheKeysThatJoinRefuses) {
  const auto with_key = [&](BadKey key) {
    return context_.range(0, 1).map([key](Long value) { return std::pair(key, value); });
  };
  const auto none = context_.empty_rdd<std::pair<BadKey, Long>>();
  EXPECT_THAT(thrown<JobError>([&] { none.broadcast_join(with_key({1, 0, 5})); }),
              says({"BadKey cannot be a key", "encoded and decoded"}));
  EXPECT_THAT(thrown<JobError>([&] { with_key({1}).broadcast_join(none).count(); }),
              says({"BadKey cannot be a key", "std::hash"}));
}

TEST_F(BroadcastJoin, KeepsTheOrderOfBothSidesThroughAHotKey) {
  constexpr Long kMatches = 20'000;
  const Rdd<Pair> large = context_.parallelize(Pairs{{0, 1}, {7, 2}, {0, 3}}, 1);
  std::vector<std::pair<Long, Pair>> expected;
  for (const Long value : {1, 3}) {
    for (const Long match : numbers(1, kMatches)) expected.emplace_back(0, Pair(value, match));
  }
  EXPECT_TRUE(large.broadcast_join(keyed(context_, kMatches, 4, 1)).collect() == expected);
}

TEST_F(BroadcastJoin, KeepsThePartitionerAndShufflesNothing) {
  const Rdd<Pair> large = keyed(context_, 100, 2, 10).partition_by(5);
  const auto joined = large.broadcast_join(keyed(context_, 5, 2, 10));
  EXPECT_EQ(joined.partitions(), 5);
  EXPECT_TRUE(joined.partitioner() == large.partitioner());
  ASSERT_EQ(joined.dependencies().size(), 1U);
  EXPECT_EQ(joined.dependencies()[0].kind(), DependencyKind::kOneToOne);
}

TEST_F(BroadcastJoin, ComputesTheSmallSideOnceAndKeepsItForAChild) {
  const LongAccumulator computed = context_.long_accumulator();
  const Rdd<Pair> small = keyed(context_, 5, 2, 10).filter([computed](const Pair&) {
    computed.add(1);
    return true;
  });
  const auto child = keyed(context_, 100, 4, 10).broadcast_join(small).keys();
  EXPECT_EQ(computed.value(), 5);
  EXPECT_EQ(child.count() + child.count(), 100);
  EXPECT_EQ(computed.value(), 5);
}

TEST_F(BroadcastJoin, DestroysItsBroadcastWithItsLastHandle) {
  const Rdd<Pair> pairs = keyed(context_, 10, 2, 10);
  // Broadcasts are numbered in the order in which they are made.
  const auto before = detail::unshipped<Long>(detail::shipped(context_.broadcast(0)));
  const auto read = [&] {
    detail::broadcast_value(detail::BroadcastId{before + 1}, &detail::BroadcastTable<Pair>::build);
  };
  EXPECT_EQ(pairs.broadcast_join(pairs).count(), 10);
  EXPECT_THAT(thrown<UsageError>(read), says({"was destroyed"}));
}

TEST_F(BroadcastJoin, MayOutliveItsContextButNotMixTwo) {
  const Rdd<Pair> pairs = keyed(context_, 10, 2, 10);
  const Context other = quiet_context();
  EXPECT_THAT(thrown<UsageError>([&] { pairs.broadcast_join(keyed(other, 10, 2, 10)); }),
              says({"broadcast_join at", "different Contexts"}));
  const auto joined = pairs.broadcast_join(pairs);
  context_.stop();
}

TEST(BroadcastJoinOnProcesses, GivesTheSameRows) {
  const Context context = quiet_context("local-cluster[2,2,256]");
  const Rdd<Pair> large = keyed(context, 20'000, 8, 700);
  const Rdd<Pair> small = keyed(context, 1000, 3, 500);
  EXPECT_TRUE(sorted_encodings(large.broadcast_join(small)) == sorted_encodings(large.join(small)));
}

TEST(BroadcastJoinLimits, ASmallSideThatTheDriverCannotTakeNamesTheRemedy) {
  const Context context = quiet_context("local[2]", Conf().set("iskra.driver.maxResultSize", "1k"));
  const Rdd<Pair> pairs = keyed(context, 1000, 2, 1000);
  EXPECT_THAT(thrown<JobError>([&] { pairs.broadcast_join(pairs); }),
              says({"broadcast_join at broadcast_join_test.cpp:", "maxResultSize", "Use join"}));
}

TEST(BroadcastJoinLimits, ATableThatAnExecutorCannotHoldNamesTheRemedy) {
  const Context context = quiet_context("local[2]", Conf().set("iskra.executor.memory", "1m"));
  const auto joined = keyed(context, 10, 2, 10).broadcast_join(keyed(context, 100'000, 2, 100'000));
  EXPECT_THAT(thrown<JobError>([&] { joined.count(); }),
              says({"broadcast_join at broadcast_join_test.cpp:", "4 MiB", "Use join"}));
}

}  // namespace
}  // namespace iskra::test
