// The operator that reads a split of a JSON Lines file, and converts each line to an encoded
// record.
#include <fmt/core.h>
#include <iskra/detail/storage/operators.h>
#include <simdjson.h>

#include <boost/container/small_vector.hpp>
#include <cmath>

#include "core/base/quote.h"
#include "core/base/strings.h"
#include "storage/formats/arguments.h"
#include "storage/formats/json_numbers.h"
#include "storage/formats/line_scanner.h"
#include "storage/formats/row_reader.h"
#include "storage/formats/split_sample.h"
#include "storage/formats/text_values.h"
#include "storage/formats/trim.h"

namespace iskra::detail {
namespace {

namespace dom = simdjson::dom;

[[noreturn]] void throw_mismatch(const Column& column, std::string_view found) {
  throw ParseError(fmt::format("expected {}, but found {}", kind_name(column.kind), quote(found)));
}
[[noreturn]] void throw_mismatch(const Column& column, dom::element value) {
  throw_mismatch(column, std::string_view(simdjson::minify(value)));
}

template <class T>
T value_as(const Column& column, dom::element value) {
  T result{};
  if (value.get(result) != simdjson::SUCCESS) throw_mismatch(column, value);
  return result;
}

template <class T>
T number_as(const Column& column, dom::element value) {
  if constexpr (std::is_floating_point_v<T>) {
    const auto wide = value_as<double>(column, value);
    if (std::isinf(static_cast<T>(wide))) throw_mismatch(column, value);
    return static_cast<T>(wide);
  } else {
    using Wide = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;
    if (value.is_double()) {
      // pandas writes 7.0 in a column of integers that has a gap. A larger double may be rounded.
      constexpr double kExact = std::int64_t{1} << std::numeric_limits<double>::digits;
      const auto real = value_as<double>(column, value);
      if (std::abs(real) >= kExact || real != std::trunc(real) ||
          !std::in_range<T>(static_cast<std::int64_t>(real))) {
        throw_mismatch(column, value);
      }
      return static_cast<T>(real);
    }
    const auto wide = value_as<Wide>(column, value);
    if (!std::in_range<T>(wide)) throw_mismatch(column, value);
    return static_cast<T>(wide);
  }
}

void decode_base64(std::string_view text, Writer& out) {
  const std::optional<std::string> bytes = from_base64(text);
  if (!bytes) throw ParseError(quote(text) + " is not base64");
  out.write(*bytes);
}

// Converts a value that JSON holds as a string. That includes the keys of a map, whatever their
// type.
void convert_text(const Column& column, std::string_view text, Writer& out) {
  if (column.kind == ColumnKind::kString) return out.write(text);
  if (column.kind == ColumnKind::kBytes) return decode_base64(text, out);
  parse_value(column, text, out);
}

// The text of a number that mark_json_numbers has turned into a string.
std::optional<std::string_view> marked_number(dom::element value) {
  if (!value.is_string()) return std::nullopt;
  return marked_json_number(value.get_string().value_unsafe());
}

void convert_marked_number(const Column& column, std::string_view text, Writer& out) {
  const bool is_real = column.kind == ColumnKind::kFloat || column.kind == ColumnKind::kDouble;
  // To pandas, NaN is the missing value of any column.
  const bool is_null = text == "NaN" && !is_real && column.nullable;
  if (column.nullable) out.write(!is_null);
  if (is_null) return;
  if (is_real || column.kind == ColumnKind::kDecimal) return parse_value(column, text, out);
  if (!is_number(column.kind)) throw_mismatch(column, text);
  try {
    parse_value(column, decimal_text(parse_decimal(text, 0), 0), out);
  } catch (const ParseError&) {
    throw_mismatch(column, text);
  }
}

bool has_decimal(const Column& column) {
  return column.kind == ColumnKind::kDecimal || std::ranges::any_of(column.children, &has_decimal);
}

void convert(const Column& column, std::optional<dom::element> value, Writer& out);

// `given` is null unless the object is a whole row.
void convert_fields(const Column& column, dom::object object, GivenColumns* given, Writer& out) {
  // If an object has several members of one name, the last counts, as in Spark, Python and jq.
  const std::vector<Column>& fields = column.children;
  boost::container::small_vector<std::optional<dom::element>, 32> members(fields.size());
  std::size_t expected = 0;  // Members mostly come in the order of the fields.
  for (const dom::key_value_pair member : object) {
    std::size_t index = expected;
    if (index == fields.size() || fields[index].name != member.key) {
      index = std::ranges::find(fields, member.key, &Column::name) - fields.begin();
      if (index == fields.size()) continue;
    }
    members[index] = member.value;
    expected = index + 1;
  }
  for (const Column& field : fields) {
    const auto index = static_cast<std::size_t>(&field - fields.data());
    if (given != nullptr && given->has(index) && (!members[index] || given->overrides(index))) {
      write_cell(field, given->cell(index), out);
      continue;
    }
    try {
      convert(field, members[index], out);
    } catch (const ParseError& error) {
      throw ParseError(fmt::format("column {}: {}", field.name, error.what()));
    }
  }
}

// Counts the elements, because simdjson's own size() saturates at 24 bits.
template <class Range>
std::size_t size_of(const Range& range) {
  return static_cast<std::size_t>(std::distance(range.begin(), range.end()));
}

void convert(const Column& column, std::optional<dom::element> value, Writer& out) {
  if (const auto number = value ? marked_number(*value) : std::nullopt) {
    return convert_marked_number(column, *number, out);
  }
  const bool present = value && !value->is_null();
  if (column.nullable) out.write(present);
  if (!present) {
    if (column.nullable) return;
    throw ParseError(fmt::format("it is {}; to allow that, read it as a std::optional",
                                 value ? "null" : "missing"));
  }
  if (column.kind == ColumnKind::kStruct) {
    convert_fields(column, value_as<dom::object>(column, *value), nullptr, out);
  } else if (column.kind == ColumnKind::kList) {
    const auto elements = value_as<dom::array>(column, *value);
    out.write_size(size_of(elements));
    for (const dom::element element : elements) convert(column.children[0], element, out);
  } else if (column.kind == ColumnKind::kMap) {
    const auto members = value_as<dom::object>(column, *value);
    out.write_size(size_of(members));
    for (const dom::key_value_pair member : members) {
      convert_text(column.children[0], member.key, out);
      convert(column.children[1], member.value, out);
    }
  } else if (column.kind == ColumnKind::kBool) {
    out.write(value_as<bool>(column, *value));
  } else if (is_number(column.kind) && !value->is_string()) {
    with_number(column.kind, [&]<class T>(T) { out.write(number_as<T>(column, *value)); });
  } else {
    convert_text(column, value_as<std::string_view>(column, *value), out);
  }
}

class JsonReader final : public RowReader {
 public:
  // The parser needs up to 14 bytes of memory for each byte of a line, so a line may have a
  // sixteenth of the slot's memory.
  JsonReader(const Compute& compute, JsonReadArguments arguments)
      : RowReader(compute, std::move(arguments.query), std::move(arguments.bad_rows)),
        lines_({{split().path, split().start, split().length}, std::move(split().file)},
               compute.task().slot_bytes() / 16),
        needs_digits_(has_decimal(query().row)) {}

 private:
  bool next_row() override {
    do {
      line_.offset = lines_.next_offset();
      if (!lines_.next(line_.text)) return false;
    } while (trimmed(line_.text).empty());
    return true;
  }

  [[nodiscard]] Source source() const override { return line_; }

  void convert_row(Writer& out) override {
    convert_fields(query().row, parse(line_.text), &given(), out);
  }

  dom::object parse(std::string_view line) {
    dom::element value;
    simdjson::error_code error = simdjson::NUMBER_ERROR;
    if (!needs_digits_) error = parser_.parse(line.data(), line.size()).get(value);
    if (error != simdjson::SUCCESS) {
      mark_json_numbers(line, marked_);
      error = parser_.parse(marked_.data(), marked_.size()).get(value);
    }
    if (error == simdjson::SUCCESS && value.is_object()) return value.get_object().value_unsafe();
    throw ParseError(fmt::format("each line must be one JSON object, and {} is not{}", quote(line),
                                 cause_of(error, trimmed(line))));
  }

  static std::string cause_of(simdjson::error_code error, std::string_view line) {
    if (line.starts_with('[') || line == "{") {
      return "; convert an array with jq -c '.[]', and indented objects with jq -c .";
    }
    return error == simdjson::SUCCESS ? "" : fmt::format(": {}", simdjson::error_message(error));
  }

  LineScanner lines_;
  bool needs_digits_;
  Source line_{};
  std::string marked_;
  dom::parser parser_;
};

StreamPtr read_split(const Compute& compute) {
  return read_traced<JsonReader, JsonReadArguments>(compute);
}

}  // namespace

StreamPtr read_json(const Compute& compute) {
  // A file of bad rows must cover a whole split.
  if (!compute.arguments<JsonReadArguments>().bad_rows.empty()) return read_split(compute);
  return read_split_or_sample(compute, &read_split);
}

}  // namespace iskra::detail
