// The column types and the options of the file formats. docs/formats.md describes each.
// One value of options serves for saving and for reading back, and each ignores the other's.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace iskra {

using Date = std::chrono::sys_days;
using Timestamp = std::chrono::sys_time<std::chrono::microseconds>;
using Bytes = std::vector<std::byte>;

// For saving. A reader learns it from the file's name or header.
enum class Compression : std::uint8_t { kNone, kGzip, kBzip2, kZstd, kDeflate, kSnappy };

// In all of these, `columns` names the column of each field. It is needed only for a tuple, or for
// a struct whose fields have other names.

struct CsvOptions {
  std::optional<bool> header{};  // Unless it is set, there is one if the columns have names.
  char separator = ',';
  char quote = '"';
  char escape = '"';         // What precedes a quote inside quotes. Spark's default is '\\'.
  std::string null_value{};  // An empty field without quotes is null too.
  std::vector<std::string> columns{};
  int skip_lines = 0;                                  // Of a title, above the header.
  std::size_t max_field_bytes = std::size_t{2} << 20;  // Between quotes.
  Compression compression = Compression::kNone;
};

struct JsonOptions {
  std::vector<std::string> columns{};
  Compression compression = Compression::kNone;
};

struct ParquetOptions {
  std::vector<std::string> columns{};
  Compression compression = Compression::kSnappy;
  std::size_t row_group_bytes = std::size_t{128} << 20;  // Before compression.
};

struct SequenceFileOptions {
  Compression compression = Compression::kNone;
  bool by_record = false;  // Compresses each value alone, and not blocks of records.
};

}  // namespace iskra
