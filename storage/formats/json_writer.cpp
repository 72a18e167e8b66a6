#include "storage/formats/json_writer.h"

#include <iskra/detail/storage/operators.h>
#include <iskra/error.h>

#include <nlohmann/json.hpp>

#include "core/base/quote.h"
#include "core/base/strings.h"
#include "storage/formats/arguments.h"
#include "storage/formats/text_values.h"

namespace iskra::detail {
namespace {

void write_string(std::string_view text, Writer& out) {
  const auto plain = [](unsigned char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::ranges::all_of(text, plain)) {
    out.write('"');
    out.write_bytes(text);
    return out.write('"');
  }
  try {
    out.write_bytes(nlohmann::json(text).dump());
  } catch (const nlohmann::json::type_error&) {
    throw UsageError(quote(text) + " is not UTF-8; to save it as JSON, make it iskra::Bytes");
  }
}

}  // namespace

void JsonWriter::write_row(const Column& row, Reader& in, Writer& out) {
  out.write('{');
  bool first = true;
  for (const Column& field : row.children) {
    const bool is_null = field.nullable && !in.read<bool>();
    if (is_null && !writes_nulls_) continue;
    if (!std::exchange(first, false)) out.write(',');
    write_string(field.name, out);
    out.write(':');
    if (is_null) {
      out.write_bytes("null");
    } else {
      write_value(field, in, out);
    }
  }
  out.write('}');
}

void JsonWriter::write_value(const Column& column, Reader& in, Writer& out, bool as_key) {
  if (column.kind == ColumnKind::kStruct) return write_row(column, in, out);
  if (column.kind == ColumnKind::kList || column.kind == ColumnKind::kMap) {
    return write_elements(column, in, out);
  }
  if (column.kind == ColumnKind::kString) return write_string(in.read<std::string_view>(), out);
  if (column.kind == ColumnKind::kBytes)
    return write_string(to_base64(in.read<std::string_view>()), out);
  value_.clear();
  const bool bare = print_(column, in, value_) && !as_key;
  if (bare) {
    out.write_bytes(value_.bytes());
  } else {
    write_string(value_.bytes(), out);
  }
}

void JsonWriter::write_elements(const Column& column, Reader& in, Writer& out) {
  const bool is_map = column.kind == ColumnKind::kMap;
  const Column& element = column.children.back();
  out.write(is_map ? '{' : '[');
  for (std::uint64_t i = 0, size = in.read_size(); i < size; ++i) {
    if (i > 0) out.write(',');
    if (is_map) {
      write_value(column.children.front(), in, out, true);
      out.write(':');
    }
    if (element.nullable && !in.read<bool>()) {
      out.write_bytes("null");
    } else {
      write_value(element, in, out);
    }
  }
  out.write(is_map ? '}' : ']');
}

void write_json(PartToWrite part) {
  const Column row = decoded<RowArguments>(part.arguments).row;
  Writer text;
  JsonWriter writer(&print_value, false);
  for (std::span<char> frame; !(frame = part.frames.next()).empty(); text.clear()) {
    for (Reader in(as_text(frame)); !in.empty(); text.write('\n')) writer.write_row(row, in, text);
    part.file.write(text.bytes());
  }
}

}  // namespace iskra::detail
