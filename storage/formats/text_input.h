// Reads text files as lines, in tasks.
#pragma once

#include <iskra/detail/engine/task.h>

namespace iskra::detail {

// The operator of text_file: the lines of a FileSplit, as std::string.
StreamPtr open_text_file(const Compute& compute);

}  // namespace iskra::detail
