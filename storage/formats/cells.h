// Single values of a column, without their C++ type. Any thread may call these functions.
#pragma once

#include "storage/formats/columns.h"

namespace iskra::detail {

// A view of one value, or nothing for a null. It shows the content of a string or of Bytes, and the
// encoding of anything else.
using Cell = std::optional<std::string_view>;

inline bool is_nested(ColumnKind kind) { return kind >= ColumnKind::kList; }
inline bool is_text(ColumnKind kind) {
  return kind == ColumnKind::kString || kind == ColumnKind::kBytes;
}

// The size of a value's encoding, or zero if that varies.
inline std::size_t encoded_width(ColumnKind kind) {
  constexpr std::array<std::uint8_t, 22> kWidths{1, 2, 4, 8, 1, 2,  4,  8, 4, 8, 1,
                                                 0, 0, 8, 8, 8, 16, 16, 1, 0, 0, 0};
  static_assert(kWidths.size() == static_cast<std::size_t>(ColumnKind::kStruct) + 1);
  return kWidths[static_cast<std::size_t>(kind)];
}

// The size of a value in a ColumnView, or zero if that varies.
inline std::size_t columnar_width(ColumnKind kind) {
  return kind == ColumnKind::kDate ? sizeof(std::int32_t) : encoded_width(kind);
}

// Reads the encoding of a list, a map or a struct that is not null.
std::string_view read_nested(const Column& column, Reader& in);

// Reads the column's next encoded value.
[[gnu::always_inline]] inline Cell read_cell(const Column& column,
                                             Reader& in) {  // NOLINT(misc-no-recursion)
  if (column.nullable && !in.read<bool>()) return std::nullopt;
  if (const std::size_t width = encoded_width(column.kind)) return in.read_bytes(width);
  return is_text(column.kind) ? in.read<std::string_view>() : read_nested(column, in);
}

// Appends a cell's encoding. It may be null only if the column is nullable.
inline void write_cell(const Column& column, Cell cell, Writer& out) {
  if (column.nullable) out.write(cell.has_value());
  if (!cell) return;
  if (is_text(column.kind)) out.write_size(cell->size());
  out.write_bytes(*cell);
}

}  // namespace iskra::detail
