// A sort by large keys keeps its sample and its bounds small, and still sorts.
#include "tests/api/common.h"

namespace iskra::test {

// Its order is its own, so it cannot be shortened.
struct Reversed {
  std::string text;
  bool operator<(const Reversed& other) const { return other.text < text; }
};
ISKRA_RECORD(Reversed, text)

namespace {

constexpr Long kRecords = 400;
constexpr std::size_t kKeyBytes = 50'000;
constexpr int kRanges = 4;

// The numbers below kRecords, in a mixed order.
Long mixed(Long position) { return position * 7919 % kRecords; }
std::string digits(Long number) { return std::to_string(1000 + number); }
std::string filler() { return std::string(kKeyBytes, 'x'); }

class LargeKeys : public testing::Test {
 protected:
  // Sorts the numbers by `key_of`, which must keep their order. Expects no range to be larger than
  // `most_records`, and the encoded bounds to take at most `most_bytes`.
  template <class KeyOf>
  void expect_sorts(KeyOf key_of, std::size_t most_records, std::size_t most_bytes) {
    const auto in_order =
        context_.range(0, kRecords, 1, 5).map(fn<&mixed>).key_by(key_of).sort_by_key(true, kRanges);
    Longs all;
    for (const Longs& range : in_order.values().glom().collect()) {
      EXPECT_LE(range.size(), most_records);
      all.insert(all.end(), range.begin(), range.end());
    }
    EXPECT_EQ(all, numbers(0, kRecords - 1));
    using Ranges = RangePartitioner<decltype(key_of(0))>;
    EXPECT_LE(detail::encoded(*in_order.partitioner()->template as<Ranges>()).size(), most_bytes);
  }

  // The keys take 20 MB in all. A slot has 4 MiB, so 1 MiB of them may be sampled whole.
  Context context_ = quiet_context(
      "local[2]",
      Conf().set("iskra.executor.memory", "1m").set("iskra.driver.maxResultSize", "2m"));
};

TEST_F(LargeKeys, ThatStartDifferentlyGiveShortBoundsAndEvenRanges) {
  expect_sorts([](Long number) { return digits(number) + filler(); }, 101, 4000);
}

TEST_F(LargeKeys, AreShortenedInsideListsAndPairs) {
  expect_sorts(
      [](Long number) {
        return std::pair(Strings{digits(number), filler()}, std::vector<bool>(100));
      },
      101, 4000);
}

TEST_F(LargeKeys, ThatStartAlikeAreSampledWhole) {
  expect_sorts([](Long number) { return filler() + digits(number); }, 200, kRanges * kKeyBytes);
}

TEST_F(LargeKeys, WithAnOrderOfTheirOwnAreSampledWhole) {
  expect_sorts([](Long number) { return Reversed{digits(kRecords - number) + filler()}; }, 200,
               kRanges * kKeyBytes);
}

TEST_F(LargeKeys, LeaveOrdinaryKeysAsTheyAre) {
  const auto key_of = [](Long number) { return digits(number) + std::string(990, 'x'); };
  const auto pairs = context_.range(0, kRecords, 1, 5).key_by(key_of);
  EXPECT_EQ(pairs.range_partitioner(kRanges).bounds(),
            (Strings{key_of(99), key_of(199), key_of(299)}));
}

}  // namespace
}  // namespace iskra::test
