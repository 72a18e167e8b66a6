// Cuts a split of a text file into records at a delimiter, so that each record belongs to one
// split.
#include "python/native/delimited_records.h"

#include <fmt/core.h>
#include <iskra/error.h>

#include "python/native/operators.h"
#include "python/native/tags.h"
#include "storage/formats/open_split.h"

namespace iskra::detail::python {
namespace {

// A split reads the record that follows each delimiter that starts within it, and a file's first
// split also reads the first record. So each record is read once, and whole.
class DelimitedRecords final : public RecordReader {
 public:
  explicit DelimitedRecords(const Compute& compute)
      : split_(text_of(open_split(compute))),
        cursor_(*split_.file, 0),
        longest_record_(compute.task().slot_bytes() / 4) {
    auto arguments = compute.arguments<DelimitedArguments>();
    tag_ = arguments.tag;
    delimiter_ = std::move(arguments.delimiter);
    if (split_.length == 0) return;
    if (split_.start == 0) {
      constexpr std::size_t kLongestMark = 8;
      cursor_.skip(byte_order_mark(split_.path, cursor_.peek(kLongestMark)));
      owns_next_ = true;
      return;
    }
    cursor_.seek(start_outside_delimiters());
    for (std::int64_t found = -1; found < split_.start && !cursor_.peek(1).empty();) {
      found = cursor_.offset();
      found += std::ssize(take_record());
    }
  }

 private:
  bool read_record(Writer& out) override {
    if (!owns_next_ || cursor_.peek(1).empty()) return false;
    write_tagged(out, tag_, take_record());
    return true;
  }

  // Returns the bytes before the next delimiter or the file's end, and moves past that delimiter.
  std::string_view take_record() {
    std::string_view text = cursor_.peek(1);
    std::size_t size = 0;
    while ((size = text.find(delimiter_)) == std::string_view::npos && !cursor_.ended()) {
      if (text.size() > longest_record_) {
        throw IoError(fmt::format(
            "{} has a record of more than {} bytes near offset {}; check the record delimiter, or "
            "give executors more memory",
            split_.path, longest_record_, cursor_.offset()));
      }
      text = cursor_.peek(2 * text.size());
    }
    const std::string_view record = text.substr(0, size);
    owns_next_ = cursor_.offset() + std::ssize(record) < split_.end();
    cursor_.skip(std::min(record.size() + delimiter_.size(), text.size()));
    return record;
  }

  // Returns an offset at or before the split's start that no occurrence of the delimiter straddles.
  // A delimiter may overlap itself, as "\n\n" does in a run of blank lines, and only a search from
  // such an offset finds the same delimiters as a search from the file's start.
  [[nodiscard]] std::int64_t start_outside_delimiters() const {
    const std::int64_t reach = std::ssize(delimiter_) - 1;
    for (std::int64_t start = split_.start;;) {
      const std::int64_t first = std::max<std::int64_t>(start - reach, 0);
      std::string around(start + reach - first, 0);
      around.resize(split_.file->read_at(first, around));
      const std::size_t match = around.find(delimiter_);
      if (match == std::string::npos) return start;
      start = first + static_cast<std::int64_t>(match);
    }
  }

  OpenSplit split_;
  FileCursor cursor_;
  std::size_t longest_record_;
  Tag tag_ = Tag::kString;
  std::string delimiter_;
  bool owns_next_ = false;
};

}  // namespace

StreamPtr read_delimited_records(const Compute& compute) {
  return std::make_unique<DelimitedRecords>(compute);
}

}  // namespace iskra::detail::python
