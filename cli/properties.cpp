// Joins continued lines, splits each into a key and a value, and decodes their escapes.
#include "cli/properties.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>
#include <iskra/error.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include <nlohmann/json.hpp>

namespace iskra::detail {
namespace {

using Json = nlohmann::json;

constexpr std::size_t kMostBytes = std::size_t{1} << 20;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view kSpaces = " \t\f";
constexpr std::string_view kEndsOfKey = "=: \t\f";

// Returns the file's text, with a line feed for each kind of line end.
std::string read_text(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text(kMostBytes + 1, 0);
  file.read(text.data(), std::ssize(text));
  if (!file.is_open() || file.bad()) throw_errno("cannot read " + path);
  text.resize(file.gcount());
  if (text.size() > kMostBytes) throw ConfigError(path + " is larger than 1 MiB");
  if (text.find('\0') != std::string::npos) {
    throw ConfigError(path + " holds zero bytes, as UTF-16 does; save it as UTF-8");
  }
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  return absl::StrReplaceAll(text, {{"\r\n", "\n"}, {"\r", "\n"}});
}

std::string_view without_leading_spaces(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(kSpaces), text.size()));
}

// A line goes on in the next one if it ends with a backslash that is not itself escaped.
bool is_continued(std::string_view line) {
  return (line.size() - (line.find_last_not_of('\\') + 1)) % 2 == 1;
}

// Throws Json::exception for a malformed \uXXXX, and for text that is not UTF-8.
std::string unescaped(std::string_view text) {
  constexpr std::string_view kLetters = "tnrf";
  constexpr std::string_view kMeanings = "\t\n\r\f";
  constexpr std::size_t kUnicodeEscape = 6;
  std::string result;
  while (!text.empty()) {
    std::size_t used = 0;
    if (text.starts_with("\\u")) {
      // JSON writes UTF-16 in the same way. A character may take two escapes, so they go together.
      while (text.substr(used).starts_with("\\u")) {
        used = std::min(used + kUnicodeEscape, text.size());
      }
      result += Json::parse(fmt::format("\"{}\"", text.substr(0, used))).get<std::string>();
    } else if (text.starts_with('\\') && text.size() > 1) {
      const std::size_t letter = kLetters.find(text[1]);
      result += letter == std::string_view::npos ? text[1] : kMeanings[letter];
      used = 2;
    } else {
      result += text.front();
      used = 1;
    }
    text.remove_prefix(used);
  }
  (void)Json(result).dump();
  return result;
}

// Spark trims a value as Java's String.trim does, but keeps line ends, which a delimiter may hold.
std::string trimmed(std::string value) {
  const auto is_kept = [](unsigned char c) { return c > ' ' || c == '\r' || c == '\n'; };
  value.erase(std::find_if(value.rbegin(), value.rend(), is_kept).base(), value.end());
  value.erase(value.begin(), std::ranges::find_if(value, is_kept));
  return value;
}

Property property_of(std::string_view line) {
  std::size_t end = 0;
  while (end < line.size() && kEndsOfKey.find(line[end]) == std::string_view::npos) {
    end = std::min(end + (line[end] == '\\' ? 2 : 1), line.size());
  }
  std::string_view value = without_leading_spaces(line.substr(end));
  if (value.starts_with('=') || value.starts_with(':')) value.remove_prefix(1);
  return {unescaped(line.substr(0, end)), trimmed(unescaped(value))};
}

}  // namespace

std::vector<Property> read_properties(const std::string& path) {
  std::istringstream text(read_text(path));
  std::vector<Property> properties;
  int number = 0;
  const auto next_line = [&] {
    std::string line;
    std::getline(text, line);
    ++number;
    return std::string(without_leading_spaces(line));
  };
  while (text) {
    std::string line = next_line();
    if (line.starts_with('#') || line.starts_with('!')) continue;
    while (is_continued(line)) {
      line.pop_back();
      line += next_line();
    }
    try {
      if (!line.empty()) properties.push_back(property_of(line));
    } catch (const Json::exception&) {
      // The line is not quoted, since it may hold a secret.
      throw ConfigError(fmt::format(
          R"({}, line {}: it is not UTF-8, or has a bad \uXXXX; write \\ for a backslash)", path,
          number));
    }
  }
  return properties;
}

}  // namespace iskra::detail
