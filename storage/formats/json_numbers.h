// Keeps the digits of JSON's numbers. The parser refuses NaN, Infinity and integers beyond 64 bits,
// which Python writes, and it rounds the decimals that Spark writes. So a line with any of those is
// parsed with its numbers turned into marked strings.
#pragma once

#include <optional>
#include <string>

namespace iskra::detail {

// Replaces `marked` with the line, in which each number, NaN and Infinity has become a string.
void mark_json_numbers(std::string_view line, std::string& marked);

// The text of the number that a parsed string of such a line stands for, if it stands for one.
std::optional<std::string_view> marked_json_number(std::string_view text);

}  // namespace iskra::detail
