// Converts between Arrow's columnar arrays and Iskra's encoding of records, for Parquet.
#pragma once

#include <arrow/type_fwd.h>
#include <iskra/detail/storage/schema.h>

#include "storage/connector/protocol.h"

namespace iskra::detail::connector {

// The Arrow type in which a column is saved.
std::shared_ptr<arrow::DataType> arrow_type(const Column& column);

// For each child of a struct column, its index in `fields`. A struct's children are matched by
// name, and a tuple's by position. Throws ParseError if one is missing.
std::vector<int> match_fields(const Column& column, const arrow::FieldVector& fields);

// Encodes the rows of an Arrow array as values of a Column, which must outlive it. One thread uses
// it.
class ColumnEncoder {
 public:
  // Throws Error if the array's type or values do not fit. `name` is for messages.
  ColumnEncoder(const Column& column, std::shared_ptr<arrow::Array> array, std::string name);

  // Appends the value in `row` to `out`. Throws ParseError for a null that the column cannot hold.
  void encode(std::int64_t row, Writer& out) const;

  // Adds to `units` each int64 field, at any depth, that reads a timestamp. `field` is the name of
  // this column in the record.
  void list_time_units(const std::string& field, std::vector<TimeUnitOf>& units) const;

 private:
  void take_struct();
  void take_list();
  void take_values();
  [[noreturn]] void throw_mismatch() const;

  const Column* column_;
  std::shared_ptr<arrow::Array> array_;
  std::string name_;
  std::vector<ColumnEncoder> children_;
  const char* time_unit_ = nullptr;
  bool has_nulls_ = false;
  const char* values_ = nullptr;
  const std::int32_t* offsets_ = nullptr;
  // The size of a value, for types of a fixed size other than bool. It is zero for the rest.
  std::size_t width_ = 0;
};

// Appends one encoded value to a builder of arrow_type(column).
void append(const Column& column, Reader& in, arrow::ArrayBuilder& builder);

}  // namespace iskra::detail::connector
