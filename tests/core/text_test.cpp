// Taking lines apart, against naive models.
#include <iskra/error.h>
#include <iskra/text.h>
#include <sys/mman.h>
#include <unistd.h>

#include <random>

#include "core/record/byte_scan.h"
#include "tests/support/matchers.h"

namespace iskra::test {
namespace {

using Pieces = std::vector<std::string_view>;

constexpr std::string_view kSpaces = " \t\n\v\f\r";
constexpr unsigned kSeed = 7;

Pieces naive_split(std::string_view text, std::string_view separators) {
  Pieces pieces;
  for (std::size_t start = 0; start <= text.size(); start += pieces.back().size() + 1) {
    pieces.push_back(text.substr(start, text.find_first_of(separators, start) - start));
  }
  return pieces;
}

TEST(Split, AgreesWithANaiveModelAtEveryLength) {
  std::mt19937 random(kSeed);
  for (std::size_t round = 0; round < 2000; ++round) {
    const std::size_t rarity = 1 + random() % 80;
    std::string text(round % 200, 0);
    for (char& byte : text) {
      byte = random() % rarity == 0 ? kSpaces[random() % 6] : static_cast<char>(random() | 0x40);
    }
    SCOPED_TRACE(testing::Message() << "seed " << kSeed << ", round " << round);
    const Fields fields = split(text, '\t');
    ASSERT_EQ(Pieces(fields.begin(), fields.end()), naive_split(text, "\t"));
    Pieces expected = naive_split(text, kSpaces);
    std::erase(expected, "");
    const Words words = split_words(text);
    ASSERT_EQ(Pieces(words.begin(), words.end()), expected);
    ASSERT_EQ(words.size(), expected.size());
  }
}

TEST(Split, AFixedCountKeepsTheRestInTheLastField) {
  EXPECT_THAT(split<3>("a,,c,d", ','), testing::ElementsAre("a", "", "c,d"));
  EXPECT_EQ(split("a,b", ',')[1], "b");
}

TEST(Split, TooFewFieldsQuoteTheLine) {
  EXPECT_THAT(thrown<ParseError>([] { split<3>("a\tb", '\t'); }),
              says({"expected 3 fields", "found 2", R"("a\tb")"}));
  EXPECT_THAT(thrown<ParseError>([] { split("a", ',')[1]; }), says({"expected 2 fields"}));
}

TEST(Parse, ReadsWholeDecimalNumbers) {
  EXPECT_EQ(parse<int>("+007"), 7);
  EXPECT_EQ(parse<std::int64_t>("-9223372036854775808"), std::numeric_limits<std::int64_t>::min());
  EXPECT_EQ(parse<std::uint64_t>("18446744073709551615"), ~std::uint64_t{0});
  EXPECT_EQ(parse<double>("-1.5e3"), -1500);
  std::mt19937_64 random(kSeed);
  for (int round = 0; round < 1000; ++round) {
    const auto number = static_cast<std::int64_t>(random()) >> (round % 64);
    ASSERT_EQ(parse<std::int64_t>(std::to_string(number)), number) << "seed " << kSeed;
  }
}

TEST(Parse, QuotesWhatIsNotANumber) {
  for (const std::string text : {"", " 1", "1 ", "1.0", "1,000", "0x10", "+", "-", "+-1", "++1"}) {
    EXPECT_THAT(thrown<ParseError>([&] { parse<int>(text); }),
                says({'"' + text + "\" is not an integer"}));
  }
  EXPECT_THAT(thrown<ParseError>([] { parse<double>("1,5"); }), says({"is not a number"}));
  EXPECT_THAT(thrown<ParseError>([] { parse<std::int8_t>("128"); }), says({"out of range"}));
  for (const char* broken : {"\xE1", "\xF0\x9F", "\xFF\xFE\xE1"}) {
    EXPECT_THAT(thrown<ParseError>([&] { parse<int>(broken); }), says({"\uFFFD\" is not"}));
  }
  EXPECT_LT(thrown<ParseError>([] { parse<int>(std::string(100'000, 'x')); }).size(), 300U);
}

// The text ends where its page does, so a scan that reads on crashes.
TEST(ByteScan, ClassifiesEveryByteAndStaysInItsPage) {
  const auto page = static_cast<std::size_t>(getpagesize());
  auto* const pages = static_cast<char*>(
      mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ASSERT_EQ(mprotect(pages + page, page, PROT_NONE), 0);
  for (std::size_t size = 1; size <= 70; ++size) {
    char* const text = pages + page - size;
    for (int first = 0; first < 256; ++first) {
      std::uint64_t words = 0;
      std::uint64_t line_ends = 0;
      for (std::size_t i = 0; i < std::min<std::size_t>(size, 64); ++i) {
        text[i] = static_cast<char>(first + i);
        words |= std::uint64_t{kSpaces.find(text[i]) == std::string_view::npos} << i;
        line_ends |= std::uint64_t{text[i] == '\n' || text[i] == '\r'} << i;
      }
      for (const detail::ByteScans scans : detail::available_scans()) {
        ASSERT_EQ(scans.words(text, size), words) << size << " bytes from " << first;
        ASSERT_EQ(scans.line_ends(text, size), line_ends) << size << " bytes from " << first;
      }
    }
  }
  munmap(pages, 2 * page);
}

}  // namespace
}  // namespace iskra::test
