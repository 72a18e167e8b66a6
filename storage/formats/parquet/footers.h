// Reads the footers of a table's Parquet files, on the driver, to check their columns and to cut
// them into splits.
#pragma once

#include "storage/connector/parquet_protocol.h"
#include "storage/table/listing.h"

namespace iskra::detail {

// Throws IoError if the file is not Parquet, or if its columns cannot be read as the query's. The
// summary has statistics for each predicate of the query.
ParquetSummary read_footer(const std::string& path, const TableQuery& query,
                           const GivenValues& given);

// The columns of a file, with the types that Spark gives them; see spark_columns.h in the
// connector. Throws IoError if the file is not Parquet.
Column read_parquet_schema(const std::string& path);

// A split for each row group in which a row may pass the query's `where`. Throws IoError as
// read_footer does.
//
// Unless `paths` is empty, it is the user's path from which the files were listed, and then a
// column that no file has is an error too.
std::vector<FileSplit> row_group_splits(const Listing& listing, const TableQuery& query,
                                        const std::string& paths);

}  // namespace iskra::detail
