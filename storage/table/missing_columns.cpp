#include "storage/table/missing_columns.h"

#include <iskra/error.h>

#include "storage/fs/parallel.h"

namespace iskra::detail {
namespace {

// Removes from `missing` what the listing's files have. The files are taken in growing runs, since
// the first one mostly settles it, and a misspelt name has all of them looked at.
void remove_present(const TableQuery& query, const Listing& listing,
                    const ColumnsOfFile& columns_of, ColumnPaths& missing) {
  for (const GivenValues& given : listing.given) {
    for (const GivenValue& value : given) missing.erase(field_name(query.row, value.column));
  }
  for (std::size_t end = listing.files.size(), run = 1; end > 0 && !missing.empty(); run *= 4) {
    std::vector<ColumnPaths> found(std::min(run, end));
    end -= found.size();
    in_parallel(found.size(), [&](std::size_t index) {
      found[index] = columns_of(listing.files[end + index], listing.given[end + index]);
    });
    for (const ColumnPaths& present : found) {
      for (const std::string& path : present) missing.erase(path);
    }
  }
}

}  // namespace

ColumnPaths columns_in_no_file(const TableQuery& query, const std::string& paths,
                               const Listing& listing, const ColumnsOfFile& columns_of) {
  if (listing.files.empty()) return {};
  ColumnPaths missing;
  add_column_paths(query.row, "", missing);
  if (query.file_name_column) missing.erase(field_name(query.row, *query.file_name_column));
  remove_present(query, listing, columns_of, missing);
  if (missing.empty() || !listing.has_skipped_folders) return missing;

  TableQuery unfiltered = query;
  unfiltered.where.clear();
  // Whatever is wrong with a file that the job does not read is no reason to fail.
  const auto if_readable = [&](const FileInfo& file, const GivenValues& given) {
    try {
      return columns_of(file, given);
    } catch (const IoError&) {
      return ColumnPaths();
    }
  };
  try {
    remove_present(query, list_table(paths, unfiltered), if_readable, missing);
  } catch (const IoError&) {
    return {};  // The rest of the table cannot be listed, and may have the columns.
  }
  return missing;
}

}  // namespace iskra::detail
