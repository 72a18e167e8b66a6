// The arguments of the operators that read and write files. The driver fills one of these structs
// for a node, and the node's operator reads it back on an executor.
#pragma once

#include <iskra/detail/core/registry.h>
#include <iskra/detail/storage/schema.h>
#include <iskra/formats.h>

#include "storage/formats/csv/rows.h"
#include "storage/fs/file_system.h"
#include "storage/table/partitioning.h"
#include "storage/table/query.h"

namespace iskra::detail {

// CsvReadArguments is in csv/header.h, and Parquet is read with a TableQuery.
struct CsvWriteArguments {
  Column row;
  CsvDialect dialect;
};
ISKRA_RECORD(CsvWriteArguments, row, dialect)

struct JsonReadArguments {
  TableQuery query;
  std::string bad_rows;  // A resolved folder, or nothing.
};
ISKRA_RECORD(JsonReadArguments, query, bad_rows)

// For reading SequenceFiles, and for writing JSON Lines.
struct RowArguments {
  Column row;
};
ISKRA_RECORD(RowArguments, row)

struct ParquetWriteArguments {
  Column row;
  Compression compression;
  std::size_t row_group_bytes;
};
ISKRA_RECORD(ParquetWriteArguments, row, compression, row_group_bytes)

struct SequenceWriteArguments {
  Column pair;
  Compression compression;
  bool by_record;  // Each value is compressed by itself, and not in SequenceFile blocks.
};
ISKRA_RECORD(SequenceWriteArguments, pair, compression, by_record)

// For reading and for writing object files.
struct ObjectFileArguments {
  std::string type;  // Describes the records' type. The file stores it, and a reader compares it.
};
ISKRA_RECORD(ObjectFileArguments, type)

// For the node that ends a save, whatever its format.
struct SaveArguments {
  Staging staging;
  Compression compression;  // Of each file as a whole.
  std::string format;       // One of the structs above, encoded, or nothing for text.
  Partitioning partitioning;
};
ISKRA_RECORD(SaveArguments, staging, compression, format, partitioning)

struct CheckpointWriteArguments {
  Staging staging;
  FunctionId encode;  // The Adapter from records to frames.
};
ISKRA_RECORD(CheckpointWriteArguments, staging, encode)

// For reading a checkpoint. The split of each partition is the path of its file.
struct CheckpointReadArguments {
  FunctionId decode;  // The Adapter from frames to records.
};
ISKRA_RECORD(CheckpointReadArguments, decode)

}  // namespace iskra::detail
