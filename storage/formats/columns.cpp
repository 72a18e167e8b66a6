// The names of column types and of fields, and how a field finds its column in a file.
#include "storage/formats/columns.h"

#include <fmt/format.h>
#include <iskra/error.h>

#include "core/base/quote.h"
#include "core/base/strings.h"
#include "storage/formats/trim.h"

namespace iskra::detail {

// These names are part of a stored format: an object file describes its records' type with them.
const char* kind_name(ColumnKind kind) {
  constexpr std::array kNames{"int8",    "int16",  "int32",     "int64",  "uint8",   "uint16",
                              "uint32",  "uint64", "float",     "double", "bool",    "string",
                              "bytes",   "date",   "timestamp", "time",   "decimal", "uuid",
                              "nothing", "list",   "map",       "struct"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::string field_name(const Column& parent, std::size_t index) {
  const std::string& name = parent.children[index].name;
  return name.empty() ? fmt::format("_{}", index + 1) : name;
}

std::string child_column_path(const std::string& path, const Column& parent, std::size_t index) {
  return (path.empty() ? "" : path + ".") + field_name(parent, index);
}

void add_column_paths(const Column& column, const std::string& path, ColumnPaths& paths) {
  if (!path.empty()) paths.insert(path);
  for (std::size_t i = 0; i < column.children.size(); ++i) {
    add_column_paths(column.children[i], child_column_path(path, column, i), paths);
  }
}

std::optional<std::size_t> find_column(const std::vector<std::string>& names,
                                       const std::string& wanted) {
  for (const bool exactly : {true, false}) {
    const auto same = [&](const std::string& name) {
      return exactly ? name == wanted : lower_case(trimmed(name)) == lower_case(wanted);
    };
    const auto count = std::ranges::count_if(names, same);
    if (count == 1) return std::ranges::find_if(names, same) - names.begin();
    if (count > 1) throw ParseError(fmt::format("{} columns are named {}", count, quote(wanted)));
  }
  return std::nullopt;
}

void throw_other_width(std::size_t columns, const Column& tuple) {
  throw ParseError(fmt::format(
      "there are {} columns for a tuple of {}; choose them with the option columns, or read into a "
      "struct",
      columns, tuple.children.size()));
}

void throw_no_column(const std::vector<std::string>& names, const std::string& wanted) {
  throw ParseError(fmt::format("there is no column {} among {}", quote(wanted),
                               quote(fmt::format("{}", fmt::join(names, ", ")))));
}

}  // namespace iskra::detail
