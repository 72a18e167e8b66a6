// Taking lines apart, against naive models.
#include <iskra/codec.h>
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

// A page between two that cannot be read, so that reading past either of its ends crashes.
class GuardedPage {
 public:
  GuardedPage() { EXPECT_EQ(mprotect(pages_ + size_, size_, PROT_READ | PROT_WRITE), 0); }
  GuardedPage(const GuardedPage&) = delete;
  GuardedPage& operator=(const GuardedPage&) = delete;
  ~GuardedPage() { munmap(pages_, 3 * size_); }

  // Copies of the text at the start of the page, in its middle and at its end.
  [[nodiscard]] Pieces copies_of(std::string_view text) const {
    Pieces copies;
    for (const std::size_t offset : {std::size_t{0}, size_ / 2, size_ - text.size()}) {
      copies.emplace_back(pages_ + size_ + offset, text.copy(pages_ + size_ + offset, text.size()));
    }
    return copies;
  }

 private:
  std::size_t size_ = getpagesize();
  char* pages_ =
      static_cast<char*>(mmap(nullptr, 3 * size_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
};

TEST(ByteScan, ClassifiesEveryByteAndStaysInItsPage) {
  const GuardedPage page;
  for (std::size_t size = 1; size <= 70; ++size) {
    for (int first = 0; first < 256; ++first) {
      std::string text(size + detail::kScanBytes, '\n');
      std::uint64_t words = 0;
      std::vector<std::uint32_t> line_ends;
      for (std::size_t i = 0; i < size; ++i) {
        text[i] = static_cast<char>(first + i);
        if (i < 64) words |= std::uint64_t{kSpaces.find(text[i]) == std::string_view::npos} << i;
        if (text[i] == '\n' || text[i] == '\r') line_ends.push_back(i);
      }
      for (const detail::ByteScans scans : detail::available_scans()) {
        for (const std::string_view copy : page.copies_of(text.substr(0, size))) {
          ASSERT_EQ(scans.word_bits(copy.data(), size), words) << size << " bytes from " << first;
        }
        std::vector<std::uint32_t> found(text.size());
        found.resize(scans.find_line_ends(text.data(), 0, size, found.data()) - found.data());
        ASSERT_EQ(found, line_ends) << size << " bytes from " << first;
      }
    }
  }
}

TEST(ByteScan, FindsWordsOfAnyLengthAtAnyPlace) {
  const GuardedPage page;
  std::mt19937 random(kSeed);
  for (int round = 0; round < 4000; ++round) {
    std::string text(round % 200, 'a');
    for (char& byte : text) byte = random() % (2 << round / 200 % 8) == 0 ? ' ' : byte;
    Pieces expected = naive_split(text, kSpaces);
    std::erase(expected, "");
    for (const detail::ByteScans scans : detail::available_scans()) {
      for (const std::string_view copy : page.copies_of(text)) {
        Pieces found(expected.size() + detail::kWordSlack);
        found.resize(scans.find_words(copy.data(), copy.size(), found.data()) - found.data());
        ASSERT_EQ(found, expected) << text;
      }
    }
  }
}

TEST(ShortText, NumbersAreParsedWhereverTheyLie) {
  const GuardedPage page;
  for (std::string digits = "9"; digits.size() < 19;
       digits += static_cast<char>('0' + digits.size() % 10)) {
    for (const std::string_view copy : page.copies_of(digits))
      ASSERT_EQ(parse<std::int64_t>(copy), std::stoll(digits));
    for (int byte = 0; byte < 256; ++byte) {
      std::string broken = digits;
      broken[byte % digits.size()] = static_cast<char>(byte);
      if (std::isdigit(byte) != 0 || broken[0] == '+' || broken[0] == '-') continue;
      ASSERT_THROW(parse<std::int64_t>(page.copies_of(broken)[1]), ParseError) << byte;
    }
  }
}

TEST(ShortText, OverwritesAStringOfAnySizeAndCapacity) {
  const GuardedPage page;
  const std::string letters = "abcdefghijklmnopqrstuvwxyz0123456789ABCDEFGHIJ";
  for (std::size_t before = 0; before <= letters.size(); ++before) {
    for (std::size_t size = 0; size <= letters.size(); ++size) {
      for (const std::string_view copy : page.copies_of(letters.substr(0, size))) {
        std::array strings{std::string(before, '-'), std::string("next")};
        detail::overwrite(strings[0], copy);
        ASSERT_EQ(strings[0], copy);
        ASSERT_EQ(std::strlen(strings[0].c_str()), size);
        ASSERT_EQ(strings[1], "next");
        ASSERT_EQ(detail::decoded<std::string>(detail::encoded(copy)), copy);
      }
    }
  }
}

}  // namespace
}  // namespace iskra::test
