// Reads text whose records end in a delimiter of the user's choice, as Hadoop's setting
// textinputformat.record.delimiter asks.
#pragma once

#include <iskra/detail/engine/task.h>

namespace iskra::detail::python {

// The records of the task's FileSplit, as a frame of objects. The arguments are the tag of the
// strings, and then the delimiter, which is not empty.
StreamPtr read_delimited_records(const Compute& compute);

}  // namespace iskra::detail::python
