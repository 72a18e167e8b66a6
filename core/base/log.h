// Iskra's own messages, one line each on stderr. Any thread may log.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string_view>
#include <utility>

namespace iskra::detail {

enum class LogLevel : std::uint8_t { kDebug, kInfo, kWarn, kError, kOff };

void set_log_level(LogLevel level);
bool logs(LogLevel level);
void log_line(LogLevel level, std::string_view text);

// Keeps `text` as the terminal's last line, below whatever is logged. Empty text removes it.
void set_status_line(std::string_view text);

template <class... Args>
void log(LogLevel level, fmt::format_string<Args...> format, Args&&... args) {
  if (logs(level)) log_line(level, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace iskra::detail
