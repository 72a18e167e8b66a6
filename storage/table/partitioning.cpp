#include "storage/table/partitioning.h"

#include <fmt/core.h>
#include <iskra/error.h>

#include "core/base/quote.h"
#include "core/base/strings.h"
#include "storage/table/partition_names.h"
#include "storage/table/patterns.h"

namespace iskra::detail {
namespace {

// What the entry's name says, if it is a partition folder of this column.
std::optional<PartitionName> as_partition_of(const Column& column, const Entry& entry) {
  std::optional<PartitionName> name = parse_partition_name(name_of(entry));
  if (entry.is_folder && name && lower_case(name->column) == lower_case(column.name)) return name;
  return std::nullopt;
}

// The name that a save would give to the entry's partition, if that is one of this column.
std::optional<std::string> own_spelling(const Column& column, const Entry& entry) {
  const std::optional<PartitionName> name = as_partition_of(column, entry);
  if (!name) return std::nullopt;
  try {
    return partition_name(column, partition_value(column, name->text));
  } catch (const Error&) {
    return std::nullopt;  // No row of this save can have that value.
  }
}

// The format that a file's name shows, or nothing. Spark's names end like ".snappy.parquet".
std::string_view format_of(std::string_view name) {
  for (const std::string_view format : {".parquet", ".csv", ".json"}) {
    if (name.find(format) != std::string_view::npos) return format;
  }
  return {};
}

}  // namespace

Partitioning Partitioning::of(Column row, const std::vector<std::string>& names) {
  Partitioning partitioning{std::move(row)};
  const std::vector<Column>& all = partitioning.row.children;
  std::vector<std::string> known(all.size());
  std::ranges::transform(all, known.begin(), &Column::name);
  for (const std::string& name : names) {
    if (known.front().empty())
      throw ParseError("the columns have no names; set the option columns");
    const std::optional<std::size_t> index = find_column(known, name);
    if (!index) throw_no_column(known, name);
    const ColumnKind kind = all[*index].kind;
    if (is_nested(kind) || kind == ColumnKind::kBytes) {
      throw ParseError(
          fmt::format("column {}, of the type {}, cannot name a folder", name, kind_name(kind)));
    }
    if (all[*index].name.starts_with('.')) {
      throw ParseError(fmt::format("column {} would name hidden folders", name));
    }
    if (std::ranges::count(partitioning.columns, *index) != 0) {
      throw ParseError(fmt::format("column {} is named twice", name));
    }
    partitioning.columns.push_back(*index);
  }
  if (partitioning.columns.size() == all.size())
    throw ParseError("no column is left for the files");
  return partitioning;
}

Column Partitioning::file_row() const {
  Column rest{ColumnKind::kStruct};
  for (std::size_t i = 0; i < row.children.size(); ++i) {
    if (std::ranges::count(columns, i) == 0) rest.children.push_back(row.children[i]);
  }
  return rest;
}

void Partitioning::check_fits(const FileSystem& files, const std::string& table,
                              std::string_view ending) const {
  const auto refusal = [&](const Entry& entry, const std::string& expected) {
    return IoError(fmt::format("cannot add to {}: it holds {}, where this save would write {}",
                               table, entry.path, expected));
  };
  std::string folder = table;
  for (const std::size_t index : columns) {
    const Column& column = row.children[index];
    const std::vector<Entry> entries = visible_in_order(files.children(folder));
    if (entries.empty()) return;
    for (const Entry& entry : entries) {
      if (as_partition_of(column, entry)) continue;
      throw refusal(entry, fmt::format("folders named {}=VALUE; check partition_by", column.name));
    }
    folder = entries.back().path;
  }
  const std::string_view format = format_of(ending);
  for (const Entry& entry : visible_in_order(files.children(folder))) {
    if (entry.is_folder) throw refusal(entry, "files; check partition_by");
    if (const std::string_view old = format_of(name_of(entry)); !old.empty() && old != format) {
      throw refusal(entry, "files of another format");
    }
  }
}

std::vector<std::string> Partitioning::files_replaced_by(
    const FileSystem& files, const std::string& table, const std::vector<StagedPart>& parts) const {
  const std::set<std::string> written = folders_of(parts);
  FolderCache folders(files);
  // The table's folders on the way to those partitions, and what this save calls each.
  std::vector<Entry> level{{table, 0, true}};
  std::vector<std::string> spellings{""};
  for (const std::size_t index : columns) {
    folders.load(level);
    const std::vector<Entry> parents = std::exchange(level, {});
    const std::vector<std::string> starts = std::exchange(spellings, {});
    for (std::size_t i = 0; i < parents.size(); ++i) {
      for (const Entry& child : folders.children(parents[i].path)) {
        const std::optional<std::string> name = own_spelling(row.children[index], child);
        if (!name || !written.contains(starts[i] + *name)) continue;
        level.push_back(child);
        spellings.push_back(starts[i] + *name + "/");
      }
    }
  }
  std::vector<std::string> replaced;
  for (const Entry& folder : folders_at_any_depth(folders, std::move(level))) {
    for (const Entry& child : folders.children(folder.path)) {
      if (!child.is_folder) replaced.push_back(child.path.substr(table.size() + 1));
    }
  }
  return replaced;
}

}  // namespace iskra::detail
