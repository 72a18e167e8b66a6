// The driver's side of the file formats: it checks types and options, and cuts the input.
#include <iskra/detail/file_formats.h>
#include <iskra/detail/sources.h>

#include <set>

#include "core/quote.h"
#include "driver/session.h"
#include "storage/columns.h"
#include "storage/compression.h"
#include "storage/csv_rows.h"
#include "storage/parquet.h"
#include "storage/splits.h"
#include "storage/writables.h"

namespace iskra::detail {
namespace {

bool is_nested(const Column& column) { return column.kind >= ColumnKind::kList; }

void check_nested(const Step& step, const Column& column) {
  if (column.kind == ColumnKind::kNothing || (is_nested(column) && column.children.empty())) {
    throw_usage(step, "a column must hold a value, and a row or a struct must have a field");
  }
  if (column.kind == ColumnKind::kMap &&
      (column.children[0].nullable || is_nested(column.children[0]))) {
    throw_usage(step, "the key of a map cannot be an optional, a container or a struct");
  }
  for (const Column& child : column.children) check_nested(step, child);
}

Column with_names(const Step& step, Column row, const std::vector<std::string>& names) {
  check_nested(step, row);
  if (names.empty()) return row;
  if (names.size() != row.children.size()) {
    throw_usage(step, fmt::format("columns has {} names, and a record has {} fields", names.size(),
                                  row.children.size()));
  }
  std::set<std::string> seen{""};
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!seen.insert(names[i]).second) {
      throw_usage(step, fmt::format("the column name {} is empty or repeated", quote(names[i])));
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

std::string csv_arguments(const Step& step, Column row, CsvOptions options) {
  constexpr std::size_t kLongestField = std::size_t{1} << 30;
  row = with_names(step, std::move(row), options.columns);
  for (std::size_t i = 0; i < row.children.size(); ++i) {
    const Column& column = row.children[i];
    if (!is_nested(column) && column.kind != ColumnKind::kBytes) continue;
    throw_usage(step, fmt::format("CSV cannot hold column {}, of the type {}; use JSON or Parquet",
                                  field_name(row, i), kind_name(column.kind)));
  }
  const std::string marks{options.separator, options.quote, options.escape};
  const auto usable = [](unsigned char c) { return c < 0x80 && c != '\n' && c != '\r'; };
  if (!std::ranges::all_of(marks, usable) || marks.rfind(options.separator) != 0) {
    throw_usage(step,
                "separator, quote and escape must be ASCII and no line end, and the "
                "separator must differ from the other two");
  }
  if (options.null_value.find_first_of(marks.substr(0, 2) + "\r\n") != std::string::npos) {
    throw_usage(step, "null_value cannot hold the separator, the quote or a line end");
  }
  if (options.skip_lines < 0) throw_usage(step, "skip_lines cannot be negative");
  options.max_field_bytes = std::min(options.max_field_bytes, kLongestField);
  options.header = options.header.value_or(!row.children.front().name.empty());
  return encoded(row) + encoded(options);
}

void check_writables(const Step& step, const Column& pair) {
  if (std::ranges::all_of(pair.children, &Writable::of)) return;
  throw_usage(step,
              "a key or a value must be a signed integer, float, double, bool, std::string, "
              "iskra::Bytes, or std::monostate for NullWritable");
}

void check_not_snappy(const Step& step, Compression compression) {
  if (compression == Compression::kSnappy) throw_usage(step, "Snappy is only for Parquet");
}

// Cuts the files by Hadoop's rule, but into nothing less than `least_bytes`.
NodePtr cut_node(const Source& source, std::string arguments, Cutting cutting,
                 std::int64_t least_bytes = 1) {
  const int least = checked_min_partitions(source.session, source.step, source.min_partitions);
  const ListingPtr input = input_files(source.path);
  const std::vector<FileInfo>& files = files_of(input);
  if (cutting == Cutting::kEveryFile) std::ranges::for_each(files, check_not_empty);
  const auto block_size = static_cast<std::int64_t>(source.session.settings().local_block_size);
  const std::int64_t size = std::max(split_size(files, least, block_size), least_bytes);
  return file_node(source.session, source.step, source.function, std::move(arguments), input,
                   cut_files(files, size, cutting));
}

// `compression` is that of the file as a whole.
void save(const Sink& sink, const std::string& ending, Compression compression,
          const std::string& arguments) {
  check_not_snappy(sink.step, compression);
  run_save(sink, ending + ending_of(compression), encoded(compression) + arguments);
}

}  // namespace

NodePtr csv_node(const Source& source, Column row, const CsvOptions& options) {
  return cut_node(source, csv_arguments(source.step, std::move(row), options),
                  Cutting::kUncompressedFiles);
}

NodePtr json_node(const Source& source, Column row, const JsonOptions& options) {
  row = with_all_names(with_names(source.step, std::move(row), options.columns));
  return cut_node(source, encoded(row), Cutting::kUncompressedFiles);
}

NodePtr parquet_node(const Source& source, Column row, const ParquetOptions& options) {
  row = with_names(source.step, std::move(row), options.columns);
  const ListingPtr input = input_files(source.path);
  return file_node(source.session, source.step, source.function, encoded(row), input,
                   row_group_splits(files_of(input), row));
}

NodePtr sequence_file_node(const Source& source, const Column& pair) {
  check_writables(source.step, pair);
  return cut_node(source, encoded(pair), Cutting::kEveryFile, kSyncInterval);
}

NodePtr object_file_node(const Source& source, const std::string& type) {
  return cut_node(source, encoded(type), Cutting::kEveryFile);
}

void save_text_file(const Sink& sink, Compression compression) { save(sink, "", compression, {}); }

void save_csv(const Sink& sink, Column row, const CsvOptions& options) {
  save(sink, ".csv", options.compression, csv_arguments(sink.step, std::move(row), options));
}

void save_json(const Sink& sink, Column row, const JsonOptions& options) {
  row = with_all_names(with_names(sink.step, std::move(row), options.columns));
  save(sink, ".json", options.compression, encoded(row));
}

void save_parquet(const Sink& sink, Column row, const ParquetOptions& options) {
  row = with_all_names(with_names(sink.step, std::move(row), options.columns));
  if (options.compression == Compression::kBzip2 || options.compression == Compression::kDeflate) {
    throw_usage(sink.step, "Parquet is compressed with Snappy, gzip or zstd");
  }
  save(sink, ".parquet", Compression::kNone,
       encoded(std::tuple(row, options.compression, options.row_group_bytes)));
}

void save_sequence_file(const Sink& sink, const Column& pair, const SequenceFileOptions& options) {
  check_writables(sink.step, pair);
  check_not_snappy(sink.step, options.compression);
  save(sink, "", Compression::kNone,
       encoded(std::tuple(pair, options.compression, options.by_record)));
}

void save_object_file(const Sink& sink, const std::string& type) {
  save(sink, "", Compression::kNone, encoded(type));
}

}  // namespace iskra::detail
