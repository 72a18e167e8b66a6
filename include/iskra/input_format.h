// How to read files in a format of your own, with Context::input_file. A format is a value that is
// plain data or serializable, because it is copied to the executors. It has
//
//   Range read(const iskra::FileSplit&) const;
//
// which runs in a task and returns the records of one split. By default, files are cut into splits
// by size, as for text_file. To cut them in another way, the format also has
//
//   std::vector<iskra::FileSplit> splits(const std::vector<iskra::FileInfo>& files,
//                                        int min_partitions) const;
//
// which runs on the driver, during input_file. InputFile and LineReader help to write both. Use
// each of those objects on one thread, the one that opened it.
#pragma once

#include <iskra/generator.h>
#include <iskra/record.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace iskra {

namespace detail {
class LineScanner;
class ReadableFile;
}  // namespace detail

// One file of an input, as the driver listed it. A format's `splits` gets these.
struct FileInfo {
  // The file's full path or URL, which InputFile can open.
  std::string path;

  // The file's size in bytes when it was listed.
  std::int64_t size = 0;
};

// A run of bytes in one file, which becomes one partition. A format's `read` gets one. Its ends may
// fall inside records, so a format needs a rule that gives each record to exactly one split.
struct FileSplit {
  // The file's full path or URL, which InputFile can open.
  std::string path;

  // The offset in the file of the split's first byte.
  std::int64_t start = 0;

  // The number of bytes in the split.
  std::int64_t length = 0;

  // The nodes or hosts on which the split's task should run if it can. It may be empty.
  std::vector<std::string> locations;
};
ISKRA_RECORD(FileSplit, path, start, length, locations)

// A file that is open for reading at any offset, on any file system that Iskra supports. It gives
// the bytes as they are stored, without decompressing them.
class InputFile {
 public:
  // Opens the file at `path`. Throws IoError if it cannot be opened, or if it is the file of the
  // task's split and has changed since the RDD was defined.
  explicit InputFile(const std::string& path);

  // Returns the file's size in bytes.
  [[nodiscard]] std::int64_t size() const;

  // Fills `into` with the bytes from `offset` on, and returns how many it read. That is less than
  // the size of `into` only at the end of the file. Throws IoError if the file cannot be read, or
  // changes while it is being read.
  std::size_t read_at(std::int64_t offset, std::span<char> into) const;

 private:
  std::shared_ptr<detail::ReadableFile> file_;
};

// Reads the lines that belong to a split, as text_file does: together, the splits of a file give
// each of its lines once, and whole. A file with an ending such as .gz is decompressed.
class LineReader {
 public:
  // Opens the file of `split`. Throws IoError if it cannot be opened, or has changed since the RDD
  // was defined.
  explicit LineReader(const FileSplit& split);

  // Returns the next line without its line end, or std::nullopt after the split's last line. The
  // view is valid until the next call. Throws IoError if the file cannot be read, or changes while
  // it is being read.
  std::optional<std::string_view> next();

  // Returns the byte offset in the file of the line that `next` has just returned. In a compressed
  // file, it counts the decompressed bytes.
  [[nodiscard]] std::int64_t offset() const { return offset_; }

 private:
  std::shared_ptr<detail::LineScanner> scanner_;
  std::int64_t offset_ = 0;
};

// A format for Context::input_file that reads lines as text_file does, and pairs each with its byte
// offset in its file. It gives an Rdd<std::pair<std::int64_t, std::string>>.
struct TextInputFormat {
  // Returns the offset and the text of each line of `split`. Reading the range throws IoError if
  // the file cannot be read.
  [[nodiscard]] Generator<std::pair<std::int64_t, std::string>> read(FileSplit split) const;
};

}  // namespace iskra
