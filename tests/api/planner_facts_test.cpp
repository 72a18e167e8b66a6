// What a node's definition tells the planner: which nodes may run on pieces of a partition, the
// shape of a join, and the sizes of a source's partitions.
#include <gmock/gmock.h>

#include "driver/rdd/lineage.h"
#include "tests/api/common.h"

namespace iskra::test {
namespace {

using detail::NodeKind;
using ::testing::ElementsAre;

const detail::NodeDefinition& definition_of(const AnyRdd& rdd) {
  return *detail::Access::node(rdd)->definition;
}

bool is_per_record(const AnyRdd& rdd) { return definition_of(rdd).kind == NodeKind::kPerRecord; }

// ---- Which functions count as stateless

template <class F>
constexpr bool is_stateless(const F& /*function*/) {
  return detail::kIsStateless<F, detail::CallArgument<F, Long>>;
}

Long doubled(Long number) { return 2 * number; }
Long plus_size(const std::string& text, Long number) { return std::ssize(text) + number; }
Long add_to(Long& total, Long number) { return total += number; }

struct RunningTotal {
  Long operator()(Long number) { return total += number; }
  Long total = 0;
};

struct HiddenTotal {
  Long operator()(Long number) const { return total += number; }
  mutable Long total = 0;
};

// A task calls the overload without `const`. The other does not compile for a number.
struct Overloaded {
  Long operator()(Long number) { return total += number; }
  auto operator()(const auto& text) const { return text.size(); }
  Long total = 0;
};

TEST(StatelessFunctions, AreThoseThatAreCalledAsConst) {
  const Long by = doubled(1);
  EXPECT_TRUE(is_stateless([by](Long number) { return number + by; }));
  EXPECT_TRUE(is_stateless([by](auto&& number) noexcept { return number + by; }));
  EXPECT_TRUE(is_stateless([by](auto& number) { return number += by; }));
  EXPECT_TRUE(is_stateless(std::negate<>{}));
  EXPECT_TRUE(is_stateless(fn<&doubled>));

  EXPECT_FALSE(is_stateless([total = by](Long number) mutable { return total += number; }));
  EXPECT_FALSE(is_stateless([total = by](auto number) mutable { return total += number; }));
  EXPECT_FALSE(is_stateless([](Long number) mutable { return number; }));
  EXPECT_FALSE(is_stateless(RunningTotal{}));
  EXPECT_FALSE(is_stateless(Overloaded{}));
  EXPECT_FALSE(is_stateless(HiddenTotal{}));
  EXPECT_FALSE(is_stateless(iskra::bind(HiddenTotal{})));
}

TEST(StatelessFunctions, CannotChangeTheirBoundValues) {
  const Long zero = 0;
  EXPECT_TRUE(is_stateless(iskra::bind([](std::size_t by, Long n) { return n + by; }, 1)));
  EXPECT_TRUE(is_stateless(iskra::bind([](std::string_view, Long n) { return n; }, "a")));
  EXPECT_TRUE(is_stateless(iskra::bind([](const std::string&, auto n) { return n; }, "a")));
  EXPECT_TRUE(is_stateless(iskra::bind(fn<&plus_size>, "a")));
  EXPECT_TRUE(is_stateless(iskra::bind(iskra::bind(fn<&plus_size>), "a")));

  EXPECT_FALSE(is_stateless(iskra::bind([](Long& sum, Long n) { return sum += n; }, zero)));
  EXPECT_FALSE(is_stateless(iskra::bind([](Long& sum, auto n) { return sum += n; }, zero)));
  EXPECT_FALSE(is_stateless(iskra::bind([](auto& sum, Long n) { return sum += n; }, zero)));
  EXPECT_FALSE(is_stateless(iskra::bind([](auto&&... all) { return (... += all); }, zero)));
  EXPECT_FALSE(
      is_stateless(iskra::bind([](std::span<Long> all, Long n) { return all[0] += n; }, Longs(1))));
  EXPECT_FALSE(is_stateless(iskra::bind(fn<&add_to>, zero)));
  EXPECT_FALSE(is_stateless(iskra::bind(RunningTotal{})));
  const auto summing = iskra::bind(fn<&add_to>, zero);
  EXPECT_FALSE(
      is_stateless(iskra::bind([](decltype(summing)& f, Long n) { return f(n); }, summing)));
}

class PlannerFacts : public testing::Test {
 protected:
  Context context_ = quiet_context();
  Rdd<Long> longs_ = numbers(context_, 1, 10, 3);
  Rdd<Pair> pairs_ = keyed(context_, 10, 3, 4);
};

TEST_F(PlannerFacts, ConstFunctionsArePerRecordThroughEveryWrapper) {
  const auto twice = [](Long number) { return std::array{number, number}; };
  const auto parity = [divisor = doubled(1)](Long number) { return number % divisor; };
  EXPECT_TRUE(is_per_record(longs_.map(parity)));
  EXPECT_TRUE(is_per_record(longs_.filter(parity)));
  EXPECT_TRUE(is_per_record(longs_.flat_map(twice)));
  EXPECT_TRUE(is_per_record(longs_.key_by(parity)));
  EXPECT_TRUE(is_per_record(pairs_.map(fn<&Pair::first>)));
  EXPECT_TRUE(is_per_record(pairs_.map_values(parity)));
  EXPECT_TRUE(is_per_record(pairs_.flat_map_values(twice)));
  EXPECT_TRUE(is_per_record(pairs_.keys()));
  EXPECT_TRUE(is_per_record(pairs_.values()));
  EXPECT_TRUE(is_per_record(pairs_.filter_by_range(1, 2)));
  EXPECT_TRUE(is_per_record(pairs_.broadcast_join(pairs_)));
}

TEST_F(PlannerFacts, FunctionsWithStateArePerPartitionThroughEveryWrapper) {
  const auto with_last = [last = Long{0}](Long number) mutable {
    return std::array{std::exchange(last, number), number};
  };
  EXPECT_FALSE(is_per_record(longs_.map(RunningTotal{})));
  EXPECT_FALSE(is_per_record(longs_.filter(RunningTotal{})));
  EXPECT_FALSE(is_per_record(longs_.flat_map(with_last)));
  EXPECT_FALSE(is_per_record(longs_.key_by(RunningTotal{})));
  EXPECT_FALSE(is_per_record(pairs_.map_values(iskra::bind(fn<&add_to>, Long{0}))));
  EXPECT_FALSE(is_per_record(pairs_.flat_map_values(with_last)));
  EXPECT_FALSE(is_per_record(longs_.random_split({1, 1}).front()));
  EXPECT_FALSE(is_per_record(longs_.zip_with_unique_id()));
}

// ---- Joins and sources

TEST_F(PlannerFacts, OnlyJoinsByKeyHaveAShape) {
  const auto shape_of = [](const AnyRdd& rdd) {
    const detail::JoinShape shape = definition_of(rdd).join.value();
    return std::vector{shape.keeps_unmatched_left, shape.keeps_unmatched_right,
                       shape.can_hold_left};
  };
  EXPECT_THAT(shape_of(pairs_.join(pairs_)), ElementsAre(false, false, true));
  EXPECT_THAT(shape_of(pairs_.left_outer_join(pairs_)), ElementsAre(true, false, true));
  EXPECT_THAT(shape_of(pairs_.right_outer_join(pairs_)), ElementsAre(false, true, true));
  EXPECT_THAT(shape_of(pairs_.subtract_by_key(pairs_)), ElementsAre(true, false, false));
  EXPECT_FALSE(definition_of(longs_.cartesian(longs_)).join.has_value());
}

TEST_F(PlannerFacts, SourcesEstimateTheirPartitions) {
  EXPECT_THAT(definition_of(longs_).split_bytes, ElementsAre(24, 24, 32));
  EXPECT_THAT(definition_of(context_.range<int>(0, 10, 2, 2)).split_bytes, ElementsAre(16, 24));
  const TempFolder folder;
  write_file(folder / "a", std::string(100, '\n'));
  write_file(folder / "b", std::string(20, '\n'));
  EXPECT_THAT(definition_of(context_.text_file(folder.path(), 2)).split_bytes,
              ElementsAre(60, 40, 20));
  EXPECT_THAT(definition_of(context_.whole_text_files(folder.path(), 1)).split_bytes,
              ElementsAre(120));
  EXPECT_TRUE(definition_of(pairs_).split_bytes.empty());
}

// ---- Actions

TEST_F(PlannerFacts, OnlySomeActionsConcatenateTheirResults) {
  const Recorder recorder(context_);
  const auto concatenated = [&](const auto& /*result*/) {
    return recorder.all<detail::JobStarted>()
        .back()
        .plan->nodes.back()
        .definition->concatenates_results;
  };
  EXPECT_TRUE(concatenated(longs_.collect()));
  EXPECT_TRUE(concatenated(longs_.count()));
  EXPECT_TRUE(concatenated(longs_.reduce(std::plus<>{})));
  EXPECT_TRUE(concatenated(longs_.min()));
  EXPECT_TRUE(concatenated(longs_.max()));
  EXPECT_FALSE(concatenated(longs_.take(2)));
  EXPECT_FALSE(concatenated(longs_.fold(0, std::plus<>{})));
}

// Stands for a partition in pieces: it writes its record as one piece's result, before the task
// writes that of the last piece.
template <class Result>
struct AsEarlierPiece {
  bool operator()(Long number) const {
    dynamic_cast<detail::Task&>(TaskContext::get()).result().write(Result(number));
    return false;
  }
};

TEST_F(PlannerFacts, ReductionsTakeSeveralResultsForOnePartition) {
  const Rdd<Long> pieces = longs_.filter(AsEarlierPiece<std::optional<Long>>{});
  EXPECT_EQ(pieces.reduce([](Long digits, Long next) { return 10 * digits + next % 10; }),
            1234567890);
  EXPECT_EQ(pieces.min(), 1);
  EXPECT_EQ(pieces.max(), 10);
}

TEST_F(PlannerFacts, CountsAddUpThePiecesOfEachPartition) {
  const Rdd<Long> pieces = longs_.filter(AsEarlierPiece<Long>{});
  EXPECT_EQ(pieces.count(), 55);
  EXPECT_THAT(detail::counts(pieces, {"count", CallSite::current()}, {0, 2}), ElementsAre(6, 34));
}

}  // namespace
}  // namespace iskra::test
