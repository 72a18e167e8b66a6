// Reads event logs. Every failure is an IoError that names the file, and the line if there is one.
#pragma once

#include "storage/fs/file_system.h"
#include "ui/model/application.h"

namespace iskra::detail::ui {

// The files of one application's log, in order.
using LogFiles = std::vector<Entry>;

// `path` is an application's folder, or its only file. Empty if it is a folder without a log.
LogFiles log_files(const Entry& path);

// A last line that is cut short is left out.
Application read_log(const LogFiles& files);

// Only the application's start and its last event, whatever the size of the log.
Application skim_log(const LogFiles& files);

}  // namespace iskra::detail::ui
