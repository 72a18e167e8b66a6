// Finds the tables whose files are known only from a transaction log, such as Delta's. Reading all
// of such a table's files would give replaced rows, and a save would go past its log. Any thread
// may call these functions.
#pragma once

#include <set>

#include "storage/fs/file_system.h"

namespace iskra::detail {

inline constexpr std::string_view kDeltaLogName = "_delta_log";

// Throws IoError if an input's folder, which has these children, is such a table.
void check_is_no_logged_table(const std::string& folder, const std::vector<Entry>& children);

// Throws IoError if an input's folder lies in such a table. The folders in `probed` are passed
// over, and those that are looked at are added to it.
void check_no_logged_table_is_above(const FileSystem& files, const std::string& folder,
                                    std::set<std::string>& probed);

// Throws IoError if the destination of a save is such a table, or lies in one.
void check_save_is_outside_logged_tables(const FileSystem& files, const std::string& destination);

// Runs `request`, and returns false if a store refuses it, or if it fails in any way on a disk. A
// user may have the right to read a partition, and not to look at the table around it.
bool if_allowed(const FileSystem& files, const std::function<void()>& request);

}  // namespace iskra::detail
