#include "storage/table/partition_names.h"

#include <fmt/core.h>
#include <iskra/error.h>
#include <simdjson.h>

#include <charconv>

#include "core/base/quote.h"
#include "core/base/strings.h"
#include "storage/formats/text_values.h"

namespace iskra::detail {
namespace {

constexpr std::string_view kDefaultPartition = "__HIVE_DEFAULT_PARTITION__";

// Escapes the characters that Hive escapes. Spark finds a partition by its exact name, so escaping
// more would hide the folder from it.
std::string escaped(std::string_view text) {
  constexpr std::string_view kSpecial = "\"#%'*/:=?\\\x7F{[]^";
  // Readers take these texts for a null, DuckDB the second, unless a character is escaped.
  bool escapes_next = text == kDefaultPartition || lower_case(text) == "null";
  std::string name;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (std::exchange(escapes_next, false) || byte < ' ' || kSpecial.find(c) != std::string::npos) {
      name += fmt::format("%{:02X}", byte);
    } else {
      name += c;
    }
  }
  return name;
}

std::string text_of_value(const Column& column, std::string_view cell) {
  if (column.kind == ColumnKind::kString) return std::string(cell);
  Reader in(cell);
  Writer out;
  print_value(column, in, out);
  std::string text(out.bytes());
  if (column.kind != ColumnKind::kTimestamp) return text;
  // From 2024-02-29T13:05:00.250Z, Spark's form is 2024-02-29 13:05:00.25.
  text[text.find('T')] = ' ';
  text.erase(text.find_last_not_of("0Z") + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

}  // namespace

std::string percent_decoded(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    auto byte = static_cast<unsigned char>(text[at]);
    if (byte == '%' && at + 2 < text.size()) {
      const char* const end = text.data() + at + 3;
      if (unsigned char code = 0; std::from_chars(end - 2, end, code, 16).ptr == end) {
        byte = code;
        at += 2;
      }
    }
    plain += static_cast<char>(byte);
  }
  return plain;
}

std::optional<PartitionName> parse_partition_name(std::string_view name) {
  const std::size_t mark = name.find('=');
  if (mark == std::string_view::npos || mark == 0) return std::nullopt;
  PartitionName parsed{percent_decoded(name.substr(0, mark))};
  if (const std::string_view text = name.substr(mark + 1); text != kDefaultPartition) {
    parsed.text = percent_decoded(text);
  }
  return parsed;
}

std::optional<std::string> partition_value(const Column& column,
                                           const std::optional<std::string>& text) {
  if (is_text(column.kind)) return column.nullable ? text : text.value_or("");
  // DuckDB has written NULL for a null, and some tools write nothing.
  if (!text || text->empty() || lower_case(*text) == "null") return std::nullopt;
  if (is_nested(column.kind)) throw ParseError("a folder's name cannot hold a container or struct");
  Writer value;
  parse_value(column, *text, value);
  return std::string(value.bytes());
}

std::string partition_name(const Column& column, Cell value) {
  constexpr std::size_t kLongestName = 255;
  const std::string text = value ? text_of_value(column, *value) : "";
  const auto refusal = [&](const char* why) {
    return UsageError(fmt::format("cannot partition by {}: {} {}", column.name, quote(text), why));
  };
  if (!simdjson::validate_utf8(text)) throw refusal("is not UTF-8");
  std::string name =
      escaped(column.name) + "=" + (text.empty() ? std::string(kDefaultPartition) : escaped(text));
  if (name.size() > kLongestName) throw refusal("makes a folder's name longer than 255 bytes");
  return name;
}

}  // namespace iskra::detail
