// Reads text whose records end in a delimiter of the user's choice, as Hadoop's setting
// textinputformat.record.delimiter asks.
#pragma once

#include <iskra/detail/engine/task.h>

namespace iskra::detail::python {

// The operator that gives the records of the task's FileSplit, as frames of Python strings. Its
// arguments are a DelimitedArguments (operators.h), whose delimiter is not empty.
StreamPtr read_delimited_records(const Compute& compute);

}  // namespace iskra::detail::python
