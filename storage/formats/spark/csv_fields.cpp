#include "storage/formats/spark/csv_fields.h"

#include <fmt/core.h>

namespace iskra::detail::spark {
namespace {

bool is_space(char c) { return static_cast<unsigned char>(c) <= ' '; }

}  // namespace

CsvFields::CsvFields(const Options& options)
    : separator_(options.text("sep", ",")),
      quote_(options.mark("quote", "\"")),
      escape_(options.mark("escape", "\\")),
      is_multi_line_(options.flag("multiline")),
      trims_start_(options.flag("ignoreleadingwhitespace")),
      trims_end_(options.flag("ignoretrailingwhitespace")),
      null_value_(options.text("nullvalue")),
      empty_value_(options.text("emptyvalue")) {}

inline bool CsvFields::ends_field(std::size_t at) const {
  if (at == text_.size()) return true;
  const char c = text_[at];
  if (c == separator_[0] && (separator_.size() == 1 || text_.substr(at).starts_with(separator_)))
    return true;
  return is_multi_line_ && (c == '\n' || c == '\r');
}

std::size_t CsvFields::field_end(std::size_t at) const {
  while (!ends_field(at)) ++at;
  return at;
}

std::size_t CsvFields::after_spaces(std::size_t at) const {
  while (!ends_field(at) && is_space(text_[at])) ++at;
  return at;
}

std::size_t CsvFields::read(std::string_view text) {
  text_ = text;
  fields_.clear();
  unquoted_.clear();
  quotes_ = Quotes::kWhole;
  for (std::size_t at = 0;; at += separator_.size()) {
    if (trims_start_) at = after_spaces(at);
    if (quote_ != 0 && at < text.size() && text[at] == quote_) {
      const std::size_t start = unquoted_.size();
      at = read_quoted(at + 1);
      fields_.push_back({start, unquoted_.size() - start, true});
    } else {
      const std::size_t start = std::exchange(at, field_end(at));
      std::size_t end = at;
      while (trims_end_ && end > start && is_space(text[end - 1])) --end;
      fields_.push_back({start, end - start, false});
    }
    if (!text.substr(at).starts_with(separator_)) return at;
  }
}

// Appends the text of the field whose opening quote is before `at`, and returns the field's end.
std::size_t CsvFields::read_quoted(std::size_t at) {
  const std::size_t start = unquoted_.size();
  if (at == text_.size()) unquoted_ += quote_;
  for (; at < text_.size(); ++at) {
    const char c = text_[at];
    const char next = at + 1 < text_.size() ? text_[at + 1] : '\0';
    if (c == escape_ && next != 0 && (next == quote_ || next == escape_)) {
      unquoted_ += text_[++at];
    } else if (c != quote_ || next == quote_) {
      if (c == quote_) quotes_ = Quotes::kStray;
      if (c != escape_ || at + 1 < text_.size()) unquoted_ += c;
    } else if (const std::size_t after = after_spaces(at + 1); ends_field(after)) {
      return after;
    } else {
      quotes_ = Quotes::kStray;
      const std::size_t end = field_end(after);
      unquoted_.insert(start, 1, quote_).append(text_.substr(at, end - at));
      while (trims_end_ && is_space(unquoted_.back())) unquoted_.pop_back();
      return end;
    }
  }
  quotes_ = Quotes::kOpen;
  return at;
}

Cell CsvFields::operator[](std::size_t index) const {
  const auto& [start, size, was_quoted] = fields_[index];
  std::string_view text = (was_quoted ? std::string_view(unquoted_) : text_).substr(start, size);
  if (size == 0) text = was_quoted ? empty_value_ : null_value_;
  return text == null_value_ ? Cell() : text;
}

std::string CsvFields::remedies() const {
  std::string text;
  if (!is_multi_line_) text += "; if fields hold line breaks, set the option multiLine";
  if (escape_ != quote_)
    text += fmt::format("; if quotes in fields are doubled, set the option escape='{}'", quote_);
  return text;
}

}  // namespace iskra::detail::spark
