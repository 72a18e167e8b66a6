// Each case of spark_oracle/text.jsonl holds its files and its call, so one program runs them all.
#include "core/base/strings.h"
#include "tests/api/common.h"
#include "tests/api/oracle.h"

namespace iskra::test {
namespace {

std::string from_base64(std::string_view text) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string bytes;
  unsigned bits = 0;
  int held = 0;
  for (const char digit : text.substr(0, text.find('='))) {
    bits = bits << 6 | static_cast<unsigned>(kDigits.find(digit));
    held += 6;
    if (held < 8) continue;
    held -= 8;
    bytes += static_cast<char>(bits >> held);
  }
  return bytes;
}

Json in_folder(const Json& recorded, const std::string& folder) {
  constexpr std::string_view kMark = "${DIR}";
  std::string text = recorded.dump();
  for (std::size_t at = 0; (at = text.find(kMark, at)) != std::string::npos;)
    text.replace(at, kMark.size(), folder);
  return Json::parse(text);
}

// Tells of each split, where text_file tells only its lines.
struct SplitsFormat {
  [[nodiscard]] std::array<FileSplit, 1> read(const FileSplit& split) const { return {split}; }
};

Json text_partitions(const Context& sc, const Json& recorded, const std::string& folder) {
  const std::string path = recorded.at("path");
  const int least = recorded.at("minPartitions");
  const auto lines = sc.text_file(path, least).glom().collect();
  Json partitions = Json::array();
  for (const FileSplit& split : sc.input_file(path, SplitsFormat{}, least).collect()) {
    partitions.push_back({{"file", split.path.substr(folder.size() + 1)},
                          {"start", split.start},
                          {"length", split.length},
                          {"lines", json_of(lines.at(partitions.size()))}});
  }
  EXPECT_EQ(partitions.size(), lines.size());
  return partitions;
}

// Strings are bytes, so where Spark has U+FFFD, Iskra has what the file has.
void keep_invalid_bytes(Json& recorded) {
  const std::string content =
      from_base64(recorded.at("files").at(0).at("base64").get<std::string>());
  Json lines = Json::array();
  for (const std::string_view line : split(content, '\n')) {
    if (lines.size() < recorded.at("lines").size()) lines.push_back(std::string(line));
  }
  recorded["lines"] = recorded["partitions"][0]["lines"] = lines;
}

void check_text_case(const Context& sc, const Json& original) {
  const TempFolder folder;
  Json recorded = in_folder(original, folder.path());
  const std::string id = recorded.at("id");
  SCOPED_TRACE(id);
  for (const Json& file : recorded.at("files"))
    write_file(folder / file.at("name"), from_base64(file.at("base64").get<std::string>()));
  const std::string path = recorded.at("path");
  const int least = recorded.at("minPartitions");
  if (id == "bzip2") {  // Hadoop splits such a file, and Iskra does not.
    recorded["partitions"].erase(1);
    recorded["partitions"][0]["length"] = 50;
  }
  if (recorded.at("call") == "wholeTextFiles") {
    expect_as_recorded(json_of(sc.whole_text_files(path, least).collect()), recorded.at("lines"));
  } else if (!recorded.at("error").is_null()) {
    expect_as_recorded(attempt([&] { return json_of(sc.text_file(path, least).collect()); }),
                       Json::object({{"error", recorded.at("error")}}));
  } else {
    if (id == "invalid-utf8") keep_invalid_bytes(recorded);
    expect_as_recorded(json_of(sc.text_file(path, least).collect()), recorded.at("lines"));
    expect_as_recorded(text_partitions(sc, recorded, folder.path()), recorded.at("partitions"));
  }
}

TEST(SparkOracle, Text) {
  const Context sc = quiet_context();
  for (const Json& recorded : recorded_cases("text.jsonl")) check_text_case(sc, recorded);
}

template <class K, class V>
void check_sequence_file(const Context& sc, const Json& recorded) {
  const std::string path =
      ISKRA_SPARK_ORACLE "/sequencefile/" + recorded.at("file").get<std::string>();
  SCOPED_TRACE(path);
  const auto pairs = sc.sequence_file<K, V>(path, recorded.at("minPartitions"));
  Json expected = recorded.at("records");
  if (recorded.at("valueClass").get<std::string>().ends_with("BytesWritable")) {
    for (Json& pair : expected) pair[1] = from_base64(pair[1].get<std::string>());
  }
  expect_as_recorded(json_of(pairs.collect()), expected);
  const auto partitions = pairs.glom().collect();
  ASSERT_EQ(partitions.size(), recorded.at("partitions").size());
  for (std::size_t i = 0; i < partitions.size(); ++i) {
    EXPECT_EQ(partitions[i].size(), recorded["partitions"][i].at("count"));
  }
}

TEST(SparkOracle, SequenceFiles) {
  const Context sc = quiet_context();
  const std::vector<Json> cases = recorded_cases("sequencefile/index.jsonl");
  EXPECT_EQ(cases.size(), 15);
  for (const Json& recorded : cases) {
    const std::string file = recorded.at("file");
    if (file.starts_with("text-text")) {
      check_sequence_file<std::string, std::string>(sc, recorded);
    } else if (file.starts_with("text-double")) {
      check_sequence_file<std::string, double>(sc, recorded);
    } else {
      check_sequence_file<Long, std::string>(sc, recorded);
    }
  }
}

}  // namespace
}  // namespace iskra::test
