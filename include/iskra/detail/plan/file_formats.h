// The driver's side of reading and saving each file format. Each function throws UsageError for a
// type or an option that its format cannot have.
#pragma once

#include <iskra/detail/plan/node.h>
#include <iskra/detail/storage/operators.h>
#include <iskra/detail/storage/schema.h>

namespace iskra::detail {

// The user's call that reads files. It holds references, so it must not outlive that call.
struct Source {
  Session& session;
  UserCall call;
  FunctionId function;
  const std::string& path;
  std::optional<int> min_partitions;
};

NodePtr csv_node(const Source& source, Column row, const CsvOptions& options);
NodePtr json_node(const Source& source, Column row, const JsonOptions& options);
NodePtr parquet_node(const Source& source, Column row, const ParquetOptions& options);
NodePtr delta_node(const Source& source, Column row, const DeltaOptions& options);
NodePtr sequence_file_node(const Source& source, const Column& pair);
NodePtr object_file_node(const Source& source, const std::string& type);

void save_text_file(const Sink& sink, Compression compression);
void save_csv(const Sink& sink, Column row, const CsvOptions& options);
void save_json(const Sink& sink, Column row, const JsonOptions& options);
void save_parquet(const Sink& sink, Column row, const ParquetOptions& options);
void save_sequence_file(const Sink& sink, const Column& pair, const SequenceFileOptions& options);
void save_object_file(const Sink& sink, const std::string& type);

}  // namespace iskra::detail
