// Reads the JSON lines of an event log, and applies them to an Application. The log may still be
// growing, or may have been cut off when its driver was killed.
#include "ui/event_log/reader.h"

#include <fmt/core.h>
#include <iskra/error.h>

#include <algorithm>

namespace iskra::detail::ui {
namespace {

constexpr std::size_t kChunk = std::size_t{128} << 10;
constexpr std::size_t kLongestLine = std::size_t{64} << 20;

// Applies the records of a file; with `only_start`, just the first.
void read_file_into(Application& application, const Entry& file, bool is_last, bool only_start) {
  read_lines(file, 0, [&](const std::string& line, std::int64_t number, bool is_whole) {
    const bool has_started = application.started.version != 0;
    try {
      const std::optional<Record> record = from_line(line);
      const bool starts =
          record && std::holds_alternative<record::ApplicationStarted>(record->event);
      if (starts == has_started)
        throw ParseError(starts ? "a second application starts" : "no application starts there");
      if (record) application.apply(*record);
    } catch (const ParseError& error) {
      if (!is_whole && is_last && has_started) return false;
      throw IoError(fmt::format("cannot read the event log {}, line {}: {}", file.path, number,
                                error.what()));
    }
    return !only_start;
  });
  if (application.started.version == 0)
    throw IoError(fmt::format("cannot read the event log {}: it is empty", file.path));
}

}  // namespace

void read_lines(const Entry& entry, std::int64_t offset, const TakeLine& take) {
  const std::unique_ptr<ReadableFile> file = open_file(entry.path);
  std::string chunk(kChunk, 0);
  std::string line;
  std::int64_t number = 1;
  const auto hand_over = [&](bool is_whole) {
    return line.find_first_not_of(" \t\r") == std::string::npos || take(line, number, is_whole);
  };
  while (const std::size_t count = file->read_at(offset, chunk)) {
    offset += static_cast<std::int64_t>(count);
    std::string_view rest(chunk.data(), count);
    for (std::size_t end = 0; (end = rest.find('\n')) != std::string::npos; ++number) {
      line += rest.substr(0, end);
      rest.remove_prefix(end + 1);
      if (!hand_over(true)) return;
      line.clear();
    }
    line += rest;
    if (line.size() > kLongestLine)
      throw IoError(fmt::format("{} line {} is longer than 64 MiB", entry.path, number));
  }
  hand_over(false);
}

LogFiles log_files(const Entry& path, Series series) {
  if (!path.is_folder) return {path};
  std::map<std::string, Entry> found;
  for (Entry& entry : file_system_for(path.path).list(path.path)) {
    const std::string name = entry.path.substr(entry.path.rfind('/') + 1);
    if (!entry.is_folder && name.starts_with(series.start) && name.ends_with(series.ending))
      found[name] = std::move(entry);
  }
  LogFiles files;
  for (int number = 0; files.size() < found.size(); ++number) {
    const auto file = found.find(series.name(number));
    if (file == found.end())
      throw IoError(fmt::format("the event log {} lacks {}", path.path, series.name(number)));
    files.push_back(file->second);
  }
  return files;
}

Application read_log(const LogFiles& files) {
  Application application;
  for (const Entry& file : files) read_file_into(application, file, &file == &files.back(), false);
  application.close();
  return application;
}

Application read_log_summary(const LogFiles& files) {
  Application application;
  read_file_into(application, files.front(), false, true);
  const std::int64_t tail = std::max<std::int64_t>(files.back().size - kChunk, 0);
  read_lines(files.back(), tail, [&](const std::string& line, std::int64_t, bool) {
    try {
      const std::optional<Record> record = from_line(line);
      if (record && std::holds_alternative<record::ApplicationEnded>(record->event))
        application.apply(*record);
      if (record) application.advance(record->time);
    } catch (const ParseError&) {
      // The tail may start and end inside a line. Any other damage is reported when read_log()
      // reads the whole log.
    }
    return true;
  });
  application.close();
  return application;
}

}  // namespace iskra::detail::ui
