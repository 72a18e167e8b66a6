// The head of a CSV file: how its fields are spaced, and which of them are a query's columns.
#pragma once

#include "storage/formats/csv/rows.h"
#include "storage/table/query.h"

namespace iskra::detail {

// The arguments of the operator that reads CSV.
struct CsvReadArguments {
  TableQuery query;
  CsvDialect dialect;
  // For each column of the query, whether a header may lack it: it is optional, and another file of
  // the table has it.
  std::vector<bool> may_lack{};
  std::string bad_rows{};
};
ISKRA_RECORD(CsvReadArguments, query, dialect, may_lack, bad_rows)

struct CsvLayout {
  static constexpr std::size_t kAbsent = SIZE_MAX;

  std::vector<std::size_t> places;  // For each column of the query, its index among a row's fields.
  std::size_t width = 0;            // How many fields each row must have.
};

// Reads the head of a file, and leaves `rows` before its first row of data. Throws ParseError,
// with the file's name and advice, if a column is missing or if the spacing is ambiguous.
CsvLayout read_csv_layout(CsvRows& rows, const CsvReadArguments& arguments,
                          const GivenColumns& given);

// The query's columns that a file's header names, for the driver. A header that cannot be read
// counts as naming all of them, and is left for a task to report.
ColumnPaths columns_in_csv_header(const FileInfo& file, const CsvReadArguments& arguments);

// Advice to append to an error, if the current row seems to have another separator.
std::string other_separator(const CsvRows& rows);

}  // namespace iskra::detail
