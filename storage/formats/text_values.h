// Converts numbers, booleans, dates and timestamps between their text in CSV and JSON and their
// encoding in a record. Any thread may call these.
#pragma once

#include "storage/formats/columns.h"

namespace iskra::detail {

// Parses `text` as a value of this kind, and appends its encoding to `out`. Throws a ParseError
// that quotes the text if it is no such value.
void parse_value(ColumnKind kind, std::string_view text, Writer& out);

// Reads one encoded value from `in`, and appends its text to `out`. Returns false if JSON needs
// quotes around that text, as for a date or NaN.
bool print_value(ColumnKind kind, Reader& in, Writer& out);

}  // namespace iskra::detail
