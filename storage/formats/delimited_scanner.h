// Cuts a split of a text file into records at a delimiter of the user's. One thread uses a scanner.
#pragma once

#include "storage/formats/open_split.h"

namespace iskra::detail {

// A split reads the record that follows each delimiter that starts within it, and a file's first
// split also reads the first record. So each record is read once, and whole.
class DelimitedScanner {
 public:
  // With an empty delimiter, the file is one record.
  DelimitedScanner(OpenSplit split, std::string delimiter, std::size_t longest_record);

  // Sets `record` to the next one, which is valid until the next call, or returns false at the end
  // of the split. Throws IoError for a record that is too long.
  bool next(std::string_view& record);

  [[nodiscard]] std::int64_t next_offset() const { return cursor_.offset(); }

 private:
  std::string_view take_record();
  [[nodiscard]] std::int64_t start_outside_delimiters() const;

  OpenSplit split_;
  FileCursor cursor_;
  std::string delimiter_;
  std::size_t longest_record_;
  bool owns_next_ = false;
};

}  // namespace iskra::detail
