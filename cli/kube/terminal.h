// The command line's output. Job names and messages may have been written by other users of the
// cluster, so control characters are escaped before they reach the terminal.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace iskra::detail {

// Returns `text` with its control characters escaped, except for newlines and tabs.
std::string printable(std::string_view text);

// Writes `text` to stdout without escaping it, and flushes. Throws IoError.
void print_out(std::string_view text);

// Whether print_out() has been given any text.
bool has_printed();

// Writes "iskra: error: " and the escaped message to stderr.
void print_error(std::string_view message);

// Writes the escaped rows to stdout, with each column as wide as its widest cell.
void print_table(const std::vector<std::vector<std::string>>& rows);

}  // namespace iskra::detail
