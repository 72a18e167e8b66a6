// The driver's side of the file formats: it checks types and options, and cuts the input.
#include <iskra/detail/plan/file_formats.h>
#include <iskra/detail/plan/sources.h>

#include <set>

#include "core/base/quote.h"
#include "driver/rdd/save.h"
#include "driver/session.h"
#include "storage/formats/arguments.h"
#include "storage/formats/csv/header.h"
#include "storage/formats/parquet/footers.h"
#include "storage/formats/sequence/writables.h"
#include "storage/table/bad_rows.h"
#include "storage/table/delta/table.h"
#include "storage/table/missing_columns.h"
#include "storage/table/splits.h"

namespace iskra::detail {
namespace {

// Returns what `check` does, and turns its ParseError into a UsageError about the call's `option`.
template <class Check>
auto checked_option(const UserCall& call, std::string_view option, const Check& check) {
  try {
    return check();
  } catch (const ParseError& error) {
    throw_usage(call, fmt::format("{}{}", option, error.what()));
  }
}

void check_nested(const UserCall& call, const Column& column) {
  if (column.kind == ColumnKind::kNothing || (is_nested(column.kind) && column.children.empty())) {
    throw_usage(call, "a column must hold a value, and a row or a struct must have a field");
  }
  if (column.kind == ColumnKind::kMap &&
      (column.children[0].nullable || is_nested(column.children[0].kind))) {
    throw_usage(call, "the key of a map cannot be an optional, a container or a struct");
  }
  for (const Column& child : column.children) check_nested(call, child);
}

Column with_names(const UserCall& call, Column row, const std::vector<std::string>& names) {
  check_nested(call, row);
  if (names.empty()) return row;
  if (names.size() != row.children.size()) {
    throw_usage(call, fmt::format("columns has {} names, and a record has {} fields", names.size(),
                                  row.children.size()));
  }
  std::set<std::string> seen{""};
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!seen.insert(names[i]).second) {
      throw_usage(call, fmt::format("the column name {} is empty or repeated", quote(names[i])));
    }
    row.children[i].name = names[i];
  }
  return row;
}

Column with_all_names(Column column) {
  for (std::size_t i = 0; i < column.children.size(); ++i) {
    column.children[i] = with_all_names(column.children[i]);
    column.children[i].name = field_name(column, i);
  }
  return column;
}

template <class Options>
TableQuery query_of(const UserCall& call, Column row, const Options& options,
                    const TableQuery::FindType& find_type = {}) {
  return checked_option(call, "", [&] {
    return TableQuery::of(std::move(row), options.where, options.file_name_column, find_type);
  });
}

Partitioning partitioning_of(const UserCall& call, Column row,
                             const std::vector<std::string>& names) {
  return checked_option(call,
                        "partition_by: ", [&] { return Partitioning::of(std::move(row), names); });
}

CsvDialect dialect_of(const UserCall& call, const Column& row, const CsvOptions& options) {
  constexpr std::size_t kLongestField = std::size_t{1} << 30;
  for (std::size_t i = 0; i < row.children.size(); ++i) {
    const Column& column = row.children[i];
    if (!is_nested(column.kind) && column.kind != ColumnKind::kBytes) continue;
    throw_usage(call, fmt::format("CSV cannot hold column {}, of the type {}; use JSON or Parquet",
                                  field_name(row, i), kind_name(column.kind)));
  }
  const std::string marks{options.separator, options.quote, options.escape};
  const auto usable = [](unsigned char c) { return c < 0x80 && c != '\n' && c != '\r'; };
  if (!std::ranges::all_of(marks, usable) || marks.rfind(options.separator) != 0) {
    throw_usage(call,
                "separator, quote and escape must be ASCII and no line end, and the "
                "separator must differ from the other two");
  }
  if (options.null_value.find_first_of(marks.substr(0, 2) + "\r\n") != std::string::npos) {
    throw_usage(call, "null_value cannot hold the separator, the quote or a line end");
  }
  if (options.skip_lines < 0) throw_usage(call, "skip_lines cannot be negative");
  // A space that separates or quotes fields is never one to skip.
  const bool may_skip_space = marks.find(' ') == std::string::npos;
  return {.header = options.header.value_or(!row.children.front().name.empty()),
          .separator = options.separator,
          .quote = options.quote,
          .escape = options.escape,
          .null_value = options.null_value,
          .skip_lines = options.skip_lines,
          .max_field_bytes = std::min(options.max_field_bytes, kLongestField),
          .skip_initial_space = may_skip_space ? options.skip_initial_space : false,
          .is_lenient = !options.bad_rows.empty()};
}

void check_writables(const UserCall& call, const Column& pair) {
  if (std::ranges::all_of(pair.children, &Writable::of)) return;
  throw_usage(call,
              "a key or a value must be a signed integer, float, double, bool, std::string, "
              "iskra::Bytes, or std::monostate for NullWritable");
}

// Makes a source node whose files are cut by Hadoop's rule, with a split size of at least
// `least_bytes`.
NodePtr split_files_node(const Source& source, const ListingPtr& input, std::string arguments,
                         SplitPolicy policy, std::int64_t least_bytes = 1) {
  const int least = checked_min_partitions(source.session, source.call, source.min_partitions);
  const std::vector<FileInfo>& files = files_of(input);
  if (policy == SplitPolicy::kEveryFile) std::ranges::for_each(files, check_not_empty);
  const auto block_size = static_cast<std::int64_t>(source.session.settings().local_block_size);
  const std::int64_t size = std::max(split_size(files, least, block_size), least_bytes);
  return file_node(source.session, source.call, source.function, std::move(arguments), input,
                   make_splits(files, size, policy));
}

ListingPtr table_files(const Source& source, const TableQuery& query) {
  return std::make_shared<Listing>(list_table(source.path, query));
}

// For files that do not list their columns. A misspelt name in `where` would be null in every row
// there, so such a name must be a field's or a folder's.
void check_tested_columns_are_given(const UserCall& call, const TableQuery& query,
                                    const Listing& listing) {
  for (std::size_t column = query.fields; column < query.row.children.size(); ++column) {
    const auto gives_it = [&](const GivenValues& values) {
      return std::ranges::count(values, column, &GivenValue::column) != 0;
    };
    if (listing.files.empty() || std::ranges::any_of(listing.given, gives_it)) continue;
    throw_usage(call, fmt::format("where names {}, which is no field of the row and no partition "
                                  "folder's column",
                                  quote(query.row.children[column].name)));
  }
}

// For each column, whether a file's header may lack it; see CsvReadArguments.
std::vector<bool> columns_that_may_lack(const Source& source, const CsvReadArguments& arguments,
                                        const Listing& listing) {
  const std::vector<Column>& columns = arguments.query.row.children;
  std::vector<bool> may_lack(columns.size());
  if (std::ranges::none_of(columns, &Column::nullable)) return may_lack;
  const ColumnPaths missing = columns_in_no_file(arguments.query, source.path, listing,
                                                 [&](const FileInfo& file, const GivenValues&) {
                                                   return columns_in_csv_header(file, arguments);
                                                 });
  for (std::size_t i = 0; i < columns.size(); ++i) {
    may_lack[i] = columns[i].nullable && !missing.contains(columns[i].name);
  }
  return may_lack;
}

// The resolved folder of the option `bad_rows`, or nothing if that is not set.
std::string bad_rows_folder(const UserCall& call, const std::string& path, const Listing& listing) {
  if (path.empty()) return {};
  const FileSystem& files = file_system_for(path);
  const Entry folder{files.canonical(files.resolve(path)), 0, true};
  for (const Listing::Root& root : listing.roots) {
    const std::string input = file_system_for(root.folder).canonical(root.folder);
    const bool is_inside = parent_path(folder.path) == input && !is_hidden(folder);
    if (!root.is_whole || (folder.path != input && !is_inside)) continue;
    throw_usage(call,
                fmt::format("bad_rows lies in the input {}, and would be read with it; name a "
                            "folder outside it, or one that starts with _",
                            root.folder));
  }
  return prepare_bad_rows_folder(path);
}

NodePtr row_groups_node(const Source& source, const TableQuery& query, const ListingPtr& input,
                        const std::string& listed_paths) {
  return file_node(source.session, source.call, source.function, shipped(query), input,
                   row_group_splits(*input, query, listed_paths));
}

}  // namespace

NodePtr csv_node(const Source& source, Column row, const CsvOptions& options) {
  row = with_names(source.call, std::move(row), options.columns);
  CsvReadArguments arguments{query_of(source.call, row, options),
                             dialect_of(source.call, row, options)};
  const ListingPtr input = table_files(source, arguments.query);
  if (arguments.dialect.header && arguments.query.has_names()) {
    arguments.may_lack = columns_that_may_lack(source, arguments, *input);
  } else {
    check_tested_columns_are_given(source.call, arguments.query, *input);
  }
  arguments.bad_rows = bad_rows_folder(source.call, options.bad_rows, *input);
  return split_files_node(source, input, shipped(arguments), SplitPolicy::kUncompressedFiles);
}

NodePtr json_node(const Source& source, Column row, const JsonOptions& options) {
  row = with_all_names(with_names(source.call, std::move(row), options.columns));
  JsonReadArguments arguments{query_of(source.call, std::move(row), options)};
  const ListingPtr input = table_files(source, arguments.query);
  check_tested_columns_are_given(source.call, arguments.query, *input);
  arguments.bad_rows = bad_rows_folder(source.call, options.bad_rows, *input);
  return split_files_node(source, input, shipped(arguments), SplitPolicy::kUncompressedFiles);
}

NodePtr parquet_node(const Source& source, Column row, const ParquetOptions& options) {
  const TableQuery query =
      query_of(source.call, with_names(source.call, std::move(row), options.columns), options);
  return row_groups_node(source, query, table_files(source, query), source.path);
}

NodePtr delta_node(const Source& source, Column row, const DeltaOptions& options) {
  row = with_names(source.call, std::move(row), options.columns);
  if (options.version.value_or(0) < 0) throw_usage(source.call, "version cannot be negative");
  const delta::Table table(source.path, options.version);
  const TableQuery query = query_of(source.call, table.with_names(std::move(row)), options,
                                    [&](const std::string& name) { return table.find_type(name); });
  return row_groups_node(source, query, std::make_shared<Listing>(table.list(query)), {});
}

NodePtr sequence_file_node(const Source& source, const Column& pair) {
  check_writables(source.call, pair);
  return split_files_node(source, input_files(source.path), shipped(RowArguments{pair}),
                          SplitPolicy::kEveryFile, kSyncInterval);
}

NodePtr object_file_node(const Source& source, const std::string& type) {
  return split_files_node(source, input_files(source.path), shipped(ObjectFileArguments{type}),
                          SplitPolicy::kEveryFile);
}

void save_text_file(const Sink& sink, Compression compression) {
  run_save(sink, {"", compression});
}

void save_csv(const Sink& sink, Column row, const CsvOptions& options) {
  row = with_names(sink.call, std::move(row), options.columns);
  const Partitioning partitioning = partitioning_of(sink.call, row, options.partition_by);
  const CsvWriteArguments arguments{partitioning.file_row(), dialect_of(sink.call, row, options)};
  run_save(sink, {".csv", options.compression, shipped(arguments), partitioning});
}

void save_json(const Sink& sink, Column row, const JsonOptions& options) {
  row = with_all_names(with_names(sink.call, std::move(row), options.columns));
  const Partitioning partitioning =
      partitioning_of(sink.call, std::move(row), options.partition_by);
  run_save(sink, {".json", options.compression, shipped(RowArguments{partitioning.file_row()}),
                  partitioning});
}

void save_parquet(const Sink& sink, Column row, const ParquetOptions& options) {
  row = with_all_names(with_names(sink.call, std::move(row), options.columns));
  if (options.compression == Compression::kBzip2 || options.compression == Compression::kDeflate) {
    throw_usage(sink.call, "Parquet is compressed with Snappy, gzip or zstd");
  }
  const Partitioning partitioning =
      partitioning_of(sink.call, std::move(row), options.partition_by);
  const ParquetWriteArguments arguments{partitioning.file_row(), options.compression,
                                        options.row_group_bytes};
  run_save(sink, {".parquet", Compression::kNone, shipped(arguments), partitioning});
}

void save_sequence_file(const Sink& sink, const Column& pair, const SequenceFileOptions& options) {
  check_writables(sink.call, pair);
  if (options.compression == Compression::kSnappy)
    throw_usage(sink.call, "Snappy is only for Parquet");
  run_save(
      sink,
      {.arguments = shipped(SequenceWriteArguments{pair, options.compression, options.by_record})});
}

void save_object_file(const Sink& sink, const std::string& type) {
  run_save(sink, {.arguments = shipped(ObjectFileArguments{type})});
}

}  // namespace iskra::detail
