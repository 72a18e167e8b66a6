// The operators that an executor runs for a Python plan, and their registration.
#include "python/native/operators.h"

#include <iskra/detail/engine/block_writer.h>
#include <iskra/detail/storage/operators.h>

#include "core/plan/plan.h"
#include "python/native/tags.h"
#include "python/native/worker_failures.h"
#include "storage/formats/delimited_scanner.h"
#include "storage/formats/traced_text.h"

namespace iskra::detail::python {
namespace {

StreamPtr write_shuffle(const Compute& compute) {
  Input<char> frames(compute.task(), run_in_worker_with_blame(compute));
  BlockWriter& out = compute.task().map_output();
  for (std::span<char> frame; !(frame = frames.next()).empty();) {
    for (Reader in(as_text(frame)); !in.empty();) {
      const auto block = static_cast<std::uint32_t>(in.read_size() % out.blocks());
      out.add(block, [&](Writer& open) { open.write_bytes(in.read<std::string_view>()); });
    }
  }
  return nullptr;
}

StreamPtr give_result(const Compute& compute) {
  Task& task = compute.task();
  Input<char> frames(task, run_in_worker_with_blame(compute));
  for (std::span<char> frame; !(frame = frames.next()).empty(); task.check_result()) {
    task.result().write_bytes(as_text(frame));
  }
  return nullptr;
}

class Delimited final : public TextRecordReader {
 public:
  Delimited(const Compute& compute, const DelimitedArguments& arguments)
      : tag_(arguments.tag),
        records_(text_of(open_split(compute)), arguments.delimiter,
                 compute.task().slot_bytes() / 4) {}

  [[nodiscard]] std::optional<std::int64_t> record_offset() const override { return offset_; }

 private:
  bool read_record(Writer& out) override {
    std::string_view record;
    offset_ = records_.next_offset();
    if (!records_.next(record)) return false;
    write_tagged(out, tag_, record);
    return true;
  }

  Tag tag_;
  DelimitedScanner records_;
  std::int64_t offset_ = 0;
};

StreamPtr open_delimited(const Compute& compute) {
  return read_traced<Delimited, DelimitedArguments>(compute);
}

// Turns a stream of std::string into Python strings.
class Lines final : public RecordReader {
 public:
  Lines(const Task& task, Tag tag, StreamPtr lines)
      : task_(task), tag_(tag), lines_(std::move(lines)) {}

  // A frame holds many batches. The reader of a text file takes negative positions for the lines of
  // its earlier batches, and is kept after its end to answer for the last frame.
  Stream* trace(Trace& trace) override {
    trace.shift(-batch_start_);
    return lines_.get();
  }

 private:
  bool read_record(Writer& out) override {
    if (has_ended_) return false;
    task_.check_cancelled();
    const RawBatch batch = lines_->next();
    const std::span lines(static_cast<const std::string*>(batch.data), batch.size);
    batch_start_ = out.size() == 0 ? 0 : batch_end_;
    batch_end_ = batch_start_ + std::ssize(lines);
    for (const std::string& line : lines) write_tagged(out, tag_, line);
    has_ended_ = lines.empty();
    return !has_ended_;
  }

  const Task& task_;
  Tag tag_;
  StreamPtr lines_;
  bool has_ended_ = false;
  // Where the latest batch lies among the lines of the frame.
  std::int64_t batch_start_ = 0;
  std::int64_t batch_end_ = 0;
};

StreamPtr open_lines(const Compute& compute) {
  return std::make_unique<Lines>(compute.task(), compute.arguments<LinesArguments>().tag,
                                 open_thinned(compute, 0, sizeof(std::string)));
}

StreamPtr open_pipe(const Compute& compute) {
  return std::make_unique<Lines>(compute.task(), Tag::kString,
                                 run_command(compute, compute.open(0)));
}

// Encodes the strings, or pairs of strings, of a coroutine as Python objects. The coroutine holds a
// reference to its Compute, so this class keeps a copy for it.
template <class T>
class Generated final : public RecordReader {
 public:
  template <class Option>
  Generated(const Compute& compute, Tag tag, Generator<T> (*read)(Option, const Compute&),
            Option option)
      : compute_(compute), tag_(tag), records_(read(option, compute_)), at_(records_.begin()) {}

 private:
  bool read_record(Writer& out) override {
    if (at_ == records_.end()) return false;
    if constexpr (IsPair<T>) {
      out.write(Tag::kTuple);
      out.write_size(2);
      write_tagged(out, Tag::kString, (*at_).first);
      write_tagged(out, tag_, (*at_).second);
    } else {
      write_tagged(out, tag_, *at_);
    }
    ++at_;
    return true;
  }

  Compute compute_;
  Tag tag_;
  Generator<T> records_;
  decltype(records_.begin()) at_;
};

StreamPtr open_whole_files(const Compute& compute) {
  const auto [tag, binary] = compute.arguments<WholeFilesArguments>();
  return std::make_unique<Generated<std::pair<std::string, std::string>>>(
      compute, tag, &read_whole_files, binary);
}

StreamPtr open_fixed_records(const Compute& compute) {
  return std::make_unique<Generated<std::string>>(
      compute, Tag::kBytes, &read_fixed_records, compute.arguments<FixedRecordsArguments>().length);
}

template <FormatWriter Write>
StreamPtr save(const Compute& compute) {
  save_part(compute, compute.open(0), Write);
  return nullptr;
}

template <class Pointer>
FunctionId add(const char* name, Pointer function) {
  return register_function(reinterpret_cast<AnyFunction>(function), typeid(Pointer), name);
}

}  // namespace

const Operators& operators() {
  ignore_program_build();
  static const Operators kOperators{
      add<Operator>("python map", &run_in_worker_with_blame),
      add<Operator>("python shuffle", &write_shuffle),
      add<Operator>("python action", &give_result),
      add<Operator>("python pipe", &open_pipe),
      add<Operator>("python lines", &open_lines),
      add<Operator>("python delimited records", &open_delimited),
      add<Operator>("python whole files", &open_whole_files),
      add<Operator>("python records", &open_fixed_records),
      add<Operator>("read sequence file", &read_sequence_file),
      add<Operator>("read object file", &read_object_file),
      add<Operator>("save text", &save<&write_unchanged>),
      add<Operator>("save sequence file", &save<&write_sequence_file>),
      add<Operator>("save object file", &save<&write_object_file>),
      add<Adapter>("same frames", [](Task& /*task*/, StreamPtr frames) { return frames; })};
  return kOperators;
}

}  // namespace iskra::detail::python
