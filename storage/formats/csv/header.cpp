#include "storage/formats/csv/header.h"

#include <fmt/core.h>
#include <iskra/error.h>

#include "core/base/quote.h"

namespace iskra::detail {
namespace {

constexpr std::size_t kAbsent = CsvLayout::kAbsent;

bool next_filled_row(CsvRows& rows) {
  while (rows.next(std::numeric_limits<std::int64_t>::max())) {
    if (!rows.is_blank()) return true;
  }
  return false;
}

bool has_space_after_each_separator(const CsvRows& rows) {
  return rows.fields().size() > 1 &&
         std::ranges::all_of(rows.fields().subspan(1), [](const CsvField& field) {
           return !field.quoted && field.raw.starts_with(' ');
         });
}

// Moves to the header, and takes the file's spacing from it. Returns false if the file has no rows.
bool find_header(CsvRows& rows) {
  if (!next_filled_row(rows)) return false;
  if (!rows.dialect().skip_initial_space && has_space_after_each_separator(rows)) {
    rows.rewind_and_skip_initial_space();
    next_filled_row(rows);
  }
  if (!rows.problem().empty()) rows.fail(rows.problem());
  return true;
}

std::vector<std::string> names_in(CsvRows& rows) {
  std::vector<std::string> names;
  for (const CsvField& field : rows.fields()) names.emplace_back(rows.text(field));
  return names;
}

// Without names to go by, the file has the columns in their order, but for those that it is given.
CsvLayout by_position(const TableQuery& query, const GivenColumns& given, std::size_t found_width) {
  const std::size_t columns = query.row.children.size();
  const auto layout_without = [&](auto is_left_out) {
    CsvLayout layout;
    for (std::size_t i = 0; i < columns; ++i) {
      const bool is_absent = i >= query.fields || i == query.file_name_column || is_left_out(i);
      layout.places.push_back(is_absent ? kAbsent : layout.width++);
    }
    return layout;
  };
  CsvLayout whole = layout_without([](std::size_t) { return false; });
  if (whole.width == found_width) return whole;
  return layout_without([&](std::size_t i) { return given.has(i); });
}

CsvLayout match_header(CsvRows& rows, const CsvReadArguments& arguments,
                       const GivenColumns& given) {
  const std::vector<Column>& columns = arguments.query.row.children;
  const std::vector<std::string> names = names_in(rows);
  if (!arguments.query.has_names()) {
    if (names.size() != columns.size() || names.back().empty()) {
      throw ParseError(fmt::format("the header does not name {} columns", columns.size()));
    }
    return by_position(arguments.query, given, names.size());
  }
  CsvLayout layout{{}, names.size()};
  std::optional<std::size_t> first_lacking;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const std::optional<std::size_t> place = find_column(names, columns[i].name);
    layout.places.push_back(place.value_or(kAbsent));
    if (place || given.has(i)) continue;
    if (!arguments.may_lack[i]) throw_no_column(names, columns[i].name);
    if (!first_lacking) first_lacking = i;
  }
  // A row that names no column at all is a title or data, and no header of an older file.
  if (first_lacking && std::ranges::count(layout.places, kAbsent) == std::ssize(columns)) {
    throw_no_column(names, columns[*first_lacking].name);
  }
  return layout;
}

// Whether one of the next rows would do as the header. It only chooses the advice in an error.
bool has_header_below(CsvRows& rows, const CsvReadArguments& arguments, const GivenColumns& given) {
  constexpr int kLongestTitle = 20;
  for (int row = 0; row < kLongestTitle; ++row) {
    try {
      if (!next_filled_row(rows)) break;
      match_header(rows, arguments, given);
      return true;
    } catch (const ParseError&) {
      // That row is no header either.
    }
  }
  return false;
}

// The advice for the current row, which does not do as the header. It moves on to later rows.
std::string header_remedy(CsvRows& rows, const CsvReadArguments& arguments,
                          const GivenColumns& given) {
  const std::vector<std::string> names = names_in(rows);
  std::string separator = other_separator(rows);
  if (has_header_below(rows, arguments, given)) {
    return "; if a title stands above the header, set skip_lines";
  }
  if (!separator.empty()) return separator;
  if (!arguments.query.has_names()) {
    return "; choose the tuple's columns with the option columns, or read into a struct";
  }
  const auto is_named = [&](const Column& column) {
    return std::ranges::any_of(names, [&](const std::string& name) {
      return find_column({name}, column.name).has_value();
    });
  };
  const std::vector<Column>& columns = arguments.query.row.children;
  if (std::ranges::all_of(columns, is_named)) return "; rename all but one of them in the file";
  std::string remedy =
      "; give the field the name of one of these, or name the columns to read with the option "
      "columns";
  if (std::ranges::any_of(columns, is_named)) return remedy;
  return remedy + ". If the file has no header, set header to false";
}

CsvLayout layout_by_header(CsvRows& rows, const CsvReadArguments& arguments,
                           const GivenColumns& given) {
  if (!find_header(rows)) return {};
  const std::int64_t offset = rows.offset();
  try {
    return match_header(rows, arguments, given);
  } catch (const ParseError& error) {
    throw_bad_row(rows.path(), offset, error.what() + header_remedy(rows, arguments, given));
  }
}

// Only a header tells a space after each separator from strings that start with one. So where the
// first rows all have such spaces, and a string would keep one, the user must say which it is.
CsvLayout layout_by_first_rows(CsvRows& rows, const TableQuery& query, const GivenColumns& given) {
  constexpr int kSampledRows = 8;
  if (!next_filled_row(rows)) return {};
  const std::int64_t offset = rows.offset();
  CsvLayout layout = by_position(query, given, rows.fields().size());
  bool is_ambiguous = false;
  for (std::size_t i = 0; i < query.fields && !rows.dialect().skip_initial_space; ++i) {
    is_ambiguous |= query.row.children[i].kind == ColumnKind::kString && layout.places[i] != 0 &&
                    layout.places[i] != kAbsent;
  }
  for (int sampled = 1; is_ambiguous; ++sampled) {
    is_ambiguous = has_space_after_each_separator(rows);
    if (is_ambiguous && (sampled == kSampledRows || !next_filled_row(rows))) {
      throw_bad_row(rows.path(), offset,
                    "each separator is followed by a space; set skip_initial_space to true to drop "
                    "those spaces, or to false to keep them in strings");
    }
  }
  rows.rewind();
  return layout;
}

}  // namespace

CsvLayout read_csv_layout(CsvRows& rows, const CsvReadArguments& arguments,
                          const GivenColumns& given) {
  CsvLayout layout = arguments.dialect.header ? layout_by_header(rows, arguments, given)
                                              : layout_by_first_rows(rows, arguments.query, given);
  // A file of blank lines has shown no layout, and may still hold the nulls of a single column.
  if (layout.places.empty()) {
    if (!arguments.dialect.header) rows.rewind();
    layout = by_position(arguments.query, given, 0);
  }
  for (std::size_t i = 0; i < layout.places.size(); ++i) {
    if (given.overrides(i)) layout.places[i] = kAbsent;
  }
  return layout;
}

ColumnPaths columns_in_csv_header(const FileInfo& file, const CsvReadArguments& arguments) {
  constexpr std::size_t kLongestHeader = std::size_t{16} << 20;
  ColumnPaths found;
  if (file.size == 0) return found;
  try {
    const OpenSplit split = text_of({{file.path, 0, 0}, open_file(file.path)});
    CsvRows rows(split, arguments.dialect, kLongestHeader);
    if (!find_header(rows)) return found;
    const std::vector<std::string> names = names_in(rows);
    for (const Column& column : arguments.query.row.children) {
      if (find_column(names, column.name)) found.insert(column.name);
    }
  } catch (const ParseError&) {
    add_column_paths(arguments.query.row, "", found);
  }
  return found;
}

std::string other_separator(const CsvRows& rows) {
  for (const char other : {';', '\t', '|', ','}) {
    const CsvField& first = rows.fields().front();
    if (other == rows.dialect().separator || first.raw.find(other) == std::string::npos) continue;
    return fmt::format("; if the file is separated by {}, set separator", quote({&other, 1}));
  }
  return {};
}

}  // namespace iskra::detail
