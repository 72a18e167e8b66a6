// The aggregator and the sorter with far less memory than their input, against plain models.
#include <iskra/iskra.h>

#include <algorithm>
#include <map>
#include <random>

#include "tests/support/context.h"
#include "tests/support/matchers.h"

namespace iskra::test {
namespace {

using Row = std::pair<std::string, std::int64_t>;
using Rows = std::vector<Row>;
using Values = std::vector<std::int64_t>;
using Groups = std::map<std::string, Values>;
using Side = std::optional<std::int64_t>;
using Matches = std::vector<std::tuple<std::string, Side, Side>>;

constexpr unsigned kSeed = 20240607;

// Keys on both sides of the length that a table keeps inline.
std::string key_of(std::uint32_t number) {
  return std::string(number % 3 * 6, 'k') + std::to_string(number);
}

// Each row's value is its position.
Rows random_rows(int count, std::uint32_t keys, unsigned stream = 0, unsigned hot_percent = 0) {
  std::mt19937 random(kSeed + stream);
  Rows rows;
  for (int row = 0; row < count; ++row) {
    rows.emplace_back(random() % 100 < hot_percent ? "hot" : key_of(random() % keys), row);
  }
  return rows;
}

Groups groups_of(const Rows& rows) {
  Groups groups;
  for (const auto& [key, value] : rows) groups[key].push_back(value);
  return groups;
}

Matches model_join(const Rows& left, const Rows& right, bool all_left, bool all_right) {
  const Groups lefts = groups_of(left);
  const Groups rights = groups_of(right);
  Matches matches;
  for (const auto& [key, value] : left) {
    if (const auto found = rights.find(key); found != rights.end()) {
      for (const std::int64_t other : found->second) matches.emplace_back(key, value, other);
    } else if (all_left) {
      matches.emplace_back(key, value, std::nullopt);
    }
  }
  for (const auto& [key, value] : right) {
    if (all_right && !lefts.contains(key)) matches.emplace_back(key, std::nullopt, value);
  }
  return matches;
}

// Sums a hash of each row, so that it ignores order, and spares an unoptimised sort.
std::pair<std::size_t, std::uint64_t> digest(const Matches& matches) {
  std::uint64_t sum = 0;
  for (const auto& match : matches) sum += std::hash<std::string>()(detail::encoded(match));
  return {matches.size(), sum};
}

class Spilling : public testing::Test {
 protected:
  // The stage that ended the last action had to spill.
  void expect_spill() {
    const auto tasks = recorder_.all<detail::TaskFinished>();
    std::uint64_t bytes = 0;
    for (const detail::TaskFinished& task : tasks) {
      if (task.stage == tasks.back().stage) bytes += task.metrics.spilled_bytes;
    }
    EXPECT_GT(bytes, 0U);
  }

  Rdd<Row> rdd(const Rows& rows) { return context_.parallelize(rows, 3); }

  void expect_sums(const Rows& rows) {
    std::map<std::string, std::int64_t> expected;
    for (const auto& [key, value] : rows) expected[key] += value;
    Rows sums = rdd(rows).reduce_by_key(std::plus<>{}, 2).collect();
    expect_spill();
    std::ranges::sort(sums);
    EXPECT_TRUE(sums == Rows(expected.begin(), expected.end()));
  }

  void expect_stable_sort(Rows rows, bool ascending) {
    const Rows sorted = rdd(rows).sort_by_key(ascending, 2).collect();
    expect_spill();
    std::ranges::stable_sort(rows, [&](const Row& a, const Row& b) {
      return ascending ? a.first < b.first : b.first < a.first;
    });
    EXPECT_TRUE(sorted == rows);
  }

  template <class Joined>
  void expect_matches(const Joined& joined, const Matches& expected) {
    Matches matches;
    for (const auto& [key, sides] : joined.collect()) {
      matches.emplace_back(key, sides.first, sides.second);
    }
    expect_spill();
    EXPECT_EQ(digest(matches), digest(expected));
  }

  void expect_joins(const Rows& left, const Rows& right) {
    const Rdd<Row> a = rdd(left);
    const Rdd<Row> b = rdd(right);
    expect_matches(a.join(b, 2), model_join(left, right, false, false));
    expect_matches(a.left_outer_join(b, 2), model_join(left, right, true, false));
    expect_matches(a.right_outer_join(b, 2), model_join(left, right, false, true));
    expect_matches(a.full_outer_join(b, 2), model_join(left, right, true, true));
  }

  const testing::ScopedTrace seed_{__FILE__, __LINE__, "seed " + std::to_string(kSeed)};
  Context context_ = quiet_context("local[2]", Conf().set("iskra.executor.memory", "1m"));
  Recorder recorder_{context_};
};

TEST_F(Spilling, ReduceByKey) { expect_sums(random_rows(80'000, 40'000)); }

TEST_F(Spilling, ReduceByKeyStreamsAHotKey) { expect_sums(random_rows(200'000, 90'000, 0, 90)); }

TEST_F(Spilling, SumsOfDoublesHaveTheSameBitsOnEveryRun) {
  const auto thirds = rdd(random_rows(80'000, 20'000)).map_values([](std::int64_t value) {
    return static_cast<double>(value) / 3;
  });
  const auto sums = [&] { return thirds.reduce_by_key(std::plus<>{}, 2).collect(); };
  EXPECT_TRUE(sums() == sums());
  expect_spill();
}

TEST_F(Spilling, GroupByKeyKeepsTheOrderOfValues) {
  const Rows rows = random_rows(60'000, 10'000, 0, 30);
  const auto groups = rdd(rows).group_by_key(2).collect();
  expect_spill();
  const Groups expected = groups_of(rows);
  EXPECT_EQ(groups.size(), expected.size());
  EXPECT_TRUE(Groups(groups.begin(), groups.end()) == expected);
}

TEST_F(Spilling, AGroupThatCannotFitIsAClearError) {
  const auto groups = context_.range(0, 2'000'000, 1, 2)
                          .map([](std::int64_t value) { return Row("hot", value); })
                          .group_by_key(1);
  EXPECT_THAT(thrown<JobError>([&] { groups.collect(); }),
              says({"stage 1", "spill_test.cpp:", "partition 0", "values of one key",
                    "reduce_by_key", "more memory"}));
}

TEST_F(Spilling, ACombinedValueThatCannotFitIsBlamedOnItsFunction) {
  const auto texts =
      context_.range(0, 400'000, 1, 1)
          .map([](std::int64_t) { return std::pair(0, std::string(100, 'x')); })
          .reduce_by_key([](std::string& all, const std::string& more) { all += more; });
  const std::string error = thrown<JobError>([&] { texts.count(); });
  EXPECT_THAT(error, says({"reduce_by_key at spill_test.cpp:", "combined value of one key",
                           "Have the function keep less"}));
  EXPECT_THAT(error, testing::Not(testing::HasSubstr("as reduce_by_key can")));
}

TEST_F(Spilling, Cogroup) {
  const Rows left = random_rows(30'000, 20'000, 1);
  const Rows right = random_rows(30'000, 25'000, 2);
  using Sides = std::map<std::string, std::pair<Values, Values>>;
  Sides expected;
  for (const auto& [key, value] : left) expected[key].first.push_back(value);
  for (const auto& [key, value] : right) expected[key].second.push_back(value);
  Sides sides;
  for (const auto& [key, groups] : rdd(left).cogroup(rdd(right), 2).collect()) {
    ASSERT_TRUE(sides.try_emplace(key, std::get<0>(groups), std::get<1>(groups)).second) << key;
  }
  expect_spill();
  EXPECT_TRUE(sides == expected);
}

TEST_F(Spilling, Joins) {
  expect_joins(random_rows(20'000, 30'000, 1), random_rows(20'000, 20'000, 2));
}

TEST_F(Spilling, JoinsStreamAHotKeyOnTheLeft) {
  Rows right = random_rows(20'000, 20'000, 2);
  right.emplace_back("hot", -1);
  expect_joins(random_rows(40'000, 30'000, 1, 90), right);
}

TEST_F(Spilling, JoinsStreamAHotKeyOnTheRight) {
  Rows left = random_rows(5'000, 10'000, 1);
  left.insert(left.end(), {{"hot", -1}, {"hot", -2}});
  expect_joins(left, random_rows(50'000, 10'000, 2, 90));
}

TEST_F(Spilling, JoinsStreamAHotKeyThatHasNoMatch) {
  expect_joins(random_rows(5'000, 10'000, 1), random_rows(50'000, 10'000, 2, 90));
}

TEST_F(Spilling, SortIsStable) { expect_stable_sort(random_rows(60'000, 5'000), true); }

TEST_F(Spilling, DescendingSortIsStable) { expect_stable_sort(random_rows(60'000, 5'000), false); }

TEST_F(Spilling, SortStreamsAHotKey) {
  expect_stable_sort(random_rows(100'000, 5'000, 0, 90), true);
}

TEST_F(Spilling, SortLooksPastLongCommonPrefixesAndZeroBytes) {
  Rows rows = random_rows(30'000, 5'000);
  for (auto& [key, value] : rows) {
    key = std::string(100, '\xFF') + key + std::string(value % 3, '\0');
  }
  expect_stable_sort(rows, true);
}

TEST_F(Spilling, RecordsLargerThanATableGetThrough) {
  Rows rows = random_rows(20'000, 20'000);
  for (const int row : {5, 9'000, 9'001}) rows[row].first = std::string(300'000, 'x');
  expect_sums(rows);
  expect_stable_sort(rows, true);
}

}  // namespace
}  // namespace iskra::test
