#include "driver/cluster/allocator.h"

#include <gmock/gmock.h>

namespace iskra::detail {
namespace {

using std::chrono::seconds;
using testing::ElementsAre;
using testing::IsEmpty;

constexpr Allocator::Limits kLimits{
    .least = 1, .most = 6, .slots = 2, .backlog_timeout = seconds(1), .idle_timeout = seconds(60)};

// The target after each second of this load.
std::vector<int> targets_under(Allocator& allocator, const Load& load) {
  std::vector<int> targets;
  for (int second = 0; second < 5; ++second) {
    allocator.step(seconds(second), load);
    targets.push_back(allocator.target());
  }
  return targets;
}

TEST(Allocator, DoublesWhileABacklogLastsUpToTheMostOrTheNeed) {
  Allocator large(kLimits);
  EXPECT_THAT(targets_under(large, {2, 100, 1}), ElementsAre(1, 2, 4, 6, 6));
  Allocator small(kLimits);
  EXPECT_THAT(targets_under(small, {2, 3, 1}), ElementsAre(1, 2, 3, 3, 3));
}

TEST(Allocator, StopsWantingThoseThatHaveNotComeWhenTheBacklogEnds) {
  Allocator allocator(kLimits);
  targets_under(allocator, {2, 100, 1});
  EXPECT_THAT(allocator.step(seconds(6), {1, 0, 3}), IsEmpty());
  EXPECT_EQ(allocator.target(), 3);
}

TEST(Allocator, LetsThoseGoThatHaveLongBeenIdleButKeepsTheLeast) {
  Allocator allocator(kLimits);
  targets_under(allocator, {2, 100, 1});
  Load load{0, 0, 3};
  for (const int id : {1, 2, 3}) load.idle.emplace_back(ExecutorId{id}, seconds(10 * id));
  EXPECT_THAT(allocator.step(seconds(69), load), IsEmpty());
  EXPECT_THAT(allocator.step(seconds(500), load), ElementsAre(ExecutorId{1}, ExecutorId{2}));
  EXPECT_EQ(allocator.target(), 1);
}

}  // namespace
}  // namespace iskra::detail
