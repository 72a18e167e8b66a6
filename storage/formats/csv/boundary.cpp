// Finds where a row starts in the middle of a CSV file. The next newline will not do, since it may
// lie between quotes, and reading from the file's start would cost every task the whole file.
//
// So the search starts some way before the offset, with one candidate parser for each state that a
// parser could be in there. A wrong candidate soon breaks, on text after a closing quote or on a
// quoted field over the size limit, or it reaches the same state as another. The right one never
// breaks unless the file is malformed before the offset, which the task that reads that part
// reports. So if one state is left, it is the true one. If several are, the search starts again
// from further back. In a lenient dialect, no parser breaks on text after a quote, since the task
// that meets such text reads on too.
#include <set>

#include "storage/formats/csv/rows.h"

namespace iskra::detail {
namespace {

// A state machine that follows CSV's quoting from an assumed state, and keeps no fields.
class CandidateParser {
 public:
  enum class State : std::uint8_t { kFieldStart, kBare, kQuoted, kEscaped, kClosed, kBroken };

  CandidateParser(const CsvDialect& dialect, State state) : dialect_(&dialect), state_(state) {}

  [[nodiscard]] State state() const { return state_; }

  void read(char c) {
    const bool ends = c == dialect_->separator || c == '\n' || c == '\r';
    const bool is_quote = c == dialect_->quote;
    if (state_ == State::kFieldStart || state_ == State::kBare) {
      if (c == ' ' && state_ == State::kFieldStart && skips_space()) return;
      const bool opens = is_quote && state_ == State::kFieldStart;
      state_ = opens ? State::kQuoted : ends ? State::kFieldStart : State::kBare;
      quoted_bytes_ = 0;
    } else if (state_ == State::kQuoted) {
      state_ = is_quote ? State::kClosed : c == dialect_->escape ? State::kEscaped : state_;
      count_quoted(1);
    } else if (state_ == State::kEscaped) {
      state_ = State::kQuoted;
    } else if (state_ == State::kClosed) {
      const bool doubled = is_quote && c == dialect_->escape;
      const State malformed = dialect_->is_lenient ? State::kBare : State::kBroken;
      state_ = doubled ? State::kQuoted : ends ? State::kFieldStart : malformed;
    }
  }

  // In text without quotes or escapes, only the first and the last byte can affect the final state,
  // unless the last is a space that may be skipped.
  void read(std::string_view text) {
    if (text.size() > 2 && (text.back() != ' ' || !skips_space()) &&
        text.find(dialect_->quote) == std::string_view::npos &&
        text.find(dialect_->escape) == std::string_view::npos) {
      read(text.front());
      if (state_ == State::kQuoted) count_quoted(text.size() - 2);
      read(text.back());
    } else {
      for (const char c : text) read(c);
    }
  }

 private:
  [[nodiscard]] bool skips_space() const { return dialect_->skip_initial_space.value_or(false); }

  void count_quoted(std::size_t bytes) {
    quoted_bytes_ += bytes;
    if (quoted_bytes_ - 1 > dialect_->max_field_bytes) state_ = State::kBroken;
  }

  const CsvDialect* dialect_;
  State state_;
  std::size_t quoted_bytes_ = 0;
};
using State = CandidateParser::State;

// Starts a candidate in every state at `from`, and returns one for each state that is still
// possible at `to`.
std::vector<CandidateParser> survivors(FileCursor& cursor, const CsvDialect& dialect,
                                       std::int64_t from, std::int64_t to) {
  constexpr std::int64_t kPieceBytes = 1024;
  std::vector<CandidateParser> candidates;
  for (const State state :
       {State::kFieldStart, State::kBare, State::kQuoted, State::kEscaped, State::kClosed}) {
    candidates.emplace_back(dialect, state);
  }
  cursor.seek(from);
  for (std::string_view piece;
       !(piece = cursor.peek(1).substr(0, std::min(kPieceBytes, to - cursor.offset()))).empty();) {
    for (CandidateParser& candidate : candidates) candidate.read(piece);
    std::erase_if(candidates, [](const CandidateParser& candidate) {
      return candidate.state() == State::kBroken;
    });
    cursor.skip(piece.size());
  }
  std::set<State> seen;
  std::erase_if(candidates, [&](const CandidateParser& candidate) {
    return !seen.insert(candidate.state()).second;
  });
  return candidates;
}

}  // namespace

std::int64_t find_csv_row(const ReadableFile& file, const CsvDialect& dialect, std::int64_t known,
                          std::int64_t offset) {
  constexpr std::int64_t kFirstRun = 64;
  constexpr std::int64_t kGrowth = 32;
  // In a file without quotes, the candidate that starts inside quotes breaks only when it passes
  // the limit on a field's size. So one of the runs is just longer than that limit.
  const auto past_limit = static_cast<std::int64_t>(dialect.max_field_bytes) + kFirstRun;
  FileCursor cursor(file, 0);
  for (std::int64_t run = kFirstRun; offset - 1 - run > known;
       run = run < past_limit ? std::min(run * kGrowth, past_limit) : run * 4) {
    const std::vector<CandidateParser> left =
        survivors(cursor, dialect, offset - 1 - run, offset - 1);
    if (left.empty()) break;
    if (left.size() > 1) continue;
    // The survivor may stand for several candidates with different counts of quoted bytes. So a new
    // parser takes over only its state, and reads on to the end of the row.
    CandidateParser parser(dialect, left.front().state());
    for (std::string_view text; !(text = cursor.peek(1)).empty();) {
      parser.read(text[0]);
      cursor.skip(1);
      if (parser.state() == State::kBroken) return known;
      if (parser.state() == State::kFieldStart && (text[0] == '\n' || text[0] == '\r')) break;
    }
    return cursor.offset();
  }
  return known;
}

}  // namespace iskra::detail
