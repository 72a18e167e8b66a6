// What the readers of all formats share. One thread uses each of these objects.
#pragma once

#include <iskra/detail/engine/batch.h>
#include <iskra/input_format.h>

#include "storage/fs/file_system.h"

namespace iskra::detail {

// A range of a file, with the file open. A reader may read outside the range, for a header or for
// the end of its last record.
struct OpenSplit {
  OpenSplit(const FileSplit& split, std::unique_ptr<ReadableFile> opened);

  [[nodiscard]] std::int64_t end() const { return start + length; }

  std::string path;
  std::int64_t start;
  std::int64_t length;
  std::unique_ptr<ReadableFile> file;
};

// Opens the task's split. Throws IoError if the file is no longer the version that the driver
// listed. A later read throws too, if the file changes.
OpenSplit open_split(const Compute& compute);

// Decompresses the split if its file's name shows that it is compressed. Such a file cannot be
// split, so its first split gets all of the text, and any other gets none.
OpenSplit text_of(OpenSplit split);

// The size of the UTF-8 byte order mark at the start of `head`, or zero. Throws IoError if `head`
// shows that the file is UTF-16, compressed or Parquet.
std::size_t byte_order_mark(const std::string& path, std::string_view head);

// Throws a ParseError that names the file and the number of the line at `offset`. Beyond 256 MiB it
// names the offset instead.
[[noreturn]] void throw_bad_row(const std::string& path, std::int64_t offset,
                                std::string_view problem);

// Reads forward through a file, which must outlive it.
class FileCursor {
 public:
  FileCursor(const ReadableFile& file, std::int64_t offset) : file_(file), offset_(offset) {}

  // Returns the bytes from the cursor on, without advancing: at least `wanted`, unless the file
  // ends first. They are valid until a later call has to read more.
  std::string_view peek(std::size_t wanted) {
    if (rest_.size() < wanted && !ended_) read_more(wanted);
    return rest_;
  }
  // Whether the file ends with what peek gave.
  [[nodiscard]] bool ended() const { return ended_; }

  // Advances past `count` of the bytes that peek() gave.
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

// Finds the numbers of a text file's lines. Readers do not count lines, since a task does not know
// the number of its split's first line. So this reads the file again, from its start.
class LineCounter {
 public:
  // Counting further than this would take long, so messages then name the offset.
  static constexpr std::int64_t kFarthestOffset = std::int64_t{256} << 20;

  explicit LineCounter(const std::string& path);

  // The number, from 1, of the line at this offset. Offsets must not decrease.
  std::int64_t line_at(std::int64_t offset);

 private:
  OpenSplit text_;
  FileCursor cursor_;
  std::int64_t line_ = 1;
  char previous_ = 0;
};

// The base of a format that reads one record at a time. It gathers the records into frames.
class RecordReader : public Stream {
 public:
  RawBatch next() final {
    frame_.clear();
    std::int64_t records = 0;
    while (frame_.size() < kBatchBytes && read_record(frame_)) ++records;
    records_before_frame_ += std::exchange(records_in_frame_, records);
    return as_frame(frame_.bytes(), static_cast<std::size_t>(records));
  }

  // How many records the frames before the latest one have held.
  [[nodiscard]] std::int64_t records_before_frame() const { return records_before_frame_; }

  // Appends one encoded record to `out`. Returns false at the end of the split, and on every call
  // after that.
  virtual bool read_record(Writer& out) = 0;

 private:
  Writer frame_;
  std::int64_t records_before_frame_ = 0;
  std::int64_t records_in_frame_ = 0;
};

}  // namespace iskra::detail
