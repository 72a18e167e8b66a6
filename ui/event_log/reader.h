// Reads event logs, for `iskra history`. Any thread may call these. Every failure is an IoError
// that names the file, and the line if there is one.
#pragma once

#include "storage/fs/file_system.h"
#include "ui/model/application.h"

namespace iskra::detail::ui {

// The files of one application's log, in order.
using LogFiles = std::vector<Entry>;

// Finds the files of a log. `path` is an application's folder, or a log's only file. The result is
// empty for a folder without a log. Throws if a segment is missing between others.
LogFiles log_files(const Entry& path);

// Builds the application from its whole log. A last line that is cut short is left out.
Application read_log(const LogFiles& files);

// Reads only the log's first record and its tail, so that it is quick whatever the log's size. The
// result has the application's name, state and duration, and no jobs.
Application read_log_summary(const LogFiles& files);

}  // namespace iskra::detail::ui
