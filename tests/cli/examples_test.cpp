// The examples, from their input files to their output files.
#include <algorithm>

#include "tests/cli/submitting.h"

namespace iskra::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

class Example : public Submitting, public testing::WithParamInterface<const char*> {
 protected:
  Lines run(const std::string& name) {
    const Outcome outcome = submit(GetParam(), {example(name), in_, out_});
    EXPECT_EQ(outcome.code, 0) << outcome.err;
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(names_in(out_), testing::Contains("_SUCCESS"));
    return saved_lines(out_);
  }
};
INSTANTIATE_TEST_SUITE_P(On, Example, testing::Values(kThreads, kProcesses), [](const auto& each) {
  return each.index == 0 ? "Threads" : "Processes";
});

TEST_P(Example, WordcountCountsBytesAsTheyAre) {
  write_file(in_ + "/a", "\xEF\xBB\xBFto be\tor  not\r\nto\n\nbe");
  write_file(in_ + "/b", "To \xFF caf\xC3\xA9\n");
  write_file(in_ + "/_SUCCESS", "skipped");
  EXPECT_THAT(run("wordcount"), UnorderedElementsAre("to\t2", "be\t2", "or\t1", "not\t1", "To\t1",
                                                     "\xFF\t1", "caf\xC3\xA9\t1"));
}

TEST_P(Example, WordcountOfAnEmptyFileIsEmpty) {
  write_file(in_, "");
  EXPECT_THAT(run("wordcount"), IsEmpty());
}

TEST_P(Example, SortOrdersByTenBytesAndKeepsTies) {
  write_file(in_, "pear\n0123456789z\napple\n0123456789a\n\nZebra\n");
  EXPECT_THAT(run("sort"), ElementsAre("", "0123456789z", "0123456789a", "Zebra", "apple", "pear"));
}

TEST_P(Example, SortOfAnEmptyFileIsEmpty) {
  write_file(in_, "");
  EXPECT_THAT(run("sort"), IsEmpty());
}

TEST_P(Example, GroupbyGivesCountAndLowerMedian) {
  write_file(in_, "1\t40\n2\t7\n1\t10\n\n1\t30\n-3\t-5\n1\t20\n");
  EXPECT_THAT(run("groupby"), UnorderedElementsAre("1\t4\t20", "2\t1\t7", "-3\t1\t-5"));
}

TEST_P(Example, JoinSumsTheOrdersThatHaveACustomer) {
  write_file(in_ + "/orders", "1\t10\t2\t5\n2\t11\t1\t7\n3\t12\t3\t100\n4\t99\t1\t1\n");
  write_file(in_ + "/customers", "10\tnorth\tAda\n11\tnorth\tBo\n12\tsouth\tCy\n13\teast\tDi\n");
  EXPECT_THAT(run("join"), UnorderedElementsAre("north\t17", "south\t300"));
}

TEST_P(Example, PagerankFollowsTheRecurrence) {
  // Vertex 1 and the pair (2, 3) pass their rank to and fro, so r1 = 0.15 + 0.85 * 2 * r2.
  write_file(in_, "1\t2\n1\t3\n2\t1\n3\t1\n");
  double hub = 1;
  double spoke = 1;
  for (int round = 0; round < 10; ++round) {
    spoke = 0.15 + 0.85 * std::exchange(hub, 0.15 + 0.85 * 2 * spoke) / 2;
  }
  EXPECT_THAT(run("pagerank"),
              UnorderedElementsAre("1\t" + std::to_string(hub), "2\t" + std::to_string(spoke),
                                   "3\t" + std::to_string(spoke)));
}

TEST_P(Example, TaggenKeepsEachShopsTenCommonestTags) {
  write_file(in_,
             "7\t{\"review\":{\"tags\":[\"k\",\"j\",\"i\",\"h\",\"g\",\"f\",\"e\",\"d\",\"c\"]}}\n"
             "7\t{\"review\":{\"tags\":[\"b\",\"k\",\"a\"]}}\n"
             "8\t{\"review\":{\"tags\":[\"caf\\u00e9\"]}}\n"
             "9\t{\"review\":{}}\n");
  EXPECT_THAT(run("taggen"), UnorderedElementsAre("7\tk:2,a:1,b:1,c:1,d:1,e:1,f:1,g:1,h:1,i:1",
                                                  "8\tcaf\xC3\xA9:1"));
}

using RealText = Submitting;

TEST_F(RealText, WordcountOfADictionaryEqualsTrSortUniq) {
  const Outcome expected = Process({"bash", "-ec", R"(set -o pipefail; dictionary=$("$1")
      zcat "$dictionary" | tee "$0" | tr -s ' \t\v\f\r' '\n' | sort | uniq -c |
        awk 'NF == 2 { print $2 "\t" $1 }' | sort)",
                                    in_, ISKRA_DICTIONARY},
                                   {{"LC_ALL", "C"}})
                               .wait();
  ASSERT_EQ(expected.code, 0) << expected.err;
  ASSERT_GT(expected.out.size(), 1'000'000U);

  const Outcome outcome = submit("local-cluster[3,1,512]", {example("wordcount"), in_, out_});
  ASSERT_EQ(outcome.code, 0) << outcome.err;
  const Outcome sorted =
      Process({"bash", "-c", R"(sort "$0"/part-*)", out_}, {{"LC_ALL", "C"}}).wait();
  EXPECT_TRUE(sorted.out == expected.out);
}

}  // namespace
}  // namespace iskra::test
