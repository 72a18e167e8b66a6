// The options of the file formats. They are ordinary values, which any thread may use. The same
// options serve for saving files and for reading them back: a save ignores the fields that are only
// for reading, and the other way round. C++ wants those that you name in the order of their struct.
#pragma once

#include <iskra/column_types.h>
#include <iskra/condition.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace iskra {

// How a save compresses its files. Reading needs no such setting, because the reader learns it from
// each file's name or header. A save throws UsageError for a choice that its format lacks.
enum class Compression : std::uint8_t {
  // The data is not compressed.
  kNone,
  // Compresses with gzip. Text, CSV and JSON files get the ending .gz.
  kGzip,
  // Compresses with bzip2. Text, CSV and JSON files get the ending .bz2. Parquet cannot use it.
  kBzip2,
  // Compresses with Zstandard. Text, CSV and JSON files get the ending .zst.
  kZstd,
  // Compresses as Hadoop's DefaultCodec does. Text, CSV and JSON files get the ending .deflate.
  // Parquet cannot use it.
  kDeflate,
  // Compresses with Snappy. Only Parquet can use it.
  kSnappy
};

// The options of Context::csv_file and Rdd::save_as_csv_file, which throw UsageError if one is not
// valid. Name only those that you change: `{.header = false, .separator = ';'}`.
struct CsvOptions {
  // Whether each file starts with a line of column names. If this is not set, there is one when the
  // columns have names, from an ISKRA_RECORD struct or from `columns`. A reader matches the names
  // in any order and letter case.
  std::optional<bool> header{};

  // The character between two fields. It must be ASCII, no line end, and differ from `quote` and
  // `escape`.
  char separator = ',';

  // The character around a field that holds separators or line ends. It must be ASCII, and no line
  // end.
  char quote = '"';

  // The character that comes before a quote inside quotes, so by default a quote is doubled. Set it
  // to '\\' for files that Spark wrote with its defaults.
  char escape = '"';

  // The text that stands for an empty std::optional. An empty field without quotes is read as null
  // too. It cannot hold the separator, the quote or a line end.
  std::string null_value{};

  // The name of each field's column, in the order of the fields. If it is empty, a struct uses its
  // field names, and a pair or a tuple goes by position. Otherwise it needs one name for every
  // field, and none may be empty or repeated.
  std::vector<std::string> columns{};

  // For reading: how many lines to skip at the start of each file, such as a title above the
  // header. It cannot be negative.
  int skip_lines = 0;

  // For reading: the size of the longest field in quotes. A longer one fails the job, so that an
  // unclosed quote cannot swallow the rest of a file. A value above 1 GiB counts as 1 GiB.
  std::size_t max_field_bytes = std::size_t{2} << 20;

  // For saving: how each file is compressed. Any choice but kSnappy is allowed.
  Compression compression = Compression::kNone;

  // For reading: whether to drop the spaces at the start of each field, as in `1, Ann`. If this is
  // not set, they are dropped in a file whose header has a space after every separator.
  std::optional<bool> skip_initial_space{};

  // For reading: only the rows that pass all of these conditions are read, and folders that
  // can have none are skipped. See iskra::column.
  std::vector<Condition> where{};

  // For reading: the name of a std::string field that gets the URL of each row's file.
  std::string file_name_column{};

  // For reading: a folder into which the rows that do not fit are written, as JSON Lines of
  // iskra::BadRow. If it is empty, such a row fails the job.
  std::string bad_rows{};

  // For saving: the columns whose values become folders, such as day=2026-01-01/, from the
  // outermost inwards. The files do not hold these columns, and readers take them from the folders'
  // names.
  std::vector<std::string> partition_by{};
};

// The options of Context::json_file and Rdd::save_as_json_file, which throw UsageError if one is
// not valid.
struct JsonOptions {
  // The name of each field's member, in the order of the fields. If it is empty, a struct uses its
  // field names, and a pair or a tuple uses _1, _2 and so on. Otherwise it needs one name for every
  // field, and none may be empty or repeated.
  std::vector<std::string> columns{};

  // For saving: how each file is compressed. Any choice but kSnappy is allowed.
  Compression compression = Compression::kNone;

  // For reading: only the rows that pass all of these conditions are read, and folders that
  // can have none are skipped. See iskra::column.
  std::vector<Condition> where{};

  // For reading: the name of a std::string field that gets the URL of each row's file.
  std::string file_name_column{};

  // For reading: a folder into which the rows that do not fit are written, as JSON Lines of
  // iskra::BadRow. If it is empty, such a row fails the job.
  std::string bad_rows{};

  // For saving: the columns whose values become folders, such as day=2026-01-01/, from the
  // outermost inwards. The files do not hold these columns, and readers take them from the folders'
  // names.
  std::vector<std::string> partition_by{};
};

// A row of CSV or JSON Lines that the option `bad_rows` has set aside. Read them back with
// `ctx.json_file<iskra::BadRow>(folder)`.
struct BadRow {
  std::string file;
  // Counted from 1. It is missing for a partition that starts more than 256 MiB into its file.
  std::optional<std::int64_t> line;
  std::int64_t offset = 0;  // Of the row's first byte, in the text after decompression.
  std::string cause;
  std::string text;  // The row as it stands in the file. Bytes that are not UTF-8 become U+FFFD.
};
ISKRA_RECORD(BadRow, file, line, offset, cause, text)

// The options of Context::parquet_file and Rdd::save_as_parquet_file, which throw UsageError if one
// is not valid.
struct ParquetOptions {
  // The name of each field's column, in the order of the fields. If it is empty, a struct uses its
  // field names, and a pair or a tuple is saved as _1, _2 and so on. Otherwise it needs one name
  // for every field, and none may be empty or repeated.
  std::vector<std::string> columns{};

  // For saving: how the pages in each file are compressed. It is kSnappy, kGzip, kZstd or kNone.
  Compression compression = Compression::kSnappy;

  // For saving: the size of a row group before compression. Iskra lowers it to an eighth of a task
  // slot's memory if that is less. Each row group becomes a partition when the file is read.
  std::size_t row_group_bytes = std::size_t{128} << 20;

  // For reading: only the rows that pass all of these conditions are read, and folders and row
  // groups that can have none are skipped. See iskra::column.
  std::vector<Condition> where{};

  // For reading: the name of a std::string field that gets the URL of each row's file.
  std::string file_name_column{};

  // For saving: the columns whose values become folders, such as day=2026-01-01/, from the
  // outermost inwards. The files do not hold these columns, and readers take them from the folders'
  // names.
  std::vector<std::string> partition_by{};
};

// The options of Context::delta_table, which throws UsageError if one is not valid.
struct DeltaOptions {
  // The version of the table to read. By default it is the latest.
  std::optional<std::int64_t> version{};

  // These three are as in ParquetOptions.
  std::vector<std::string> columns{};
  std::vector<Condition> where{};
  std::string file_name_column{};
};

// The options of Rdd::save_as_sequence_file. Reading needs none.
struct SequenceFileOptions {
  // How the records in each file are compressed. Any choice but kSnappy is allowed.
  Compression compression = Compression::kNone;

  // Whether each value is compressed alone. By default, blocks of records are compressed together.
  // It has no effect without `compression`.
  bool by_record = false;
};

}  // namespace iskra
