// Finds the files of a Delta table by its log, on the driver.
#pragma once

#include "storage/fs/file_system.h"
#include "storage/table/delta/snapshot.h"
#include "storage/table/listing.h"

namespace iskra::detail::delta {

// One version of a table. One thread uses it. Every failure is an IoError that names the table.
class Table {
 public:
  // Reads the latest complete checkpoint that is not past `version`, and the commits after it.
  Table(const std::string& path, std::optional<std::int64_t> version);

  // See Snapshot::schema.
  [[nodiscard]] std::string schema() const;

  // See Snapshot::name_columns.
  [[nodiscard]] Column with_names(Column row) const;

  [[nodiscard]] std::optional<Column> find_type(const std::string& name) const {
    return snapshot_.find_type(name);
  }

  // The files in which a row may pass the query's `where`, in order of name.
  [[nodiscard]] Listing list(const TableQuery& query) const;

 private:
  void read_log(std::optional<std::int64_t> version);
  void read_checkpoint(const std::string& path);
  [[noreturn]] void throw_unreadable(std::string_view cause) const;

  const FileSystem& files_;
  std::string folder_;
  Snapshot snapshot_;
};

}  // namespace iskra::detail::delta
