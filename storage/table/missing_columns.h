// The files of a table may lack an optional column, as those do that are older than the column. But
// a column that no file has is a mistake in its name, and reading nulls would hide that.
#pragma once

#include <functional>

#include "storage/table/listing.h"

namespace iskra::detail {

// Those of a query's columns that one file has. It may throw Error.
using ColumnsOfFile = std::function<ColumnPaths(const FileInfo& file, const GivenValues& given)>;

// Returns the query's columns that no file of the table has, and no folder gives. `listing` is the
// table's, from `paths`. It looks at as few files as it can, from the last one back, and at those
// that `where` has skipped only after all others. The driver calls it.
ColumnPaths columns_in_no_file(const TableQuery& query, const std::string& paths,
                               const Listing& listing, const ColumnsOfFile& columns_of);

}  // namespace iskra::detail
