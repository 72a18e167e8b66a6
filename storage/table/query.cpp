#include "storage/table/query.h"

#include <fmt/core.h>
#include <iskra/error.h>

#include "core/base/quote.h"
#include "core/base/strings.h"
#include "storage/fs/file_system.h"
#include "storage/table/partition_names.h"

namespace iskra::detail {
namespace {

// Adds the column that `where` calls `name`, which is no field of the record.
std::size_t add_tested_column(Column& row, const std::string& name,
                              const std::vector<Condition>& where,
                              const TableQuery::FindType& find_type) {
  ColumnPaths inside_fields;
  add_column_paths(row, "", inside_fields);
  if (inside_fields.contains(name)) {
    throw ParseError(
        fmt::format("where cannot test {}, which lies inside another column; use filter", name));
  }
  std::vector<Literal> literals;
  for (const Condition& condition : where) {
    if (lower_case(condition.column) != lower_case(name)) continue;
    literals.insert(literals.end(), condition.values.begin(), condition.values.end());
  }
  const std::optional<Column> known = find_type ? find_type(name) : std::nullopt;
  row.children.emplace_back(known.value_or(column_for_literals(literals))).name = name;
  return row.children.size() - 1;
}

}  // namespace

TableQuery TableQuery::of(Column row, const std::vector<Condition>& where,
                          const std::string& file_name_column, const FindType& find_type) {
  TableQuery query{std::move(row)};
  std::vector<Column>& columns = query.row.children;
  query.fields = columns.size();
  if (!query.has_names() && (!where.empty() || !file_name_column.empty())) {
    throw ParseError(
        "where and file_name_column need columns with names; set the option columns, or read into "
        "a struct");
  }
  if (!file_name_column.empty()) {
    query.file_name_column = query.find(file_name_column);
    if (!query.file_name_column || columns[*query.file_name_column].kind != ColumnKind::kString) {
      throw ParseError(fmt::format("file_name_column is {}, and the row has no such std::string",
                                   quote(file_name_column)));
    }
  }
  for (const Condition& condition : where) {
    if (condition.column.empty()) throw ParseError("where names a column without a name");
    const std::optional<std::size_t> known = query.find(condition.column);
    const std::size_t index =
        known ? *known : add_tested_column(query.row, condition.column, where, find_type);
    try {
      query.where.push_back(Predicate::of(condition, columns[index], index));
    } catch (const ParseError& error) {
      throw ParseError(fmt::format("where, column {}: {}", condition.column, error.what()));
    }
  }
  return query;
}

std::optional<std::size_t> TableQuery::find(const std::string& name) const {
  const std::vector<Column>& columns = row.children;
  auto found = std::ranges::find(columns, name, &Column::name);
  if (found == columns.end()) {
    found = std::ranges::find(columns, lower_case(name),
                              [](const Column& column) { return lower_case(column.name); });
  }
  if (found == columns.end()) return std::nullopt;
  return found - columns.begin();
}

bool TableQuery::may_pass(std::size_t column, const std::optional<std::string>& text) const {
  if (column == file_name_column) return true;
  try {
    return std::ranges::all_of(where, [&](const Predicate& predicate) {
      return predicate.column != column ||
             predicate.passes(partition_value(row.children[column], text));
    });
  } catch (const ParseError&) {
    return true;  // Whoever needs the value reports this, with the file's name.
  }
}

bool TableQuery::may_have_rows(std::string_view folder_name) const {
  if (where.empty()) return true;
  const std::optional<PartitionName> name = parse_partition_name(folder_name);
  const std::optional<std::size_t> column = name ? find(name->column) : std::nullopt;
  return !column || may_pass(*column, name->text);
}

GivenValues TableQuery::values_in_path(std::string_view path, std::string_view root,
                                       std::string_view named) const {
  GivenValues values;
  for (std::size_t start = 0, end = 0; (end = path.find('/', start)) != std::string_view::npos;
       start = end + 1) {
    const std::string_view folder = path.substr(start, end - start);
    if (folder == "..") values.clear();  // The folders before it need not lie above the file.
    std::optional<PartitionName> name = parse_partition_name(folder);
    const std::optional<std::size_t> column = name ? find(name->column) : std::nullopt;
    if (!column || column == file_name_column) continue;
    const bool is_tested = std::ranges::count(where, *column, &Predicate::column) != 0;
    GivenValue value{*column, std::move(name->text),
                     end > named.size() || (end > root.size() && is_tested)};
    const auto outer = std::ranges::find(values, *column, &GivenValue::column);
    if (outer == values.end()) {
      values.push_back(std::move(value));
    } else if (!outer->overrides_file) {
      *outer = std::move(value);
    } else if (outer->text != value.text) {
      throw IoError(fmt::format("the folders of {} give column {} two values", path, name->column));
    }
  }
  return values;
}

GivenColumns::GivenColumns(const TableQuery& query, const std::string& path,
                           const GivenValues& values)
    : query_(query), path_(path), states_(query.row.children.size()) {
  for (const GivenValue& value : values) states_.at(value.column).value = value;
  if (const std::optional<std::size_t> column = query.file_name_column) {
    states_[*column].value = {*column, file_system_for(path).uri(path)};
  }
}

Cell GivenColumns::cell(std::size_t column) {
  State& state = states_[column];
  if (!state.value || state.is_converted) return state.cell;
  const Column& type = query_.row.children[column];
  try {
    state.cell = partition_value(type, state.value->text);
    if (!state.cell && !type.nullable) throw ParseError("it is null; read it into a std::optional");
  } catch (const ParseError& error) {
    throw IoError(fmt::format("the partition of {} does not fit column {}: {}", path_, type.name,
                              error.what()));
  }
  state.is_converted = true;
  return state.cell;
}

}  // namespace iskra::detail
