// Which side a join holds, when a skewed partition is split, and what becomes of its pieces.
#include "driver/scheduler/jobs/join_planner.h"

#include "tests/driver/scenario.h"

namespace iskra::test {
namespace {

using detail::JoinShape;
using testing::ElementsAre;

constexpr std::uint64_t kMiB = 1 << 20;
constexpr JoinShape kInner{.can_hold_left = true};

// A join into two partitions, of which only partition 0 gets any rows.
struct SkewedJoin : Scenario {
  explicit SkewedJoin(JoinShape shape = kInner, int maps = 2, int slots = 8)
      : Scenario({.adaptive = true}),
        left(writer(source(maps), "left", 2)),
        right(writer(source(maps), "right", 2)),
        joined(join_of(left, right, shape)) {
    join(1, slots);
  }

  // Runs the stages of this name to their end. Each map partition writes `bytes`.
  void write(const std::string& name, std::uint64_t bytes, std::uint64_t checksum = 0) {
    for (bool has_run = true; std::exchange(has_run, false);) {
      for (const std::string& task : tasks()) {
        if (!task.starts_with(name)) continue;
        const std::uint64_t total = bytes * launch(task).partitions.size();
        succeed(task, {.partition_bytes = {{0, total}}, .checksum = checksum});
        has_run = true;
      }
    }
  }
  void write_sides(std::uint64_t left_bytes, std::uint64_t right_bytes) {
    for (int round = 0; round < 2; ++round) {
      write("left", left_bytes);
      write("right", right_bytes);
    }
  }

  // Returns the side that is split, or "neither".
  [[nodiscard]] std::string split_side() const {
    const std::optional<detail::MapRange>& piece = launch(tasks().at(0)).piece;
    if (!piece) return "neither";
    return raw(piece->shuffle) == left ? "left" : "right";
  }

  int left;
  int right;
  int joined;
};

TEST(HoldsLeft, OnlyIfTheRightSideIsLargeAndClearlyLarger) {
  const auto holds_left = [](JoinShape shape, std::uint64_t left, std::uint64_t right) {
    SkewedJoin s(shape, 1);
    s.submit(s.joined, "count");
    s.write_sides(left, right);
    const detail::Plan& plan = *s.launch("count 0").plan;
    const detail::PlanNode& join = plan.nodes[s.joined];
    EXPECT_FALSE(detail::scheduling::holds_left(plan, join, 1, s.outputs()));
    return detail::scheduling::holds_left(plan, join, 0, s.outputs());
  };
  EXPECT_TRUE(holds_left(kInner, kMiB, 2 * kMiB));
  EXPECT_FALSE(holds_left(kInner, 2 * kMiB, kMiB));
  EXPECT_FALSE(holds_left(kInner, kMiB, kMiB + 1000));
  EXPECT_FALSE(holds_left(kInner, 1, 100'000));
  EXPECT_FALSE(holds_left({.can_hold_left = false}, kMiB, 2 * kMiB));
}

TEST(Pieces, SplitTheLargeSideUnlessTheOtherKeepsItsUnmatchedRows) {
  const auto split_sides = [](JoinShape shape) {
    std::vector<std::string> sides;
    for (const bool is_left_large : {true, false}) {
      SkewedJoin s(shape);
      s.submit(s.joined, "collect");
      s.write_sides(is_left_large ? kMiB : 1, is_left_large ? 1 : kMiB);
      sides.push_back(s.split_side());
    }
    return sides;
  };
  EXPECT_THAT(split_sides(kInner), ElementsAre("left", "right"));
  EXPECT_THAT(split_sides({true, false, true}), ElementsAre("left", "neither"));
  EXPECT_THAT(split_sides({false, true, true}), ElementsAre("neither", "right"));
  EXPECT_THAT(split_sides({true, true, true}), ElementsAre("neither", "neither"));
  EXPECT_THAT(split_sides({.can_hold_left = false}), ElementsAre("left", "neither"));
}

TEST(Pieces, NeedEnoughBytesAndAStageThatWorksRecordByRecord) {
  SkewedJoin small;
  small.submit(small.joined, "collect");
  small.write_sides(kMiB / 4, 1);
  EXPECT_EQ(small.split_side(), "neither");

  for (const std::string obstacle : {"action", "map_partitions", "cache"}) {
    SkewedJoin s;
    if (obstacle == "cache") s.persist(s.joined);
    s.submit(obstacle == "map_partitions" ? s.narrow({s.joined}) : s.joined,
             obstacle == "action" ? "reduce" : "collect");
    s.write_sides(kMiB, 1);
    EXPECT_EQ(s.split_side(), "neither") << obstacle;
  }
}

// A task's range would limit both sides, and rows in different ranges would never meet.
TEST(Pieces, AreNotMadeOfAShuffleThatIsJoinedWithItself) {
  SkewedJoin s;
  s.submit(s.join_of(s.left, s.left), "collect");
  s.write("left", kMiB);
  EXPECT_THAT(s.tasks(), ElementsAre("collect 0", "collect 1"));
}

TEST(Pieces, GiveOneResultForEachPartitionWhateverOrderTheyEndIn) {
  SkewedJoin s;
  const int job = s.submit(s.joined, "collect", {1, 0});
  s.write_sides(kMiB, 1);
  s.succeed("collect 0 from 1", {.results = {"b"}});
  s.end("collect 0 from 0", detail::TaskFailure{"boom"});
  s.succeed("collect 0 from 0", {.results = {"a"}});
  s.succeed("collect 1");
  expect_results(s, job, {"collect 1", "ab"});
}

TEST(Pieces, AreTheSameWhateverTheSlotsAndThePacking) {
  const auto pieces_with = [](int slots) {
    SkewedJoin s(kInner, 200, slots);
    const int job = s.submit(s.joined, "collect");
    EXPECT_EQ(s.launch("left 0").partitions.size() > 1, slots < 100);
    s.write_sides(10'000, 1);
    while (!s.tasks().empty()) s.succeed_all();
    return s.finished.at(job).results;
  };
  const std::vector<std::string> unpacked = pieces_with(400);
  EXPECT_THAT(unpacked.at(0), says({"from 0", "from 28"}));
  EXPECT_EQ(pieces_with(1), unpacked);
  EXPECT_EQ(pieces_with(20), unpacked);
}

TEST(Pieces, OfAJoinThatHasSinceBeenCachedAreAllReplacedWhenOneIsLost) {
  SkewedJoin s;
  const int shuffled = s.shuffle(s.joined, "out", 1);
  s.submit(shuffled, "first");
  s.write_sides(kMiB, 1);
  s.succeed("out 0 from 0", {.copy = detail::OutputCopy{.digest = "half"}});
  s.succeed("out 1");
  s.end("out 0 from 1", detail::TaskFailure{"boom"});
  s.cancel(0);
  s.end_killed();

  s.persist(s.joined);
  const int job = s.submit(shuffled, "second");
  EXPECT_THAT(s.tasks(), ElementsAre("empty 1"));
  s.succeed_all();
  EXPECT_THAT(s.tasks(), ElementsAre("out 0")) << "the first piece must now hold everything";
  EXPECT_EQ(s.launch("out 0").restore, nullptr) << "its copy in the journal holds only half";
  s.succeed_all();
  s.succeed_all();
  expect_results(s, job, {"second 0"});
}

TEST(Pieces, CoverASideThatHasMoreOutputsAfterARollback) {
  SkewedJoin s;
  const int upper = s.join_of(s.writer(s.joined, "side", 2), s.writer(s.source(1), "other", 2));
  const int shuffled = s.shuffle(upper, "out", 1);
  const auto run_to_upper_join = [&](std::uint64_t checksum) {
    s.write("left", kMiB, checksum);
    s.write("right", 1);
    const std::size_t outputs = s.tasks().size() - 1;
    s.write("side", kMiB);
    s.write("other", 1);
    return outputs;
  };
  s.persist(s.joined);  // This keeps the first job from splitting the lower join.
  s.submit(shuffled, "first");
  EXPECT_EQ(run_to_upper_join(1), 2U);
  s.cancel(0);
  s.lose(1);

  s.join(2, 8);
  s.persist(s.joined, StorageLevel::kNone);
  s.submit(shuffled, "second");
  ASSERT_EQ(run_to_upper_join(2), 3U);
  EXPECT_THAT(s.tasks(), ElementsAre("out 0 from 0", "out 0 from 1", "out 1"));
  EXPECT_GE(s.launch("out 0 from 1").piece.value_or(detail::MapRange{}).end, 3);
}

}  // namespace
}  // namespace iskra::test
