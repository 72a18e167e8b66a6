// Partition folders: writing them, and reading their names as columns.
#include "tests/storage/table/tables.h"

namespace iskra::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::IsEmpty;

struct Id {
  std::int64_t id = 0;
};
ISKRA_RECORD(Id, id)

class Partitions : public Tables {
 protected:
  Sales sales_{
      {1, "a", january(1)}, {2, "b", january(1)}, {3, "a", january(2)}, {4, {}, january(3)}};
};
ISKRA_IN_EACH_FORMAT(Partitions);

TEST_P(Partitions, EachTaskWritesAFileInEachFolderThatItHasRowsFor) {
  save(sales_, out_, {"day", "shop"});
  const std::string ending = "." + GetParam();
  EXPECT_THAT(files_in(out_),
              ElementsAre("_SUCCESS", "day=2026-01-01/shop=a/part-00000" + ending,
                          "day=2026-01-01/shop=b/part-00000" + ending,
                          "day=2026-01-02/shop=a/part-00001" + ending,
                          "day=2026-01-03/shop=__HIVE_DEFAULT_PARTITION__/part-00001" + ending));
  EXPECT_EQ(read(out_), sales_);
}

TEST_P(Partitions, AwkwardValuesStayInTheTableAndComeBack) {
  Sales sales;
  for (const char* shop :
       {"..",         ".",      "/",     "../../x", "a/b", "a=b",  "%",
        "%41",        "100%25", " a b ", "*?[{,}]", "\\",  "a\nb", "\"#':^",
        "искра 火花", "+",      "null",  "NULL",    "_x",  ".x",   "__HIVE_DEFAULT_PARTITION__"}) {
    sales.push_back({std::ssize(sales), shop, january(1)});
  }
  sales.push_back({std::ssize(sales), std::string("a\0b", 3), january(1)});
  save(sales, out_, {"shop"});
  EXPECT_THAT(names_in(folder_.path()), ElementsAre("out1"));
  EXPECT_EQ(names_in(out_).size(), sales.size() + 1);
  EXPECT_EQ(read(out_), sales);
  for (const Sale& sale : sales)
    EXPECT_THAT(read(out_, {column("shop") == *sale.shop}), ElementsAre(sale));
}

struct Named {
  std::int64_t id = 0;
  std::string shop;
};
ISKRA_RECORD(Named, id, shop)

TEST_P(Partitions, TheEmptyStringSharesTheFolderOfNullsAsInHive) {
  save(std::vector<Named>{{1, ""}}, out_, {"shop"});
  EXPECT_THAT(names_in(out_), ElementsAre("_SUCCESS", "shop=__HIVE_DEFAULT_PARTITION__"));
  EXPECT_THAT(read<Named>(out_), ElementsAre(Named{1, ""}));
}

struct Typed {
  std::int64_t id = 0;
  std::optional<std::int8_t> tiny;
  double real = 0;
  bool flag = false;
  Timestamp at;
  TimeOfDay time;
  Decimal<6, 2> price;
  Uuid key;
};
ISKRA_RECORD(Typed, id, tiny, real, flag, at, time, price, key)

TEST_P(Partitions, EveryPlainTypeCanNameAFolder) {
  using std::chrono::microseconds;
  const Uuid key = Uuid::parse("123e4567-e89b-12d3-a456-426614174000");
  const std::vector<Typed> rows{
      {1, -128, 0.1, true, january(1), {}, Decimal<6, 2>("-0.05"), key},
      {2, {}, -1e300, false, january(1) + microseconds(1'250'000), {microseconds(1)}, {}, {}}};
  save(rows, out_, {"tiny", "real", "flag", "at", "time", "price", "key"});
  EXPECT_TRUE(read<Typed>(out_) == rows);
  EXPECT_TRUE(fs::exists(out_ + "/tiny=-128/real=0.1/flag=true/at=2026-01-01 00%3A00%3A00"));
}

TEST_P(Partitions, APathOrAPatternThatNamesFoldersGivesTheirColumnsToo) {
  save(sales_, out_, {"day", "shop"});
  for (const char* rest : {"/*", "/day=*/shop=*", "/*/*/part-*", "/**", "/**/part-*"}) {
    EXPECT_EQ(read(out_ + rest), sales_) << rest;
    EXPECT_THAT(read(out_ + rest, {column("day") > january(2)}), ElementsAre(sales_[3])) << rest;
    EXPECT_THAT(read(out_ + rest, {column("day") > january(3)}), IsEmpty()) << rest;
  }
  EXPECT_THAT(read(out_ + "/day=2026-01-02"), ElementsAre(sales_[2]));
  EXPECT_THAT(read(out_ + "/day=2026-01-02", {column("day") == january(1)}), IsEmpty());
  EXPECT_THAT(read(files_under(out_).at(1)), ElementsAre(sales_[0]));
}

struct Underscored {
  std::int64_t id = 0;
  int _day = 0;  // NOLINT(readability-identifier-naming)
};
ISKRA_RECORD(Underscored, id, _day)

TEST_P(Partitions, AFolderThatStartsWithAnUnderscoreIsAPartitionIfItHasAValue) {
  const std::vector<Underscored> rows{{1, 5}, {2, 6}};
  save(rows, out_, {"_day"});
  write_file(out_ + "/_notes/readme", "not data");
  for (const char* rest : {"", "/*", "/**"})
    EXPECT_TRUE(read<Underscored>(out_ + rest) == rows) << rest;
}

TEST_P(Partitions, AFolderThatWhereRulesOutIsNotListed) {
  save(sales_, out_, {"day"});
  write_file(out_ + "/day=2026-01-01/stray/file", "listing this folder is an error");
  EXPECT_THAT(thrown<IoError>([&] { read(out_); }), says({"holds the folder", "stray"}));
  for (const char* rest : {"", "/*"}) {
    EXPECT_THAT(read(out_ + rest, {column("day") == "2026-01-02"}), ElementsAre(sales_[2]));
    EXPECT_THAT(read<Id>(out_ + rest, {column("day") >= january(3)}), ElementsAre(Id{4}));
  }
}

TEST_P(Partitions, AFolderOverridesAFilesColumnUnlessThePathHasNamedIt) {
  save(Sales{{1, "in the file", january(1)}}, out_ + "/shop=folder");
  EXPECT_EQ(read(out_).at(0).shop, "folder");
  EXPECT_EQ(read(out_ + "/shop=folder").at(0).shop, "in the file");
  EXPECT_EQ(read(out_ + "/*").at(0).shop, "in the file");
  EXPECT_EQ(read(out_ + "/*", {column("shop") == "folder"}).at(0).shop, "folder");
  save(Sales{{1, "a", january(1)}}, folder_ / "day=no date");
  EXPECT_EQ(read(folder_ / "day=no date").size(), 1U);
}

TEST_P(Partitions, AFolderThatDoesNotFitItsFieldIsNamed) {
  for (const std::string text : {"soon", "__HIVE_DEFAULT_PARTITION__"}) {
    const std::string table = fresh();
    save(std::vector<Named>{{1, "a"}}, table + "/day=" + text);
    EXPECT_THAT(
        thrown<Error>([&] { read(table); }),
        says({"day=" + text, "column day", text == "soon" ? "not a date" : "std::optional"}));
  }
}

TEST_P(Partitions, ARowCanHaveItsFilesName) {
  save(std::vector<Id>{{1}, {2}}, out_);
  const std::string second = "file:" + out_ + "/part-00001." + GetParam();
  EXPECT_THAT(table<Named>(out_, {column("shop") == second}, "shop").collect(),
              ElementsAre(Named{2, second}));
}

struct Noted {
  std::int64_t id = 0;
  std::optional<std::string> note;
};
ISKRA_RECORD(Noted, id, note)

TEST_P(Partitions, OlderFilesMayLackAnOptionalColumnEvenIfWhereSkipsAllOthers) {
  save(std::vector<Id>{{1}}, out_ + "/day=1");
  if (GetParam() != "json") {
    EXPECT_THAT(thrown<Error>([&] { read<Noted>(out_); }), says({"no column \"note\""}));
  }
  save(std::vector<Noted>{{2, "new"}}, out_ + "/day=2");
  save(std::vector<Id>{{3}}, out_ + "/day=3");
  EXPECT_THAT(read<Noted>(out_), ElementsAre(Noted{1, {}}, Noted{2, "new"}, Noted{3, {}}));
  EXPECT_THAT(read<Noted>(out_, {column("day") == 1}), ElementsAre(Noted{1, {}}));
}

TEST_P(Partitions, AMistakeInAnOptionIsRefusedBeforeAnyWork) {
  const auto saving = [&](const Names& by) {
    return thrown<UsageError>([&] { save(sales_, out_, by); });
  };
  EXPECT_THAT(saving({"dya"}), says({"partition_by", "no column \"dya\""}));
  EXPECT_THAT(saving({"day", "DAY"}), says({"twice"}));
  EXPECT_THAT(saving({"id", "shop", "day"}), says({"no column is left"}));
  save(sales_, out_, {"day"});
  const auto reading = [&](const Condition& condition) {
    return thrown<Error>([&] { read(out_, {condition}); });
  };
  EXPECT_THAT(reading(column("dya") == 1), says({"dya"}));
  EXPECT_THAT(reading(column("shop") > 5), says({"shop", "string", "int32"}));
  EXPECT_THAT(reading(column("day") == "01/02/2026"), says({"day", "not a date"}));
  EXPECT_THAT(thrown<UsageError>([&] { (void)table(out_, {}, "id"); }), says({"file_name_column"}));
}

TEST_P(Partitions, AValueThatNoFolderCanHaveFailsTheSaveAndLeavesNothing) {
  for (const auto& [shop, cause] :
       {std::pair(std::string(300, 'x'), "255 bytes"), {"caf\xE9", "UTF-8"}}) {
    EXPECT_THAT(thrown<JobError>([&, shop = shop] { save(Sales{{1, shop, {}}}, out_, {"shop"}); }),
                says({cause}));
    EXPECT_THAT(names_in(folder_.path()), IsEmpty());
  }
}

TEST(ManyPartitions, OneTaskSpillsTenThousandAndKeepsTheOrderInEach) {
  constexpr std::int64_t kRows = 200'000;
  constexpr std::int64_t kValues = 10'000;
  using Row = std::tuple<std::int64_t, std::int64_t, std::string>;
  const TempFolder folder;
  const Context ctx = quiet_context(
      "local[1]", Conf().set("iskra.executor.memory", "32m").set("iskra.output.sync", "false"));
  const Recorder recorder(ctx);
  const CsvOptions options{.columns = {"id", "key", "text"}, .partition_by = {"key"}};
  ctx.range(0, kRows, 1, 1)
      .map([](std::int64_t id) { return Row{id, id % kValues, text_row(id)}; })
      .save_as_csv_file(folder / "out", options);
  EXPECT_GT(recorder.all<detail::TaskFinished>().at(0).metrics.spilled_bytes, 0U);
  EXPECT_EQ(files_under(folder / "out").size(), kValues + 1);
  std::map<std::int64_t, std::int64_t> seen;
  for (const auto& [id, key, text] : ctx.csv_file<Row>(folder / "out", options).collect()) {
    ASSERT_EQ(id, key + kValues * seen[key]++);
    ASSERT_EQ(text, text_row(id));
  }
  EXPECT_EQ(std::ranges::count(seen | std::views::values, kRows / kValues), kValues);
}

}  // namespace
}  // namespace iskra::test
