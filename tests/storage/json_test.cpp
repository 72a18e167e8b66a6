#include "tests/storage/formats.h"

namespace iskra::test {
namespace {

class JsonLines : public Formats {
 protected:
  std::vector<Keyed> read(std::string_view text) {
    return ctx_.json_file<Keyed>(file(text), {.columns = {"id", "name"}}).collect();
  }
  std::string refusal(const std::string& line) {
    return thrown<JobError>([&] { read("{\"id\": 1, \"name\": \"a\"}\r\n\r\n" + line); });
  }
};

TEST_F(JsonLines, EveryTypeComesBack) {
  const auto saved = rows<nested_row>(2000);
  for (const Compression compression : {Compression::kNone, Compression::kZstd}) {
    const std::string out = fresh();
    ctx_.parallelize(saved, 3).save_as_json_file(out, {.compression = compression});
    EXPECT_TRUE(ctx_.json_file<Nested>(out, {}, 20).collect() == saved);
  }
}

TEST_F(JsonLines, MembersComeInAnyOrderAmongOthers) {
  EXPECT_THAT(read("\xEF\xBB\xBF{\"name\": \"\\u0438\\n\", \"x\": {\"id\": 9}, \"id\": 1}\r\n \r\n"
                   "{\"id\": \"2\", \"name\": \"b\"}"),
              testing::ElementsAre(Keyed{1, "и\n"}, Keyed{2, "b"}));
}

TEST_F(JsonLines, OfMembersWithOneNameTheLastCounts) {
  EXPECT_THAT(read(R"({"id": 1, "name": "a", "id": 2})"
                   "\n"
                   R"({"name": "b", "id": 3, "name": "c"})"),
              testing::ElementsAre(Keyed{2, "a"}, Keyed{3, "c"}));
}

TEST_F(JsonLines, ABadRowNamesTheFileTheLineAndTheColumn) {
  const std::string place = folder_ / "in, line 3";
  EXPECT_THAT(refusal(R"({"id": 2, "name": "b")"), says({place, "one JSON object"}));
  EXPECT_THAT(refusal(R"([{"id": 2, "name": "b"}])"), says({place, "one JSON object", "jq"}));
  EXPECT_THAT(refusal(R"({"id": NaN})"), says({place, "found \"NaN\""}));
  EXPECT_THAT(refusal(R"({"id": 2})"), says({place, "column name", "missing", "std::optional"}));
  EXPECT_THAT(refusal(R"({"id": null, "name": "b"})"), says({place, "column id", "null"}));
  EXPECT_THAT(refusal(R"({"id": 2.5, "name": "b"})"), says({place, "int64", "2.5"}));
  EXPECT_THAT(refusal(R"({"id": 2, "name": 7})"), says({place, "string"}));
  EXPECT_THAT(refusal("{\"x\": " + std::string(5000, '[') + std::string(5000, ']') + "}"),
              says({place, "deep"}));
}

TEST_F(JsonLines, TextThatIsNotUtf8IsRefusedAndNothingIsSaved) {
  const auto pairs = ctx_.parallelize(std::vector<Keyed>{{1, "caf\xE9"}});
  EXPECT_THAT(thrown<JobError>([&] { pairs.save_as_json_file(fresh()); }), says({"iskra::Bytes"}));
  EXPECT_THAT(names_in(folder_.path()), testing::IsEmpty());
}

}  // namespace
}  // namespace iskra::test
