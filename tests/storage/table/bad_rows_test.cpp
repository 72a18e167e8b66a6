// Text files as people save them, and the rows in them that do not fit.
#include <csignal>
#include <random>

#include "tests/storage/table/tables.h"

namespace iskra::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class BadRows : public Formats {
 protected:
  [[nodiscard]] std::vector<BadRow> set_aside() const {
    return in_order(ctx_.json_file<BadRow>(rejected_).collect());
  }

  std::string rejected_ = folder_ / "rejected";
};

TEST_F(BadRows, OfCsvAreSetAsideWithTheirFileLineCauseAndText) {
  const std::string path =
      file("1,a\r\nx,b\r\n3\r\n4,\"two\nlines\"\r\n5,\"q\"q,\r\n6,caf\xE9\r\n7,g\r\n8,\"open");
  EXPECT_THAT(ctx_.csv_file<Keyed>(path, {.bad_rows = rejected_}).collect(),
              ElementsAre(Keyed{1, "a"}, Keyed{4, "two\nlines"}, Keyed{7, "g"}));
  const auto row = [&](std::int64_t line, const char* cause, const char* text) {
    return testing::FieldsAre("file:" + path, line, testing::_, says({cause}), text);
  };
  EXPECT_THAT(set_aside(),
              ElementsAre(row(2, "not an integer", "x,b"), row(3, "2 fields", "3"),
                          row(6, "closing quote", "5,\"q\"q,"), row(7, "UTF-8", "6,caf\uFFFD"),
                          row(9, "never closed", "8,\"open")));
}

TEST_F(BadRows, OfJsonAreSetAsideToo) {
  const std::string path =
      file("{\"_1\": 1, \"_2\": \"a\"}\n{\"_1\": 2\n\n{\"_1\": 2.5, \"_2\": \"b\"}\n");
  EXPECT_THAT(ctx_.json_file<Keyed>(path, {.bad_rows = rejected_}).collect(),
              ElementsAre(Keyed{1, "a"}));
  const std::vector<BadRow> rows = set_aside();
  ASSERT_EQ(rows.size(), 2U);
  EXPECT_EQ(rows[0].text, "{\"_1\": 2");
  EXPECT_EQ(rows[1].line, 4);
  EXPECT_THAT(rows[1].cause, says({"column _1", "2.5"}));
}

TEST_F(BadRows, TheirFolderCanBeReadIfThereAreNoneAndMustNotLieInTheInput) {
  file("1,a\n", "in/good");
  EXPECT_EQ(ctx_.csv_file<Keyed>(folder_ / "in", {.bad_rows = rejected_}).count(), 1);
  EXPECT_THAT(set_aside(), IsEmpty());
  EXPECT_THAT(thrown<UsageError>(
                  [&] { ctx_.csv_file<Keyed>(folder_ / "in", {.bad_rows = folder_ / "in/bad"}); }),
              says({"bad_rows lies in the input"}));
}

TEST_F(BadRows, EachIsThereAndIsCountedOnceWhateverIsRetried) {
  std::string text;
  for (int id = 0; id < 30'000; ++id)
    text += (id % 100 == 0 ? "x" : "") + std::to_string(id) + ",a\n";
  const std::string path = file(text);
  const Context ctx = quiet_context("local-cluster[2,1,64]", Conf().set("iskra.log.level", "warn"));
  const auto rows = ctx.csv_file<Keyed>(path, {.bad_rows = rejected_}, 3);
  const auto failing = rows.map([](const Keyed& row) {
    if (TaskContext::get().attempt_number() != 0) return row;
    if (row.first == 5001) (void)std::raise(SIGKILL);
    return row.first == 25'001 ? throw Error("once") : row;
  });
  testing::internal::CaptureStderr();
  EXPECT_EQ(failing.count(), 29'700);
  EXPECT_EQ(rows.count(), 29'700);
  EXPECT_EQ(rows.first().first, 1);
  const std::string log = testing::internal::GetCapturedStderr();
  EXPECT_THAT(log, says({"300 bad rows are set aside in " + rejected_}));
  EXPECT_EQ(log.find("set aside"), log.rfind("set aside"));
  EXPECT_EQ(set_aside().size(), 300U);
}

TEST_F(BadRows, EachIsThereOnceHoweverLaterReadersCutOrFilterTheFile) {
  std::string text;
  for (int id = 0; id < 100; ++id) text += id % 10 == 0 ? "x,a\n" : "1,a\n";
  const std::string path = file(text);
  for (const int splits : {2, 1, 7, 2, 3}) {
    const CsvOptions options{.header = false,
                             .columns = {"id", "name"},
                             .where = {column("id") < splits},
                             .bad_rows = rejected_};
    ctx_.csv_file<Keyed>(path, options, splits).count();
    EXPECT_EQ(set_aside().size(), 10U) << splits;
  }
}

TEST_F(BadRows, ThoseThatTakePassesOverAreSetAside) {
  std::string text = "x,a\n";
  for (int id = 0; id < 30'000; ++id) text += "1,a\n";
  EXPECT_EQ(ctx_.csv_file<Keyed>(file(text + "y,a\n"), {.bad_rows = rejected_}, 1).first().first,
            1);
  EXPECT_EQ(set_aside().size(), 2U);
}

TEST_F(BadRows, SplitsAgreeOnMalformedCsvAndOnSkippedSpaces) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    std::mt19937 random(seed);
    std::string text;
    while (text.size() < 6000)
      text += std::array{"1", "1,", ",", "\"", ", \"", "\",", "\n", "\n", " ", "ab"}[random() % 10];
    const std::string path = file(text);
    const auto outcome = [&](int splits) {
      rejected_ = fresh();
      const CsvOptions options{.skip_initial_space = seed % 2 == 0, .bad_rows = rejected_};
      std::vector<Keyed> rows = ctx_.csv_file<Keyed>(path, options, splits).collect();
      return std::pair(std::move(rows), set_aside());
    };
    EXPECT_TRUE(outcome(1) == outcome(9)) << "seed " << seed;
  }
}

class SavedText : public Formats {
 protected:
  template <class T>
  std::string refusal(const std::string& csv) {
    return thrown<JobError>([&] { ctx_.csv_file<T>(file(csv)).count(); });
  }
};

TEST_F(SavedText, AnIntegerMayHaveAFractionOfZerosUnlessThatMightBeThousands) {
  using Row = std::tuple<std::int64_t>;
  EXPECT_THAT(ctx_.csv_file<Row>(file("7.0\n-10.00\n100\n9007199254740993.0\n0.000\n")).collect(),
              ElementsAre(Row{7}, Row{-10}, Row{100}, Row{9'007'199'254'740'993}, Row{0}));
  EXPECT_THAT(ctx_.json_file<Row>(file("{\"_1\": 7.0}\n{\"_1\": 1e3, \"x\": NaN}\n")).collect(),
              ElementsAre(Row{7}, Row{1000}));
  EXPECT_THAT(refusal<Row>("7.50\n"), says({"7.50"}));
  EXPECT_THAT(refusal<Row>("1.000\n"), says({"thousands"}));
  EXPECT_THAT(refusal<Row>("1.23457E+18\n"), says({"1.23457E+18"}));
}

TEST_F(SavedText, JsonMayHavePythonsBareWords) {
  using Row = std::tuple<double, std::optional<int>, std::string>;
  const auto rows = ctx_.json_file<Row>(file(R"({"_1": NaN, "_2": NaN, "_3": "a \" NaN 1"}
{"_1":-Infinity,"_2":5,"_3":"","unread":[123456789012345678901234567890]})"))
                        .collect();
  ASSERT_EQ(rows.size(), 2U);
  EXPECT_THAT(rows[0], testing::FieldsAre(testing::IsNan(), std::nullopt, "a \" NaN 1"));
  EXPECT_EQ(rows[1], Row(-std::numeric_limits<double>::infinity(), 5, ""));
  for (const char* line : {R"({"_1": NaN, "_3": 5})", R"({"_1": NaN, "_3": "", 5: 5})",
                           R"({"_1": NaN, "_2": 01, "_3": ""})"}) {
    EXPECT_THAT(thrown<JobError>([&] { ctx_.json_file<Row>(file(line)).count(); }),
                says({"line 1"}));
  }
}

TEST_F(SavedText, ASpaceAfterEachSeparatorIsDroppedIfTheHeaderHasItAndElseAskedAbout) {
  const CsvOptions named{.columns = {"id", "name"}};
  EXPECT_THAT(ctx_.csv_file<Keyed>(file("id, name\n1, Ann\n2, \"a, b\"\n"), named).collect(),
              ElementsAre(Keyed{1, "Ann"}, Keyed{2, "a, b"}));
  EXPECT_THAT(ctx_.csv_file<Keyed>(file("id,name\n1, Ann\n"), named).collect(),
              ElementsAre(Keyed{1, " Ann"}));
  EXPECT_THAT(refusal<Keyed>("1, Ann\n2, Bob\n"), says({"skip_initial_space"}));
  EXPECT_THAT(ctx_.csv_file<Keyed>(file("1, Ann\n2,Bob\n")).first(), Keyed(1, " Ann"));
  for (const bool skips : {true, false}) {
    EXPECT_EQ(ctx_.csv_file<Keyed>(file("1, Ann\n"), {.skip_initial_space = skips}).first().second,
              skips ? "Ann" : " Ann");
  }
}

TEST_F(SavedText, ACompressedFileOfNoBytesHasNoRows) {
  for (const char* name : {"in/a.gz", "in/b.zst", "in/c.bz2"}) file("", name);
  EXPECT_EQ(ctx_.csv_file<Flat>(folder_ / "in").count(), 0);
  EXPECT_EQ(ctx_.json_file<Flat>(folder_ / "in").count(), 0);
  EXPECT_EQ(ctx_.text_file(folder_ / "in").count(), 0);
  EXPECT_THAT(ctx_.whole_text_files(folder_ / "in").values().collect(), ElementsAre("", "", ""));
}

TEST_F(SavedText, ACompressedCsvWithoutAHeaderKeepsItsFirstRows) {
  const auto saved = rows<keyed_row>(40'000);
  const std::string out = fresh();
  ctx_.parallelize(saved, 1).save_as_csv_file(out, {.compression = Compression::kGzip});
  EXPECT_TRUE(ctx_.csv_file<Keyed>(out).collect() == saved);
}

}  // namespace
}  // namespace iskra::test
