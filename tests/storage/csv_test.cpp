#include <random>

#include "tests/storage/formats.h"

namespace iskra::test {
namespace {

using testing::ElementsAre;
using Texts = std::pair<std::string, std::string>;

class Csv : public Formats {
 protected:
  std::vector<Keyed> read(std::string_view text, CsvOptions options = {}) {
    if (!options.header) options.columns = {"id", "name"};
    return ctx_.csv_file<Keyed>(file(text), options).collect();
  }
  std::string refusal(std::string_view text, const CsvOptions& options = {}) {
    return thrown<Error>([&] { read(text, options); });
  }
};

TEST_F(Csv, EveryTypeComesBackUnderEachOption) {
  const auto saved = rows<flat_row>(2000);
  for (const CsvOptions& options :
       {CsvOptions{}, CsvOptions{.header = false, .separator = '\t', .escape = '\\'},
        CsvOptions{.separator = ';', .quote = '\'', .escape = '\'', .null_value = "plain"},
        CsvOptions{.null_value = "-1.0"}, CsvOptions{.compression = Compression::kGzip}}) {
    const std::string out = fresh();
    ctx_.parallelize(saved, 3).save_as_csv_file(out, options);
    EXPECT_TRUE(ctx_.csv_file<Flat>(out, options, 20).collect() == saved) << out;
  }
}

TEST_F(Csv, AStructHasAHeaderAndATupleHasNone) {
  ctx_.parallelize(std::vector{flat_row(3)}, 1).save_as_csv_file(folder_ / "a");
  EXPECT_EQ(
      read_file(folder_ / "a/part-00000.csv"),
      "id,name,score,flag,tiny,ratio,day,at,note\n"
      "3,\"say \"\"hi\"\"\",,false,-125,0.375,1962-02-03,1962-02-03T00:00:03.703701Z,note 3\n");
  ctx_.parallelize(std::vector<Keyed>{{1, ""}}, 1).save_as_csv_file(folder_ / "b");
  EXPECT_EQ(read_file(folder_ / "b/part-00000.csv"), "1,\"\"\n");
}

// Wherever a file is split, even inside a quoted field with line breaks, the splits together must
// give the records that a single split gives.
TEST_F(Csv, EverySplitGivesTheRecordsOfOne) {
  const std::array<std::string, 9> pieces{"a",  "bc",   ",",     "\"",  "\"\"",
                                          "\n", "\r\n", "\",\"", "\n\""};
  for (unsigned seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const char escape = seed % 2 == 0 ? '"' : '\\';
    std::string text = "x,y\n";
    const auto add_field = [&] {
      if (random() % 3 == 0) return text += "b\"are", std::string("b\"are");
      std::string field;
      for (auto left = random() % 5; left > 0; --left) field += pieces.at(random() % pieces.size());
      text += '"';
      for (const char c : field) text += c == '"' ? std::string{escape, c} : std::string{c};
      text += '"';
      return field;
    };
    std::vector<Texts> expected(25);
    for (auto& [first, second] : expected) {
      text += std::array{"\n", "\r\n", "\r", "\n\n"}.at(random() % 4);
      first = add_field();
      text += ',';
      second = add_field();
    }
    const CsvOptions options{
        .header = true, .escape = escape, .max_field_bytes = seed % 3 == 0 ? 40U : 4000U};
    for (const int splits : {1, 2, 3, 7, static_cast<int>(text.size())}) {
      ASSERT_EQ(ctx_.csv_file<Texts>(file(text), options, splits).collect(), expected) << splits;
    }
  }
}

TEST_F(Csv, WhatSpreadsheetsSaveGivesTheCleanResult) {
  for (const char* text : {"id,name\n1,a\n2,b\n", "\xEF\xBB\xBFid,name\r\n1,a\r\n2,b",
                           "id,name\r1,a\r2,b\r", "\n\nid,name\n\n1,a\n,\n  \n2,b\n,\n",
                           " ID ,Name\n 1 ,a\n2,b\n", "name,other,id,\n\"a\",x,\"1\",\nb,y,2,\n"}) {
    EXPECT_THAT(read(text), ElementsAre(Keyed{1, "a"}, Keyed{2, "b"})) << text;
  }
  EXPECT_THAT(read("Sales \"24\nid;name\n1;a,b\n", {.separator = ';', .skip_lines = 1}),
              ElementsAre(Keyed{1, "a,b"}));
}

TEST_F(Csv, ABlankLineInTheOnlyColumnIsANullAtEverySplit) {
  using Row = std::tuple<std::optional<int>>;
  const std::vector<Row> cycle{{}, {1}, {}, {}, {3}, {}};
  for (const std::string end : {"\n", "\r\n", "\r"}) {
    std::string text = end + "v" + end;
    std::vector<Row> expected;
    for (int turn = 0; turn < 20; ++turn) {
      for (const auto& [value] : cycle) text += (value ? std::to_string(*value) : "") + end;
      expected.insert(expected.end(), cycle.begin(), cycle.end());
    }
    const CsvOptions options{.header = true, .max_field_bytes = 4};
    for (const int splits : {1, 7, static_cast<int>(text.size())}) {
      ASSERT_EQ(ctx_.csv_file<Row>(file(text), options, splits).collect(), expected) << splits;
    }
  }
  // It is no null where nulls have a text, or where the field cannot hold one.
  EXPECT_EQ(ctx_.csv_file<Row>(file("1\n\nNA\n"), {.null_value = "NA"}).count(), 2);
  EXPECT_EQ(ctx_.csv_file<std::tuple<int>>(file("1\n\n3\n")).count(), 2);
}

TEST_F(Csv, AMissingColumnIsNotBlamedOnATitle) {
  const std::string misnamed = refusal("id,title\n1,a\n");
  EXPECT_THAT(misnamed, says({"no column \"name\" among \"id, title\"", "the option columns"}));
  EXPECT_THAT(misnamed, testing::Not(testing::ContainsRegex("skip_lines|set header")));
  const std::string headless = refusal("1,a\n2,b\n");
  EXPECT_THAT(headless, says({"no column \"id\"", "set header to false"}));
  EXPECT_THAT(headless, testing::Not(testing::HasSubstr("skip_lines")));
}

TEST_F(Csv, WhatCannotBeReadNamesTheFileTheLineAndTheRemedy) {
  const std::string path = folder_ / "in";
  EXPECT_THAT(refusal("id;name\n1;a\n"), says({path, "line 1", "\";\"", "separator"}));
  EXPECT_THAT(refusal("Sales; 2024\n\nid,name\n1,a\n"), says({path, "line 1", "skip_lines"}));
  EXPECT_THAT(refusal("id,name,ID,id\n"), says({"2 columns are named"}));
  EXPECT_THAT(refusal("id,name\n1,a\n", {.header = false}), says({"line 1", "set header"}));
  EXPECT_THAT(refusal("id,name\r\n1,\"a\r\nb\"\r\nx,c\r\n"), says({path, "line 4", "id", "\"x\""}));
  EXPECT_THAT(refusal("id,name\n,a\n"), says({"line 2", "std::optional"}));
  EXPECT_THAT(refusal("id,name\n99999999999999999999,a\n"), says({"line 2", "out of range"}));
  EXPECT_THAT(refusal("id,name\n1,a\n2\n"), says({"line 3", "expected 2 fields"}));
  EXPECT_THAT(refusal("id,name\n1,\"a\n2,b\n"), says({"line 2", "never closed"}));
  EXPECT_THAT(refusal("id,name\n1,\"a\\\"b\"\n"), says({"line 2", "escape"}));
  EXPECT_THAT(refusal("id,name\n1,\"abcdef\"\n", {.max_field_bytes = 3}),
              says({"max_field_bytes"}));
  EXPECT_THAT(refusal("id,name\n1,caf\xE9\n"), says({"line 2", "UTF-8"}));
  EXPECT_THAT(refusal("\xFF\xFEi"), says({path, "UTF-16"}));
  EXPECT_THAT(refusal("", {.separator = '"'}), says({"separator must differ"}));
}

TEST_F(Csv, TimesAreIso8601AndMustExist) {
  const auto times = [&](std::string_view text) {
    return ctx_.csv_file<std::tuple<Timestamp>>(file(text)).collect();
  };
  const Timestamp noon = Date(std::chrono::year(2024) / 2 / 29) + std::chrono::hours(12);
  EXPECT_THAT(times("2024-02-29T12:00:00Z\n2024-02-29 12:00\n2024-02-29T13:30:00.000+01:30\n"),
              testing::AllOf(testing::SizeIs(3), testing::Each(std::tuple(noon))));
  for (const char* bad :
       {"2023-02-29", "2024-02-29T24:00", "29/02/2024", "2024-02-29T12:00:00 PST"}) {
    EXPECT_THAT(thrown<JobError>([&] { times(bad); }), says({bad, "is not a timestamp"}));
  }
}

}  // namespace
}  // namespace iskra::test
