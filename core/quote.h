#pragma once

#include <string>
#include <string_view>

namespace iskra::detail {

// Users' text for a message: in quotes, with control characters escaped, and cut if it is long.
std::string quote(std::string_view text);

std::string base64(std::string_view bytes);

// Of ASCII letters.
std::string lower_case(std::string_view text);

// Without the spaces and tabs around it.
inline std::string_view trimmed(std::string_view text) {
  const auto blank = [](char c) { return c == ' ' || c == '\t'; };
  while (!text.empty() && blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && blank(text.back())) text.remove_suffix(1);
  return text;
}

}  // namespace iskra::detail
