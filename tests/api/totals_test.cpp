// Integers in reducers and accumulators are right or an error. tests/compile has what does not
// compile.
#include "tests/api/common.h"

namespace iskra::test {
namespace {

constexpr Long kLarge = 3'000'000'000;
constexpr Long kMost = std::numeric_limits<Long>::max();

int add_ints(int a, int b) { return a + b; }

class Totals : public ::testing::Test {
 protected:
  // The total of `values` under one key, in two partitions.
  template <class T, class F>
  T reduced(std::vector<T> values, F f) {
    return ctx_.parallelize(values, 2)
        .key_by([](const T&) { return 0; })
        .reduce_by_key(f, 1)
        .first()
        .second;
  }

  Context ctx_ = quiet_context();
};

#define EXPECT_REFUSED(cause, ...) \
  EXPECT_TRUE(fails_with<Error>(cause, [&] { (void)(__VA_ARGS__); }))

TEST_F(Totals, ASignedOverflowOfPlusIsAnError) {
  EXPECT_REFUSED("overflow", reduced<int>({2'000'000'000, 2'000'000'000}, std::plus<>{}));
  EXPECT_EQ(reduced<int>({2'000'000'000, -5}, std::plus<>{}), 1'999'999'995);
  const auto extremes = ctx_.parallelize(Longs{-kMost, -2}, 2);
  EXPECT_REFUSED("overflow", extremes.reduce(std::plus<Long>{}));
  EXPECT_REFUSED("overflow", extremes.aggregate(0, std::plus<>{}, std::plus<>{}));
  EXPECT_REFUSED("8 bits",
                 ctx_.parallelize(std::vector<std::int8_t>{100, 100}).fold(0, std::plus<>{}));
}

TEST_F(Totals, ASumOfDurationsIsChecked) {
  using Seconds = std::chrono::duration<int>;
  const auto times = ctx_.parallelize({Seconds(2'000'000'000), Seconds(2'000'000'000)});
  EXPECT_REFUSED("overflow", times.reduce(std::plus<>{}));
  EXPECT_EQ(ctx_.parallelize({Seconds(1), Seconds(2)}).reduce(std::plus<>{}).count(), 3);
}

TEST_F(Totals, ANegativeNumberMayNotTakeAnUnsignedTotalBelowZero) {
  const auto total_of = [&](std::vector<int> values) {
    return ctx_.parallelize(values, 1).aggregate(std::size_t{0}, std::plus<>{}, std::plus<>{});
  };
  EXPECT_EQ(total_of({10, -5}), 5U);
  EXPECT_REFUSED("-5 is out of range", total_of({1, -5}));
}

TEST_F(Totals, AZeroMustFitTheTotal) {
  const auto small = ctx_.parallelize({1, 2, 3});
  EXPECT_REFUSED("out of range", small.fold(kLarge, std::plus<>{}));
  EXPECT_EQ(small.fold({}, std::plus<>{}), 6);
  const auto pairs = small.key_by([](int) { return 0; });
  EXPECT_REFUSED("out of range", pairs.fold_by_key(kLarge, std::plus<>{}));
  EXPECT_EQ(pairs.fold_by_key(Long{0}, 1, std::plus<>{}).first().second, 6);
}

TEST_F(Totals, NumbersInOptionalsAndInBracesAreChecked) {
  using Small = std::optional<int>;
  const auto add = [](Small a, Small b) { return Small(a.value_or(0) + b.value_or(0)); };
  using Optionals = std::vector<std::optional<Long>>;
  EXPECT_EQ(ctx_.parallelize(Optionals{1, {}, 2}).reduce(add), 3);
  EXPECT_REFUSED("out of range", ctx_.parallelize(Optionals{1, kLarge}).reduce(add));
  const auto list = ctx_.collection_accumulator<std::pair<int, Longs>>();
  list.add({1, {2, 3}});
  list.add({Long{4}, Longs{}});
  EXPECT_REFUSED("out of range", list.add({kLarge, Longs{}}));
  EXPECT_EQ(list.value().size(), 2U);
}

TEST_F(Totals, UnsignedSumsWrap) {
  const auto bytes = ctx_.parallelize(std::vector<std::uint8_t>{200, 100});
  EXPECT_EQ(bytes.reduce(std::plus<>{}), 44);
  EXPECT_EQ(bytes.reduce([](auto a, auto b) { return a + b; }), 44);
  EXPECT_EQ(ctx_.parallelize({~std::uint64_t{0}, std::uint64_t{2}}).reduce(std::plus<>{}), 1U);
}

TEST_F(Totals, AnIntegerMustFitTheParameterThatTakesIt) {
  EXPECT_EQ(reduced<Long>({1, 2}, fn<add_ints>), 3);
  EXPECT_REFUSED("3000000000 is out of range", reduced<Long>({kLarge, 1}, fn<add_ints>));
  const auto large = ctx_.parallelize(Longs{-1, kLarge}, 1);
  EXPECT_REFUSED("32 bits", large.reduce(std::plus<int>{}));
  EXPECT_REFUSED("32 bits", large.reduce([](auto total, const int& n) { return total + n; }));
  EXPECT_REFUSED("32 bits", large.reduce([](Long& total, int n) { total += n; }));
  EXPECT_REFUSED("32 bits", large.reduce(iskra::bind(
                                [](Long base, Long a, int b) { return base + a + b; }, 0)));
  EXPECT_REFUSED("-1 is out of range",
                 large.reduce([](std::size_t a, std::size_t b) { return std::max(a, b); }));
  using Small = std::pair<int, int>;
  EXPECT_REFUSED(
      "32 bits",
      ctx_.parallelize(Pairs{{1, 1}, {1, kLarge}}).reduce([](const Small& a, Small) { return a; }));
  const auto start = [](int n) { return Long{n}; };
  EXPECT_REFUSED("32 bits", ctx_.parallelize(Pairs{{1, kLarge}})
                                .combine_by_key(start, std::plus<>{}, std::plus<>{})
                                .count());
}

TEST_F(Totals, AResultMustFitTheTotal) {
  const auto widened = [](Long a, Long b) { return a + b; };
  EXPECT_EQ(reduced<int>({1, 2}, widened), 3);
  EXPECT_REFUSED("4000000000 is out of range",
                 reduced<int>({2'000'000'000, 2'000'000'000}, widened));
  const auto flags = ctx_.parallelize({true, false, true});
  EXPECT_TRUE(flags.reduce(std::bit_or<>{}));
  EXPECT_REFUSED("a bool", flags.reduce([](auto a, auto b) { return a + b; }));
  EXPECT_EQ(flags.aggregate(0, std::plus<>{}, std::plus<>{}), 2);
}

TEST_F(Totals, AnAccumulatorChecksWhatIsAddedAndItsSum) {
  const auto small = ctx_.accumulator(0);
  small += std::size_t{7};
  EXPECT_REFUSED("out of range", small.add(kLarge));
  EXPECT_EQ(small.value(), 7);
  const LongAccumulator sum = ctx_.long_accumulator();
  // In one task, and then as the driver merges two.
  for (const int slices : {1, 2})
    EXPECT_REFUSED("overflow", numbers(ctx_, 1, 2, slices).foreach ([sum](Long) { sum += kMost; }));
}

}  // namespace
}  // namespace iskra::test
