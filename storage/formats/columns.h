// Helpers for the tree of Columns that describes a record's type, which all the formats share. They
// keep no state, so any thread may call them.
#pragma once

#include <iskra/detail/storage/schema.h>

#include <set>

namespace iskra::detail {

// The name of a child of `parent`. A tuple's fields have none of their own, and are called "_1",
// "_2" and so on, as in Spark.
std::string field_name(const Column& parent, std::size_t index);

// Names of columns, with dots for what lies inside them, such as "address.city".
using ColumnPaths = std::set<std::string>;

// The path of a child of `parent`, whose own path is `path`.
std::string child_column_path(const std::string& path, const Column& parent, std::size_t index);

// Adds `path`, and the paths of all that lies in `column` at any depth.
void add_column_paths(const Column& column, const std::string& path, ColumnPaths& paths);

// The index of `wanted` among a file's column names. An exact match counts first, and then one that
// ignores letter case and surrounding spaces. Throws ParseError if there are several.
std::optional<std::size_t> find_column(const std::vector<std::string>& names,
                                       const std::string& wanted);
// Throws the ParseError for a column that find_column has not found.
[[noreturn]] void throw_no_column(const std::vector<std::string>& names, const std::string& wanted);

// Throws the ParseError for a tuple that goes by position, and has not as many fields as a file.
[[noreturn]] void throw_other_width(std::size_t columns, const Column& tuple);

inline bool is_number(ColumnKind kind) { return kind <= ColumnKind::kDouble; }

// Calls `f` with a zero of the C++ type that a numeric `kind` stands for, and returns its result.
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
