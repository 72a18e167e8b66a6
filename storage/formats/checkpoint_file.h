// Writes and reads the part files of a checkpoint, in tasks. docs/formats.md gives their layout.
#pragma once

#include <iskra/detail/storage/operators.h>

#include <string>

namespace iskra::detail {

// Writes all the frames of a stream to `file`, and closes it.
void write_checkpoint_file(StreamPtr frames, PartFile& file);

// Returns the frames of a file. Reading throws IoError, with the path, if the file is damaged or
// cut short.
StreamPtr read_checkpoint_file(const std::string& path);

// The operators that write a partition's records to a checkpoint file, and read them back.
StreamPtr write_checkpoint(const Compute& compute);
StreamPtr read_checkpoint(const Compute& compute);

}  // namespace iskra::detail
