// The operators that read and write text, CSV and JSON by Spark's rules; see options.h.
#pragma once

#include <iskra/accumulator.h>
#include <iskra/detail/storage/operators.h>

#include "storage/formats/spark/options.h"
#include "storage/table/query.h"

namespace iskra::detail::spark {

// The arguments of the three readers.
struct ReadArguments {
  TableQuery query;
  std::size_t file_columns = 0;  // The query's other columns, which come last, are the folders'.
  Options options;
  AccumulatorId malformed{};  // Its cell is from make_malformed_rows.
};
ISKRA_RECORD(ReadArguments, query, file_columns, options, malformed)

StreamPtr read_text(const Compute& compute);
StreamPtr read_csv(const Compute& compute);
StreamPtr read_json(const Compute& compute);

// The value of the accumulator that counts the rows which did not fit their schema.
struct MalformedRows {
  std::int64_t count = 0;
  std::string example;  // The file and the cause of one.
};
ISKRA_RECORD(MalformedRows, count, example)
std::unique_ptr<AccumulatorCell> make_malformed_rows();

// These sources take Options as their arguments, and give one frame, which is an encoded Column
// with the types in their split; see inferred_types.h.
//
// The Column of CSV has a child for each position. If the split starts a file, the children that
// its first row has are named by that row's fields, each after a mark that keeps it from being
// empty.
inline constexpr char kFirstRowMark = '=';
StreamPtr infer_csv(const Compute& compute);
StreamPtr infer_json(const Compute& compute);

// The arguments of the three writers.
struct WriteArguments {
  Column row;
  Options options;
};
ISKRA_RECORD(WriteArguments, row, options)

void write_text(PartToWrite part);
void write_csv(PartToWrite part);
void write_json(PartToWrite part);

}  // namespace iskra::detail::spark
