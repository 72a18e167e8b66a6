// From where executors fetch a large broadcast.
#include "driver/scheduler/outputs/broadcast_sources.h"

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <iskra/detail/record/random.h>

#include <algorithm>
#include <set>

namespace iskra::detail {
namespace {

using Outcome = BroadcastSources::Outcome;
using Fetches = std::vector<BroadcastSources::Fetch>;

constexpr BroadcastId kId{5};

// Such as "3 from 1, 4 from the driver".
std::string text_of(const Fetches& fetches) {
  std::string text;
  for (const BroadcastSources::Fetch& fetch : fetches) {
    text += fmt::format("{}{} from {}", text.empty() ? "" : ", ", raw(fetch.executor),
                        fetch.source ? std::to_string(raw(*fetch.source)) : "the driver");
  }
  return text;
}

// Executors 1 and 2 fetch from the driver, and executors 3 to 5 wait.
class FiveExecutors : public testing::Test {
 protected:
  FiveExecutors() {
    EXPECT_EQ(want(1), "1 from the driver");
    EXPECT_EQ(want(2), "2 from the driver");
    for (const int executor : {3, 4, 5}) EXPECT_EQ(want(executor), "");
  }

  std::string want(int executor) { return text_of(sources_.want(kId, ExecutorId{executor})); }
  std::string lose(int executor) { return text_of(sources_.remove(ExecutorId{executor})); }
  std::string finish(int executor, Outcome outcome = Outcome::kStored) {
    return text_of(sources_.finish(kId, ExecutorId{executor}, outcome));
  }

  BroadcastSources sources_;
};

TEST_F(FiveExecutors, TheDriverServesNoMoreOnceAnExecutorHoldsTheBroadcast) {
  EXPECT_EQ(finish(1), "3 from 1, 4 from 1");
  EXPECT_EQ(finish(2, Outcome::kAbandoned), "");
  EXPECT_EQ(finish(3), "5 from 1");
}

TEST_F(FiveExecutors, ALostExecutorGivesUpItsPlace) {
  EXPECT_EQ(lose(3), "");
  EXPECT_EQ(lose(1), "4 from the driver");
}

TEST_F(FiveExecutors, TheDriverTakesOverFromTheLastHolder) {
  finish(1);
  EXPECT_EQ(lose(1), "5 from the driver");
}

TEST_F(FiveExecutors, ASourceThatFailsIsNotOfferedAgain) {
  finish(1);
  EXPECT_EQ(finish(3, Outcome::kSourceFailed), "5 from the driver");
  EXPECT_EQ(want(3), "");
  EXPECT_EQ(finish(2), "3 from 2");
}

TEST_F(FiveExecutors, AnExecutorThatAsksTwiceKeepsItsPlaceAndGetsOneAnswer) {
  EXPECT_EQ(want(3), "");
  EXPECT_EQ(finish(1), "3 from 1, 4 from 1");
  EXPECT_EQ(finish(2), "5 from 2");
}

TEST_F(FiveExecutors, CopiesThatWereDroppedAreNoSources) {
  finish(1);
  EXPECT_EQ(text_of(sources_.forget_copies(kId)), "5 from the driver");
}

// What the executors know of one broadcast, against which each answer is checked.
class RandomExecutors {
 public:
  void act(Random& random) {
    const ExecutorId executor{static_cast<int>(random.below(12))};
    const std::uint64_t choice = random.below(20);
    if (choice < 8) {
      forget(executor);
      waiting_.insert(executor);
      start(sources_.want(kId, executor));
    } else if (choice < 18) {
      finish(executor, choice < 14 ? Outcome::kStored : static_cast<Outcome>(random.below(3)));
    } else if (choice < 19) {
      forget(executor);
      start(sources_.remove(executor));
    } else {
      holders_.clear();
      start(sources_.forget_copies(kId));
    }
  }

  void settle() {
    while (!fetching_.empty()) finish(fetching_.begin()->first, Outcome::kStored);
    EXPECT_TRUE(waiting_.empty());
    sources_.forget_copies(kId);
    EXPECT_TRUE(sources_.empty());
  }

 private:
  void forget(ExecutorId executor) {
    waiting_.erase(executor);
    fetching_.erase(executor);
    holders_.erase(executor);
  }

  void finish(ExecutorId executor, Outcome outcome) {
    if (const auto fetch = fetching_.extract(executor)) {
      if (outcome == Outcome::kStored) holders_.insert(executor);
      if (outcome == Outcome::kSourceFailed && fetch.mapped()) holders_.erase(*fetch.mapped());
    }
    start(sources_.finish(kId, executor, outcome));
  }

  void start(const Fetches& fetches) {
    for (const BroadcastSources::Fetch& fetch : fetches) {
      EXPECT_EQ(waiting_.erase(fetch.executor), 1U);
      EXPECT_TRUE(fetch.source ? holders_.contains(*fetch.source) : holders_.empty());
      fetching_[fetch.executor] = fetch.source;
    }
    const auto is_from_driver = [](const auto& fetch) { return !fetch.second; };
    EXPECT_LE(std::ranges::count_if(fetching_, is_from_driver), 2);
    EXPECT_TRUE(waiting_.empty() || !fetching_.empty()) << "an executor waits for nothing";
  }

  BroadcastSources sources_;
  std::set<ExecutorId> waiting_;
  std::map<ExecutorId, std::optional<ExecutorId>> fetching_;
  std::set<ExecutorId> holders_;
};

TEST(BroadcastSources, EveryExecutorIsServedUnderRandomFaults) {
  for (int seed = 0; seed < 300 && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Random random(seed, 0);
    RandomExecutors executors;
    for (int step = 0; step < 200; ++step) executors.act(random);
    executors.settle();
  }
}

}  // namespace
}  // namespace iskra::detail
