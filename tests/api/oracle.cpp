#include "tests/api/oracle.h"

#include <gtest/gtest.h>

#include <fstream>

namespace iskra::test {
namespace {

// How Spark words each cause, and how Iskra does.
constexpr std::pair<std::string_view, std::string_view> kCauses[] = {
    {"Positive number of partitions required", "must be positive"},
    {"must be positive", "must be positive"},
    {"cannot be negative", "negative"},
    {"empty collection", "empty collection"},
    {"Histogram on either an empty RDD", "is empty, or holds an infinity or a NaN"},
    {"buckets array must have at least two elements", "buckets"},
    {"Negative number of elements", "negative number of elements"},
    {"unequal numbers of partitions", "unequal numbers of partitions"},
    {"same number of elements in each partition", "same number of elements in each partition"},
    {"Subprocess exited with status 3", "`sh -c cat; exit 3` exited with"},
    {"already exists", "already exists"},
    {"boom", "boom"},
    {"Unexpected end of input stream", "is cut short"},
    {"spark.driver.maxResultSize", "iskra.driver.maxResultSize"},
    {"_a.txt", "_a.txt"},
    {"Input path does not exist", "input path does not exist"},
    {"is a directory", "in/sub"},
    {"matches 0 files", "matches no file"},
};

void expect_same_cause(const std::string& actual, const std::string& recorded) {
  for (const auto& [spark, own] : kCauses) {
    if (recorded.find(spark) == std::string::npos) continue;
    EXPECT_NE(actual.find(own), std::string::npos) << actual << "\nSpark: " << recorded;
    return;
  }
  ADD_FAILURE() << "an unknown cause: " << recorded;
}

std::string text_of(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

std::vector<Json> recorded_cases(const std::string& file) {
  std::ifstream in(std::string(ISKRA_SPARK_ORACLE) + "/" + file);
  std::vector<Json> cases;
  for (std::string line; std::getline(in, line);) cases.push_back(Json::parse(line));
  EXPECT_FALSE(cases.empty()) << "cannot read " << file;
  return cases;
}

void expect_as_recorded(const Json& actual, const Json& recorded) {
  SCOPED_TRACE(text_of(actual) + "\nSpark: " + text_of(recorded));
  if (recorded.is_number_float() && actual.is_number()) {
    const double expected = recorded;
    EXPECT_NEAR(actual.get<double>(), expected, std::abs(expected) * 1e-14);
    return;
  }
  if (!recorded.is_structured()) {
    EXPECT_TRUE(actual == recorded);
    return;
  }
  ASSERT_TRUE(actual.type() == recorded.type() && actual.size() == recorded.size());
  for (const auto& [key, value] : recorded.items()) {
    ASSERT_TRUE(recorded.is_array() || actual.contains(key)) << key;
    if (key == "error") {
      expect_same_cause(actual.at(key), value.at("message"));
    } else {
      expect_as_recorded(recorded.is_array() ? actual.at(std::stoi(key)) : actual.at(key), value);
    }
  }
}

Json attempt(const std::function<Json()>& program) {
  try {
    return Json::object({{"result", program()}});
  } catch (const Error& error) {
    return Json::object({{"error", error.what()}});
  }
}

Json json_of(double number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "Infinity" : "-Infinity";
  if (number == 0 && std::signbit(number)) return "-0.0";
  return number;
}

Json json_of(const StatCounter& stats) {
  return {{"count", stats.count()},
          {"sum", json_of(stats.sum())},
          {"mean", json_of(stats.mean())},
          {"min", json_of(stats.min())},
          {"max", json_of(stats.max())},
          {"variance", json_of(stats.variance())},
          {"stdev", json_of(stats.stdev())},
          {"sampleVariance", json_of(stats.sample_variance())},
          {"sampleStdev", json_of(stats.sample_stdev())}};
}

Json json_of(const Histogram& histogram) { return tuple_of(histogram.buckets, histogram.counts); }

}  // namespace iskra::test
