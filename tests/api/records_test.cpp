// Records and functions of every shape, through the operations that move, keep and return them.
#include <set>

#include "tests/api/common.h"

namespace iskra::test {

struct Order {
  Long id = 0;
  std::string customer;
  std::optional<double> price;
};
ISKRA_RECORD(Order, id, customer, price)

// It has no default constructor.
class Money {
 public:
  explicit Money(Long cents) : cents_(cents) {}

  [[nodiscard]] Long cents() const { return cents_; }
  Money operator+(const Money& other) const { return Money(cents_ + other.cents_); }
  auto operator<=>(const Money&) const = default;

 private:
  Long cents_;
};

}  // namespace iskra::test

template <>
struct iskra::Codec<iskra::test::Money> {
  static void encode(Writer& out, const test::Money& money) { out.write(money.cents()); }
  static test::Money decode(Reader& in) { return test::Money(in.read<std::int64_t>()); }
};

namespace iskra::test {
namespace {

class RecordTypes : public ::testing::Test {
 protected:
  // `low` sorts before `high`.
  template <class T>
  void check_every_kind_of_operation(const T& low, const T& high) {
    using All = std::vector<T>;
    const All all{high, low, high};
    const Rdd<T> rdd = ctx_.parallelize(all, 2).cache();
    EXPECT_TRUE(rdd.filter([](const T&) { return true; }).collect() == all);
    EXPECT_TRUE(rdd.glom().flat_map([](All part) { return part; }).collect() == all);
    EXPECT_TRUE(rdd.first() == high && rdd.min() == low);
    EXPECT_TRUE(rdd.take_ordered(2) == (All{low, high}));
    EXPECT_EQ(rdd.take_sample(false, 3).size(), 3U);
    EXPECT_TRUE(*rdd.to_local_iterator().begin() == high);
    EXPECT_EQ(rdd.cartesian(rdd).count(), 9);

    const auto pairs = rdd.zip(rdd);
    const auto last = [](const T&, const T& later) { return later; };
    EXPECT_TRUE(pairs.reduce_by_key(last).sort_by_key().values().collect() == (All{low, high}));
    EXPECT_TRUE(pairs.group_by_key().lookup(high).at(0) == (All{high, high}));
    EXPECT_EQ(pairs.full_outer_join(pairs).count(), 5);
  }

  Context ctx_ = quiet_context();
};

TEST_F(RecordTypes, Bool) {
  check_every_kind_of_operation(false, true);
  EXPECT_EQ(ctx_.parallelize({true, false, true}).sum(), 2);
}

TEST_F(RecordTypes, WithoutADefaultConstructor) {
  check_every_kind_of_operation(Money(-1), Money(5));
  EXPECT_EQ(ctx_.parallelize({Money(1), Money(2)}).tree_reduce(std::plus<>{}).cents(), 3);
}

TEST_F(RecordTypes, Struct) {
  const Order cheap{1, "a name too long for a small string", {}};
  const Order dear{1, "b", 2.5};
  const auto orders = ctx_.parallelize({dear, cheap, dear});
  EXPECT_TRUE(sorted(orders.distinct().collect()) == (std::vector{cheap, dear}));
  EXPECT_EQ(orders.map(fn<&Order::customer>).collect(), (Strings{"b", cheap.customer, "b"}));
  EXPECT_TRUE(orders.sort_by(fn<&Order::price>).first() == cheap);
  EXPECT_EQ(orders.pipe("cat").first(), "1\tb\t2.5");
}

TEST_F(RecordTypes, ARecordThatOnlyMovesNeedsNoCodecWithinAStage) {
  const auto boxes =
      numbers(ctx_, 1, 4, 2).map([](Long number) { return std::make_unique<Long>(number); });
  EXPECT_EQ(boxes.filter([](const auto& box) { return *box > 1; })
                .coalesce(1)
                .map([](std::unique_ptr<Long> box) { return *box; })
                .collect(),
            (Longs{2, 3, 4}));
}

class Functions : public ::testing::Test {
 protected:
  Context ctx_ = quiet_context("local-cluster[1,1,256]");
  Rdd<Long> three_ = numbers(ctx_, 1, 3, 2);
};

Long twice(Long number) { return 2 * number; }

TEST_F(Functions, BindAndFnTravelToAnotherProcess) {
  EXPECT_EQ(three_.map(fn<twice>).collect(), (Longs{2, 4, 6}));
  const auto label = [](const std::string& prefix, const std::set<Long>& odd, Long number) {
    return prefix + (odd.contains(number) ? "odd" : "even");
  };
  EXPECT_EQ(three_.map(iskra::bind(label, "is ", std::set<Long>{1, 3})).collect(),
            (Strings{"is odd", "is even", "is odd"}));
}

TEST_F(Functions, ALambdaWithCapturesCanBeBoundAndThenCapturedByAnother) {
  const auto scale = [factor = Long{3}](Long number) { return factor * number; };
  EXPECT_EQ(three_.key_by(scale).map_values(scale).first(), Pair(3, 3));
  EXPECT_EQ(three_.map([scale](Long number) { return scale(scale(number)); }).first(), 9);
}

TEST_F(Functions, EachTaskHasItsOwnCopy) {
  EXPECT_EQ(three_.map([seen = Long{0}](Long) mutable { return ++seen; }).collect(),
            (Longs{1, 1, 2}));
}

Generator<Long> numbers_below(Long count) {
  for (Long i = 0; i < count; ++i) co_yield i;
}

Generator<std::string> letters_of(std::string text) {
  for (const char letter : text) co_yield std::string(1, letter);
}

TEST_F(Functions, AGeneratorDoesNotYieldAnArgumentOfItsElementsType) {
  EXPECT_EQ(three_.flat_map(fn<numbers_below>).collect(), (Longs{0, 0, 1, 0, 1, 2}));
  const auto words = ctx_.parallelize(std::vector<std::string>{"ab", "", "c"}, 2);
  EXPECT_EQ(words.flat_map(fn<letters_of>).collect(), (std::vector<std::string>{"a", "b", "c"}));
}

TEST_F(Functions, FlatMapTakesGeneratorsViewsAndOptionals) {
  const auto generate = [scale = Long{10}](Long count) -> Generator<Long> {
    for (Long i = 0; i < count; ++i) co_yield scale* i;
  };
  EXPECT_EQ(three_.flat_map(generate).collect(), (Longs{0, 0, 10, 0, 10, 20}));
  const auto view = [](Long count) {
    return std::views::iota(Long{0}, count) | std::views::filter([](Long i) { return i != 1; });
  };
  EXPECT_EQ(three_.flat_map(view).collect(), (Longs{0, 0, 0, 2}));
  EXPECT_EQ(
      three_.flat_map([](Long n) { return n == 2 ? std::nullopt : std::optional(n); }).collect(),
      (Longs{1, 3}));
  EXPECT_EQ(three_.flat_map([](Long first) { return std::views::iota(first); }).take(3),
            (Longs{1, 2, 3}));
}

TEST_F(Functions, AnExceptionInAGeneratorFailsTheJob) {
  const auto generate = [](Long number) -> Generator<Long> {
    co_yield number;
    throw std::runtime_error("boom");
  };
  EXPECT_TRUE(fails_with<JobError>("boom", [&] { three_.flat_map(generate).count(); }));
}

}  // namespace
}  // namespace iskra::test
