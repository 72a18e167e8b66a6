// Reads a split of a JSON file by Spark's rules, for its rows or for its columns' types. A record
// is an object, or an array of objects, each of which is a row.
#include <boost/container/small_vector.hpp>
#include <unordered_map>

#include "core/base/log.h"
#include "core/base/quote.h"
#include "core/base/strings.h"
#include "storage/formats/spark/inferred_types.h"
#include "storage/formats/spark/json_tape.h"
#include "storage/formats/spark/reader.h"
#include "storage/formats/spark/values.h"
#include "storage/formats/trim.h"

namespace iskra::detail::spark {
namespace {

using Json = JsonTape::Kind;
using Value = JsonTape::Value;

constexpr const char* kNoObject =
    "this is no JSON object; for a file whose objects have several "
    "lines, set the option multiLine";

std::vector<const Value*> elements_of(const Value& array) {
  std::vector<const Value*> elements;
  for (const Value* at = &array + 1; at != array.next(); at = at->next()) elements.push_back(at);
  return elements;
}

template <class Use>
void for_each_member(const Value& object, const Use& use) {
  for (const Value* name = &object + 1; name != object.next(); name = name[1].next())
    use(*name, name[1]);
}

// The records of a split that are not blank, each as the objects of its rows.
class JsonRecords {
 public:
  JsonRecords(const Compute& compute, const Options& options)
      : lines(compute, options), tape(options), is_multi_line_(options.flag("multiline")) {}

  bool next() {
    do {
      if (!lines.next(text)) return false;
    } while (text.find_first_not_of(" \t\r\n") == std::string_view::npos);
    const Value* const root = tape.parse(text);
    objects.assign(1, root);
    if (is_multi_line_ && root != nullptr && root->kind != Json::kString) warn_of_more(*root);
    if (root != nullptr && root->kind == Json::kArray) objects = elements_of(*root);
    is_malformed = !std::ranges::all_of(objects, [](const Value* value) {
      return value != nullptr && value->kind == Json::kObject;
    });
    return true;
  }

  TextRecords lines;
  JsonTape tape;
  std::string_view text;
  std::vector<const Value*> objects;
  bool is_malformed = false;

 private:
  void warn_of_more(const Value& root) const {
    const auto end = static_cast<std::size_t>(root.text.end() - text.begin());
    if (text.find_first_not_of(" \t\r\n", end) == std::string_view::npos) return;
    log(LogLevel::kWarn,
        "{} goes on after its first JSON value, which is all that multiLine reads; for a file with "
        "an object on each line, leave that option out",
        lines.path());
  }

  bool is_multi_line_;
};

class JsonReader final : public TextRecordReader {
 public:
  JsonReader(const Compute& compute, const ReadArguments& arguments)
      : records_(compute, arguments.options),
        rows_(compute, arguments, records_.lines.path()),
        parser_(arguments.options) {}

  // With multiLine all rows come from one value, and their own places in it are not kept.
  [[nodiscard]] std::optional<std::int64_t> record_offset() const override {
    if (rows_.options().flag("multiline")) return std::nullopt;
    return records_.lines.offset();
  }

 private:
  bool read_record(Writer& out) override {
    // The rows of one record may fill many frames, so each call gives only one.
    do {
      while (next_object_ == records_.objects.size()) {
        if (!records_.next()) return false;
        next_object_ = 0;
      }
    } while (!write_row(out));
    return true;
  }

  // Returns false if the next object is malformed, and is dropped.
  bool write_row(Writer& out) {
    cause_.clear();
    if (records_.is_malformed) {
      next_object_ = records_.objects.size();
      cause_ = kNoObject;
      for (const Column& column : rows_.file_row().children) write_cell(column, {}, rows_.cells());
    } else {
      convert_fields(rows_.file_row(), *records_.objects[next_object_++], rows_.cells());
    }
    if (!cause_.empty())
      return rows_.finish_malformed(records_.text, records_.lines.offset(), cause_, out);
    rows_.finish(out);
    return true;
  }

  // A field that does not fit becomes a null, and leaves the others as they are.
  void convert_fields(const Column& column, const Value& object, Writer& out) {
    const std::vector<Column>& fields = column.children;
    boost::container::small_vector<const Value*, 32> members(fields.size());
    std::size_t expected = 0;  // Members often come in the order of the fields.
    for_each_member(object, [&](const Value& name, const Value& value) {
      const std::size_t index = index_of(column, records_.tape.content(name), expected);
      if (index == fields.size()) return;
      members[index] = &value;
      expected = index + 1;
    });
    for (std::size_t i = 0; i < fields.size(); ++i) {
      const std::size_t start = out.size();
      if (members[i] != nullptr && convert(fields[i], *members[i], out)) continue;
      out.truncate(start);
      out.write(false);
      if (members[i] == nullptr || !cause_.empty()) continue;
      cause_ = fmt::format("column {}: {} is no {}", fields[i].name, quote(members[i]->text),
                           kind_name(fields[i].kind));
    }
  }

  std::size_t index_of(const Column& column, std::string_view name, std::size_t expected) {
    const std::vector<Column>& fields = column.children;
    if (expected < fields.size() && fields[expected].name == name) return expected;
    auto& indexes = indexes_[&column];
    for (std::size_t i = indexes.empty() ? 0 : fields.size(); i < fields.size(); ++i)
      indexes[fields[i].name] = i;
    const auto found = indexes.find(name);
    return found == indexes.end() ? fields.size() : found->second;
  }

  // Appends a cell. If that fails, it returns false and the caller drops what was appended.
  bool convert(const Column& column, const Value& value, Writer& out) {
    out.write(value.kind != Json::kNull);
    if (value.kind == Json::kNull) return true;
    if (column.kind == ColumnKind::kString) {
      out.write(records_.tape.content(value));
      return true;
    }
    if (!is_nested(column.kind)) return convert_scalar(column, value, out);
    if (value.kind != (column.kind == ColumnKind::kList ? Json::kArray : Json::kObject))
      return false;
    if (column.kind == ColumnKind::kStruct) {
      convert_fields(column, value, out);
      return true;
    }
    // The keys of a map are strings, which cannot be null.
    const std::vector<const Value*> parts = elements_of(value);
    const std::size_t stride = column.children.size();
    out.write_size(parts.size() / stride);
    for (std::size_t at = stride - 1; at < parts.size(); at += stride) {
      if (column.kind == ColumnKind::kMap) out.write(records_.tape.content(*parts[at - 1]));
      if (!convert(column.children.back(), *parts[at], out)) return false;
    }
    return true;
  }

  bool convert_scalar(const Column& column, const Value& value, Writer& out) {
    constexpr std::int64_t kMicrosPerSecond = 1'000'000;
    const std::string_view text = records_.tape.content(value);
    const bool is_string = value.kind == Json::kString;
    const bool is_any_number = value.kind == Json::kInteger || value.kind == Json::kReal;
    switch (column.kind) {
      case ColumnKind::kBytes: {
        const std::optional<std::string> bytes = is_string ? from_base64(text) : std::nullopt;
        if (bytes) out.write(*bytes);
        return bytes.has_value();
      }
      case ColumnKind::kFloat:
      case ColumnKind::kDouble:
        if (text == "+INF" || text == "-INF")
          return parser_.parse(column, text[0] == '+' ? "Infinity" : "-Infinity", out);
        return (is_any_number || text == "NaN" || text.ends_with("Infinity")) &&
               parser_.parse(column, text, out);
      case ColumnKind::kTimestamp:
        if (value.kind == Json::kInteger && !column.is_local) {
          std::int64_t micros = 0;
          const std::optional<std::int64_t> seconds = parse_long(text);
          if (!seconds || __builtin_mul_overflow(*seconds, kMicrosPerSecond, &micros)) return false;
          out.write(micros);
          return true;
        }
        [[fallthrough]];
        // clang-format off
      case ColumnKind::kDate: return is_string && parser_.parse(column, text, out);
      case ColumnKind::kDecimal: return (is_string || is_any_number) && parser_.parse(column, text, out);
      default: return !is_string && parser_.parse(column, text, out);
        // clang-format on
    }
  }

  JsonRecords records_;
  RowAssembler rows_;
  ValueParser parser_;
  std::size_t next_object_ = 0;
  std::string cause_;  // Why the current row is malformed, if it is.
  std::unordered_map<const Column*, std::unordered_map<std::string_view, std::size_t>> indexes_;
};

class JsonTypes {
 public:
  JsonTypes(JsonTape& tape, const Options& options)
      : tape_(tape), has_only_strings_(options.flag("primitivesasstring")) {}

  void add(const Value& value, Column& known) {
    widen(known, type_of(value));
    if (value.kind == Json::kObject && known.kind == ColumnKind::kStruct) {
      for_each_member(value, [&](const Value& name, const Value& member) {
        add(member, child_named(known, tape_.content(name)));
      });
    } else if (value.kind == Json::kArray && known.kind == ColumnKind::kList) {
      Column& element = child_named(known, "");
      for (const Value* each : elements_of(value)) add(*each, element);
    }
  }

 private:
  // Without its children.
  [[nodiscard]] Column type_of(const Value& value) const {
    if (value.kind == Json::kObject) return {ColumnKind::kStruct};
    if (value.kind == Json::kArray) return {ColumnKind::kList};
    if (value.kind == Json::kNull || value.text.empty()) return {};
    if (value.kind == Json::kString || has_only_strings_) return {ColumnKind::kString};
    if (value.kind == Json::kBool) return {ColumnKind::kBool};
    if (value.kind == Json::kInteger && parse_long(value.text)) return {ColumnKind::kInt64};
    const std::size_t digits = value.text.size() - (value.text.starts_with('-') ? 1 : 0);
    if (value.kind == Json::kReal || digits > kMostDecimalDigits) return {ColumnKind::kDouble};
    return {.kind = ColumnKind::kDecimal, .precision = static_cast<int>(digits)};
  }

  JsonTape& tape_;
  bool has_only_strings_;
};

}  // namespace

StreamPtr read_json(const Compute& compute) {
  return read_traced<JsonReader, ReadArguments>(compute);
}

StreamPtr infer_json(const Compute& compute) {
  const auto options = compute.arguments<Options>();
  const std::string mode = options.text("mode", "permissive");
  JsonRecords records(compute, options);
  JsonTypes types(records.tape, options);
  Column row{ColumnKind::kStruct};
  while (records.next()) {
    if (!records.is_malformed) {
      for (const Value* object : records.objects) types.add(*object, row);
    } else if (mode == "failfast") {
      throw_bad_row(records.lines.path(), records.lines.offset(), kNoObject);
    } else if (mode == "permissive") {
      widen(child_named(row, options.text("columnnameofcorruptrecord")), {ColumnKind::kString});
    }
  }
  return stream_of(row);
}

}  // namespace iskra::detail::spark
