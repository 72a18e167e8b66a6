// Where typed records meet the file formats, which read and write frames.
#pragma once

#include <iskra/detail/batch.h>
#include <iskra/detail/node.h>
#include <iskra/detail/schema.h>

namespace iskra::detail {

// ---- On an executor

StreamPtr read_csv(const Compute& compute);
StreamPtr read_json(const Compute& compute);
StreamPtr read_parquet(const Compute& compute);
StreamPtr read_sequence_file(const Compute& compute);
StreamPtr read_object_file(const Compute& compute);

template <class T, Operator Read>
StreamPtr read_records(const Compute& compute) {
  return DecodeStream<T>::adapt(compute.task(), Read(compute));
}

// What a format's writer works with. Its caller closes the file.
struct Saving {
  Task& task;
  Reader arguments;
  Input<char>& frames;
  PartFile& file;
};
using FormatWriter = void (*)(Saving saving);

void write_unchanged(Saving saving);
void write_csv(Saving saving);
void write_json(Saving saving);
void write_parquet(Saving saving);
void write_sequence_file(Saving saving);
void write_object_file(Saving saving);

// Creates the task's part, from what run_save gave the node, and has `write` fill it.
void save_part(const Compute& compute, StreamPtr frames, FormatWriter write);

template <class T, FormatWriter Write>
StreamPtr save_records(const Compute& compute) {
  save_part(compute, EncodeStream<T>::adapt(compute.task(), compute.open(0)), Write);
  return nullptr;
}

// ---- On the driver. Each throws UsageError for a type or an option that its format cannot have.

struct Source {
  Session& session;
  Step step;
  FunctionId function;
  const std::string& path;
  std::optional<int> min_partitions;
};

NodePtr csv_node(const Source& source, Column row, const CsvOptions& options);
NodePtr json_node(const Source& source, Column row, const JsonOptions& options);
NodePtr parquet_node(const Source& source, Column row, const ParquetOptions& options);
NodePtr sequence_file_node(const Source& source, const Column& pair);
NodePtr object_file_node(const Source& source, const std::string& type);

void save_text_file(const Sink& sink, Compression compression);
void save_csv(const Sink& sink, Column row, const CsvOptions& options);
void save_json(const Sink& sink, Column row, const JsonOptions& options);
void save_parquet(const Sink& sink, Column row, const ParquetOptions& options);
void save_sequence_file(const Sink& sink, const Column& pair, const SequenceFileOptions& options);
void save_object_file(const Sink& sink, const std::string& type);

}  // namespace iskra::detail
