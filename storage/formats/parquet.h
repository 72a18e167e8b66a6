// Parquet. The connector decodes and encodes it, and the engine moves the file's bytes, so it works
// on every file system.
#pragma once

#include <iskra/detail/storage/schema.h>
#include <iskra/input_format.h>

namespace iskra::detail {

// Reads the files' footers, on the driver, and returns a split for each row group that has rows.
// Throws IoError if a file's columns cannot be read as the record type `row`.
std::vector<FileSplit> row_group_splits(const std::vector<FileInfo>& files, const Column& row);

}  // namespace iskra::detail
