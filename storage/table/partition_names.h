// The names of partition folders, such as day=2026-01-01, as Hive and Spark spell them. Any thread
// may call these functions.
#pragma once

#include "storage/formats/cells.h"

namespace iskra::detail {

// What a partition folder's name says, without its escapes.
struct PartitionName {
  std::string column;
  std::optional<std::string> text;  // Nothing for Hive's default partition, which holds the nulls.
};

// Returns nothing unless the name has the form column=text.
std::optional<PartitionName> parse_partition_name(std::string_view name);

// Converts a folder's text to a cell of the column. Hive gives the empty string the folder of the
// nulls, so that is what a std::string, which cannot be null, gets there. Throws ParseError if the
// text is no value of the column.
std::optional<std::string> partition_value(const Column& column,
                                           const std::optional<std::string>& text);

// The name of the folder for this value of the column. It never has a slash, and is never "." or
// "..". Throws UsageError for text that is not UTF-8, or that is too long for a file system.
std::string partition_name(const Column& column, Cell value);

// Replaces each %XX with its byte. A % without two hexadecimal digits stays.
std::string percent_decoded(std::string_view text);

}  // namespace iskra::detail
