// Output that may hold what other users of a cluster wrote.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace iskra::detail {

// With the control characters escaped, except for line ends and tabs.
std::string printable(std::string_view text);

// Writes to stdout at once, and as it is. Throws IoError.
void print_out(std::string_view text);

void print_error(std::string_view message);

// In columns as wide as their cells.
void print_table(const std::vector<std::vector<std::string>>& rows);

}  // namespace iskra::detail
