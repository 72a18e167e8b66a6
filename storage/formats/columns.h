// What the formats know of a column's type.
#pragma once

#include <iskra/detail/storage/schema.h>

namespace iskra::detail {

// For a tuple's field, "_1", "_2" and so on, as Spark calls them.
std::string field_name(const Column& parent, std::size_t index);

// Which of a file's names is `wanted`: the one that is equal, or else equal but for letter case and
// spaces around it. Throws ParseError unless there is exactly one.
std::size_t find_column(const std::vector<std::string>& names, const std::string& wanted);

inline bool is_number(ColumnKind kind) { return kind <= ColumnKind::kDouble; }

// Calls `f` with a zero of the number's type.
template <class F>
auto with_number(ColumnKind kind, F&& f) {
  switch (kind) {
      // clang-format off
    case ColumnKind::kInt8: return f(std::int8_t{});  // NOLINT(bugprone-branch-clone)
    case ColumnKind::kInt16: return f(std::int16_t{});
    case ColumnKind::kInt32: return f(std::int32_t{});
    case ColumnKind::kInt64: return f(std::int64_t{});
    case ColumnKind::kUInt8: return f(std::uint8_t{});
    case ColumnKind::kUInt16: return f(std::uint16_t{});
    case ColumnKind::kUInt32: return f(std::uint32_t{});
    case ColumnKind::kUInt64: return f(std::uint64_t{});
    case ColumnKind::kFloat: return f(float{});
    default: return f(double{});
      // clang-format on
  }
}

}  // namespace iskra::detail
