// The output of an application's driver and executors, as it is kept beside the event log. After a
// first line with the format's version, each line is the name of a process, a space, and a line
// that it has printed. docs/formats.md has the format.
#pragma once

#include <map>

#include "ui/event_log/reader.h"

namespace iskra::detail::ui {

inline constexpr std::string_view kOutputHeader = "iskra output 1";
// An executor's log is named by its id.
inline constexpr const char* kDriverLog = "driver";

// The stored form of a line that a process has printed, which is given without its newline.
std::string stored_line(std::string_view name, std::string_view line);

// Reads the output in an application's folder, which may still grow. One thread at a time may use
// it. Every failure is an IoError that names the file.
class StoredOutput {
 public:
  // An empty `folder` stands for an application that keeps no output.
  explicit StoredOutput(std::string folder) : folder_(std::move(folder)) {}

  [[nodiscard]] const std::string& folder() const { return folder_; }

  // The size of each log, by its name. A call reads only what has been added since the last one.
  const std::map<std::string, std::int64_t>& sizes();

  // Calls `take` with each line of one log, without its newline.
  void read(std::string_view name, const std::function<void(std::string_view)>& take) const;

 private:
  [[nodiscard]] LogFiles files() const;

  std::string folder_;
  std::map<std::string, std::int64_t> sizes_;
  std::map<std::string, std::int64_t> counted_;  // How much of each file `sizes_` covers.
};

}  // namespace iskra::detail::ui
