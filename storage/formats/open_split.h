// What the readers of all formats share. One thread uses each of these objects.
#pragma once

#include <iskra/detail/engine/batch.h>
#include <iskra/input_format.h>

#include "storage/fs/file_system.h"

namespace iskra::detail {

struct OpenSplit {
  OpenSplit(const FileSplit& split, std::unique_ptr<ReadableFile> opened);

  [[nodiscard]] std::int64_t end() const { return start + length; }

  std::string path;
  std::int64_t start;
  std::int64_t length;
  std::unique_ptr<ReadableFile> file;
};

// The task's split. Throws IoError if its file is not the one that was listed, as does a read
// during which the file changes.
OpenSplit open_split(const Compute& compute);

// If the name shows a compressed file, its first split stands for all of its text, and any other
// for none.
OpenSplit text_of(OpenSplit split);

// The size of the mark at the head of a text, if it has one. Throws IoError for UTF-16.
std::size_t byte_order_mark(const std::string& path, std::string_view head);

// Throws a ParseError that names the line of a text file at `offset`, or far into it, the offset.
[[noreturn]] void throw_bad_row(const std::string& path, std::int64_t offset,
                                std::string_view problem);

// Reads forward through a file, which must outlive it.
class FileCursor {
 public:
  FileCursor(const ReadableFile& file, std::int64_t offset) : file_(file), offset_(offset) {}

  // The bytes from here on: `wanted` or more, unless the file ends first. They live until the next
  // call that needs more.
  std::string_view peek(std::size_t wanted) {
    if (rest_.size() < wanted && !ended_) read_more(wanted);
    return rest_;
  }
  // Whether the file ends with what peek gave.
  [[nodiscard]] bool ended() const { return ended_; }

  void skip(std::size_t count) {
    rest_.remove_prefix(count);
    offset_ += static_cast<std::int64_t>(count);
  }
  void seek(std::int64_t offset);
  [[nodiscard]] std::int64_t offset() const { return offset_; }

 private:
  void read_more(std::size_t wanted);

  const ReadableFile& file_;
  std::int64_t offset_;
  Buffer<char> buffer_;
  std::string_view rest_;
  bool ended_ = false;
};

// The frames of a reader that encodes one record at a time.
class RecordReader : public Stream {
 public:
  RawBatch next() final {
    frame_.clear();
    while (frame_.size() < kBatchBytes && read_record(frame_)) {
    }
    return as_frame(frame_.bytes());
  }

 private:
  // Returns false at the end, and then each time.
  virtual bool read_record(Writer& out) = 0;

  Writer frame_;
};

}  // namespace iskra::detail
