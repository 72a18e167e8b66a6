// Trims the fields and the lines of text formats.
#pragma once

#include <string_view>

namespace iskra::detail {

// Returns `text` without the spaces and tabs around it. Other white space, such as a line end
// between quotes, is part of a field.
inline std::string_view trimmed(std::string_view text) {
  const auto blank = [](char c) { return c == ' ' || c == '\t'; };
  while (!text.empty() && blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && blank(text.back())) text.remove_suffix(1);
  return text;
}

}  // namespace iskra::detail
