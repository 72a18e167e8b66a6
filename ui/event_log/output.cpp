#include "ui/event_log/output.h"

#include <fmt/core.h>
#include <iskra/error.h>

namespace iskra::detail::ui {
namespace {

using TakeOutput = std::function<void(std::string_view name, std::string_view text)>;

// Reads the whole lines of a file from `offset` on, and returns the offset after them.
std::int64_t read_output(const Entry& file, std::int64_t offset, const TakeOutput& take) {
  const bool has_header = file.path.ends_with(kOutputSeries.name(0));
  read_lines(file, offset, [&](const std::string& line, std::int64_t /*number*/, bool is_whole) {
    if (!is_whole) return false;
    const bool is_header = has_header && offset == 0;
    offset += std::ssize(line) + 1;
    if (is_header && line.substr(0, line.find('\r')) != kOutputHeader) {
      throw IoError(
          fmt::format("cannot read {}: it does not start with \"{}\"; if a later release "
                      "of Iskra has written it, read it with that",
                      file.path, kOutputHeader));
    }
    const std::size_t space = line.find(' ');
    if (!is_header && space != std::string::npos)
      take(std::string_view(line).substr(0, space), std::string_view(line).substr(space + 1));
    return true;
  });
  return offset;
}

}  // namespace

std::string stored_line(std::string_view name, std::string_view line) {
  return fmt::format("{} {}\n", name, line);
}

LogFiles StoredOutput::files() const {
  if (folder_.empty()) return {};
  const std::optional<Entry> found = file_system_for(folder_).find(folder_);
  return found && found->is_folder ? log_files(*found, kOutputSeries) : LogFiles();
}

const std::map<std::string, std::int64_t>& StoredOutput::sizes() {
  for (const Entry& file : files()) {
    std::int64_t& counted = counted_[file.path];
    if (counted >= file.size) continue;
    counted = read_output(file, counted, [this](std::string_view name, std::string_view text) {
      sizes_[std::string(name)] += std::ssize(text) + 1;
    });
  }
  return sizes_;
}

void StoredOutput::read(std::string_view name,
                        const std::function<void(std::string_view)>& take) const {
  for (const Entry& file : files()) {
    read_output(file, 0, [&](std::string_view from, std::string_view text) {
      if (from == name) take(text);
    });
  }
}

}  // namespace iskra::detail::ui
