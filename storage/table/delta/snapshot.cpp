#include "storage/table/delta/snapshot.h"

#include <fmt/core.h>
#include <iskra/error.h>
#include <iskra/text.h>

#include <nlohmann/json.hpp>

#include "core/base/quote.h"
#include "storage/table/partition_names.h"

namespace iskra::detail::delta {
namespace {

using Json = nlohmann::json;

// Fills an action's struct, or one of its members, from JSON.
template <class T>
void fill(T& value, const Json& json) {
  if constexpr (IsOptional<T>) {
    if (!json.is_null()) fill(value.emplace(), json);
  } else if constexpr (IsRecord<T>) {
    constexpr auto kNames = column_names<T>();
    const auto& members = json.get_ref<const Json::object_t&>();
    auto name = kNames.begin();
    for_each_part(value, [&](auto& field) {
      if (const auto found = members.find(*name++); found != members.end())
        fill(field, found->second);
    });
  } else if constexpr (IsMap<T>) {
    for (const auto& [key, member] : json.get_ref<const Json::object_t&>())
      fill(value[key], member);
  } else if constexpr (IsContainer<T>) {
    for (const Json& element : json.get_ref<const Json::array_t&>()) {
      fill(value.emplace_back(), element);
    }
  } else {
    json.get_to(value);
  }
}

// The log escapes a path once more than its folders' names do.
std::string decoded_path(const AddFile& file) {
  if (!file.path || file.path->empty()) throw ParseError("a file has no path");
  return percent_decoded(*file.path);
}

[[noreturn]] void throw_feature(const std::string& feature, const std::string& remedy = {}) {
  throw ParseError(fmt::format("it uses the table feature {}, which Iskra cannot read{}",
                               quote(feature), remedy));
}

std::vector<std::string> names_of_fields(const Json& type) {
  std::vector<std::string> names;
  for (const Json& field : type.at("fields")) names.push_back(field.at("name"));
  return names;
}

// Checks the fields inside `column`, whose type in the table's schema is `type`. Whether the types
// fit is left to the files.
void check_fields(const Column& column, const Json& type, std::optional<std::size_t> exempt = {}) {
  if (!type.is_object() || column.children.empty()) return;
  if (column.kind != ColumnKind::kStruct) {
    const auto inner = type.find(column.kind == ColumnKind::kList ? "elementType" : "valueType");
    if (inner != type.end()) check_fields(column.children.back(), *inner);
  } else if (type.contains("fields") && !column.children.front().name.empty()) {
    const std::vector<std::string> names = names_of_fields(type);
    for (std::size_t i = 0; i < column.children.size(); ++i) {
      if (i == exempt) continue;
      const std::optional<std::size_t> index = find_column(names, column.children[i].name);
      if (!index) throw_no_column(names, column.children[i].name);
      check_fields(column.children[i], type["fields"].at(*index).at("type"));
    }
  }
}

std::optional<Column> plain_column(const std::string& type) {
  using Kind = ColumnKind;
  constexpr std::array<std::pair<std::string_view, Kind>, 12> kKinds{
      {{"byte", Kind::kInt64},
       {"short", Kind::kInt64},
       {"integer", Kind::kInt64},
       {"long", Kind::kInt64},
       {"float", Kind::kFloat},
       {"double", Kind::kDouble},
       {"boolean", Kind::kBool},
       {"string", Kind::kString},
       {"binary", Kind::kBytes},
       {"date", Kind::kDate},
       {"timestamp", Kind::kTimestamp},
       {"timestamp_ntz", Kind::kTimestamp}}};
  for (const auto& [name, kind] : kKinds) {
    if (name == type) return Column{kind, true};
  }
  if (!type.starts_with("decimal(") || !type.ends_with(')')) return std::nullopt;
  const std::size_t start = type.find_last_of("(, ") + 1;
  const int scale =
      parse<std::uint8_t>(std::string_view(type).substr(start, type.size() - 1 - start));
  if (scale > kMostDecimalDigits) return std::nullopt;
  return Column{
      .kind = Kind::kDecimal, .nullable = true, .precision = kMostDecimalDigits, .scale = scale};
}

template <class Use>
void with_schema(const std::optional<Metadata>& metadata, const Use& use) try {
  if (!metadata || !metadata->schemaString) throw ParseError("its log has no schema");
  use(Json::parse(*metadata->schemaString));
} catch (const Json::exception& error) {
  throw ParseError(fmt::format("its schema is damaged: {}", error.what()));
}

}  // namespace

void Snapshot::apply(Action action) {
  if (action.add) files_.insert_or_assign(decoded_path(*action.add), *action.add);
  if (action.metaData) metadata_ = std::move(action.metaData);
  if (action.protocol) protocol_ = std::move(action.protocol);
}

// A commit may remove a file and add it again, with another deletion vector, in either order. So
// its removals are applied first.
void Snapshot::apply_commit(std::string_view text) try {
  std::vector<Action> actions;
  for (const std::string_view line : split(text, '\n')) {
    if (line.find_first_not_of(" \t\r") == std::string_view::npos) continue;
    const Json json = Json::parse(line);
    fill(actions.emplace_back(), json);
    std::optional<AddFile> removed;
    if (const auto found = json.find("remove"); found != json.end()) fill(removed, *found);
    if (removed) files_.erase(decoded_path(*removed));
  }
  if (actions.empty()) throw ParseError("it has no action");
  for (Action& action : actions) apply(std::move(action));
} catch (const Json::exception& error) {
  throw ParseError(error.what());
}

void Snapshot::check_is_readable() const {
  constexpr int kLatestReader = 3;
  // The first four concern only types, whose values are converted or refused as in any file. The
  // fifth asks nothing of a reader. The last two matter only once the table makes use of them,
  // which is checked below.
  constexpr std::array<std::string_view, 7> kKnown{
      "timestampNtz",        "typeWidening",  "typeWidening-preview", "variantType",
      "vacuumProtocolCheck", "columnMapping", "deletionVectors"};
  if (!protocol_ || !protocol_->minReaderVersion || !metadata_) {
    throw ParseError("its log has no protocol or no metadata");
  }
  if (*protocol_->minReaderVersion > kLatestReader) {
    throw ParseError(fmt::format("it needs a reader of version {}, and Iskra is of version {}",
                                 *protocol_->minReaderVersion, kLatestReader));
  }
  for (const std::optional<std::string>& feature : protocol_->readerFeatures.value_or(Strings())) {
    if (feature && std::ranges::count(kKnown, *feature) == 0) throw_feature(*feature);
  }
  StringMap settings = metadata_->configuration.value_or(StringMap());
  if (settings["delta.columnMapping.mode"].value_or("none") != "none")
    throw_feature("columnMapping");
  for (const auto& [path, file] : files_) {
    if (!file.deletionVector || !file.deletionVector->storageType) continue;
    throw_feature("deletionVectors", "; REORG TABLE with APPLY (PURGE) rewrites it without them");
  }
}

std::string Snapshot::schema() const {
  std::string text;
  with_schema(metadata_, [&](const Json& schema) { text = schema.dump(); });
  return text;
}

void Snapshot::name_columns(Column& row) const {
  if (!row.children.front().name.empty()) return;
  with_schema(metadata_, [&](const Json& schema) {
    const std::vector<std::string> names = names_of_fields(schema);
    if (names.size() != row.children.size()) throw_other_width(names.size(), row);
    for (std::size_t i = 0; i < names.size(); ++i) row.children[i].name = names[i];
  });
}

std::optional<Column> Snapshot::find_type(const std::string& name) const {
  std::optional<Column> column;
  with_schema(metadata_, [&](const Json& schema) {
    const std::optional<std::size_t> index = find_column(names_of_fields(schema), name);
    if (!index) return;
    const Json& type = schema["fields"].at(*index).at("type");
    if (type.is_string()) column = plain_column(type);
  });
  return column;
}

void Snapshot::check_columns(const TableQuery& query) const {
  with_schema(metadata_,
              [&](const Json& schema) { check_fields(query.row, schema, query.file_name_column); });
}

std::map<std::string, GivenValues> Snapshot::files_for(const TableQuery& query) const {
  std::vector<std::pair<std::string, std::size_t>> partition_columns;
  for (const auto& name : metadata_.value_or(Metadata()).partitionColumns.value_or(Strings())) {
    const std::optional<std::size_t> column = name ? query.find(*name) : std::nullopt;
    if (name && column) partition_columns.emplace_back(*name, *column);
  }
  std::map<std::string, GivenValues> wanted;
  for (const auto& [path, file] : files_) {
    StringMap texts = file.partitionValues.value_or(StringMap());
    GivenValues values;
    for (const auto& [name, column] : partition_columns) {
      // By Delta's protocol, an empty string is a null in a partition's value of any type.
      values.push_back({column, texts[name] == "" ? std::nullopt : texts[name]});
    }
    const auto may_pass = [&](const GivenValue& given) {
      return query.may_pass(given.column, given.text);
    };
    if (std::ranges::all_of(values, may_pass)) wanted.emplace(path, std::move(values));
  }
  return wanted;
}

}  // namespace iskra::detail::delta
