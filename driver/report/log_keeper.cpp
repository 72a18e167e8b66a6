#include "driver/report/log_keeper.h"

#include <iskra/text.h>

#include "ui/event_log/output.h"

namespace iskra::detail::ui {
namespace {

// Of one log. That much waits only if the disk hangs, and then memory matters more than lines.
constexpr std::size_t kMostWaitingOutput = std::size_t{64} << 20;

}  // namespace

void LogKeeper::Waiting::add(const std::string& name, std::string_view printed) {
  if (printed.empty()) return;
  const std::lock_guard lock(mutex);
  if (std::string& log = lines[name]; log.size() < kMostWaitingOutput) log += printed;
}

LogKeeper::LogKeeper(const std::string& folder, const Settings& settings, const Secrets& secrets,
                     bool is_in_pod)
    : secrets_(secrets),
      writer_(folder, kOutputSeries, std::string(kOutputHeader) + '\n'),
      copy_(std::make_shared<LogCopy>(
          [waiting = waiting_, is_in_pod](std::optional<int> executor, std::string_view lines) {
            if (executor) waiting->add(std::to_string(*executor), lines);
            if (!executor && !is_in_pod) waiting->add(kDriverLog, lines);
          })) {
  add_log_copy(copy_);
  if (!is_in_pod) return;
  // The driver's log also holds what the executors print.
  tap_.emplace(settings.executor_log_rate * Settings::kExecutorsAtFullLogRate,
               [waiting = waiting_](std::string_view lines) { waiting->add(kDriverLog, lines); });
}

void LogKeeper::write_waiting() {
  std::unique_lock lock(waiting_->mutex);
  const std::map<std::string, std::string> logs = std::exchange(waiting_->lines, {});
  lock.unlock();
  for (const auto& [name, lines] : logs) {
    // Each line is searched by itself, or a quote that is never closed would hide those after it.
    for (const std::string_view line :
         split(std::string_view(lines.data(), lines.size() - 1), '\n'))
      writer_.add(stored_line(name, secrets_.hidden_in(std::string(line))));
  }
}

void LogKeeper::flush(Micros now) {
  write_waiting();
  writer_.flush(now);
}

void LogKeeper::close(const std::string& error) {
  tap_.reset();
  copy_.reset();
  if (!error.empty()) waiting_->add(kDriverLog, "the application has failed: " + error + '\n');
  write_waiting();
  writer_.close();
}

}  // namespace iskra::detail::ui
