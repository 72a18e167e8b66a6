// How a save divides its rows among partition folders, and what that means for the files that a
// table has already. It is a plain value, which the driver makes and sends to the tasks.
#pragma once

#include <iskra/detail/storage/schema.h>

#include "storage/fs/file_system.h"

namespace iskra::detail {

struct Partitioning {
  // From the option `partition_by`. Throws ParseError for a name that is no column of the row, or
  // whose column cannot name a folder.
  static Partitioning of(Column row, const std::vector<std::string>& names);

  // The columns that are left for the files.
  [[nodiscard]] Column file_row() const;

  // Throws IoError if files with this partitioning and this ending, such as ".csv", would not fit
  // among those that the table has. It follows one path down, and lists no other folder.
  void check_fits(const FileSystem& files, const std::string& table, std::string_view ending) const;

  // The files that the table has in the partitions of these parts, as paths from `table`. A folder
  // counts by its value, however that is spelt, so a part in month=1 replaces month=01.
  [[nodiscard]] std::vector<std::string> files_replaced_by(
      const FileSystem& files, const std::string& table,
      const std::vector<StagedPart>& parts) const;

  Column row;
  std::vector<std::size_t> columns;  // Outermost first. It is empty if the save has no folders.
};
ISKRA_RECORD(Partitioning, row, columns)

}  // namespace iskra::detail
