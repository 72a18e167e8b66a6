// What listeners are told of lost output and of skew.
#include "tests/driver/scenario.h"

namespace iskra::test {
namespace {

using detail::OutputLost;
using detail::SkewFound;
using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;

template <class Kind>
std::vector<Kind> latest(const Scenario& s) {
  std::vector<Kind> found;
  for (const detail::Notice& notice : s.notices) {
    if (const auto* const each = std::get_if<Kind>(&notice)) found.push_back(*each);
  }
  return found;
}

auto is_loss(int stage, const std::vector<int>& partitions, int missing) {
  return testing::FieldsAre(detail::StageId{stage}, partitions, missing);
}

// A map output with this many rows of `row_bytes` for each reduce partition.
detail::TaskSuccess rows(const std::vector<std::uint64_t>& counts, std::uint64_t row_bytes = 16) {
  detail::TaskSuccess success;
  for (int partition = 0; partition < std::ssize(counts); ++partition) {
    if (counts[partition] == 0) continue;
    success.partition_bytes.emplace_back(partition, counts[partition] * row_bytes);
    success.partition_rows.push_back(counts[partition]);
  }
  return success;
}

std::vector<SkewFound> skew_after(const detail::TaskSuccess& output, int reducers,
                                  const std::vector<int>& chosen = {}) {
  Scenario s;
  s.join(1, 1);
  s.submit(s.shuffle(s.source(1), "map", reducers), "reduce", chosen);
  s.succeed("map 0", output);
  return latest<SkewFound>(s);
}

TEST(Progress, FallsInAStageThatRuns) {
  Scenario s;
  s.join(1, 1);
  s.join(2, 1);
  s.submit(s.shuffle(s.source(4), "map", 1), "reduce");
  s.succeed_all();
  s.lose(2);
  EXPECT_THAT(latest<OutputLost>(s), ElementsAre(is_loss(0, {1}, 3)));
}

TEST(Progress, FallsAtOnceInEveryStageThatIsNeededAgain) {
  Scenario s;
  s.join(1, 2);
  s.submit(s.shuffle(s.shuffle(s.source(2), "first", 1), "second", 1), "reduce");
  s.succeed_all();
  s.succeed_all();
  s.lose(1);
  EXPECT_THAT(latest<OutputLost>(s), ElementsAre(is_loss(1, {0}, 1), is_loss(0, {0, 1}, 2)));
}

TEST(Progress, OutputThatWasLostBetweenJobsIsToldOfWhenItIsNeeded) {
  Scenario s;
  s.join(1, 1);
  s.join(2, 1);
  const int shuffled = s.shuffle(s.source(2), "map", 1);
  s.submit(shuffled, "reduce");
  s.succeed_all();
  s.succeed_all();
  s.lose(1);
  EXPECT_THAT(latest<OutputLost>(s), IsEmpty());
  s.submit(shuffled, "reduce");
  EXPECT_THAT(latest<OutputLost>(s), ElementsAre(is_loss(2, {0}, 1)));
}

TEST(Skew, IsFoundAsTheStageStarts) {
  EXPECT_THAT(skew_after(rows({100, 110, 9000, 120}), 4),
              ElementsAre(testing::FieldsAre(detail::StageId{1}, 2, "map", "job.cpp:1", 144'000,
                                             9000, 1760, 110)));
  EXPECT_THAT(skew_after(rows({100, 9000}), 2), ElementsAre(Field(&SkewFound::partition, 1)));
  EXPECT_THAT(skew_after(rows({0, 9000, 0}), 3), ElementsAre(Field(&SkewFound::usual_rows, 0)));
}

TEST(Skew, IsFoundInRowsAloneAndInBytesAlone) {
  detail::TaskSuccess small_rows{.partition_bytes = {{0, 90'000}, {1, 90'000}},
                                 .partition_rows = {90, 90'000}};
  EXPECT_THAT(skew_after(small_rows, 2), ElementsAre(Field(&SkewFound::partition, 1)));
  detail::TaskSuccess large_rows{.partition_bytes = {{0, 9'000'000}, {1, 900}},
                                 .partition_rows = {9, 9}};
  EXPECT_THAT(skew_after(large_rows, 2), ElementsAre(Field(&SkewFound::partition, 0)));
}

TEST(Skew, IsNotFoundInEvenTinyOrUnreadPartitions) {
  EXPECT_THAT(skew_after(rows({900'000, 1'000'000}), 2), IsEmpty());
  EXPECT_THAT(skew_after(rows({0, 900'000, 0, 0, 900'000}), 5), IsEmpty());
  EXPECT_THAT(skew_after(rows({1, 900, 1}), 3), IsEmpty());
  EXPECT_THAT(skew_after(rows({100, 900'000, 100}), 3, {0, 2}), IsEmpty());
}

}  // namespace
}  // namespace iskra::test
