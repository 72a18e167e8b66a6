// Between Arrow's columns and the encoding of a record.
#pragma once

#include <arrow/type_fwd.h>
#include <iskra/detail/storage/schema.h>

#include "storage/connector/protocol.h"

namespace iskra::detail::connector {

std::shared_ptr<arrow::DataType> arrow_type(const Column& column);

// For each child of a struct, which of `fields` it is: by name, or for a tuple by position. Throws
// Error if one is missing.
std::vector<int> match_fields(const Column& column, const arrow::FieldVector& fields);

// An array, as the values of a column, which must outlive it.
class ColumnEncoder {
 public:
  // Throws Error if the array's type or values do not fit. `name` is for messages.
  ColumnEncoder(const Column& column, std::shared_ptr<arrow::Array> array, std::string name);

  // Throws ParseError for a null that the column cannot hold.
  void encode(std::int64_t row, Writer& out) const;

  // Adds each int64 field that holds a timestamp. `field` is this one's name in the record.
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
  std::size_t width_ = 0;  // Of a value whose encoding is its bytes in the array, else zero.
};

// Appends one encoded value to a builder of arrow_type(column).
void append(const Column& column, Reader& in, arrow::ArrayBuilder& builder);

}  // namespace iskra::detail::connector
