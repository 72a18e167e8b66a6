#include "storage/connector/parquet/conversions.h"

#include <arrow/array.h>
#include <arrow/builder.h>
#include <arrow/compute/cast.h>
#include <arrow/extension/uuid.h>
#include <fmt/core.h>

#include "storage/connector/requests.h"

namespace iskra::detail::connector {
namespace {

using Kind = ColumnKind;

std::shared_ptr<arrow::Field> field_of(std::string name, const Column& column) {
  return arrow::field(std::move(name), arrow_type(column), column.nullable);
}

bool holds_bytes(arrow::Type::type id) {
  return arrow::is_base_binary_like(id) || arrow::is_binary_view_like(id);
}

bool is_uuid(const arrow::DataType& type) { return type.Equals(arrow::extension::uuid()); }

// The type of the values themselves, in a dictionary or in an extension such as JSON.
std::shared_ptr<arrow::DataType> value_type(const arrow::DataType& type) {
  if (type.id() == arrow::Type::EXTENSION) {
    return value_type(*static_cast<const arrow::ExtensionType&>(type).storage_type());
  }
  if (type.id() != arrow::Type::DICTIONARY) return type.GetSharedPtr();
  return value_type(*static_cast<const arrow::DictionaryType&>(type).value_type());
}

std::shared_ptr<arrow::Array> plain_values(std::shared_ptr<arrow::Array> array) {
  if (array->type_id() == arrow::Type::EXTENSION) {
    array = static_cast<const arrow::ExtensionArray&>(*array).storage();
  }
  if (array->type_id() != arrow::Type::DICTIONARY) return array;
  return checked(arrow::compute::Cast(*array, value_type(*array->type())));
}

// Whether a column of this Arrow type may be read as `kind`. This is stricter than Arrow's casts,
// which also convert between text and numbers, and so would hide a mistake in the record's type.
bool can_become(const arrow::DataType& type, Kind kind) {
  const arrow::Type::type id = type.id();
  const bool is_binary = holds_bytes(id) || id == arrow::Type::FIXED_SIZE_BINARY;
  const bool is_date = id == arrow::Type::DATE32 || id == arrow::Type::DATE64;
  const bool is_exact = arrow::is_integer(id) || arrow::is_decimal(id);
  if (id == arrow::Type::NA) return true;
  switch (kind) {
      // clang-format off
    case Kind::kFloat: return id == arrow::Type::FLOAT || id == arrow::Type::HALF_FLOAT;
    case Kind::kDouble: return arrow::is_numeric(id) || arrow::is_decimal(id);
    case Kind::kBool: return id == arrow::Type::BOOL;
    case Kind::kString: return is_binary || arrow::is_decimal(id) || arrow::is_time(id);
    case Kind::kBytes: return is_binary;
    case Kind::kDate:
    case Kind::kTimestamp: return is_date || id == arrow::Type::TIMESTAMP;
    case Kind::kTimeOfDay: return arrow::is_time(id);
    case Kind::kDecimal: return is_exact;
    case Kind::kUuid: return id == arrow::Type::STRING || id == arrow::Type::LARGE_STRING || type.Equals(arrow::fixed_size_binary(sizeof(Uuid)));
      // clang-format on
    default:
      // pandas stores a column of integers as doubles if it has a gap.
      return is_exact || id == arrow::Type::DOUBLE ||
             (kind == Kind::kInt64 &&
              (id == arrow::Type::TIMESTAMP || id == arrow::Type::DURATION));
  }
}

[[noreturn]] void throw_mismatch(const Column& column, const arrow::DataType& type,
                                 const std::string& name) {
  throw ParseError(fmt::format("column {} has the type {}, which cannot be read as {}", name,
                               type.ToString(), kind_name(column.kind)));
}

// Builds an array from `convert(row)` for each row of `array` that is not null.
template <class Builder, class Convert>
std::shared_ptr<arrow::Array> mapped(const arrow::Array& array, Builder builder, Convert convert) {
  for (std::int64_t row = 0; row < array.length(); ++row) {
    check(array.IsNull(row) ? builder.AppendNull() : builder.Append(convert(row)));
  }
  return checked(builder.Finish());
}

std::shared_ptr<arrow::Array> cast(const arrow::Array& array,
                                   const std::shared_ptr<arrow::DataType>& type, bool may_round) {
  arrow::compute::CastOptions options = arrow::compute::CastOptions::Safe();
  options.allow_invalid_utf8 = true;
  options.allow_float_truncate = may_round;
  auto result = arrow::compute::Cast(array, type, options);
  if (!result.ok()) throw ParseError(result.status().message());
  return *result;
}

// pandas keeps a date as the timestamp of its midnight. Arrow's cast would drop any time of day.
std::shared_ptr<arrow::Array> midnights(const arrow::Array& array) {
  const auto micros = std::static_pointer_cast<arrow::TimestampArray>(
      cast(array, arrow_type({Kind::kTimestamp}), false));
  return mapped(array, arrow::Date32Builder(), [&](std::int64_t row) {
    constexpr std::int64_t kMicrosPerDay = 86'400'000'000;
    if (micros->Value(row) % kMicrosPerDay == 0)
      return static_cast<std::int32_t>(micros->Value(row) / kMicrosPerDay);
    throw ParseError("a value has a time of day; read it as iskra::Timestamp");
  });
}

std::shared_ptr<arrow::Array> convert_values(const Column& column, const arrow::Array& array,
                                             bool holds_uuids) {
  const arrow::Type::type id = array.type_id();
  if (column.kind == Kind::kString && holds_uuids) {
    return mapped(array, arrow::StringBuilder(), [&](std::int64_t row) {
      return decoded<Uuid>({fixed_values(array) + row * sizeof(Uuid), sizeof(Uuid)}).to_string();
    });
  }
  if (column.kind == Kind::kUuid) {
    const auto type = arrow::fixed_size_binary(sizeof(Uuid));
    if (!holds_bytes(id)) return cast(array, type, false);
    const auto texts =
        std::static_pointer_cast<arrow::StringArray>(cast(array, arrow::utf8(), false));
    return mapped(array, arrow::FixedSizeBinaryBuilder(type),
                  [&](std::int64_t row) { return Uuid::parse(texts->GetView(row)).bytes; });
  }
  if (column.kind == Kind::kDate && id == arrow::Type::TIMESTAMP) return midnights(array);
  // Arrow's own cast may miss the nearest double, and 19.99 would then not equal 19.99.
  if (column.kind == Kind::kDouble && id == arrow::Type::DECIMAL128) {
    const int scale = static_cast<const arrow::DecimalType&>(*array.type()).scale();
    return mapped(array, arrow::DoubleBuilder(),
                  [&, values = fixed_values(array)](std::int64_t row) {
                    Int128 unscaled = 0;
                    std::memcpy(&unscaled, values + row * sizeof unscaled, sizeof unscaled);
                    return decimal_to_double(unscaled, scale);
                  });
  }
  // In memory a Decimal may have all 38 digits, whatever its precision.
  return cast(array,
              column.kind == Kind::kDecimal ? arrow::decimal128(kMostDecimalDigits, column.scale)
                                            : arrow_type(column),
              column.may_round);
}

}  // namespace

std::shared_ptr<arrow::DataType> arrow_type(const Column& column) {
  switch (column.kind) {
      // clang-format off
    case Kind::kBool: return arrow::boolean();
    case Kind::kString: return arrow::utf8();
    case Kind::kBytes: return arrow::binary();
    case Kind::kDate: return arrow::date32();
    case Kind::kTimestamp: return arrow::timestamp(arrow::TimeUnit::MICRO, column.is_local ? "" : "UTC");
    case Kind::kTimeOfDay: return arrow::time64(arrow::TimeUnit::MICRO);
    case Kind::kDecimal: return arrow::decimal128(column.precision, column.scale);
    case Kind::kUuid: return arrow::extension::uuid();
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

bool is_stored_as(const Column& column, const arrow::DataType& type) {
  if (is_text(column.kind)) return holds_bytes(value_type(type)->id());
  if (column.kind == Kind::kTimestamp && type.id() == arrow::Type::TIMESTAMP) {
    return static_cast<const arrow::TimestampType&>(type).unit() == arrow::TimeUnit::MICRO;
  }
  return type.Equals(arrow_type(column));
}

std::shared_ptr<arrow::Array> converted(const Column& column, std::shared_ptr<arrow::Array> array,
                                        const std::string& name) {
  const bool holds_uuids = is_uuid(*array->type());
  array = plain_values(std::move(array));
  if (!can_become(*array->type(), column.kind)) throw_mismatch(column, *array->type(), name);
  try {
    return convert_values(column, *array, holds_uuids);
  } catch (const ParseError& error) {
    throw ParseError(
        fmt::format("column {} does not fit {}: {}", name, kind_name(column.kind), error.what()));
  }
}

const char* fixed_values(const arrow::Array& array) {
  return array.data()->GetValues<char>(1, array.offset() * array.type()->byte_width());
}

ColumnEncoder::ColumnEncoder(const Column& column, std::shared_ptr<arrow::Array> array,
                             std::string name)
    : column_(&column),
      array_(std::move(array)),
      name_(std::move(name)),
      is_all_null_(!array_ || array_->type_id() == arrow::Type::NA) {
  if (is_all_null_) return;
  if (is_nested(column.kind)) array_ = plain_values(array_);
  if (column.kind == Kind::kStruct) {
    take_struct();
  } else if (is_nested(column.kind)) {
    take_list();
  } else {
    take_values();
  }
  has_nulls_ = array_->null_count() != 0;
}

// A struct's fields are matched by name, and a tuple's by position.
void ColumnEncoder::take_struct() {
  if (array_->type_id() != arrow::Type::STRUCT) throw_mismatch(*column_, *array_->type(), name_);
  const auto& fields = static_cast<const arrow::StructArray&>(*array_);
  std::vector<std::string> names;
  for (const auto& field : array_->type()->fields()) names.push_back(field->name());
  const bool goes_by_position = column_->children.front().name.empty();
  if (goes_by_position && names.size() != column_->children.size()) {
    throw_other_width(names.size(), *column_);
  }
  for (const Column& child : column_->children) {
    const auto index = goes_by_position ? children_.size() : find_column(names, child.name);
    if (!index && !child.nullable) throw_no_column(names, child.name);
    children_.emplace_back(child, index ? fields.field(static_cast<int>(*index)) : nullptr,
                           name_ + "." + (index ? names[*index] : child.name));
  }
}

void ColumnEncoder::take_list() {
  const arrow::Type::type id = array_->type_id();
  const bool is_map = column_->kind == Kind::kMap;
  if (is_map ? id != arrow::Type::MAP : !arrow::is_list_like(id)) {
    throw_mismatch(*column_, *array_->type(), name_);
  }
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
  constexpr std::array kUnits{"seconds", "milliseconds", "microseconds", "nanoseconds"};
  if (kind == Kind::kInt64 && array_->type_id() == arrow::Type::TIMESTAMP) {
    time_unit_ = kUnits.at(static_cast<const arrow::TimestampType&>(*array_->type()).unit());
  } else if (array_->type_id() == arrow::Type::DURATION) {
    time_unit_ = kUnits.at(static_cast<const arrow::DurationType&>(*array_->type()).unit());
  }
  array_ = converted(*column_, array_, name_);
  if (is_text(kind)) {
    offsets_ = array_->data()->GetValues<std::int32_t>(1);
    values_ = array_->data()->GetValues<char>(2, 0);
  } else if (kind != Kind::kBool) {
    width_ = columnar_width(kind);
    values_ = fixed_values(*array_);
  }
}

void ColumnEncoder::describe(const std::string& path, ParquetSummary& summary) const {
  if (!array_) return;
  if (is_all_null_) return add_column_paths(*column_, path, summary.present);
  summary.present.insert(path);
  if (time_unit_ != nullptr) summary.time_units.emplace_back(path, time_unit_);
  for (std::size_t i = 0; i < children_.size(); ++i) {
    children_[i].describe(child_column_path(path, *column_, i), summary);
  }
}

void ColumnEncoder::encode(std::int64_t row, Writer& out) const {
  const bool is_null = is_all_null_ || (has_nulls_ && array_->IsNull(row));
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

}  // namespace iskra::detail::connector
