#include "storage/formats/json_numbers.h"

#include <algorithm>

namespace iskra::detail {
namespace {

// U+FDD0 and U+FDEF, which Unicode keeps for a program's own use.
constexpr std::string_view kMark = "\xEF\xB7\x90\xEF\xB7\xAF";

// Whether the token is a number by JSON's grammar, or one of Python's three words.
bool is_number_token(std::string_view token) {
  const auto take_one_of = [&](std::string_view choices) {
    const bool is_there = !token.empty() && choices.find(token.front()) != std::string_view::npos;
    if (is_there) token.remove_prefix(1);
    return is_there;
  };
  const auto take_digits = [&] {
    const std::size_t before = token.size();
    token.remove_prefix(std::min(token.find_first_not_of("0123456789"), before));
    return token.size() != before;
  };
  if (token == "NaN") return true;
  take_one_of("-");
  if (token == "Infinity") return true;
  if (!take_one_of("0") && !take_digits()) return false;
  if (take_one_of(".") && !take_digits()) return false;
  if (!take_one_of("eE")) return token.empty();
  take_one_of("+-");
  return take_digits() && token.empty();
}

// The length of the string at the start of `text`, with its quotes, or more if it is not closed.
std::size_t string_length(std::string_view text) {
  std::size_t at = 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
  return at + 1;
}

}  // namespace

void mark_json_numbers(std::string_view line, std::string& marked) {
  marked.clear();
  while (!line.empty()) {
    const std::string_view token = line.substr(
        0, line.front() == '"' ? string_length(line)
                               : std::max<std::size_t>(line.find_first_of("\"{}[],: \t"), 1));
    line.remove_prefix(token.size());
    // A number in the place of a name must stay the error that it is.
    if (is_number_token(token) &&
        !line.substr(std::min(line.find_first_not_of(" \t"), line.size())).starts_with(':')) {
      marked.append(1, '"').append(kMark).append(token).append(1, '"');
    } else {
      marked += token;
    }
  }
}

std::optional<std::string_view> marked_json_number(std::string_view text) {
  if (!text.starts_with(kMark)) return std::nullopt;
  return text.substr(kMark.size());
}

}  // namespace iskra::detail
