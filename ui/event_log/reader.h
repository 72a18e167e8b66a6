// Reads event logs, for `iskra history`. Any thread may call these. Every failure is an IoError
// that names the file, and the line if there is one.
#pragma once

#include "storage/fs/file_system.h"
#include "ui/event_log/writer.h"
#include "ui/model/application.h"

namespace iskra::detail::ui {

// The files of one application's log, in order.
using LogFiles = std::vector<Entry>;

// Finds the files of a log. `path` is an application's folder, or a log's only file. The result is
// empty for a folder without a log. Throws if a segment is missing between others.
LogFiles log_files(const Entry& path, Series series = kEventSeries);

// Calls `take` with each line from `offset` on that is not blank, with its number, and with whether
// a newline ends it. Stops early if `take` returns false.
using TakeLine = std::function<bool(const std::string& line, std::int64_t number, bool is_whole)>;
void read_lines(const Entry& entry, std::int64_t offset, const TakeLine& take);

// Builds the application from its whole log. A last line that is cut short is left out.
Application read_log(const LogFiles& files);

// Reads only the log's first record and its tail, so that it is quick whatever the log's size. The
// result has the application's name, state and duration, and no jobs.
Application read_log_summary(const LogFiles& files);

}  // namespace iskra::detail::ui
