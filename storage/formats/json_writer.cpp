// Writes encoded records as JSON Lines. As in Spark's output, a field that is null is left out.
#include <iskra/detail/storage/operators.h>
#include <iskra/error.h>

#include <nlohmann/json.hpp>

#include "core/base/quote.h"
#include "core/base/strings.h"
#include "storage/formats/arguments.h"
#include "storage/formats/text_values.h"

namespace iskra::detail {
namespace {

class JsonWriter {
 public:
  explicit JsonWriter(Writer& out) : out_(out) {}

  void write_value(const Column& column, Reader& in, bool as_key = false) {
    if (column.kind == ColumnKind::kStruct) return write_fields(column, in);
    if (column.kind == ColumnKind::kList || column.kind == ColumnKind::kMap) {
      return write_elements(column, in);
    }
    if (column.kind == ColumnKind::kString) return write_string(in.read<std::string_view>());
    if (column.kind == ColumnKind::kBytes)
      return write_string(to_base64(in.read<std::string_view>()));
    value_.clear();
    const bool bare = print_value(column, in, value_) && !as_key;
    if (bare) {
      out_.write_bytes(value_.bytes());
    } else {
      write_string(value_.bytes());
    }
  }

 private:
  void write_fields(const Column& column, Reader& in) {
    out_.write('{');
    bool first = true;
    for (const Column& field : column.children) {
      if (field.nullable && !in.read<bool>()) continue;
      if (!std::exchange(first, false)) out_.write(',');
      write_string(field.name);
      out_.write(':');
      write_value(field, in);
    }
    out_.write('}');
  }

  void write_elements(const Column& column, Reader& in) {
    const bool is_map = column.kind == ColumnKind::kMap;
    const Column& element = column.children.back();
    out_.write(is_map ? '{' : '[');
    for (std::uint64_t i = 0, size = in.read_size(); i < size; ++i) {
      if (i > 0) out_.write(',');
      if (is_map) {
        write_value(column.children.front(), in, true);
        out_.write(':');
      }
      if (element.nullable && !in.read<bool>()) {
        out_.write_bytes("null");
      } else {
        write_value(element, in);
      }
    }
    out_.write(is_map ? '}' : ']');
  }

  void write_string(std::string_view text) {
    const auto plain = [](unsigned char c) {
      return c >= ' ' && c <= '~' && c != '"' && c != '\\';
    };
    if (std::ranges::all_of(text, plain)) {
      out_.write('"');
      out_.write_bytes(text);
      return out_.write('"');
    }
    try {
      out_.write_bytes(nlohmann::json(text).dump());
    } catch (const nlohmann::json::type_error&) {
      throw UsageError(quote(text) + " is not UTF-8; to save it as JSON, make it iskra::Bytes");
    }
  }

  Writer& out_;
  Writer value_;
};

}  // namespace

void write_json(PartToWrite part) {
  const Column row = decoded<RowArguments>(part.arguments).row;
  Writer text;
  JsonWriter writer(text);
  for (std::span<char> frame; !(frame = part.frames.next()).empty(); text.clear()) {
    for (Reader in(as_text(frame)); !in.empty(); text.write('\n')) writer.write_value(row, in);
    part.file.write(text.bytes());
  }
}

}  // namespace iskra::detail
