#include "storage/formats/spark/inferred_types.h"

namespace iskra::detail::spark {
namespace {

using Kind = ColumnKind;

// The digits that a column of whole numbers may need, or zero for any other.
int digits_of(const Column& column) {
  constexpr int kOfInt32 = 10;
  constexpr int kOfInt64 = 20;
  if (column.kind == Kind::kDecimal) return column.precision;
  if (column.kind == Kind::kInt32) return kOfInt32;
  return column.kind == Kind::kInt64 ? kOfInt64 : 0;
}

Kind common_kind(const Column& a, const Column& b) {
  const auto has = [&](Kind kind) { return a.kind == kind || b.kind == kind; };
  if (digits_of(a) != 0 && digits_of(b) != 0)
    return has(Kind::kDecimal) ? Kind::kDecimal : Kind::kInt64;
  if (has(Kind::kDouble) && digits_of(a) + digits_of(b) != 0) return Kind::kDouble;
  return has(Kind::kDate) && has(Kind::kTimestamp) ? Kind::kTimestamp : Kind::kString;
}

}  // namespace

void widen(Column& known, const Column& seen) {
  if (seen.kind == Kind::kNothing) return;
  const int digits = std::max(digits_of(known), digits_of(seen));
  if (known.kind == Kind::kNothing) known.kind = seen.kind;
  if (known.kind != seen.kind) {
    known.kind = common_kind(known, seen);
    known.children.clear();
  }
  known.precision = known.kind == Kind::kDecimal ? digits : 0;
  if (known.kind != Kind::kStruct && known.kind != Kind::kList) return;
  for (const Column& child : seen.children) widen(child_named(known, child.name), child);
}

Column& child_named(Column& parent, std::string_view name) {
  std::vector<Column>& children = parent.children;
  const auto at = std::ranges::lower_bound(children, name, std::less<>{}, &Column::name);
  if (at != children.end() && at->name == name) return *at;
  return *children.insert(at, {Kind::kNothing, true, std::string(name)});
}

}  // namespace iskra::detail::spark
