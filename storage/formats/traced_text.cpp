#include "storage/formats/traced_text.h"

#include "engine/failure_trace.h"
#include "storage/formats/line_scanner.h"
#include "storage/table/listed_input.h"

namespace iskra::detail {
namespace {

std::string path_of(const Compute& compute) {
  return decoded<ListedSplit>(compute.split()).split.path;
}

// Answers the trace with the lines at these offsets, or with the offsets if they are too far in.
void trace_to_offsets(const std::string& path, std::int64_t first, std::int64_t last,
                      Trace& trace) {
  if (last > LineCounter::kFarthestOffset) {
    trace.place = path + ", " + describe_positions(trace, "offset", first, last);
    return;
  }
  LineCounter lines(path);
  const std::int64_t first_line = lines.line_at(first);
  trace.place = path + ", " + describe_positions(trace, "line", first_line, lines.line_at(last));
}

class TracedRecords final : public Stream {
 public:
  TracedRecords(const Compute& compute, OpenTextRecords open)
      : compute_(compute), open_(open), reader_(open(compute)) {}

  RawBatch next() override { return reader_->next(); }

  Stream* trace(Trace& trace) override {
    trace.shift(reader_->records_before_frame());
    const std::shared_ptr<TextRecordReader> again = open_(compute_);
    again->suppress_effects();
    std::optional<std::int64_t> first;
    Writer unused;
    for (std::int64_t position = 0; position <= trace.last; ++position, unused.clear()) {
      compute_.task().check_cancelled();
      if (!again->read_record(unused)) return nullptr;
      if (position == trace.first) first = again->record_offset();
    }
    const std::optional<std::int64_t> last = again->record_offset();
    if (first && last) trace_to_offsets(path_of(compute_), *first, *last, trace);
    return nullptr;
  }

 private:
  Compute compute_;
  OpenTextRecords open_;
  std::shared_ptr<TextRecordReader> reader_;  // The task may keep it for longer than this stream.
};

}  // namespace

StreamPtr read_traced(const Compute& compute, OpenTextRecords open) {
  return std::make_unique<TracedRecords>(compute, open);
}

void trace_to_lines(const Compute& compute, Trace& trace) {
  const FileSplit split = decoded<ListedSplit>(compute.split()).split;
  if (split.start == 0) {
    // This needs no reading, which matters most for a compressed file, since that is one split.
    trace.place =
        split.path + ", " + describe_positions(trace, "line", trace.first + 1, trace.last + 1);
    return;
  }
  LineScanner lines(open_split(compute), kMaxFrameBytes);
  std::int64_t first = 0;
  for (std::int64_t position = 0; position < trace.last; ++position) {
    compute.task().check_cancelled();
    if (position == trace.first) first = lines.next_offset();
    if (std::string_view skipped; !lines.next(skipped)) return;
  }
  const std::int64_t last = lines.next_offset();
  trace_to_offsets(split.path, trace.first == trace.last ? last : first, last, trace);
}

}  // namespace iskra::detail
