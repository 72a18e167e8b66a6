// Lets the readers of text files answer a Trace with a line. They note nothing as they read. After
// an error they read the split again up to the record, and count the lines before it. Only the
// task's thread uses these.
#pragma once

#include "storage/formats/open_split.h"

namespace iskra::detail {

// A RecordReader whose records lie in a text file.
class TextRecordReader : public RecordReader {
 public:
  // Where in the text the record starts that was read last, or nothing if that is not known.
  [[nodiscard]] virtual std::optional<std::int64_t> record_offset() const = 0;
  // Tells the reader that another has read the split already, so it must write nothing.
  virtual void suppress_effects() {}
};

using OpenTextRecords = std::shared_ptr<TextRecordReader> (*)(const Compute&);

// The frames of the reader that `open` makes. A trace calls `open` again, for a second reader.
StreamPtr read_traced(const Compute& compute, OpenTextRecords open);

// The operator for a Reader whose constructor takes the Compute and the node's Arguments.
template <class Reader, class Arguments>
StreamPtr read_traced(const Compute& compute) {
  return read_traced(compute, [](const Compute& same) -> std::shared_ptr<TextRecordReader> {
    return std::make_shared<Reader>(same, same.arguments<Arguments>());
  });
}

// Answers a trace whose positions count the lines of the task's split.
void trace_to_lines(const Compute& compute, Trace& trace);

}  // namespace iskra::detail
