// Writes log messages and the status line to stderr, under one lock so that they do not mix.
#include "core/base/log.h"

#include <absl/strings/str_split.h>
#include <absl/time/clock.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <mutex>
#include <nlohmann/json.hpp>
#include <vector>

namespace iskra::detail {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view kEraseLine = "\r\x1b[K";

std::atomic<LogLevel> threshold{LogLevel::kInfo};
std::atomic<LogFormat> line_format{LogFormat::kText};

struct Console {
  void copy(std::optional<int> executor, std::string_view lines) {
    for (const std::weak_ptr<const LogCopy>& each : copies) {
      if (const auto held = each.lock()) (*held)(executor, lines);
    }
  }

  std::mutex mutex;
  std::string status;
  std::vector<std::weak_ptr<const LogCopy>> copies;
};

// Never destroyed, because a thread may log while the process exits.
Console& console() {
  static auto* const instance = new Console;
  return *instance;
}

void print(std::string_view text) { (void)std::fwrite(text.data(), 1, text.size(), stderr); }

void print_above_status(std::string_view lines) {
  Console& out = console();
  const std::lock_guard lock(out.mutex);
  if (!out.status.empty()) print(kEraseLine);
  print(lines);
  print(out.status);
  out.copy(std::nullopt, lines);
}

std::string timestamp() {
  static const absl::TimeZone kZone = absl::LocalTimeZone();
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E3S%Ez", absl::Now(), kZone);
}

std::string line_of(const Json& fields) {
  return fields.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::string mark_of(int executor) { return fmt::format("[executor {}] ", executor); }

}  // namespace

void set_log_level(LogLevel level) { threshold = level; }

void set_log_format(LogFormat format) { line_format = format; }

LogFormat log_format() { return line_format; }

bool logs(LogLevel level) { return level >= threshold; }

void log_line(LogLevel level, std::string_view text) {
  static constexpr std::array kNames{"debug", "info", "warning", "error", "off"};
  const char* const name = kNames.at(static_cast<std::size_t>(level));
  print_above_status(line_format == LogFormat::kJson
                         ? line_of({{"time", timestamp()}, {"level", name}, {"message", text}})
                         : fmt::format("{} iskra {}: {}\n", timestamp(), name, text));
}

void log_executor_output(int executor, std::string_view lines) {
  if (lines.empty()) return;
  const std::string time = timestamp();
  const std::string mark = mark_of(executor);
  std::string marked;
  const std::vector<std::string> each =
      absl::StrSplit(std::string(lines, 0, lines.size() - 1), '\n');
  for (const std::string& line : each) {
    marked +=
        line_format == LogFormat::kJson
            ? line_of(
                  {{"time", time}, {"level", "info"}, {"executor", executor}, {"message", line}})
            : fmt::format("{} {}{}\n", time, mark, line);
  }
  print_above_status(marked);
  const std::lock_guard lock(console().mutex);
  console().copy(executor, lines);
}

std::optional<std::string> executor_output_in(std::string_view line, int executor) {
  if (line.starts_with('{')) {
    const Json fields = Json::parse(line, nullptr, false);
    const bool is_its = fields.contains("executor") && fields["executor"] == executor &&
                        fields.contains("message") && fields["message"].is_string();
    return is_its ? std::optional(fields["message"].get<std::string>()) : std::nullopt;
  }
  const std::string_view after_time = line.substr(line.find(' ') + 1);
  const std::string mark = mark_of(executor);
  if (!after_time.starts_with(mark)) return std::nullopt;
  return std::string(after_time.substr(mark.size()));
}

void add_log_copy(const std::shared_ptr<const LogCopy>& copy) {
  Console& out = console();
  const std::lock_guard lock(out.mutex);
  std::erase_if(out.copies, [](const auto& each) { return each.expired(); });
  out.copies.push_back(copy);
}

void set_status_line(std::string_view text) {
  Console& out = console();
  const std::lock_guard lock(out.mutex);
  if (text == out.status) return;
  out.status = text;
  print(std::string(kEraseLine) + out.status);
}

}  // namespace iskra::detail
