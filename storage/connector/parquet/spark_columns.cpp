#include "storage/connector/parquet/spark_columns.h"

#include <arrow/type.h>
#include <parquet/schema.h>

namespace iskra::detail::connector {
namespace {

using Kind = ColumnKind;

// Spark has no unsigned integers, so each becomes the next wider type.
Column integer_column(const parquet::IntLogicalType& type) {
  constexpr int kDigitsOfUnsigned = 20;
  const int width = type.bit_width() * (type.is_signed() ? 1 : 2);
  if (width > 64) return {.kind = Kind::kDecimal, .precision = kDigitsOfUnsigned};
  return {static_cast<Kind>(std::countr_zero(static_cast<unsigned>(width / 8)))};
}

// It goes by Parquet's own type as Spark does, and not by the one that Arrow may have stored.
Column leaf_column(const parquet::ColumnDescriptor& leaf) {
  const parquet::LogicalType& type = *leaf.logical_type();
  if (type.is_int()) return integer_column(static_cast<const parquet::IntLogicalType&>(type));
  if (type.is_decimal() && leaf.type_precision() <= kMostDecimalDigits) {
    return {.kind = Kind::kDecimal, .precision = leaf.type_precision(), .scale = leaf.type_scale()};
  }
  if (type.is_timestamp()) {
    const auto& timestamp = static_cast<const parquet::TimestampLogicalType&>(type);
    return {.kind = Kind::kTimestamp, .is_local = !timestamp.is_adjusted_to_utc()};
  }
  if (type.is_date()) return {Kind::kDate};
  if (type.is_string() || type.is_enum() || type.is_JSON() || type.is_UUID())
    return {Kind::kString};
  if (!type.is_none() && !type.is_null() && !type.is_BSON()) return {};
  switch (leaf.physical_type()) {
      // clang-format off
    case parquet::Type::BOOLEAN: return {Kind::kBool};
    case parquet::Type::INT32: return {Kind::kInt32};
    case parquet::Type::INT64: return {Kind::kInt64};
    case parquet::Type::INT96: return {Kind::kTimestamp};
    case parquet::Type::FLOAT: return {Kind::kFloat};
    case parquet::Type::DOUBLE: return {Kind::kDouble};
    default: return {Kind::kBytes};
      // clang-format on
  }
}

}  // namespace

Column spark_column(const parquet::arrow::SchemaField& field,
                    const parquet::SchemaDescriptor& stored) {
  Column column;
  if (field.is_leaf()) {
    column = leaf_column(*stored.Column(field.column_index));
  } else {
    const arrow::Type::type id = field.field->type()->id();
    const bool is_map = id == arrow::Type::MAP;
    column.kind = is_map ? Kind::kMap : Kind::kList;
    if (id == arrow::Type::STRUCT) column.kind = Kind::kStruct;
    for (const auto& child : is_map ? field.children.at(0).children : field.children)
      column.children.push_back(spark_column(child, stored));
  }
  column.name = field.field->name();
  column.nullable = true;
  return column;
}

}  // namespace iskra::detail::connector
