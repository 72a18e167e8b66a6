// Converts Arrow's arrays to the types of a record's fields. Any thread may call the functions.
#pragma once

#include <arrow/type_fwd.h>

#include "storage/connector/parquet_protocol.h"

namespace iskra::detail::connector {

// The Arrow type in which a column is saved.
std::shared_ptr<arrow::DataType> arrow_type(const Column& column);

// Whether values of this type are the column's as they are.
bool is_stored_as(const Column& column, const arrow::DataType& type);

// The array's values in the layout of arrow_type(column), which must not be nested. Throws
// ParseError if the array's type or a value does not fit. `name` is for messages.
std::shared_ptr<arrow::Array> converted(const Column& column, std::shared_ptr<arrow::Array> array,
                                        const std::string& name);

// The first value of an array whose values have a fixed number of bytes.
const char* fixed_values(const arrow::Array& array);

// Encodes the rows of an Arrow array as values of a Column, which must outlive it. One thread uses
// it.
class ColumnEncoder {
 public:
  // Throws ParseError if the array's type or values do not fit. `name` is for messages. `array` is
  // null for an optional field that a file's struct lacks.
  ColumnEncoder(const Column& column, std::shared_ptr<arrow::Array> array, std::string name);

  // Appends the value in `row` to `out`. Throws ParseError for a null that the column cannot hold.
  void encode(std::int64_t row, Writer& out) const;

  // Adds the fields that the file has, and their units of time, at any depth. `path` is that of
  // this column in the record.
  void describe(const std::string& path, ParquetSummary& summary) const;

 private:
  void take_struct();
  void take_list();
  void take_values();

  const Column* column_;
  std::shared_ptr<arrow::Array> array_;
  std::string name_;
  std::vector<ColumnEncoder> children_;
  const char* time_unit_ = nullptr;
  bool is_all_null_ = false;
  bool has_nulls_ = false;
  const char* values_ = nullptr;
  const std::int32_t* offsets_ = nullptr;
  // The size of a value, for types of a fixed size other than bool. It is zero for the rest.
  std::size_t width_ = 0;
};

}  // namespace iskra::detail::connector
