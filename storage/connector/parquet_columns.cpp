// Converts between Arrow's arrays and encoded records, one value at a time, as a tree of Columns
// directs.
#include "storage/connector/parquet_columns.h"

#include <arrow/array.h>
#include <arrow/builder.h>
#include <arrow/compute/cast.h>
#include <fmt/core.h>

#include <numeric>

#include "storage/connector/requests.h"
#include "storage/formats/columns.h"

namespace iskra::detail::connector {
namespace {

using Kind = ColumnKind;

std::shared_ptr<arrow::Field> field_of(std::string name, const Column& column) {
  return arrow::field(std::move(name), arrow_type(column), column.nullable);
}

// Whether a column of this Arrow type may be read as `kind`. This is stricter than Arrow's casts,
// which also convert between text and numbers, and so would hide a mistake in the record's type.
bool can_become(const arrow::DataType& type, Kind kind) {
  const arrow::Type::type id = type.id();
  const bool is_text = arrow::is_base_binary_like(id) || arrow::is_binary_view_like(id) ||
                       id == arrow::Type::FIXED_SIZE_BINARY;
  if (id == arrow::Type::NA) return true;
  switch (kind) {
      // clang-format off
    case Kind::kFloat: return id == arrow::Type::FLOAT || id == arrow::Type::HALF_FLOAT;
    case Kind::kDouble: return arrow::is_numeric(id) || arrow::is_decimal(id);
    case Kind::kBool: return id == arrow::Type::BOOL;
    case Kind::kString: return is_text || arrow::is_decimal(id);
    case Kind::kBytes: return is_text;
    case Kind::kDate: return id == arrow::Type::DATE32 || id == arrow::Type::DATE64;
    case Kind::kTimestamp: return id == arrow::Type::TIMESTAMP;
    default: return arrow::is_integer(id) || arrow::is_decimal(id) ||
                    (kind == Kind::kInt64 && id == arrow::Type::TIMESTAMP);
      // clang-format on
  }
}

template <class Builder>
Builder& as(arrow::ArrayBuilder& builder) {
  return static_cast<Builder&>(builder);
}

}  // namespace

std::shared_ptr<arrow::DataType> arrow_type(const Column& column) {
  switch (column.kind) {
      // clang-format off
    case Kind::kBool: return arrow::boolean();
    case Kind::kString: return arrow::utf8();
    case Kind::kBytes: return arrow::binary();
    case Kind::kDate: return arrow::date32();
    case Kind::kTimestamp: return arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
    case Kind::kList: return arrow::list(field_of("element", column.children.at(0)));
      // clang-format on
    case Kind::kMap:
      return arrow::map(arrow_type(column.children.at(0)),
                        field_of("value", column.children.at(1)));
    case Kind::kStruct: {
      arrow::FieldVector fields;
      for (const Column& child : column.children) fields.push_back(field_of(child.name, child));
      return arrow::struct_(fields);
    }
    default:
      return with_number(column.kind,
                         []<class T>(T) { return arrow::CTypeTraits<T>::type_singleton(); });
  }
}

std::vector<int> match_fields(const Column& column, const arrow::FieldVector& fields) {
  std::vector<int> indices(column.children.size());
  if (column.children.front().name.empty()) {
    if (fields.size() != indices.size()) {
      throw ParseError(
          fmt::format("there are {} columns for a tuple of {}; choose them with the "
                      "option columns, or read into a struct",
                      fields.size(), indices.size()));
    }
    std::iota(indices.begin(), indices.end(), 0);
    return indices;
  }
  std::vector<std::string> names;
  for (const auto& field : fields) names.push_back(field->name());
  for (std::size_t i = 0; i < indices.size(); ++i) {
    indices[i] = static_cast<int>(find_column(names, column.children[i].name));
  }
  return indices;
}

ColumnEncoder::ColumnEncoder(const Column& column, std::shared_ptr<arrow::Array> array,
                             std::string name)
    : column_(&column), array_(std::move(array)), name_(std::move(name)) {
  if (array_->type_id() == arrow::Type::EXTENSION) {
    array_ = static_cast<const arrow::ExtensionArray&>(*array_).storage();
  }
  if (array_->type_id() == arrow::Type::DICTIONARY) {
    const auto& type = static_cast<const arrow::DictionaryType&>(*array_->type());
    array_ = checked(arrow::compute::Cast(*array_, type.value_type()));
  }
  if (column.kind == Kind::kStruct) {
    take_struct();
  } else if (column.kind == Kind::kList || column.kind == Kind::kMap) {
    take_list();
  } else {
    take_values();
  }
  has_nulls_ = array_->null_count() != 0;
}

void ColumnEncoder::take_struct() {
  if (array_->type_id() != arrow::Type::STRUCT) throw_mismatch();
  const auto& fields = static_cast<const arrow::StructArray&>(*array_);
  for (const int index : match_fields(*column_, array_->type()->fields())) {
    children_.emplace_back(
        column_->children[children_.size()], fields.field(index),
        name_ + (name_.empty() ? "" : ".") + array_->type()->field(index)->name());
  }
}

void ColumnEncoder::take_list() {
  const arrow::Type::type id = array_->type_id();
  const bool is_map = column_->kind == Kind::kMap;
  if (is_map ? id != arrow::Type::MAP : !arrow::is_list_like(id)) throw_mismatch();
  if (id != arrow::Type::MAP && id != arrow::Type::LIST) {
    array_ = checked(arrow::compute::Cast(*array_, arrow::list(array_->type()->field(0))));
  }
  const auto& lists = static_cast<const arrow::ListArray&>(*array_);
  offsets_ = lists.raw_value_offsets();
  if (!is_map) {
    children_.emplace_back(column_->children.at(0), lists.values(), name_);
    return;
  }
  const auto& maps = static_cast<const arrow::MapArray&>(lists);
  children_.emplace_back(column_->children.at(0), maps.keys(), name_);
  children_.emplace_back(column_->children.at(1), maps.items(), name_);
}

void ColumnEncoder::take_values() {
  const Kind kind = column_->kind;
  if (!can_become(*array_->type(), kind)) throw_mismatch();
  if (kind == Kind::kInt64 && array_->type_id() == arrow::Type::TIMESTAMP) {
    constexpr std::array kUnits{"seconds", "milliseconds", "microseconds", "nanoseconds"};
    time_unit_ = kUnits.at(static_cast<const arrow::TimestampType&>(*array_->type()).unit());
  }
  arrow::compute::CastOptions options = arrow::compute::CastOptions::Safe();
  options.allow_invalid_utf8 = true;
  auto cast = arrow::compute::Cast(*array_, arrow_type(*column_), options);
  if (!cast.ok()) {
    throw ParseError(fmt::format("column {} does not fit {}: {}", name_, kind_name(kind),
                                 cast.status().message()));
  }
  array_ = *cast;
  const arrow::ArrayData& data = *array_->data();
  if (kind == Kind::kString || kind == Kind::kBytes) {
    offsets_ = data.GetValues<std::int32_t>(1);
    values_ = data.GetValues<char>(2, 0);
  } else if (kind != Kind::kBool) {
    width_ = data.type->byte_width();
    values_ = data.GetValues<char>(1, data.offset * data.type->byte_width());
  }
}

void ColumnEncoder::list_time_units(const std::string& field,
                                    std::vector<TimeUnitOf>& units) const {
  if (time_unit_ != nullptr) units.emplace_back(field, time_unit_);
  for (std::size_t i = 0; i < children_.size(); ++i) {
    children_[i].list_time_units((field.empty() ? "" : field + ".") + field_name(*column_, i),
                                 units);
  }
}

void ColumnEncoder::throw_mismatch() const {
  throw ParseError(fmt::format("column {} has the type {}, which cannot be read as {}", name_,
                               array_->type()->ToString(), kind_name(column_->kind)));
}

void ColumnEncoder::encode(std::int64_t row, Writer& out) const {
  const bool is_null = has_nulls_ && array_->IsNull(row);
  if (column_->nullable) out.write(!is_null);
  if (is_null) {
    if (column_->nullable) return;
    throw ParseError(fmt::format("column {} has a null; read it into a std::optional", name_));
  }
  const Kind kind = column_->kind;
  if (kind == Kind::kDate) {
    std::int32_t days = 0;
    std::memcpy(&days, values_ + row * width_, sizeof days);
    return out.write(Date(std::chrono::days(days)));
  }
  if (width_ != 0) return out.write_bytes({values_ + row * width_, width_});
  if (kind == Kind::kBool)
    return out.write(static_cast<const arrow::BooleanArray&>(*array_).Value(row));
  if (kind == Kind::kStruct) {
    for (const ColumnEncoder& child : children_) child.encode(row, out);
    return;
  }
  const auto size = static_cast<std::size_t>(offsets_[row + 1] - offsets_[row]);
  out.write_size(size);
  if (children_.empty()) return out.write_bytes({values_ + offsets_[row], size});
  for (std::int32_t element = offsets_[row]; element < offsets_[row + 1]; ++element) {
    for (const ColumnEncoder& child : children_) child.encode(element, out);
  }
}

void append(const Column& column, Reader& in, arrow::ArrayBuilder& builder) {
  if (column.nullable && !in.read<bool>()) return check(builder.AppendNull());
  switch (column.kind) {
    case Kind::kBool:
      return check(as<arrow::BooleanBuilder>(builder).Append(in.read<bool>()));
    case Kind::kString:
    case Kind::kBytes:
      return check(as<arrow::BinaryBuilder>(builder).Append(in.read<std::string_view>()));
    case Kind::kDate: {
      const auto days = in.read<Date>().time_since_epoch().count();
      if (!std::in_range<std::int32_t>(days)) throw UsageError("a date is out of Parquet's range");
      return check(as<arrow::Date32Builder>(builder).Append(static_cast<std::int32_t>(days)));
    }
    case Kind::kTimestamp:
      return check(as<arrow::TimestampBuilder>(builder).Append(in.read<std::int64_t>()));
    case Kind::kList:
      check(as<arrow::ListBuilder>(builder).Append());
      for (std::uint64_t left = in.read_size(); left > 0; --left) {
        append(column.children[0], in, *as<arrow::ListBuilder>(builder).value_builder());
      }
      return;
    case Kind::kMap:
      check(as<arrow::MapBuilder>(builder).Append());
      for (std::uint64_t left = in.read_size(); left > 0; --left) {
        append(column.children[0], in, *as<arrow::MapBuilder>(builder).key_builder());
        append(column.children[1], in, *as<arrow::MapBuilder>(builder).item_builder());
      }
      return;
    case Kind::kStruct:
      check(as<arrow::StructBuilder>(builder).Append());
      for (int i = 0; i < builder.num_children(); ++i)
        append(column.children[i], in, *builder.child(i));
      return;
    default:
      return with_number(column.kind, [&]<class T>(T) {
        check(as<typename arrow::CTypeTraits<T>::BuilderType>(builder).Append(in.read<T>()));
      });
  }
}

}  // namespace iskra::detail::connector
