// Cuts the text of a CSV file into rows and fields, without copying it.
#include "storage/formats/csv/rows.h"

#include <fmt/core.h>
#include <simdjson.h>

#include "core/base/quote.h"
#include "storage/formats/trim.h"

namespace iskra::detail {
namespace {

// What a scan returns if the text ends before the row does, so that more of the file is needed.
constexpr std::size_t kMore = std::string_view::npos;

}  // namespace

CsvRows::CsvRows(const OpenSplit& split, CsvDialect dialect, std::size_t longest_row)
    : split_(split),
      dialect_(std::move(dialect)),
      longest_row_(longest_row),
      cursor_(*split.file, 0) {
  cursor_.skip(byte_order_mark(split.path, cursor_.peek(3)));
  for (int left = dialect_.skip_lines; left > 0 && !cursor_.peek(1).empty();) {
    const std::string_view text = cursor_.peek(2);
    left -= static_cast<int>(text[0] == '\n' || text[0] == '\r');
    cursor_.skip(text.starts_with("\r\n") ? 2 : 1);
  }
  head_ = cursor_.offset();
}

void CsvRows::rewind() {
  cursor_.seek(head_);
  previous_ = 0;
}

void CsvRows::rewind_and_skip_initial_space() {
  dialect_.skip_initial_space = true;
  rewind();
}

void CsvRows::note_problem(std::string problem) {
  if (!dialect_.is_lenient) fail(problem);
  if (problem_.empty()) problem_ = std::move(problem);
}

void CsvRows::skip_to(std::int64_t offset) {
  const std::int64_t row = find_csv_row(*split_.file, dialect_, cursor_.offset(), offset);
  if (row != cursor_.offset()) {
    cursor_.seek(row - 1);
    const std::string_view before = cursor_.peek(1).substr(0, 1);
    previous_ = before.empty() ? '\0' : before.front();
    cursor_.skip(before.size());
  }
  while (next(offset)) {
  }
}

bool CsvRows::next(std::int64_t end) {
  offset_ = cursor_.offset();
  std::string_view text = cursor_.peek(1);
  if (offset_ >= end || text.empty()) return false;
  std::size_t size = 0;
  while ((size = scan_row(text)) == kMore) {
    if (text.size() > longest_row_) {
      fail(fmt::format("a row has more than {} bytes; give executors more memory", longest_row_));
    }
    text = cursor_.peek(2 * text.size());
  }
  if (!simdjson::validate_utf8(text.data(), size)) {
    note_problem("this is not UTF-8; save the file as UTF-8, or convert it with iconv");
  }
  raw_ = text.substr(0, size - (text[size - 1] == '\n' || text[size - 1] == '\r' ? 1 : 0));
  is_inside_line_end_ = std::exchange(previous_, text[size - 1]) == '\r' && text[0] == '\n';
  cursor_.skip(size);
  return true;
}

bool CsvRows::is_blank() const {
  return std::ranges::all_of(
      fields_, [](const CsvField& field) { return !field.quoted && trimmed(field.raw).empty(); });
}

inline std::size_t CsvRows::field_end(std::string_view text, std::size_t at) const {
#ifdef __SSE2__
  using Lanes = char __attribute__((vector_size(16)));
  for (Lanes lanes; at + sizeof lanes <= text.size(); at += sizeof lanes) {
    std::memcpy(&lanes, text.data() + at, sizeof lanes);
    const auto ends = (lanes == dialect_.separator) | (lanes == '\n') | (lanes == '\r');
    const unsigned bits = __builtin_ia32_pmovmskb128(reinterpret_cast<Lanes>(ends));
    if (bits != 0) return at + std::countr_zero(bits);
  }
#endif
  while (at < text.size() && !ends_field(text[at])) ++at;
  return at;
}

std::size_t CsvRows::scan_row(std::string_view text) {
  fields_.clear();
  problem_.clear();
  const bool skips_space = dialect_.skip_initial_space.value_or(false);
  for (std::size_t at = 0;;) {
    if (skips_space) at = std::min(text.find_first_not_of(' ', at), text.size());
    if (at < text.size() && text[at] == dialect_.quote) {
      at = scan_quoted(text, at + 1);
      if (at == kMore) return kMore;
    } else {
      const std::size_t start = std::exchange(at, field_end(text, at));
      fields_.emplace_back(std::string_view(text.data() + start, at - start));
    }
    if (at == text.size()) return cursor_.ended() ? at : kMore;
    if (text[at++] != dialect_.separator) return at;
    if (fields_.size() > longest_row_ / sizeof(CsvField)) fail("a row has too many fields");
  }
}

std::size_t CsvRows::scan_quoted(std::string_view text, std::size_t start) {
  const char quote_mark = dialect_.quote;
  const char escape = dialect_.escape;
  bool has_escapes = false;
  for (std::size_t at = start;; ++at) {
    if (escape == quote_mark) at = std::min(text.find(quote_mark, at), text.size());
    while (at < text.size() && text[at] != quote_mark && text[at] != escape) ++at;
    if (at - start > dialect_.max_field_bytes) {
      fail(fmt::format(
          "a quote is not closed within {} bytes; for longer fields, raise max_field_bytes",
          dialect_.max_field_bytes));
    }
    if (at + 1 >= text.size() && !cursor_.ended()) return kMore;
    if (at == text.size()) {
      note_problem("a quote is never closed; the file may be cut short");
      fields_.emplace_back(text.substr(start), true);
      return at;
    }
    const char next = at + 1 < text.size() ? text[at + 1] : '\n';
    if (text[at] == escape && (next == quote_mark || next == escape)) {
      has_escapes = true;
      ++at;
    } else if (text[at] == quote_mark) {
      const std::string_view raw = text.substr(start, at - start);
      fields_.emplace_back(raw, true, has_escapes);
      if (ends_field(next)) return at + 1;
      const bool backslash =
          escape == quote_mark && raw.find(std::string{'\\', quote_mark}) != kMore;
      note_problem(fmt::format(
          "the closing quote of {} is followed by {}; {}", quote(raw), quote({&next, 1}),
          backslash || (escape == quote_mark && raw.ends_with('\\'))
              ? R"(for quotes written as \", as Spark does, set escape to '\\')"
              : "check the options separator and escape"));
      return field_end(text, at + 1);
    }
  }
}

std::string_view CsvRows::unescaped(std::string_view raw) {
  scratch_.clear();
  for (std::size_t at = 0; at < raw.size(); ++at) {
    if (raw[at] == dialect_.escape && at + 1 < raw.size() &&
        (raw[at + 1] == dialect_.quote || raw[at + 1] == dialect_.escape)) {
      ++at;
    }
    scratch_ += raw[at];
  }
  return scratch_;
}

}  // namespace iskra::detail
