#include "python/native/frames/row_keys.h"

#include <iskra/detail/record/sort_bytes.h>

#include <span>

namespace iskra::detail::python {
namespace {

void add_cell(const Column& column, Cell cell, Buffer<char>& out);

void add_value(const Column& column, std::string_view value, Buffer<char>& out) {
  constexpr int kHalf = 64;
  Reader in(value);
  if (is_text(column.kind)) {
    add_sort_text(out, value);
  } else if (is_number(column.kind)) {
    with_number(column.kind, [&]<class T>(T) { add_sort_bytes<T>(in, out); });
  } else if (column.kind == ColumnKind::kBool) {
    add_sort_bytes<std::uint8_t>(in, out);
  } else if (column.kind == ColumnKind::kDecimal) {
    const Int128 number = in.read<Decimal<kMostDecimalDigits, 0>>().unscaled();
    add_sort_number(out, sort_prefix(static_cast<std::int64_t>(number >> kHalf)), 8);
    add_sort_number(out, static_cast<std::uint64_t>(number), 8);
  } else if (is_nested(column.kind)) {
    for (auto left = column.kind == ColumnKind::kStruct ? 1 : in.read_size(); left > 0; --left) {
      add_sort_number(out, 1, 1);
      for (const Column& child : column.children) add_cell(child, read_cell(child, in), out);
    }
    add_sort_number(out, 0, 1);
  } else {
    add_sort_bytes<std::int64_t>(in, out);
  }
}

void add_cell(const Column& column, Cell cell, Buffer<char>& out) {
  add_sort_number(out, cell ? 1 : 0, 1);
  if (cell) add_value(column, *cell, out);
}

}  // namespace

void RowKeys::add(Reader& in, Buffer<char>& out) {
  cells_.clear();
  for (const Column& column : row_.children) cells_.push_back(read_cell(column, in));
  for (const auto& [index, is_descending, has_nulls_first] : key_) {
    const Cell& cell = cells_.at(index);
    add_sort_number(out, cell.has_value() == has_nulls_first ? 1 : 0, 1);
    if (!cell) continue;
    const std::size_t start = out.size();
    add_value(row_.children[index], *cell, out);
    if (!is_descending) continue;
    for (char& byte : std::span(out.data() + start, out.end())) byte = static_cast<char>(~byte);
  }
}

}  // namespace iskra::detail::python
