// Finds the lines of a split of a text file, for text_file, JSON Lines and LineReader. One thread
// uses a scanner.
#pragma once

#include <fmt/core.h>
#include <iskra/error.h>

#include "core/record/byte_scan.h"
#include "engine/frame.h"
#include "storage/formats/open_split.h"

namespace iskra::detail {

// A line ends in \n, \r or \r\n. As in Hadoop, a split reads every line that starts after its first
// byte and up to the byte after its last, and the first split also reads the first line. So each
// line of a file is read by exactly one split.
class LineScanner {
 public:
  LineScanner(OpenSplit split, std::size_t longest_line)
      : path_(split.path),
        file_(std::move(split.file)),
        base_(split.start),
        last_start_(split.start + split.length),
        longest_line_(std::min(longest_line, kMaxFrameBytes)) {
    buffer_.assign_zeros(std::min(kReadBytes, static_cast<std::size_t>(split.length) + kPageBytes));
    read_more();
    std::string_view skipped;
    if (split.start == 0) {
      skip_byte_order_mark();
    } else {
      next(skipped);
    }
  }

  // Sets `line` to the next line, without its line end, or returns false at the end of the split.
  // The view is valid until the next call. Throws IoError for a line that is too long.
  [[gnu::always_inline]] bool next(std::string_view& line) {
    if (base_ + static_cast<std::int64_t>(start_) > last_start_) return false;
    for (;;) {
      while (ends_ != 0) {
        const std::size_t end = scanned_ - 64 + static_cast<std::size_t>(std::countr_zero(ends_));
        ends_ &= ends_ - 1;
        if (end < start_) continue;  // The \n of a \r\n.
        std::size_t after = end + 1;
        if (buffer_[end] == '\r') [[unlikely]] {
          if (after == filled_ && !ended_) break;  // A \n may follow.
          if (after < filled_ && buffer_[after] == '\n') ++after;
        }
        line = take(end, after);
        return true;
      }
      if (scanned_ < filled_) {
        ends_ = scan_(buffer_.data() + scanned_, filled_ - scanned_);
        scanned_ += 64;
      } else if (!ended_) {
        read_more();
      } else {
        line = take(filled_, filled_);
        return !line.empty();
      }
    }
  }

  // Where the next line starts. A byte order mark counts as part of the first.
  [[nodiscard]] std::int64_t next_offset() const {
    const std::int64_t offset = base_ + static_cast<std::int64_t>(start_);
    return offset == mark_bytes_ ? 0 : offset;
  }

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  static constexpr std::size_t kReadBytes = std::size_t{128} << 10;
  static constexpr std::size_t kPageBytes = 4096;

  std::string_view take(std::size_t end, std::size_t after) {
    const std::size_t start = std::exchange(start_, after);
    return {buffer_.data() + start, end - start};
  }

  // Moves the unfinished line to the front of the buffer, and fills the rest from the file. The
  // buffer grows if that line takes up more than half of it.
  [[gnu::noinline]] void read_more() {
    const std::size_t kept = filled_ - start_;
    if (kept > longest_line_) {
      throw IoError(fmt::format(
          "{} has a line of more than {} bytes near offset {}; if it is text, give executors more "
          "memory",
          path_, longest_line_, base_));
    }
    std::memmove(buffer_.data(), buffer_.data() + start_, kept);
    base_ += static_cast<std::int64_t>(start_);
    if (2 * kept > buffer_.size()) buffer_.extend_to(buffer_.room_for(kept) + kept);
    const std::span<char> room(buffer_.data() + kept, buffer_.end());
    const std::size_t count = file_->read_at(base_ + static_cast<std::int64_t>(kept), room);
    ended_ = count < room.size();
    filled_ = kept + count;
    start_ = 0;
    // The last byte is scanned again, since it may be a \r that was waiting for a \n.
    scanned_ = kept == 0 ? 0 : kept - 1;
  }

  void skip_byte_order_mark() {
    start_ = byte_order_mark(path_, {buffer_.data(), filled_});
    mark_bytes_ = static_cast<std::int64_t>(start_);
    last_start_ = std::max(last_start_, mark_bytes_);
  }

  std::string path_;
  std::unique_ptr<ReadableFile> file_;
  ByteScan scan_ = fastest_scans().line_ends;
  Buffer<char> buffer_;
  std::int64_t base_;        // The offset in the file of the buffer's first byte.
  std::int64_t last_start_;  // The greatest offset at which a line of this split may start.
  std::int64_t mark_bytes_ = 0;
  std::size_t longest_line_;
  // Positions in the buffer: where the next line starts, how far line ends have been searched for,
  // and where the bytes from the file end.
  std::size_t start_ = 0;
  std::size_t scanned_ = 0;
  std::size_t filled_ = 0;
  // A bit for each line end among the 64 bytes before scanned_ that next() has not yet reached.
  std::uint64_t ends_ = 0;
  bool ended_ = false;
};

}  // namespace iskra::detail
