// A join gives the same rows whichever side it holds, in memory and when it spills.
#include <gmock/gmock.h>
#include <iskra/detail/engine/join_table.h>
#include <iskra/record.h>

#include <cmath>
#include <map>
#include <random>

#include "tests/engine/test_task.h"

namespace iskra::test {

// Two labels with the same number are one key, whatever their colours.
struct Label {
  int number;
  int colour;
  bool operator==(const Label& other) const { return number == other.number; }
};
ISKRA_RECORD(Label, number, colour)

}  // namespace iskra::test

template <>
struct std::hash<iskra::test::Label> {
  std::size_t operator()(const iskra::test::Label& key) const { return key.number; }
};

namespace iskra::test {
namespace {

using detail::JoinKind;
using detail::JoinOperator;
using Encodings = std::vector<std::string>;
using Left = std::pair<int, int>;
using Right = std::pair<int, std::string>;

constexpr unsigned kSeed = 20240612;
constexpr std::size_t kRoomy = std::size_t{64} << 20;
constexpr std::size_t kTight = std::size_t{96} << 10;
constexpr int kHotKey = -1;

static_assert(!JoinOperator<JoinKind::kLeftOnly, Left, Right>::kShape.can_hold_left);
static_assert(!JoinOperator<JoinKind::kFullOuter, std::pair<Label, int>,
                            std::pair<Label, int>>::kShape.can_hold_left);

// The rows of one join, encoded so that even equal keys are told apart, and in sorted order.
struct Outcome {
  Encodings rows;
  int spill_files;
};

template <JoinKind Kind, class L, class R>
Outcome run_join(const std::vector<L>& left, const std::vector<R>& right, bool holds_left,
                 std::size_t share) {
  using Join = JoinOperator<Kind, L, R>;
  TestTask task;
  task.definition().kind = detail::NodeKind::kJoin;
  task.holds_left = holds_left;
  task.table_share = share;
  task.add_parent(left, DependencyKind::kShuffle);
  task.add_parent(right);
  Encodings rows;
  for (const auto& row : task.run<typename Join::Out>(&Join::open))
    rows.push_back(detail::encoded(row));
  std::ranges::sort(rows);
  return {std::move(rows), task.spill_files};
}

template <class Rows>
Encodings model_join(const std::vector<Left>& left, const std::vector<Right>& right) {
  Encodings rows;
  const auto add = [&](int key, auto first, auto second) {
    rows.push_back(detail::encoded(typename Rows::Out(key, {first, second})));
  };
  const std::multimap<int, int> lefts(left.begin(), left.end());
  const std::multimap<int, std::string> rights(right.begin(), right.end());
  for (const auto& [key, value] : left) {
    for (auto [at, end] = rights.equal_range(key); at != end; ++at) add(key, value, at->second);
    if constexpr (Rows::kKeepsLeft) {
      if (!rights.contains(key)) add(key, value, std::nullopt);
    }
  }
  if constexpr (Rows::kKeepsRight) {
    for (const auto& [key, value] : right) {
      if (!lefts.contains(key)) add(key, std::nullopt, value);
    }
  }
  std::ranges::sort(rows);
  return rows;
}

class JoinSides : public testing::Test {
 protected:
  static constexpr int kRecords = 3000;

  int random_key() { return static_cast<int>(random_() % kRecords); }

  // Each side has kRecords random keys, and then that many records with kHotKey.
  void expect_all_kinds(int hot_left, int hot_right) {
    std::vector<Left> left;
    std::vector<Right> right;
    left.reserve(kRecords + hot_left);
    right.reserve(kRecords + hot_right);
    for (int i = 0; i < kRecords + hot_left; ++i)
      left.emplace_back(i < kRecords ? random_key() : kHotKey, i);
    for (int i = 0; i < kRecords + hot_right; ++i)
      right.emplace_back(i < kRecords ? random_key() : kHotKey, std::to_string(i));
    std::ranges::shuffle(left, random_);
    std::ranges::shuffle(right, random_);
    expect_model<JoinKind::kInner>(left, right);
    expect_model<JoinKind::kLeftOuter>(left, right);
    expect_model<JoinKind::kRightOuter>(left, right);
    expect_model<JoinKind::kFullOuter>(left, right);
  }

  template <JoinKind Kind>
  static void expect_model(const std::vector<Left>& left, const std::vector<Right>& right) {
    const Encodings expected = model_join<detail::JoinRows<Kind, Left, Right>>(left, right);
    for (const bool holds_left : {false, true}) {
      const Outcome outcome = run_join<Kind>(left, right, holds_left, kTight);
      EXPECT_TRUE(outcome.rows == expected) << "kind " << int{raw(Kind)} << ", " << holds_left;
      EXPECT_GT(outcome.spill_files, 0);
    }
  }

  // Expects holding the left side, with and without a spill, to give the rows of the default.
  template <JoinKind Kind, class Pair, class Make>
  static void expect_same_rows(Make make) {
    std::vector<Pair> left;
    std::vector<Pair> right;
    std::generate_n(std::back_inserter(left), kRecords, make);
    std::generate_n(std::back_inserter(right), kRecords, make);
    const auto expect_with = [&](const std::vector<Pair>& some) {
      const Encodings expected = run_join<Kind>(some, right, false, kRoomy).rows;
      EXPECT_TRUE(run_join<Kind>(some, right, true, kRoomy).rows == expected);
      EXPECT_TRUE(run_join<Kind>(some, right, true, kTight).rows == expected);
    };
    expect_with(left);
    expect_with({});
  }

  const testing::ScopedTrace seed_{__FILE__, __LINE__, "seed " + std::to_string(kSeed)};
  std::mt19937 random_{kSeed};
};

TEST_F(JoinSides, AgreeWhenTheySpill) { expect_all_kinds(0, 0); }
TEST_F(JoinSides, AgreeWithAHotKeyOnTheLeft) { expect_all_kinds(9000, 2); }
TEST_F(JoinSides, AgreeWithAHotKeyOnTheRight) { expect_all_kinds(2, 4000); }
TEST_F(JoinSides, AgreeWithAHotKeyThatHasNoMatch) { expect_all_kinds(9000, 0); }

TEST_F(JoinSides, AgreeOnTheSignsOfZerosAndNans) {
  expect_same_rows<JoinKind::kFullOuter, std::pair<double, int>>([&] {
    const int number = random_key();
    const double magnitude = number < 20 ? 0.0 : number < 40 ? std::nan("") : number;
    return std::pair(random_() % 2 == 0 ? magnitude : -magnitude, number);
  });
}

TEST_F(JoinSides, AgreeOnWhichOfTwoEqualKeysARowHas) {
  expect_same_rows<JoinKind::kLeftOuter, std::pair<Label, int>>(
      [&] { return std::pair(Label{random_key(), random_key()}, random_key()); });
}

TEST_F(JoinSides, AgreeOnViews) {
  Encodings texts;
  texts.reserve(kRecords);
  for (int i = 0; i < kRecords; ++i) texts.push_back(std::string(i % 20, 'k') + std::to_string(i));
  using Views = std::pair<std::string_view, std::string_view>;
  expect_same_rows<JoinKind::kFullOuter, Views>(
      [&] { return Views(texts[random_key()], texts[random_key()]); });
}

TEST_F(JoinSides, OnlyTheHeldSideTakesMemory) {
  const std::vector<Left> few{{1, 1}};
  const std::vector<Right> many(10'000, {1, "a"});
  EXPECT_EQ(run_join<JoinKind::kInner>(few, many, true, kTight).spill_files, 0);
  EXPECT_GT(run_join<JoinKind::kInner>(few, many, false, kTight).spill_files, 0);
}

}  // namespace
}  // namespace iskra::test
