// Helpers for the readers of all formats. open_split() itself is in storage/table/listed_input.cpp,
// with the other checks of a file's version.
#include "storage/formats/open_split.h"

#include <fmt/core.h>
#include <iskra/error.h>

#include "storage/formats/compression.h"

namespace iskra::detail {
namespace {

// 1 if a line ends with the byte `c`, which for \r\n is the first of the two, and else 0.
int ends_line(char previous, char c) {
  return static_cast<int>(c == '\r') |
         (static_cast<int>(c == '\n') & static_cast<int>(previous != '\r'));
}

}  // namespace

OpenSplit::OpenSplit(const FileSplit& split, std::unique_ptr<ReadableFile> opened)
    : path(split.path), start(split.start), length(split.length), file(std::move(opened)) {
  file->expect_end(end());
}

OpenSplit text_of(OpenSplit split) {
  const Compression compression = compression_of(split.path);
  if (compression == Compression::kNone) return split;
  split.file = decompressed(std::move(split.file), split.path, compression);
  split.length = split.start == 0 ? std::numeric_limits<std::int64_t>::max() / 2 : 0;
  return split;
}

std::size_t byte_order_mark(const std::string& path, std::string_view head) {
  if (head.starts_with("\xFF\xFE") || head.starts_with("\xFE\xFF")) {
    throw IoError(path + " is UTF-16 text; convert it with iconv -f UTF-16 -t UTF-8");
  }
  if (head.starts_with("\x1F\x8B\x08") || head.starts_with("\x28\xB5\x2F\xFD")) {
    throw IoError(path + " holds compressed data, not text; give it the ending .gz or .zst");
  }
  if (head.starts_with("PAR1\x15")) throw IoError(path + " is Parquet, not text");
  return head.starts_with("\xEF\xBB\xBF") ? 3 : 0;
}

void throw_bad_row(const std::string& path, std::int64_t offset, std::string_view problem) {
  if (offset > LineCounter::kFarthestOffset) {
    throw ParseError(fmt::format("{}, offset {}: {}", path, offset, problem));
  }
  throw ParseError(
      fmt::format("{}, line {}: {}", path, LineCounter(path).line_at(offset), problem));
}

LineCounter::LineCounter(const std::string& path)
    : text_(text_of({{path, 0, kFarthestOffset}, open_file(path)})), cursor_(*text_.file, 0) {}

std::int64_t LineCounter::line_at(std::int64_t offset) {
  for (std::string_view piece;
       !(piece = cursor_.peek(1).substr(0, offset - cursor_.offset())).empty();) {
    std::int64_t ends = 0;
    for (std::size_t at = 1; at < piece.size(); ++at) ends += ends_line(piece[at - 1], piece[at]);
    line_ += ends + ends_line(std::exchange(previous_, piece.back()), piece.front());
    cursor_.skip(piece.size());
  }
  return line_;
}

void FileCursor::seek(std::int64_t offset) {
  if (offset >= offset_ && offset - offset_ <= std::ssize(rest_)) return skip(offset - offset_);
  offset_ = offset;
  rest_ = {};
  ended_ = false;
}

void FileCursor::read_more(std::size_t wanted) {
  constexpr std::size_t kReadBytes = std::size_t{128} << 10;
  const std::size_t kept = rest_.size();
  if (kept != 0) std::memmove(buffer_.data(), rest_.data(), kept);
  buffer_.extend_to(buffer_.data() + kept);
  const std::size_t room = std::max(wanted - kept, kReadBytes);
  const std::size_t count =
      file_.read_at(offset_ + static_cast<std::int64_t>(kept), {buffer_.room_for(room), room});
  ended_ = count < room;
  rest_ = {buffer_.data(), kept + count};
}

}  // namespace iskra::detail
