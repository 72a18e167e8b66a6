// Decimal, TimeOfDay and Uuid: as values, as keys, and in each format.
#include <sstream>

#include "tests/storage/table/tables.h"

namespace iskra::test {
namespace {

using Money = Decimal<10, 2>;
using Wide = Decimal<38, 10>;

TEST(Decimal, ItsTextIsReadExactlyOrRefused) {
  for (const auto& [text, expected] : {std::pair("19.9", "19.90"),
                                       {"-.05", "-0.05"},
                                       {"+7.", "7.00"},
                                       {"1.5E3", "1500.00"},
                                       {"1200e-4", "0.12"},
                                       {"-0.000", "0.00"},
                                       {"001.2300", "1.23"}}) {
    EXPECT_EQ(Money(text).to_string(), expected);
  }
  for (const char* text :
       {"", "-", ".", "1e", "1.2.3", "1 ", "0x1", "NaN", "0.001", "1e36", "1e99999"}) {
    EXPECT_THAT(thrown<ParseError>([&] { (void)Money(text); }), says({text}));
  }
}

TEST(Decimal, ItsArithmeticIsExactAndNeverWrapsAround) {
  EXPECT_EQ(Money("19.99") * 3 + Money(5) - Money("0.97"), Money(64));
  EXPECT_EQ((Money("0.15") * Money("0.15")).to_string(), "0.0225");
  EXPECT_TRUE(Money("0.01") > 0 && 5 == Money(5));
  EXPECT_EQ((std::ostringstream() << Money(1) << ' ' << TimeOfDay{}).str(), "1.00 00:00:00.000");
  EXPECT_EQ(Money(Wide("-0.125")), Money("-0.13"));
  EXPECT_EQ(Money("19.99").to_double(), 19.99);
  EXPECT_EQ(Wide("12345678901234567890.1234567891").to_double(), 12345678901234567890.1234567891);
  const Wide large("9e27");
  EXPECT_THAT(thrown<UsageError>([&] { (void)(large + large); }), says({"38 digits"}));
  EXPECT_THAT(thrown<UsageError>([&] { (void)(large * large); }), says({"38 digits"}));
}

TEST(Uuid, OnlyItsOwnFormIsRead) {
  EXPECT_EQ(Uuid::parse("123E4567-E89B-12D3-A456-426614174000").to_string(),
            "123e4567-e89b-12d3-a456-426614174000");
  for (const char* text :
       {"", "123e4567e89b12d3a456426614174000", "123e4567-e89b-12d3-a456+426614174000",
        "-23e4567-e89b-12d3-a456-426614174000"}) {
    EXPECT_THAT(thrown<ParseError>([&] { Uuid::parse(text); }), says({"not a UUID"}));
  }
}

struct Exact {
  Wide amount;
  std::optional<Money> price;
  TimeOfDay time;
  Uuid key;
};
ISKRA_RECORD(Exact, amount, price, time, key)

std::vector<Exact> exact_rows() {
  return {{Wide("-9999999999999999999999999999.9999999999"), {}, {}, {}},
          {Wide("0.0000000001"),
           Money("-19.99"),
           {std::chrono::microseconds(86'399'999'999)},
           Uuid::parse("f23e4567-e89b-12d3-a456-426614174000")}};
}

class ExactTypes : public Tables {};
ISKRA_IN_EACH_FORMAT(ExactTypes);

TEST_P(ExactTypes, ComeBackToTheLastDigit) {
  save(exact_rows(), out_);
  EXPECT_TRUE(read<Exact>(out_) == exact_rows());
  EXPECT_EQ(read<Exact>(out_, {column("key") > "80000000-0000-0000-0000-000000000000",
                               column("time") > "23:59"})
                .size(),
            1U);
}

class ExactValues : public Formats {};

TEST_F(ExactValues, MayLieInContainersInParquet) {
  const std::vector<std::pair<std::vector<Exact>, std::map<Uuid, Money>>> rows{
      {exact_rows(), {{Uuid{}, Money(1)}}}};
  const std::string out = fresh();
  ctx_.parallelize(rows).save_as_parquet_file(out);
  EXPECT_TRUE(ctx_.parquet_file<decltype(rows)::value_type>(out).collect() == rows);
}

TEST_F(ExactValues, AreKeysAndCapturesAndHaveText) {
  const Money fee("0.10");
  const auto sums = ctx_.range(0, 10)
                        .map([fee](std::int64_t n) { return std::pair(Money(n % 2 - 1), fee); })
                        .reduce_by_key(std::plus<>{})
                        .sort_by_key();
  const std::string out = fresh();
  sums.save_as_text_file(out);
  EXPECT_THAT(saved_lines(out), testing::ElementsAre("-1.00\t0.50", "0.00\t0.50"));
}

TEST_F(ExactValues, ADecimalWithTooManyDigitsIsNotSavedAsParquet) {
  const auto rows = ctx_.parallelize(std::vector{std::tuple(Money(100'000'000))});
  EXPECT_THAT(thrown<JobError>([&] { rows.save_as_parquet_file(fresh()); }),
              says({"100000000.00", "10 digits"}));
}

}  // namespace
}  // namespace iskra::test
