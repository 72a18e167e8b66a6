// Helpers for the readers of all formats. open_split() itself is in storage/table/listed_input.cpp,
// with the other checks of a file's version.
#include "storage/formats/open_split.h"

#include <fmt/core.h>
#include <iskra/error.h>

#include "storage/formats/compression.h"

namespace iskra::detail {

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

// Readers do not count lines, since a task does not know the number of its split's first line. So
// this reads the file again from its start, unless the offset is so large that it would take long.
void throw_bad_row(const std::string& path, std::int64_t offset, std::string_view problem) {
  constexpr std::int64_t kFarthestLine = std::int64_t{256} << 20;
  if (offset > kFarthestLine) {
    throw ParseError(fmt::format("{}, offset {}: {}", path, offset, problem));
  }
  const OpenSplit text = text_of({{path, 0, offset}, open_file(path)});
  FileCursor cursor(*text.file, 0);
  std::int64_t line = 1;
  char previous = 0;
  for (std::string_view piece;
       !(piece = cursor.peek(1).substr(0, offset - cursor.offset())).empty();) {
    for (const char c : piece) {
      line += static_cast<int>(c == '\r' || (c == '\n' && previous != '\r'));
      previous = c;
    }
    cursor.skip(piece.size());
  }
  throw ParseError(fmt::format("{}, line {}: {}", path, line, problem));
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
