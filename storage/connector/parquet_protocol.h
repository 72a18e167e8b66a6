// What the engine and the connector tell each other about Parquet; see protocol.h for the messages.
//
// A row group crosses as batches of columns, in memory that the two processes share. That has two
// windows of one batch each, so the connector decodes one batch while the task works on the one
// before. A batch that fits no window, since a single row is that large, comes through the socket.
#pragma once

#include "storage/table/query.h"

namespace iskra::detail {

inline constexpr std::size_t kWindows = 2;
inline constexpr std::size_t kWindowBytes = std::size_t{512} << 10;

// A file, and what the engine wants of it. The connector asks for the file's bytes with kWant.
struct ParquetRequest {
  enum class Need : std::uint8_t {
    kNotRead,
    kIfPresent,
    kRequired,
    // These two are for a column that only `where` names, if the file has it.
    kCompared,  // Its values must keep their order, so a number does not become text.
    kOnlyNulls  // It may have any type, and arrives as empty strings and nulls.
  };

  std::int64_t size = 0;
  std::string identity;  // Files with the same identity have the same bytes.
  Column row;
  std::vector<Need> needs;  // For each column of the row.
};
ISKRA_RECORD(ParquetRequest, size, identity, row, needs)

struct RowGroupSummary {
  std::int64_t start = 0;  // Where it lies in the file. Its start identifies it in a split.
  std::int64_t length = 0;
  std::vector<Statistics> statistics;  // For each of the columns that were asked about.
};
ISKRA_RECORD(RowGroupSummary, start, length, statistics)

// For each int64 field that reads a timestamp: the field's name, and the timestamp's unit.
using TimeUnitOf = std::pair<std::string, std::string>;

struct ParquetSummary {
  std::vector<RowGroupSummary> groups;  // Those that have rows.
  std::vector<std::string> names;       // Of all of the file's columns.
  ColumnPaths present;                  // Those of the row's columns that the file has.
  std::vector<TimeUnitOf> time_units;
};
ISKRA_RECORD(ParquetSummary, groups, names, present, time_units)

// How one column of a row group arrives.
struct ColumnSupply {
  enum class Form : std::uint8_t {
    kAbsent,  // The file lacks the column, or it was not to be read.
    kValues,
    kIndexes  // Into the dictionary below.
  };

  Form form = Form::kAbsent;
  std::vector<std::uint32_t> dictionary_offsets{};
  std::string dictionary{};
};
ISKRA_RECORD(ColumnSupply, form, dictionary_offsets, dictionary)

// Where the arrays of one column lie in a batch's bytes. ColumnView says what they hold.
struct ColumnPlace {
  std::size_t values = 0;  // Or the indexes.
  std::optional<std::size_t> offsets{};
  std::optional<std::size_t> validity{};
};
ISKRA_RECORD(ColumnPlace, values, offsets, validity)

struct BatchLayout {
  std::uint32_t rows = 0;
  std::size_t longest_row = 0;
  std::optional<std::size_t> window;  // Without one, the bytes follow as kData.
  std::vector<ColumnPlace> columns;   // One for each column that is not absent.
};
ISKRA_RECORD(BatchLayout, rows, longest_row, window, columns)

inline constexpr std::uint32_t kMostBatchRows = 16'384;

}  // namespace iskra::detail
