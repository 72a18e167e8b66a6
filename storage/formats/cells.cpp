#include "storage/formats/cells.h"

namespace iskra::detail {

std::string_view read_nested(const Column& column, Reader& in) {  // NOLINT(misc-no-recursion)
  const std::string_view start = in.rest();
  for (std::uint64_t left = column.kind == ColumnKind::kStruct ? 1 : in.read_size(); left > 0;
       --left) {
    for (const Column& child : column.children) read_cell(child, in);
  }
  return start.substr(0, start.size() - in.rest().size());
}

}  // namespace iskra::detail
