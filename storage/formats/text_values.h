// Converts numbers, booleans, times and UUIDs between their text in CSV and JSON and their
// encoding in a record. Any thread may call these.
#pragma once

#include "storage/formats/columns.h"

namespace iskra::detail {

// Parses `text` as a value of the column, and appends its encoding to `out`. Throws a ParseError
// that quotes the text if it is no such value.
void parse_value(const Column& column, std::string_view text, Writer& out);

// Reads one encoded value from `in`, and appends its text to `out`. Returns false if JSON needs
// quotes around that text, as for a date or NaN.
bool print_value(const Column& column, Reader& in, Writer& out);

}  // namespace iskra::detail
