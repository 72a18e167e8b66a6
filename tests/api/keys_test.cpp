// One rule says which keys are equal, in every operation, and a type that defeats it is refused.
#include <unistd.h>

#include <cmath>

#include "tests/api/common.h"

namespace iskra::test {

std::string folded(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(c));
  return text;
}

// Its order is that of its field, which parts keys that are equal.
struct NoCase {
  std::string text;
  bool operator==(const NoCase& other) const { return folded(text) == folded(other.text); }
};
ISKRA_RECORD(NoCase, text)

struct Scored {
  std::string name;
  int score;
  bool operator<(const Scored& other) const { return score > other.score; }
};
ISKRA_RECORD(Scored, name, score)

struct Point {
  double x;
  std::vector<float> more;
  auto operator<=>(const Point&) const = default;
};
ISKRA_RECORD(Point, x, more)

// Each way to be a bad key is one value of `flaw`.
enum class Flaw : std::uint8_t { kHashOfProcess, kHashOfAddress, kHashOfMoreFields, kLostField };
struct Flawed {
  Flaw flaw;
  int id;
  int extra = 0;
  int unlisted = 0;
  friend bool operator==(const Flawed& a, const Flawed& b) {
    return a.id == b.id && a.unlisted == b.unlisted;
  }
};
ISKRA_PARTIAL_RECORD(Flawed, flaw, id, extra)

struct ById {
  int id;
  std::string name;
  std::map<int, std::vector<bool>> more{};
};
bool operator==(const ById& a, const ById& b) { return a.id == b.id; }
ISKRA_RECORD(ById, id, name, more)

struct Cached {
  Cached() = default;
  explicit Cached(std::string given)
      : text(std::move(given)), hash(std::hash<std::string>{}(text)) {}
  bool operator==(const Cached& other) const { return text == other.text; }

  std::string text;
  std::size_t hash = 0;
};
ISKRA_RECORD(Cached, text, hash)

struct Cell {
  int x;
  int y;
  bool operator==(const Cell&) const = default;
};
ISKRA_RECORD(Cell, x, y)

struct City : NoCase {};
ISKRA_RECORD(City, text)

// The == of its base knows nothing of the new field.
struct Voxel : Cell {
  int z;
};
ISKRA_RECORD(Voxel, x, y, z)
static_assert(!detail::HasOwnEquality<Voxel>);

struct LacksConst {
  int id;
  std::string note;
  bool operator==(const LacksConst& other) { return id == other.id; }  // NOLINT
};
ISKRA_RECORD(LacksConst, id, note)

struct Edge {
  int a;
  int b;
  bool operator==(const Edge& other) const {
    return std::minmax(a, b) == std::minmax(other.a, other.b);
  }
};
ISKRA_RECORD(Edge, a, b)

struct Fraction {
  int above;
  int below;
  bool operator==(const Fraction& other) const {
    return above * other.below == other.above * below;
  }
};

}  // namespace iskra::test

template <>
struct std::hash<iskra::test::NoCase> {
  // It collides often, so that equality has to decide.
  std::size_t operator()(const iskra::test::NoCase& key) const {
    return std::hash<std::string>{}(iskra::test::folded(key.text)) % 10'007;
  }
};

template <>
struct std::hash<iskra::test::City> : std::hash<iskra::test::NoCase> {};

template <>
struct std::hash<iskra::test::Cached> {
  std::size_t operator()(const iskra::test::Cached& key) const { return key.hash; }
};

template <>
struct std::hash<iskra::test::Cell> {
  std::size_t operator()(const iskra::test::Cell& key) const { return key.x ^ (key.y << 1); }
};

template <>
struct std::hash<iskra::test::Flawed> {
  std::size_t operator()(const iskra::test::Flawed& key) const {
    using iskra::test::Flaw;
    if (key.flaw == Flaw::kHashOfProcess) return key.id + getpid();
    if (key.flaw == Flaw::kHashOfAddress) return reinterpret_cast<std::uintptr_t>(&key);
    return key.flaw == Flaw::kHashOfMoreFields ? key.id + key.extra : key.id;
  }
};

template <>
struct iskra::Codec<iskra::test::Fraction> {
  static void encode(Writer& out, test::Fraction value) {
    out.write(std::pair(value.above, value.below));
  }
  static test::Fraction decode(Reader& in) { return {in.read<int>(), in.read<int>()}; }
};

namespace iskra::test {
namespace {

class Keys : public ::testing::Test {
 protected:
  // `a` and `alike` are one key, and `other` is another.
  template <class K>
  void check_one_rule(const K& a, const K& alike, const K& other) {
    using Entry = std::pair<K, Long>;
    const auto pairs = ctx_.parallelize(std::vector<Entry>{{a, 1}, {other, 10}, {alike, 2}}, 3);
    const auto only_alike = ctx_.parallelize(std::vector<Entry>{{alike, 0}}, 2);
    for (const auto& rdd : {pairs, pairs.partition_by(7), pairs.sort_by_key(true, 3)}) {
      EXPECT_EQ(sorted(rdd.reduce_by_key(std::plus<>{}).values().collect()), (Longs{3, 10}));
      EXPECT_EQ(sorted(rdd.lookup(alike)), (Longs{1, 2}));
      EXPECT_EQ(rdd.join(only_alike).count(), 2);
      const auto map = rdd.collect_as_map();
      EXPECT_TRUE(map.size() == 2 && map.contains(a) && map.at(other) == 10);
    }
    const auto totals = ctx_.broadcast(pairs.reduce_by_key_locally(std::plus<>{}));
    EXPECT_EQ(pairs.map([totals](const Entry& entry) { return totals->at(entry.first); }).collect(),
              (Longs{3, 10, 3}));
  }

  Context ctx_ = quiet_context("local-cluster[2,1,256]");
};

TEST_F(Keys, ATypeWithItsOwnEqualityAndHashIsComparedByThem) {
  check_one_rule(NoCase{"A"}, NoCase{"a"}, NoCase{"B"});
}

TEST_F(Keys, AnInheritedEqualityCounts) {
  const std::vector<City> cities{{{"Oslo"}}, {{"Bergen"}}, {{"OSLO"}}};
  EXPECT_EQ(ctx_.parallelize(cities, 3).distinct().count(), 2);
}

TEST_F(Keys, AKeyMayCacheItsHash) {
  EXPECT_EQ(ctx_.parallelize({Cached("a"), Cached("b"), Cached("a")}, 2).distinct().count(), 2);
}

TEST_F(Keys, EstimatesDoNotDependOnTheQualityOfAHash) {
  const auto cells =
      ctx_.range<int>(0, 20'000).map([](int i) { return Cell{i / 100 % 100, i % 100}; });
  EXPECT_NEAR(cells.count_approx_distinct(), 10'000, 1500);
  const auto names =
      ctx_.parallelize(std::vector<std::pair<Long, NoCase>>{{1, {"a"}}, {1, {"A"}}, {1, {"b"}}}, 3);
  EXPECT_EQ(names.values().count_approx_distinct(), 2);
  EXPECT_EQ(names.count_approx_distinct_by_key().collect(), (Pairs{{1, 2}}));
  EXPECT_EQ(ctx_.empty_rdd<Cell>().count_approx_distinct(), 0);
}

TEST_F(Keys, OwnEqualityAndNumbersCountAtAnyDepth) {
  using Nested = std::tuple<std::optional<NoCase>, std::pair<double, double>, long double>;
  const double nan = std::nan("1");
  check_one_rule(Nested(NoCase{"A"}, {0.0, nan}, -0.0L),
                 Nested(NoCase{"a"}, {-0.0, -std::nan("2")}, 0), Nested({}, {0.0, nan}, 0));
}

TEST_F(Keys, BothZerosAreOneKeyAndSoAreAllNans) {
  check_one_rule(-0.0, 0.0, std::nan(""));
  check_one_rule(std::nan("1"), -std::nan("2"), 0.0);
  check_one_rule(Point{std::nan("1"), {0.0F}}, Point{-std::nan("2"), {-0.0F}}, Point{1, {}});
}

TEST_F(Keys, AnOrderThatLooksAtOneFieldMergesNoKeys) {
  const auto counts = ctx_.parallelize(std::vector<Scored>{{"y", 1}, {"x", 1}, {"y", 1}, {"z", 2}})
                          .count_by_value();
  EXPECT_EQ(counts.size(), 3U);
  EXPECT_EQ(counts.begin()->first.name, "z");
  EXPECT_EQ(counts.at({"y", 1}), 2);
  using Plain = std::map<Scored, Long>;
  EXPECT_TRUE(fails_with<UsageError>("would lose keys", [&] { const Plain plain = counts; }));
  const Plain plain = ctx_.parallelize(std::vector<Scored>{{"y", 1}, {"z", 2}}).count_by_value();
  EXPECT_EQ(plain.size(), 2U);
  EXPECT_FALSE(counts == plain);
}

TEST(KeysOnDisk, EqualKeysMeetThoughTablesSpill) {
  constexpr Long kKeys = 20'000;
  const Context ctx = quiet_context("local[2]", Conf().set("iskra.executor.memory", "1m"));
  const auto pairs = ctx.range(0, 2 * kKeys, 1, 3).map([](Long i) {
    return std::pair(NoCase{(i < kKeys ? "key-" : "KEY-") + std::to_string(i % kKeys)}, Long{1});
  });
  EXPECT_EQ(pairs.reduce_by_key(std::plus<>{}).values().count_by_value(),
            (Map<Long, Long>{{2, kKeys}}));
  EXPECT_EQ(pairs.group_by_key().count(), kKeys);
  EXPECT_EQ(pairs.join(pairs).count(), 4 * kKeys);
}

TEST_F(Keys, AHashThatCannotBringEqualKeysTogetherIsRefused) {
  const auto is_refused = [&](Flawed key, std::string_view cause) {
    return fails_with<Error>(cause, [&] { ctx_.parallelize({key}).distinct().count(); });
  };
  EXPECT_TRUE(is_refused({Flaw::kHashOfProcess, 1}, "between processes"));
  EXPECT_TRUE(is_refused({Flaw::kHashOfAddress, 1}, "no address"));
  const std::vector<Flawed> alike{{Flaw::kHashOfMoreFields, 1, 1}, {Flaw::kHashOfMoreFields, 1, 2}};
  EXPECT_TRUE(fails_with<Error>("Hash only what operator== compares",
                                [&] { ctx_.parallelize(alike, 1).distinct().count(); }));
  const auto with_unlisted =
      numbers(ctx_, 1, 2, 1).map([](Long n) { return Flawed{Flaw::kLostField, 1, 0, int(n)}; });
  EXPECT_TRUE(fails_with<Error>("encoded and decoded", [&] { with_unlisted.distinct().count(); }));
}

TEST_F(Keys, EqualityThatDisagreesWithTheEncodingNeedsAHash) {
  // The equal keys lie in different partitions, so no task sees both.
  const auto people = ctx_.parallelize(std::vector<ById>{{1, "Ada"}, {1, "A. L."}}, 2);
  EXPECT_TRUE(fails_with<Error>("ById cannot be a key", [&] { people.distinct().count(); }));
  const auto numbered = people.zip_with_unique_id();
  EXPECT_TRUE(fails_with<Error>("no std::hash", [&] { numbered.collect_as_map(); }));
  EXPECT_TRUE(fails_with<Error>("no std::hash", [&] { numbered.lookup({1, "Ada"}); }));
  EXPECT_TRUE(fails_with<Error>("no std::hash", [&] {
    ctx_.parallelize(std::vector<Fraction>{{1, 2}, {2, 4}}, 1).distinct().count();
  }));
  EXPECT_TRUE(fails_with<Error>(
      "no std::hash", [&] { ctx_.parallelize({Edge{1, 5}, Edge{5, 1}}, 2).distinct().count(); }));
  EXPECT_TRUE(fails_with<Error>("no std::hash", [&] {
    ctx_.parallelize({LacksConst{1, "x"}, LacksConst{1, "y"}}, 2).distinct().count();
  }));
  EXPECT_EQ(people.repartition(1).count(), 2);
}

TEST_F(Keys, RangesNeedAnOrderThatAgreesWithEquality) {
  const auto pairs = ctx_.parallelize(std::vector<std::pair<NoCase, Long>>{{{"a"}, 1}});
  const RangePartitioner<NoCase> ranges({{"B"}});
  EXPECT_TRUE(
      fails_with<UsageError>("no operator<", [&] { pairs.reduce_by_key(ranges, std::plus<>{}); }));
}

}  // namespace
}  // namespace iskra::test
