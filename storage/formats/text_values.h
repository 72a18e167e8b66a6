// Numbers, booleans, dates and timestamps, between their text in CSV and JSON and their encoding.
#pragma once

#include "storage/formats/columns.h"

namespace iskra::detail {

// Throws ParseError, with the text, if it is no such value.
void parse_value(ColumnKind kind, std::string_view text, Writer& out);

// Returns false if JSON needs quotes around the text.
bool print_value(ColumnKind kind, Reader& in, Writer& out);

}  // namespace iskra::detail
