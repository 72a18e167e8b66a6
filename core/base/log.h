// Iskra's own messages, and what executors have printed, on stderr. Any thread may log.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace iskra::detail {

enum class LogLevel : std::uint8_t { kDebug, kInfo, kWarn, kError, kOff };

enum class LogFormat : std::uint8_t { kText, kJson };

void set_log_level(LogLevel level);
void set_log_format(LogFormat format);
LogFormat log_format();
bool logs(LogLevel level);
void log_line(LogLevel level, std::string_view text);

// Logs whole lines that an executor has printed, each marked with that executor, at any log level.
void log_executor_output(int executor, std::string_view lines);
// Returns what the executor has printed, if `line` is such a line of a driver's log.
std::optional<std::string> executor_output_in(std::string_view line, int executor);

// Gets whole lines as they are logged. An executor's come twice: with that executor as they were
// printed, and without it as they are logged. It runs under the log's lock, so it must not log.
using LogCopy = std::function<void(std::optional<int> executor, std::string_view lines)>;
// `copy` is called for as long as the caller keeps it.
void add_log_copy(const std::shared_ptr<const LogCopy>& copy);

// Keeps `text` as the terminal's last line, below whatever is logged. Empty text removes it.
void set_status_line(std::string_view text);

template <class... Args>
void log(LogLevel level, fmt::format_string<Args...> format, Args&&... args) {
  if (logs(level)) log_line(level, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace iskra::detail
