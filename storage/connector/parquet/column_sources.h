// Decodes the columns of one row group into batches. One thread uses these objects.
//
// A column that is stored as its field wants it is decoded straight into the batch, and strings
// keep their dictionary. Any other goes through Arrow's arrays, which are converted.
#pragma once

#include "storage/connector/parquet/file.h"

namespace iskra::detail::connector {

// Hands out the room in a batch, which must be large enough.
class BatchRoom {
 public:
  static constexpr std::size_t kAlignment = 16;

  explicit BatchRoom(char* start) : start_(start) {}

  // Returns room for `count` values, and sets `offset` to where that lies in the batch.
  template <class T, class Offset>
  T* take(std::size_t count, Offset& offset) {
    const std::size_t at = (used_ + kAlignment - 1) / kAlignment * kAlignment;
    used_ = at + count * sizeof(T);
    offset = at;
    return reinterpret_cast<T*>(start_ + at);
  }
  [[nodiscard]] std::size_t used() const { return used_; }

  void note_longest_value(std::size_t bytes) { longest_row_ += bytes; }
  [[nodiscard]] std::size_t longest_row() const { return longest_row_; }

 private:
  char* start_;
  std::size_t used_ = 0;
  std::size_t longest_row_ = 0;
};

// Its methods throw Error if the file is damaged, or if a value does not fit the column.
class ColumnSource {
 public:
  virtual ~ColumnSource() = default;

  [[nodiscard]] virtual ColumnSupply supply() const { return {ColumnSupply::Form::kValues}; }

  // What each row takes in a batch, apart from its bit of validity and from text_bytes().
  [[nodiscard]] virtual std::size_t bytes_per_row() const = 0;
  // Whether text_bytes() can be more than zero.
  [[nodiscard]] virtual bool has_text() const { return false; }

  // Returns how many of the next `most` rows can be written at once, with about `most_text` bytes
  // of text. That is one at least.
  virtual std::size_t prepare(std::size_t most, std::size_t /*most_text*/) { return most; }
  // The size of the strings and containers in that many rows, or in fewer.
  [[nodiscard]] virtual std::size_t text_bytes(std::size_t /*rows*/) const { return 0; }

  // Writes that many rows, or fewer, and moves past them.
  virtual ColumnPlace write(std::size_t rows, BatchRoom& room) = 0;
};

// The file must have a field for this column of its row, and must outlive the source.
std::unique_ptr<ColumnSource> open_column(const ParquetFile& file, int group, std::size_t column);

}  // namespace iskra::detail::connector
