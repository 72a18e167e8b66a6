// The operator behind text_file, and the public classes with which a user's input format reads
// files: InputFile, LineReader and TextInputFormat.
#include "storage/formats/text_input.h"

#include <iskra/detail/storage/operators.h>
#include <iskra/input_format.h>

#include "storage/formats/line_scanner.h"
#include "storage/formats/split_sample.h"
#include "storage/formats/traced_text.h"
#include "storage/table/listed_input.h"

namespace iskra {
namespace detail {

namespace {

// A batch of lines often becomes many batches of words or fields, and should stay in the cache
// until the last of those.
constexpr std::size_t kLineBatchBytes = kBatchBytes / 4;

class LineStream final : public Stream {
 public:
  explicit LineStream(const Compute& compute)
      : compute_(compute),
        scanner_(text_of(open_split(compute)), compute.task().slot_bytes() / 4),
        output_(compute.task()) {}

  RawBatch next() override {
    const std::size_t limit = output_.start();
    Buffer<std::string>& lines = output_.records();
    while (lines.size() < limit) lines.emplace_back();
    std::string* next = lines.data();
    std::size_t bytes = 0;
    scanner_.read([&, end = next + limit](std::string_view line) __attribute__((always_inline)) {
      overwrite(*next++, line);
      bytes += line.size();
      return next != end && bytes < kLineBatchBytes;
    });
    lines_before_batch_ += std::exchange(lines_in_batch_, next - lines.data());
    return output_.finish(static_cast<std::size_t>(lines_in_batch_), bytes);
  }

  // The positions may be negative, for lines of earlier batches.
  Stream* trace(Trace& trace) override {
    trace.shift(lines_before_batch_);
    trace_to_lines(compute_, trace);
    return nullptr;
  }

 private:
  Compute compute_;
  LineScanner scanner_;
  ReusedOutput<std::string> output_;
  std::int64_t lines_before_batch_ = 0;
  std::int64_t lines_in_batch_ = 0;
};

}  // namespace

StreamPtr open_text_file(const Compute& compute) {
  return read_split_or_sample(compute, [](const Compute& range) -> StreamPtr {
    return std::make_unique<LineStream>(range);
  });
}

}  // namespace detail

InputFile::InputFile(const std::string& path) : file_(detail::open_for_format(path)) {}

std::int64_t InputFile::size() const { return file_->size(); }

std::size_t InputFile::read_at(std::int64_t offset, std::span<char> into) const {
  return file_->read_at(offset, into);
}

LineReader::LineReader(const FileSplit& split)
    : scanner_(std::make_shared<detail::LineScanner>(
          detail::text_of({split, detail::open_for_format(split.path)}), detail::kMaxFrameBytes)) {}

std::optional<std::string_view> LineReader::next() {
  offset_ = scanner_->next_offset();
  std::string_view line;
  return scanner_->next(line) ? std::optional(line) : std::nullopt;
}

Generator<std::pair<std::int64_t, std::string>> TextInputFormat::read(FileSplit split) const {
  LineReader lines(split);
  while (const std::optional<std::string_view> line = lines.next()) {
    co_yield std::pair(lines.offset(), std::string(*line));
  }
}

}  // namespace iskra
