// The driver's side of the file formats: it checks types and options, and cuts the input.
#include <iskra/detail/plan/file_formats.h>
#include <iskra/detail/plan/sources.h>

#include <set>

#include "core/base/quote.h"
#include "driver/session.h"
#include "storage/formats/arguments.h"
#include "storage/formats/columns.h"
#include "storage/formats/compression.h"
#include "storage/formats/csv/rows.h"
#include "storage/formats/parquet.h"
#include "storage/formats/sequence/writables.h"
#include "storage/table/splits.h"

namespace iskra::detail {
namespace {

bool is_nested(const Column& column) { return column.kind >= ColumnKind::kList; }

void check_nested(const UserCall& call, const Column& column) {
  if (column.kind == ColumnKind::kNothing || (is_nested(column) && column.children.empty())) {
    throw_usage(call, "a column must hold a value, and a row or a struct must have a field");
  }
  if (column.kind == ColumnKind::kMap &&
      (column.children[0].nullable || is_nested(column.children[0]))) {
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

std::string csv_arguments(const UserCall& call, Column row, CsvOptions options) {
  constexpr std::size_t kLongestField = std::size_t{1} << 30;
  row = with_names(call, std::move(row), options.columns);
  for (std::size_t i = 0; i < row.children.size(); ++i) {
    const Column& column = row.children[i];
    if (!is_nested(column) && column.kind != ColumnKind::kBytes) continue;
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
  options.max_field_bytes = std::min(options.max_field_bytes, kLongestField);
  options.header = options.header.value_or(!row.children.front().name.empty());
  return shipped(CsvArguments{std::move(row), std::move(options)});
}

void check_writables(const UserCall& call, const Column& pair) {
  if (std::ranges::all_of(pair.children, &Writable::of)) return;
  throw_usage(call,
              "a key or a value must be a signed integer, float, double, bool, std::string, "
              "iskra::Bytes, or std::monostate for NullWritable");
}

void check_not_snappy(const UserCall& call, Compression compression) {
  if (compression == Compression::kSnappy) throw_usage(call, "Snappy is only for Parquet");
}

// Makes a source node whose files are cut by Hadoop's rule, with a split size of at least
// `least_bytes`.
NodePtr split_files_node(const Source& source, std::string arguments, SplitPolicy policy,
                         std::int64_t least_bytes = 1) {
  const int least = checked_min_partitions(source.session, source.call, source.min_partitions);
  const ListingPtr input = input_files(source.path);
  const std::vector<FileInfo>& files = files_of(input);
  if (policy == SplitPolicy::kEveryFile) std::ranges::for_each(files, check_not_empty);
  const auto block_size = static_cast<std::int64_t>(source.session.settings().local_block_size);
  const std::int64_t size = std::max(split_size(files, least, block_size), least_bytes);
  return file_node(source.session, source.call, source.function, std::move(arguments), input,
                   make_splits(files, size, policy));
}

// `compression` is that of the file as a whole.
void save(const Sink& sink, const std::string& ending, Compression compression,
          const std::string& arguments) {
  check_not_snappy(sink.call, compression);
  run_save(sink, ending + extension_of(compression), compression, arguments);
}

}  // namespace

NodePtr csv_node(const Source& source, Column row, const CsvOptions& options) {
  return split_files_node(source, csv_arguments(source.call, std::move(row), options),
                          SplitPolicy::kUncompressedFiles);
}

NodePtr json_node(const Source& source, Column row, const JsonOptions& options) {
  row = with_all_names(with_names(source.call, std::move(row), options.columns));
  return split_files_node(source, shipped(RowArguments{row}), SplitPolicy::kUncompressedFiles);
}

NodePtr parquet_node(const Source& source, Column row, const ParquetOptions& options) {
  row = with_names(source.call, std::move(row), options.columns);
  const ListingPtr input = input_files(source.path);
  return file_node(source.session, source.call, source.function, shipped(RowArguments{row}), input,
                   row_group_splits(files_of(input), row));
}

NodePtr sequence_file_node(const Source& source, const Column& pair) {
  check_writables(source.call, pair);
  return split_files_node(source, shipped(RowArguments{pair}), SplitPolicy::kEveryFile,
                          kSyncInterval);
}

NodePtr object_file_node(const Source& source, const std::string& type) {
  return split_files_node(source, shipped(ObjectFileArguments{type}), SplitPolicy::kEveryFile);
}

void save_text_file(const Sink& sink, Compression compression) { save(sink, "", compression, {}); }

void save_csv(const Sink& sink, Column row, const CsvOptions& options) {
  save(sink, ".csv", options.compression, csv_arguments(sink.call, std::move(row), options));
}

void save_json(const Sink& sink, Column row, const JsonOptions& options) {
  row = with_all_names(with_names(sink.call, std::move(row), options.columns));
  save(sink, ".json", options.compression, shipped(RowArguments{row}));
}

void save_parquet(const Sink& sink, Column row, const ParquetOptions& options) {
  row = with_all_names(with_names(sink.call, std::move(row), options.columns));
  if (options.compression == Compression::kBzip2 || options.compression == Compression::kDeflate) {
    throw_usage(sink.call, "Parquet is compressed with Snappy, gzip or zstd");
  }
  save(sink, ".parquet", Compression::kNone,
       shipped(ParquetWriteArguments{row, options.compression, options.row_group_bytes}));
}

void save_sequence_file(const Sink& sink, const Column& pair, const SequenceFileOptions& options) {
  check_writables(sink.call, pair);
  check_not_snappy(sink.call, options.compression);
  save(sink, "", Compression::kNone,
       shipped(SequenceWriteArguments{pair, options.compression, options.by_record}));
}

void save_object_file(const Sink& sink, const std::string& type) {
  save(sink, "", Compression::kNone, shipped(ObjectFileArguments{type}));
}

}  // namespace iskra::detail
