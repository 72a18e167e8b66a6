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
    buffer_.assign_zeros(std::min(kReadBytes, static_cast<std::size_t>(split.length) + kPageBytes) +
                         kScanBytes);
    read_more();
    std::string_view skipped;
    if (split.start == 0) {
      skip_byte_order_mark();
    } else {
      next(skipped);
    }
  }

  // Calls `use(line)` with each further line, without its line end, until that returns false or the
  // split ends. A line is valid until the scanner goes on. Throws IoError for one that is too long.
  template <class Use>
  [[gnu::always_inline]] void read(Use use) {
    while (base_ + static_cast<std::int64_t>(start_) <= last_start_) {
      if (next_end_ == ends_.end() && !find_more_ends()) {
        const std::size_t start = std::exchange(start_, filled_);
        if (start != filled_) use(std::string_view(buffer_.data() + start, filled_ - start));
        return;
      }
      // The loop's state is in locals, since `use` may write to anything.
      const char* const text = buffer_.data();
      const auto last_start = static_cast<std::size_t>(last_start_ - base_);
      const std::uint32_t* end = next_end_;
      const std::uint32_t* const last_end = ends_.end();
      std::size_t start = start_;
      bool goes_on = true;
      do {
        const std::size_t stop = *end++;
        const std::string_view line(text + start, stop - start);
        start = stop + 1;
        if (text[stop] == '\r' && text[start] == '\n') [[unlikely]] {
          ++start;
          ++end;
        }
        goes_on = use(line);
      } while (goes_on && end != last_end && start <= last_start);
      start_ = start;
      next_end_ = end;
      if (!goes_on) return;
    }
  }

  // Sets `line` to the next line, or returns false at the end of the split.
  [[gnu::always_inline]] bool next(std::string_view& line) {
    bool found = false;
    read([&](std::string_view first) {
      line = first;
      found = true;
      return false;
    });
    return found;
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

  // Lists the next few line ends, and never parts the two of a \r\n. Returns false if the file has
  // no more.
  [[gnu::noinline]] bool find_more_ends() {
    for (ends_.clear(); ends_.empty();) {
      // A \n may follow the last byte that has been read.
      const std::size_t known = filled_ - (!ended_ && buffer_[filled_ - 1] == '\r' ? 1 : 0);
      if (scanned_ < known) {
        std::size_t end = std::min(scanned_ + kPageBytes, known);
        if (buffer_[end - 1] == '\r' && buffer_[end] == '\n') ++end;
        std::uint32_t* const room = ends_.room_for(end - scanned_ + kScanBytes);
        ends_.extend_to(fastest_scans().find_line_ends(buffer_.data(), std::exchange(scanned_, end),
                                                       end, room));
      } else if (!ended_) {
        read_more();
      } else {
        break;
      }
    }
    next_end_ = ends_.data();
    return !ends_.empty();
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
    scanned_ -= std::exchange(start_, 0);
    if (2 * kept > buffer_.size() - kScanBytes) buffer_.extend_to(buffer_.room_for(kept) + kept);
    const std::span<char> room(buffer_.data() + kept, buffer_.end() - kScanBytes);
    const std::size_t count = file_->read_at(base_ + static_cast<std::int64_t>(kept), room);
    ended_ = count < room.size();
    filled_ = kept + count;
    std::fill_n(buffer_.data() + filled_, kScanBytes, '\0');
  }

  void skip_byte_order_mark() {
    scanned_ = start_ = byte_order_mark(path_, {buffer_.data(), filled_});
    mark_bytes_ = static_cast<std::int64_t>(start_);
    last_start_ = std::max(last_start_, mark_bytes_);
  }

  std::string path_;
  std::unique_ptr<ReadableFile> file_;
  Buffer<char> buffer_;      // The bytes from the file, and then at least kScanBytes that are not.
  std::int64_t base_;        // The offset in the file of the buffer's first byte.
  std::int64_t last_start_;  // The greatest offset at which a line of this split may start.
  std::int64_t mark_bytes_ = 0;
  std::size_t longest_line_;
  // Positions in the buffer: where the next line starts, how far line ends have been searched for,
  // and where the bytes from the file end.
  std::size_t start_ = 0;
  std::size_t scanned_ = 0;
  std::size_t filled_ = 0;
  // The line ends that were found last, and the first of them that has not been reached.
  Buffer<std::uint32_t> ends_;
  const std::uint32_t* next_end_ = nullptr;
  bool ended_ = false;
};

}  // namespace iskra::detail
