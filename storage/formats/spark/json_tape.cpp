#include "storage/formats/spark/json_tape.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <charconv>

namespace iskra::detail::spark {
namespace {

using Kind = JsonTape::Kind;

constexpr int kDeepest = 500;
constexpr std::string_view kEscapes = "\"'\\/bfnrt";
constexpr std::string_view kEscaped = "\"'\\/\b\f\n\r\t";
constexpr std::size_t kUnitBytes = 6;  // Of an escape such as \u00e9.

// The UTF-16 unit of the \u escape that starts the text, if one does.
std::optional<std::uint32_t> unit_at(std::string_view text) {
  if (!text.starts_with("\\u") || text.size() < kUnitBytes) return std::nullopt;
  std::uint32_t unit = 0;
  const char* const end = text.data() + kUnitBytes;
  if (std::from_chars(text.data() + 2, end, unit, 16).ptr != end) return std::nullopt;
  return unit;
}

void append_utf8(std::uint32_t point, std::string& out) {
  if (point < 0x80) return out.push_back(static_cast<char>(point));
  const int more = point < 0x800 ? 1 : 2 + static_cast<int>(point >= 0x10000);
  out += static_cast<char>(0xFF80 >> more | point >> (6 * more));
  for (int left = more - 1; left >= 0; --left)
    out += static_cast<char>(0x80 | (point >> (6 * left) & 0x3F));
}

// The kind of a value that is no string, array or object, or nothing if the word is malformed.
std::optional<Kind> kind_of(std::string_view word) {
  const auto take = [&](std::string_view marks) {
    const bool is_there = !word.empty() && marks.find(word[0]) != std::string_view::npos;
    if (is_there) word.remove_prefix(1);
    return is_there;
  };
  const auto take_digits = [&] {
    const std::size_t before = word.size();
    while (!word.empty() && absl::ascii_isdigit(word[0])) word.remove_prefix(1);
    return word.size() != before;
  };
  if (word == "null") return Kind::kNull;
  if (word == "true" || word == "false") return Kind::kBool;
  if (word.size() >= 3 && absl::ascii_isalpha(word.back())) {
    constexpr std::array kNames{"NaN", "Infinity", "-Infinity", "+Infinity", "+INF", "-INF"};
    return std::ranges::count(kNames, word) != 0 ? std::optional(Kind::kReal) : std::nullopt;
  }
  take("-");
  if (!take("0") && !take_digits()) return std::nullopt;
  if (word.empty()) return Kind::kInteger;
  if (take(".") && !take_digits()) return std::nullopt;
  if (take("eE")) {
    take("+-");
    if (!take_digits()) return std::nullopt;
  }
  return word.empty() ? std::optional(Kind::kReal) : std::nullopt;
}

}  // namespace

JsonTape::JsonTape(const Options& options)
    : allows_single_quotes_(options.flag("allowsinglequotes", true)),
      allows_comments_(options.flag("allowcomments")),
      allows_unquoted_names_(options.flag("allowunquotedfieldnames")) {}

const JsonTape::Value* JsonTape::parse(std::string_view text) {
  rest_ = text;
  values_.clear();
  return take_value(0) ? values_.data() : nullptr;
}

void JsonTape::skip_space() {
  while (!rest_.empty()) {
    const char c = rest_[0];
    if (c == ' ' || c == '\t' || c == '\n' || c == '\r') {
      rest_.remove_prefix(1);
    } else if (allows_comments_ && (rest_.starts_with("//") || rest_.starts_with("/*"))) {
      const std::string_view end = rest_[1] == '/' ? "\n" : "*/";
      const std::size_t at = rest_.find(end, 2);
      rest_.remove_prefix(at == std::string_view::npos ? rest_.size() : at + end.size());
    } else {
      return;
    }
  }
}

bool JsonTape::take(char c) {
  skip_space();
  if (!rest_.starts_with(c)) return false;
  rest_.remove_prefix(1);
  return true;
}

bool JsonTape::take_value(int depth) {
  skip_space();
  if (rest_.empty() || depth > kDeepest) return false;
  const char first = rest_[0];
  if (first == '"' || first == '\'') return take_string();
  if (first != '{' && first != '[') return take_word();
  const std::size_t index = values_.size();
  values_.push_back({first == '{' ? Kind::kObject : Kind::kArray, false, 0, rest_});
  rest_.remove_prefix(1);
  if (!take_contents(first == '{', depth + 1)) return false;
  values_[index].length = static_cast<std::uint32_t>(values_.size() - index);
  values_[index].text.remove_suffix(rest_.size());
  return true;
}

bool JsonTape::take_contents(bool is_object, int depth) {
  const char last = is_object ? '}' : ']';
  if (take(last)) return true;
  do {
    if ((is_object && !(take_name() && take(':'))) || !take_value(depth)) return false;
  } while (take(','));
  return take(last);
}

bool JsonTape::take_name() {
  skip_space();
  if (rest_.starts_with('"') || rest_.starts_with('\'')) return take_string();
  const auto is_letter = [](unsigned char c) {
    return absl::ascii_isalnum(c) || c == '_' || c == '$' || c >= 0x80;
  };
  const std::string_view name(rest_.begin(), std::ranges::find_if_not(rest_, is_letter));
  values_.push_back({Kind::kString, false, 1, name});
  rest_.remove_prefix(name.size());
  return allows_unquoted_names_ && !name.empty();
}

bool JsonTape::take_string() {
  const char quote = rest_[0];
  if (quote == '\'' && !allows_single_quotes_) return false;
  bool has_escapes = false;
  for (std::size_t at = 1; at < rest_.size(); ++at) {
    const char c = rest_[at];
    if (c == quote) {
      values_.push_back({Kind::kString, has_escapes, 1, rest_.substr(1, at - 1)});
      rest_.remove_prefix(at + 1);
      return true;
    }
    if (static_cast<unsigned char>(c) < ' ') return false;
    if (c != '\\') continue;
    has_escapes = true;
    const bool is_known = at + 1 < rest_.size() && kEscapes.find(rest_[at + 1]) != kEscapes.npos;
    if (!is_known && !unit_at(rest_.substr(at))) return false;
    ++at;
  }
  return false;
}

bool JsonTape::take_word() {
  const auto belongs = [](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '-' || c == '+';
  };
  const std::string_view word(rest_.begin(), std::ranges::find_if_not(rest_, belongs));
  const std::optional<Kind> kind = kind_of(word);
  if (kind) values_.push_back({*kind, false, 1, word});
  rest_.remove_prefix(word.size());
  return kind.has_value();
}

std::string_view JsonTape::content(const Value& value) {
  constexpr std::uint32_t kHigh = 0xD800;
  constexpr std::uint32_t kLow = 0xDC00;
  constexpr std::uint32_t kHalves = 0x400;
  if (!value.has_escapes) return value.text;
  unescaped_.clear();
  for (std::string_view rest = value.text; !rest.empty();) {
    const std::optional<std::uint32_t> unit = unit_at(rest);
    if (!unit) {
      const bool is_escape = rest[0] == '\\';
      unescaped_ += is_escape ? kEscaped[kEscapes.find(rest[1])] : rest[0];
      rest.remove_prefix(is_escape ? 2 : 1);
      continue;
    }
    rest.remove_prefix(kUnitBytes);
    const std::uint32_t second = unit_at(rest).value_or(0);
    if (*unit - kHigh < kHalves && second - kLow < kHalves) {
      append_utf8(0x10000 + (*unit - kHigh) * kHalves + (second - kLow), unescaped_);
      rest.remove_prefix(kUnitBytes);
    } else {
      // Half of a pair becomes a question mark, as in Java.
      append_utf8(*unit - kHigh < 2 * kHalves ? '?' : *unit, unescaped_);
    }
  }
  return unescaped_;
}

}  // namespace iskra::detail::spark
