// The versions of local and mounted files. Any thread may call these. They throw IoError.
#pragma once

#include <optional>

#include "core/os/file.h"
#include "storage/fs/file_version.h"

namespace iskra::detail {

// The file's current version, or nothing if there is no such file. Any later write to the file
// gives it another version.
std::optional<FileVersion> local_version(const std::string& path);

// The current version of an open file, even if another file has taken its name since.
FileVersion local_version(const File& file);

}  // namespace iskra::detail
