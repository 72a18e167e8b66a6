// The operators that read and write files. The formats work on frames of encoded records, so they
// are compiled once; the templates here put them between typed streams. storage/formats/arguments.h
// has the struct of arguments that each one reads.
#pragma once

#include <iskra/detail/engine/batch.h>
#include <iskra/detail/engine/pipe.h>
#include <iskra/detail/storage/column_batch.h>
#include <iskra/detail/storage/text_format.h>
#include <iskra/formats.h>
#include <iskra/generator.h>
#include <iskra/input_format.h>

namespace iskra::detail {

// ---- Reading. Each gives the frames of the partition's split. Parquet is in column_batch.h.

StreamPtr read_csv(const Compute& compute);
StreamPtr read_json(const Compute& compute);
StreamPtr read_sequence_file(const Compute& compute);
StreamPtr read_object_file(const Compute& compute);

template <class T, Operator Read>
StreamPtr read_records(const Compute& compute) {
  return DecodeStream<Stored<T>>::adapt(compute.task(), Read(compute));
}

// The name and the content of each file of the split. Unless they are `binary`, compressed files
// are decompressed.
Generator<std::pair<std::string, std::string>> read_whole_files(bool binary,
                                                                const Compute& compute);

// The split, cut into records of one length.
Generator<std::string> read_fixed_records(std::int64_t record_length, const Compute& compute);

// The split, for a user's input format. Throws IoError if its file has changed since it was listed,
// and fails the task if the file changes while the format reads it.
FileSplit checked_split(const Compute& compute);

// ---- Writing

// Where a task saves its part of an output. What is written counts only after close().
class PartFile {
 public:
  virtual ~PartFile() = default;
  virtual void write(std::string_view bytes) = 0;
  virtual void close() = 0;
};

// What a format's writer works with. The writer does not close the file; save_part does.
struct PartToWrite {
  Task& task;
  std::string_view arguments;  // The format's own struct, encoded.
  Input<char>& frames;
  PartFile& file;
};
using FormatWriter = void (*)(PartToWrite part);

void write_unchanged(PartToWrite part);
void write_csv(PartToWrite part);
void write_json(PartToWrite part);
void write_parquet(PartToWrite part);
void write_sequence_file(PartToWrite part);
void write_object_file(PartToWrite part);

// Creates the task's files of a save, and has `write` fill them from `frames`.
void save_part(const Compute& compute, StreamPtr frames, FormatWriter write);

template <class T, FormatWriter Write>
StreamPtr save_records(const Compute& compute) {
  save_part(compute, EncodeStream<Stored<T>>::adapt(compute.task(), compute.open(0)), Write);
  return nullptr;
}

// ---- Text

// Turns records into text, with a line for each.
template <class T>
class TextStream final : public Stream {
 public:
  explicit TextStream(const Compute& compute) : input_(open_narrow<T>(compute)) {}

  RawBatch next() override {
    text_.clear();
    std::size_t rows = 0;
    for (std::span<T> batch; text_.size() < 4 * kBatchBytes && !(batch = input_.next()).empty();) {
      for (const T& record : batch) {
        write_text(text_, record);
        text_.write('\n');
      }
      rows += batch.size();
    }
    return as_frame(text_.bytes(), rows);
  }

 private:
  Input<T> input_;
  Writer text_;
};

template <class T>
StreamPtr save_text(const Compute& compute) {
  save_part(compute, make_new<TextStream<T>>(compute), &write_unchanged);
  return nullptr;
}

template <class T>
StreamPtr pipe_text(const Compute& compute) {
  return run_command(compute, make_new<TextStream<T>>(compute));
}

}  // namespace iskra::detail
