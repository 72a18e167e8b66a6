// `where` gives the rows of a plain filter, whatever it skips on the way.
#include <cmath>
#include <random>

#include "storage/table/predicate.h"
#include "tests/storage/table/tables.h"

namespace iskra::test {
namespace {

using Money = Decimal<10, 2>;

struct Mixed {
  std::int64_t id = 0;
  std::optional<std::int64_t> big;
  std::optional<std::uint8_t> tiny;
  std::optional<double> real;
  std::optional<float> single;
  std::optional<std::string> text;
  std::optional<Date> day;
  std::optional<Timestamp> at;
  std::optional<Money> price;
  std::optional<bool> flag;
};
ISKRA_RECORD(Mixed, id, big, tiny, real, single, text, day, at, price, flag)

struct OnlyId {
  std::int64_t id = 0;
};
ISKRA_RECORD(OnlyId, id)

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr std::int64_t kBeyondDouble = (std::int64_t{1} << 53) + 1;
const std::vector<std::int64_t> kBigs{INT64_MIN,     -3,       0, 2, 3, kBeyondDouble - 1,
                                      kBeyondDouble, INT64_MAX};
const std::vector<double> kReals{-kInfinity, -2.5, -0.0, 0.0, 0.1, 2, 2.5, 200, kInfinity, NAN};
const Names kTexts{
    "a", "a b", "ab", "abc", "b", "é", std::string(5000, 'm'), std::string(5001, 'm')};

// A condition, and the same as a function of the row.
using Case = std::pair<Condition, std::function<bool(const Mixed&)>>;

class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  std::size_t below(std::size_t count) { return random_() % count; }
  template <class T>
  T one_of(const std::vector<T>& values) {
    return values[below(values.size())];
  }

  // A column keeps its value for a while, so that row groups differ in their statistics.
  std::vector<Mixed> rows(bool has_long_texts) {
    std::vector<Mixed> all(300);
    Mixed row;
    const auto change = [&](auto& field, auto value) {
      if (below(15) == 0) field = below(5) == 0 ? std::nullopt : std::optional(value);
    };
    for (Mixed& added : all) {
      ++row.id;
      change(row.big, one_of(kBigs));
      change(row.tiny, one_of<std::uint8_t>({0, 2, 3, 200, 255}));
      change(row.real, one_of(kReals));
      change(row.single, static_cast<float>(one_of(kReals)));
      change(row.text, kTexts[below(kTexts.size() - (has_long_texts ? 0 : 2))]);
      change(row.day, day());
      change(row.at, time());
      change(row.price, price());
      change(row.flag, below(2) == 0);
      added = row;
    }
    return all;
  }

  Case test() {
    // These turn a value into one that C++ compares exactly.
    const auto same = [](const auto& value) { return value; };
    const auto wide = [](auto number) { return static_cast<long double>(number); };
    const auto as_double = [](auto number) {
      if constexpr (std::is_same_v<decltype(number), Money>)
        return number.to_double();
      else
        return number;
    };
    const auto big = [&] { return one_of(kBigs); };
    const auto real = [&] { return one_of(kReals); };
    switch (below(13)) {
        // clang-format off
      case 0: return on("big", &Mixed::big, big, wide);
      case 1: return on("tiny", &Mixed::tiny, big, wide);
      case 2: return on("tiny", &Mixed::tiny, real, wide);
      case 3: return on("real", &Mixed::real, real, same);
      case 4: return on("single", &Mixed::single, [&] { return one_of<double>({-kInfinity, -2.5, 0, 2, NAN}); }, wide);
      case 5: return on("real", &Mixed::real, [&] { return one_of<int>({-3, 0, 2}); }, wide);
      case 6: return on("text", &Mixed::text, [&] { return one_of(kTexts); }, same);
      case 7: return on("day", &Mixed::day, [&] { return day(); }, same);
      case 8: return on("day", &Mixed::day, [&] { return time(); }, same);
      case 9: return on("at", &Mixed::at, [&] { return day(); }, same);
      case 10: return on("price", &Mixed::price, [&] { return price(); }, same);
      case 11: return on("price", &Mixed::price, [&] { return one_of<double>({-0.1, 0.1, 0.105, 19.99, 1e50}); }, as_double);
      default: return on("flag", &Mixed::flag, [&] { return below(2) == 0; }, same);
        // clang-format on
    }
  }

 private:
  Date day() { return Date(std::chrono::days(static_cast<int>(below(5)) - 2)); }
  Timestamp time() { return day() + std::chrono::microseconds(one_of<int>({-1, 0, 1})); }
  Money price() { return Money(one_of<const char*>({"-0.1", "0", "0.1", "0.11", "19.99"})); }

  template <class Field, class Make, class Convert>
  Case on(const char* name, Field field, Make make, Convert convert) {
    const auto literal = make();
    const auto other = make();
    const auto by = [=](auto compare) {
      return [=](const Mixed& row) {
        return row.*field && compare(convert(*(row.*field)), convert(literal));
      };
    };
    switch (below(9)) {
        // clang-format off
      case 0: return {column(name) == literal, by(std::equal_to{})};
      case 1: return {column(name) != literal, by(std::not_equal_to{})};
      case 2: return {column(name) < literal, by(std::less{})};
      case 3: return {column(name) <= literal, by(std::less_equal{})};
      case 4: return {column(name) > literal, by(std::greater{})};
      case 5: return {column(name) >= literal, by(std::greater_equal{})};
      case 6: return {column(name).is_null(), [=](const Mixed& row) { return !(row.*field); }};
      case 7: return {column(name).is_not_null(), [=](const Mixed& row) { return (row.*field).has_value(); }};
      default: return {column(name).is_in(std::vector{literal, other}), by([=](auto a, auto b) { return a == b || a == convert(other); })};
        // clang-format on
    }
  }

  std::mt19937 random_;
};

class WhereProperty : public Tables {};
ISKRA_IN_EACH_FORMAT(WhereProperty);

TEST_P(WhereProperty, ItGivesTheRowsOfAPlainFilter) {
  const std::vector<Names> layouts{{},      {"day"},   {"real"}, {"text", "flag"},
                                   {"big"}, {"price"}, {"at"},   {}};
  int skipping = 0;
  int selective = 0;
  for (unsigned seed = 0; seed < layouts.size(); ++seed) {
    Generator generator(seed);
    const std::vector<Mixed> rows = generator.rows(layouts[seed].empty() && seed != 0);
    const std::string path = fresh();
    save(rows, path, layouts[seed]);
    const int partitions = table<Mixed>(path).get_num_partitions();
    for (int round = 0; round < 40; ++round) {
      SCOPED_TRACE(testing::Message() << "seed " << seed << ", round " << round);
      Where where;
      std::vector<Mixed> kept = rows;
      for (std::size_t left = 1 + generator.below(2); left > 0; --left) {
        const auto [condition, passes] = generator.test();
        where.push_back(condition);
        std::erase_if(kept, std::not_fn(passes));
      }
      const Rdd<Mixed> found = table<Mixed>(path, where);
      const auto ids = [](const std::vector<Mixed>& some) {
        const auto view = some | std::views::transform(&Mixed::id);
        return std::vector(view.begin(), view.end());
      };
      ASSERT_EQ(ids(in_order(found.collect())), ids(kept));
      skipping += found.get_num_partitions() < partitions ? 1 : 0;
      selective += !kept.empty() && kept.size() < rows.size() ? 1 : 0;
      // Without a field, a column's type follows from the values that it is compared with.
      if (GetParam() == "json" || where.size() > 1 || where[0].values.empty()) continue;
      ASSERT_EQ(table<OnlyId>(path, where).count(), std::ssize(kept)) << where[0].column;
    }
  }
  EXPECT_GT(skipping, GetParam() == "parquet" ? 150 : 10);
  EXPECT_GT(selective, 150);
}

// Iskra's own writer leaves long bounds out, so this takes the predicate by itself.
TEST(Statistics, ABoundThatWasCutShortLosesNoString) {
  const detail::Statistics cut{false, true, std::pair("ab", "ab")};
  const auto may_pass = [&](const Condition& condition) {
    return detail::Predicate::of(condition, {detail::ColumnKind::kString}, 0).may_pass(cut);
  };
  for (const Condition& condition : {column("c") == "abc", column("c") > "ab", column("c") >= "abz",
                                     column("c") != "ab", column("c").is_in({"a", "abc", "b"})}) {
    EXPECT_TRUE(may_pass(condition));
  }
  for (const Condition& condition : {column("c") == "ac", column("c") < "ab",
                                     column("c").is_in({"a", "b"}), column("c").is_null()}) {
    EXPECT_FALSE(may_pass(condition));
  }
}

class Filtered : public Formats {};

TEST_F(Filtered, ANullInARowThatFailsWhereIsNoErrorInParquet) {
  const std::string out = fresh();
  ctx_.parallelize(rows<flat_row>(10)).save_as_parquet_file(out);
  const ParquetOptions options{.columns = {"id", "note"}, .where = {column("note").is_not_null()}};
  EXPECT_EQ(ctx_.parquet_file<Keyed>(out, options).count(), 8);
}

TEST_F(Filtered, AColumnThatIsNoFieldHasNullsInAnyTypeAndIsNeverComparedAsText) {
  using Row = std::tuple<std::int64_t, std::optional<Money>, std::optional<std::vector<int>>>;
  const std::string out = fresh();
  ctx_.parallelize(std::vector<Row>{{1, Money(10), {}}, {2, {}, std::vector{1}}, {3, {}, {}}}, 1)
      .save_as_parquet_file(out, {.columns = {"id", "price", "list"}});
  const auto passing = [&](const Condition& condition) {
    return ctx_.parquet_file<OnlyId>(out, {.where = {condition}}).count();
  };
  EXPECT_EQ(passing(column("price").is_null()), 2);
  EXPECT_EQ(passing(column("list").is_not_null()), 1);
  EXPECT_THAT(thrown<IoError>([&] { passing(column("price") > "9.99"); }),
              says({"price", "with a string"}));
}

TEST_F(Filtered, ValuesMayBeWrittenAsCppHasThem) {
  const std::string out = fresh();
  ctx_.parallelize(rows<nested_row>(3)).save_as_parquet_file(out);
  EXPECT_THAT(thrown<UsageError>(
                  [&] { ctx_.parquet_file<Nested>(out, {.where = {column("inner.id") == 1}}); }),
              says({"inner.id", "filter"}));
  const auto flat = ctx_.parallelize(rows<flat_row>(3));
  const std::string path = fresh();
  flat.save_as_parquet_file(path);
  const auto passing = [&](const Condition& condition) {
    return ctx_.parquet_file<Flat>(path, {.where = {condition}}).count();
  };
  const auto just_after = flat_row(1).at + std::chrono::nanoseconds(1);
  EXPECT_EQ(passing(column("at") >= just_after), 1);
  EXPECT_EQ(passing(column("at") < just_after), 2);
  EXPECT_EQ(passing(column("name") > 'a'), 2);
  const std::array names{"plain", "other"};
  EXPECT_EQ(passing(column("name").is_in(names)), 1);
  EXPECT_FALSE([](const auto& name) { return requires { name.is_in("plain"); }; }(column("name")));
}

TEST_F(Filtered, TheOrderOfUuidsAsTextLosesNoRow) {
  const std::string rest = "0000000-0000-0000-0000-000000000000";
  const std::string out = fresh();
  ctx_.parallelize(std::vector<Keyed>{{1, "B" + rest}, {2, "a" + rest}}, 1)
      .save_as_parquet_file(out);
  const ParquetOptions options{.columns = {"_2"}, .where = {column("_2") == "a" + rest}};
  EXPECT_EQ(ctx_.parquet_file<std::tuple<Uuid>>(out, options).count(), 1);
}

}  // namespace
}  // namespace iskra::test
