// The parsers of Spark's CSV, JSON, times and numbers, which must take any text.
#include "storage/formats/spark/csv_fields.h"
#include "storage/formats/spark/json_tape.h"
#include "storage/formats/spark/values.h"
#include "tests/fuzz/fuzzing.h"

namespace {

namespace spark = iskra::detail::spark;
using iskra::test::require;

void csv(std::string_view bytes) {
  const std::vector<spark::Options> dialects{
      {},
      {{{"multiline", "true"}, {"escape", "\""}, {"sep", "||"}}},
      {{{"ignoreleadingwhitespace", "true"}, {"ignoretrailingwhitespace", "true"}}}};
  for (const spark::Options& options : dialects) {
    spark::CsvFields fields(options);
    const std::size_t end = fields.read(bytes);
    require(end == bytes.size() || options.flag("multiline"));
    std::size_t total = 0;
    for (std::size_t i = 0; i < fields.size(); ++i) total += fields[i].value_or("").size();
    require(total <= end);
  }
}

void json(std::string_view bytes) {
  std::string scratch;
  std::string again;
  spark::JsonTape tape({{{"allowcomments", "true"}, {"allowunquotedfieldnames", "true"}}});
  const auto* const root = tape.parse(spark::valid_utf8(bytes, scratch));
  for (const auto* value = root; root != nullptr && value != root->next(); ++value) {
    const std::string_view content = tape.content(*value);
    require(value->next() <= root->next() && spark::valid_utf8(content, again) == content);
  }
}

// A text can be read as the type that is inferred from it.
void values(std::string_view bytes) {
  const spark::ValueParser parser({});
  const iskra::detail::Column column = parser.infer(bytes);
  iskra::Writer out;
  require(column.kind == iskra::detail::ColumnKind::kString || parser.parse(column, bytes, out));
  spark::parse_rounded_decimal(bytes, iskra::detail::kMostDecimalDigits, 2);
}

void patterns(std::string_view bytes) try {
  const std::size_t half = bytes.size() / 2;
  const spark::TimePattern pattern(bytes.substr(0, half), spark::TimePattern::Use::kReading);
  std::string text;
  if (const auto time = pattern.parse(bytes.substr(half))) pattern.print(*time, 0, text);
} catch (const iskra::UsageError&) {
  return;  // The pattern is malformed.
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return iskra::test::fuzz(data, size, {csv, json, values, patterns});
}
