#include "storage/connector/parquet/column_builder.h"

#include <arrow/array.h>
#include <arrow/builder.h>
#include <arrow/extension_type.h>
#include <arrow/util/bitmap_builders.h>
#include <fmt/core.h>

#include <unordered_set>

#include "storage/connector/parquet/conversions.h"
#include "storage/connector/requests.h"

namespace iskra::detail::connector {
namespace {

void check_digits(const Column& column, std::string_view cell) {
  const Int128 value = decoded<Decimal<kMostDecimalDigits, 0>>(cell).unscaled();
  if ((value < 0 ? -value : value) < power_of_ten(column.precision)) return;
  throw UsageError(fmt::format("{} has more than the {} digits of its Decimal",
                               decimal_text(value, column.scale), column.precision));
}

// Returns the value's bytes in Arrow's layout. Throws UsageError if it is out of Parquet's range.
[[gnu::always_inline]] inline std::string_view checked_value(const Column& column,
                                                             std::string_view cell) {
  if (column.kind == ColumnKind::kDecimal) check_digits(column, cell);
  if (column.kind != ColumnKind::kDate) return cell;
  if (!std::in_range<std::int32_t>(decoded<std::int64_t>(cell)))
    throw UsageError("a date is out of Parquet's range");
  return cell.substr(0, sizeof(std::int32_t));
}

// Arrow has no builder for a type with a UUID in it, so such values are built as plain bytes.
std::shared_ptr<arrow::DataType> storage_type(const std::shared_ptr<arrow::DataType>& type) {
  if (type->id() == arrow::Type::EXTENSION) {
    return static_cast<const arrow::ExtensionType&>(*type).storage_type();
  }
  arrow::FieldVector fields;
  for (const auto& field : type->fields())
    fields.push_back(field->WithType(storage_type(field->type())));
  if (type->id() == arrow::Type::STRUCT) return arrow::struct_(fields);
  if (type->id() == arrow::Type::LIST) return arrow::list(fields.front());
  if (type->id() == arrow::Type::MAP) return checked(arrow::MapType::Make(fields.front()));
  return type;
}

void set_type(arrow::ArrayData& data, const std::shared_ptr<arrow::DataType>& type) {
  data.type = type;
  for (int i = 0; i < type->num_fields(); ++i)
    set_type(*data.child_data.at(i), type->field(i)->type());
}

template <class Builder>
Builder& as(arrow::ArrayBuilder& builder) {
  return static_cast<Builder&>(builder);
}

void append_value(const Column& column, std::string_view cell, arrow::ArrayBuilder& builder) {
  switch (column.kind) {
    case ColumnKind::kBool:
      return check(as<arrow::BooleanBuilder>(builder).Append(decoded<bool>(cell)));
    case ColumnKind::kString:
    case ColumnKind::kBytes:
      return check(as<arrow::BinaryBuilder>(builder).Append(cell));
    case ColumnKind::kDate:
      return check(as<arrow::Date32Builder>(builder).Append(decoded<std::int32_t>(cell)));
    case ColumnKind::kTimestamp:
      return check(as<arrow::TimestampBuilder>(builder).Append(decoded<std::int64_t>(cell)));
    case ColumnKind::kTimeOfDay:
      return check(as<arrow::Time64Builder>(builder).Append(decoded<std::int64_t>(cell)));
    case ColumnKind::kDecimal:
    case ColumnKind::kUuid:
      return check(as<arrow::FixedSizeBinaryBuilder>(builder).Append(cell));
    default:
      return with_number(column.kind, [&]<class T>(T) {
        check(as<typename arrow::CTypeTraits<T>::BuilderType>(builder).Append(decoded<T>(cell)));
      });
  }
}

void append_to(const Column& column, Reader& in, arrow::ArrayBuilder& builder) {
  if (!is_nested(column.kind)) {
    const Cell cell = read_cell(column, in);
    return cell ? append_value(column, checked_value(column, *cell), builder)
                : check(builder.AppendNull());
  }
  if (column.nullable && !in.read<bool>()) return check(builder.AppendNull());
  if (column.kind == ColumnKind::kStruct) {
    check(as<arrow::StructBuilder>(builder).Append());
    for (int i = 0; i < builder.num_children(); ++i)
      append_to(column.children[i], in, *builder.child(i));
  } else if (column.kind == ColumnKind::kList) {
    check(as<arrow::ListBuilder>(builder).Append());
    for (std::uint64_t left = in.read_size(); left > 0; --left) {
      append_to(column.children[0], in, *as<arrow::ListBuilder>(builder).value_builder());
    }
  } else {
    check(as<arrow::MapBuilder>(builder).Append());
    for (std::uint64_t left = in.read_size(); left > 0; --left) {
      append_to(column.children[0], in, *as<arrow::MapBuilder>(builder).key_builder());
      append_to(column.children[1], in, *as<arrow::MapBuilder>(builder).item_builder());
    }
  }
}

bool is_ascii(const Buffer<char>& text) {
  constexpr std::uint64_t kTopBits = 0x8080'8080'8080'8080;
  std::uint64_t all = 0;
  Reader in({text.data(), text.size()});
  while (in.rest().size() >= sizeof all) all |= in.read<std::uint64_t>();
  while (!in.empty()) all |= in.read<std::uint8_t>();
  return (all & kTopBits) == 0;
}

template <class T>
std::shared_ptr<arrow::Buffer> view_of(Buffer<T>& values) {
  values.room_for(1);  // Arrow wants an address even for no bytes.
  return arrow::Buffer::Wrap(values.data(), static_cast<std::int64_t>(values.size()));
}

std::shared_ptr<arrow::Buffer> as_bits(const Buffer<char>& bytes) {
  const auto* const first = reinterpret_cast<const std::uint8_t*>(bytes.data());
  return checked(arrow::internal::BytesToBits({first, bytes.size()}));
}

}  // namespace

ColumnBuilder::ColumnBuilder(const Column& column)
    : column_(&column), width_(columnar_width(column.kind)) {
  if (is_nested(column.kind))
    nested_ = checked(arrow::MakeBuilder(storage_type(arrow_type(column))));
  clear();
}

void ColumnBuilder::append(std::span<Reader> rows) {
  const bool is_plain = !column_->nullable && column_->kind != ColumnKind::kDate;
  if (nested_) {
    for (Reader& row : rows) append_to(*column_, row, *nested_);
  } else if (is_plain && width_ == sizeof(std::int64_t)) {
    append_numbers<sizeof(std::int64_t)>(rows);
  } else if (is_plain && width_ == sizeof(std::int32_t)) {
    append_numbers<sizeof(std::int32_t)>(rows);
  } else {
    append_cells(rows);
  }
}

template <std::size_t Width>
void ColumnBuilder::append_numbers(std::span<Reader> rows) {
  char* to = values_.room_for(rows.size() * Width);
  for (Reader& row : rows)
    std::memcpy(std::exchange(to, to + Width), row.read_bytes(Width).data(), Width);
  values_.extend_to(to);
}

void ColumnBuilder::append_cells(std::span<Reader> rows) {
  static constexpr std::array<char, sizeof(Int128)> kZeros{};
  const Column& column = *column_;
  const std::string_view null(kZeros.data(), width_);
  // The rows lie one after another, so their span bounds their text.
  const std::size_t most =
      width_ != 0 ? rows.size() * width_ : rows.back().rest().end() - rows.front().rest().begin();
  if (!std::in_range<std::int32_t>(values_.size() + most))
    throw UsageError("a row is too large for Parquet");
  char* to = values_.room_for(most);
  const char* const first = values_.data();
  char* is_valid = column.nullable ? validity_.room_for(rows.size()) : nullptr;
  std::int32_t* offset = width_ == 0 ? offsets_.room_for(rows.size()) : nullptr;
  for (Reader& row : rows) {
    const Cell cell = read_cell(column, row);
    const std::string_view value = cell ? checked_value(column, *cell) : null;
    copy_bytes(to, value.data(), value.size());
    to += value.size();
    if (is_valid != nullptr) *is_valid++ = static_cast<char>(cell.has_value());
    if (offset != nullptr) *offset++ = static_cast<std::int32_t>(to - first);
  }
  values_.extend_to(to);
  if (is_valid != nullptr) validity_.extend_to(is_valid);
  if (offset != nullptr) offsets_.extend_to(offset);
}

std::shared_ptr<arrow::Array> ColumnBuilder::finish(std::int64_t rows) {
  const std::shared_ptr<arrow::DataType> type = arrow_type(*column_);
  std::shared_ptr<arrow::ArrayData> data;
  if (nested_) {
    data = checked(nested_->Finish())->data();
    set_type(*data, type);
  } else {
    arrow::BufferVector buffers{column_->nullable ? as_bits(validity_) : nullptr};
    if (width_ == 0) buffers.push_back(view_of(offsets_));
    buffers.push_back(column_->kind == ColumnKind::kBool ? as_bits(values_) : view_of(values_));
    data = arrow::ArrayData::Make(type, rows, std::move(buffers));
  }
  std::shared_ptr<arrow::Array> array = arrow::MakeArray(data);
  const bool may_be_invalid = nested_ || column_->kind == ColumnKind::kTimeOfDay ||
                              (column_->kind == ColumnKind::kString && !is_ascii(values_));
  if (const arrow::Status valid = may_be_invalid ? array->ValidateFull() : arrow::Status();
      !valid.ok()) {
    const bool is_about_text = valid.message().find("UTF8") != std::string::npos;
    throw UsageError(fmt::format(
        "column {}: {}{}", column_->name, valid.message(),
        is_about_text ? "; to save a string that is not UTF-8, make it iskra::Bytes" : ""));
  }
  return array;
}

void ColumnBuilder::clear() {
  values_.clear();
  validity_.clear();
  offsets_.clear();
  offsets_.emplace_back(0);
}

std::string_view ColumnBuilder::value_at(std::size_t row) const {
  if (width_ != 0) return {values_.data() + row * width_, width_};
  return {values_.data() + offsets_[row], values_.data() + offsets_[row + 1]};
}

// Among n values that are drawn from d, about n * n / 2d repeat. So a sample in which fewer than
// one in fifty do suggests more than 25 times as many values as it has.
bool ColumnBuilder::has_few_repeats(std::size_t rows) const {
  constexpr std::size_t kSample = 1024;
  constexpr std::size_t kRowsPerRepeat = 50;
  if (nested_ || rows < kSample) return false;
  std::unordered_set<std::string_view> seen(2 * kSample);
  for (std::size_t row = 0; row < kSample; ++row) {
    seen.insert(value_at(row));
    if (row + 1 - seen.size() > kSample / kRowsPerRepeat) return false;
  }
  return true;
}

}  // namespace iskra::detail::connector
