// Saves over an existing output while an executor or the driver dies, at each point of the save in
// turn.
#include <filesystem>

#include "tests/support/matchers.h"
#include "tests/support/process.h"

namespace iskra::test {
namespace {

using testing::ElementsAre;

class Commit : public testing::Test {
 protected:
  // Returns the exit code, or nothing once `step` is past the last.
  std::optional<int> save_dying_at(const std::string& role, int step) {
    std::filesystem::remove_all(out_);
    write_file(out_ + "/old", "precious\n");
    const Outcome outcome =
        Process({ISKRA_COMMIT_JOB, out_, role, std::to_string(step)},
                {{"TMPDIR", scratch_.path()},
                 {"ISKRA_CONF", R"({"iskra.master": "local-cluster[1,1,64]"})"}})
            .wait();
    EXPECT_TRUE(eventually([&] { return processes_with(scratch_.path()).empty(); }));
    return std::filesystem::remove(out_ + ".killed") ? std::optional(outcome.code) : std::nullopt;
  }

  void expect_new_output() const {
    EXPECT_THAT(names_in(out_), ElementsAre("_SUCCESS", "part-00000", "part-00001"));
    std::string expected;
    for (int number = 0; number < 300'000; ++number) expected += std::to_string(number) + "\n";
    EXPECT_TRUE(read_file(out_ + "/part-00000") + read_file(out_ + "/part-00001") == expected);
  }

  TempFolder scratch_;
  TempFolder folder_;
  std::string out_ = folder_ / "out";
};

TEST_F(Commit, ATaskThatDiesAtAnyStepLeavesOneWholeFileForEachPartition) {
  int step = 1;
  for (; const std::optional<int> code = save_dying_at("executor", step); ++step) {
    EXPECT_EQ(code, 0) << "step " << step;
    expect_new_output();
    EXPECT_THAT(names_in(folder_.path()), ElementsAre("out"));
  }
  EXPECT_GT(step, 4);
}

TEST_F(Commit, ADriverThatDiesAtAnyStepLeavesTheOldOutputOrAllOfTheNew) {
  int step = 1;
  int untouched = 0;
  for (; save_dying_at("driver", step); ++step) {
    if (names_in(out_) == std::vector<std::string>{"old"}) {
      EXPECT_EQ(read_file(out_ + "/old"), "precious\n");
      ++untouched;
    } else {
      expect_new_output();
    }
  }
  expect_new_output();
  EXPECT_GE(untouched, 4);
}

}  // namespace
}  // namespace iskra::test
