// Writes log messages and the status line to stderr, under one lock so that they do not mix.
#include "core/base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <memory>
#include <mutex>
#include <string>

namespace iskra::detail {
namespace {

constexpr std::string_view kEraseLine = "\r\x1b[K";

std::atomic<LogLevel> threshold{LogLevel::kInfo};

struct Console {
  Console() {
    logger.set_pattern("%H:%M:%S.%e iskra %l: %v");
    logger.set_level(spdlog::level::trace);
  }

  std::mutex mutex;
  std::string status;
  spdlog::logger logger{"iskra", std::make_shared<spdlog::sinks::stderr_sink_st>()};
};

// Never destroyed, because a thread may log while the process exits.
Console& console() {
  static auto* const instance = new Console;
  return *instance;
}

void print(std::string_view text) { (void)std::fwrite(text.data(), 1, text.size(), stderr); }

}  // namespace

void set_log_level(LogLevel level) { threshold = level; }

bool logs(LogLevel level) { return level >= threshold; }

void log_line(LogLevel level, std::string_view text) {
  static constexpr std::array kLevels{spdlog::level::debug, spdlog::level::info,
                                      spdlog::level::warn, spdlog::level::err, spdlog::level::off};
  Console& out = console();
  const std::lock_guard lock(out.mutex);
  if (!out.status.empty()) print(kEraseLine);
  out.logger.log(kLevels.at(static_cast<std::size_t>(level)),
                 spdlog::string_view_t(text.data(), text.size()));
  print(out.status);
}

void set_status_line(std::string_view text) {
  Console& out = console();
  const std::lock_guard lock(out.mutex);
  if (text == out.status) return;
  out.status = text;
  print(std::string(kEraseLine) + out.status);
}

}  // namespace iskra::detail
