// Gathers one column of a row group that is to be written, from encoded records. One thread uses
// it.
#pragma once

#include <arrow/type_fwd.h>

#include <span>

#include "storage/formats/cells.h"

namespace iskra::detail::connector {

// A flat column's buffers serve one row group after another, so that a long file takes no more
// memory than a short one. Lists, maps and structs go through Arrow's builders.
class ColumnBuilder {
 public:
  // The column must outlive the builder.
  explicit ColumnBuilder(const Column& column);

  // Takes the column's value from each of these rows, which must be known to be whole, and moves
  // each on to its next column. Throws UsageError if Parquet cannot hold a value.
  void append(std::span<Reader> rows);

  // The values so far. The array is valid until the next call of clear().
  std::shared_ptr<arrow::Array> finish(std::int64_t rows);
  void clear();

  // Whether the first values are so varied that a dictionary would not pay.
  [[nodiscard]] bool has_few_repeats(std::size_t rows) const;

 private:
  template <std::size_t Width>
  void append_numbers(std::span<Reader> rows);
  void append_cells(std::span<Reader> rows);
  [[nodiscard]] std::string_view value_at(std::size_t row) const;

  const Column* column_;
  std::size_t width_;
  Buffer<char> values_;
  Buffer<std::int32_t> offsets_;
  Buffer<char> validity_;  // A byte for each row, if the column is nullable.
  std::shared_ptr<arrow::ArrayBuilder> nested_;
};

}  // namespace iskra::detail::connector
