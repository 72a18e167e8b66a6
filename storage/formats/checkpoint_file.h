// A checkpoint's part file. docs/formats.md describes it.
#pragma once

#include <iskra/detail/storage/operators.h>

#include <string>

namespace iskra::detail {

void write_checkpoint_file(StreamPtr frames, PartFile& file);

// The frames. Reading throws IoError, with the path, if the file is damaged or cut short.
StreamPtr read_checkpoint_file(const std::string& path);

// The operators that do so with the records of an RDD.
StreamPtr write_checkpoint(const Compute& compute);
StreamPtr read_checkpoint(const Compute& compute);

}  // namespace iskra::detail
