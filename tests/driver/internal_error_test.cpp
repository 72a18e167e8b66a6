// The scheduler, when one of its parts throws in the middle of an event.
#include "tests/driver/scenario.h"

namespace iskra::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::VariantWith;

class InternalError : public testing::Test {
 protected:
  // The job has failed for the injected exception, and the scheduler has nothing left of it.
  void expect_internal_error(int job) {
    expect_failure(s_, job, {fmt::format("job {} failed", job), "internal error", "injected"});
    EXPECT_FALSE(s_.finished.at(job).cancelled);
  }

  void TearDown() override {
    EXPECT_THAT(std::exchange(s_.internal_errors, {}), ElementsAre(says({"injected"})));
  }

  // The planner throws the next time that it is asked about a stage of this name.
  std::string throw_for_;
  Scenario s_{{}, [this](const auto& stage, auto missing, const auto& outputs, int slots) {
                if (stage.last_node().definition->operation == throw_for_) {
                  throw_for_.clear();
                  throw std::runtime_error("injected");
                }
                return detail::scheduling::plan_tasks(stage, missing, outputs, slots);
              }};
};

TEST_F(InternalError, FailsEveryRunningJobAndLeavesTheSchedulerUsable) {
  s_.join(1, 2);
  const int bystander = s_.submit(s_.source(1), "bystander");
  const int shuffled = s_.shuffle(s_.source(1), "map", 2);
  const int job = s_.submit(shuffled, "reduce");
  throw_for_ = "reduce";
  s_.succeed("map 0");
  EXPECT_EQ(s_.running(), "");
  EXPECT_THAT(s_.notices, Contains(VariantWith<detail::StageEnded>(testing::_)).Times(2));
  EXPECT_THAT(s_.dropped, ElementsAre(Lineage::writer_of(shuffled)));
  for (const int failed : {bystander, job}) expect_internal_error(failed);

  const int next = s_.submit(shuffled, "reduce");
  s_.succeed("map 0");
  EXPECT_EQ(s_.running(), "reduce 0 on 1, reduce 1 on 1") << "both slots are free again";
  s_.succeed_all();
  expect_results(s_, next, {"reduce 0", "reduce 1"});
}

TEST_F(InternalError, FailsTheJobThatIsBeingSubmitted) {
  s_.join(1, 1);
  throw_for_ = "count";
  expect_internal_error(s_.submit(s_.source(1), "count"));
  const int next = s_.submit(s_.source(1), "count");
  s_.succeed_all();
  expect_results(s_, next, {"count 0"});
}

TEST_F(InternalError, DuringTheLossOfAnExecutorLeavesNoneOfItsAttempts) {
  s_.join(1, 1);
  const int shuffled = s_.shuffle(s_.source(1), "map", 1);
  s_.persist(shuffled);
  s_.submit(shuffled, "first");
  s_.succeed("map 0");
  s_.succeed("first 0",
             {.blocks = {{.block = {detail::RddId{shuffled}, 0}, .built = true, .kept = true}}});
  // The planner is asked only about output of which nothing is remembered.
  s_.step(detail::RddsReleased{{detail::RddId{Lineage::writer_of(shuffled)}}});
  const int job = s_.submit(shuffled, "second");
  throw_for_ = "map";
  s_.lose(1);
  expect_internal_error(job);
}

TEST_F(InternalError, FailsTheRestOfAnActionThatHasHandedOutResults) {
  s_.join(1, 1);
  const int action = s_.action(s_.shuffle(s_.source(1), "map", 2), "to_local_iterator");
  s_.submit_part(action, {0});
  for (const char* task : {"map 0", "to_local_iterator 0"}) s_.succeed(task);
  throw_for_ = "count";
  s_.submit(s_.source(1), "count");
  expect_failure(s_, s_.submit_part(action, {1}), {"already handed out", "internal error"});
}

}  // namespace
}  // namespace iskra::test
