#include "storage/formats/delimited_scanner.h"

#include <fmt/core.h>
#include <iskra/error.h>

namespace iskra::detail {

DelimitedScanner::DelimitedScanner(OpenSplit split, std::string delimiter,
                                   std::size_t longest_record)
    : split_(std::move(split)),
      cursor_(*split_.file, 0),
      delimiter_(std::move(delimiter)),
      longest_record_(longest_record) {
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

bool DelimitedScanner::next(std::string_view& record) {
  if (!owns_next_ || cursor_.peek(1).empty()) return false;
  record = take_record();
  return true;
}

// Returns the bytes before the next delimiter or the file's end, and moves past that delimiter.
std::string_view DelimitedScanner::take_record() {
  std::string_view text = cursor_.peek(1);
  const auto find_end = [&] {
    return delimiter_.empty() ? std::string_view::npos : text.find(delimiter_);
  };
  std::size_t size = 0;
  while ((size = find_end()) == std::string_view::npos && !cursor_.ended()) {
    if (text.size() > longest_record_) {
      throw IoError(fmt::format(
          "{} has a record of more than {} bytes near offset {}; {}give executors more memory",
          split_.path, longest_record_, cursor_.offset(),
          delimiter_.empty() ? "" : "check the record delimiter, or "));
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
std::int64_t DelimitedScanner::start_outside_delimiters() const {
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

}  // namespace iskra::detail
