// Times as the Kubernetes API writes them: RFC 3339, in UTC.
#pragma once

#include <chrono>
#include <stop_token>
#include <string>

namespace iskra::detail::kube {

using Time = std::chrono::sys_seconds;

// The time by the system's clock, rounded down to a whole second.
Time current_time();

// Parses an RFC 3339 time, and drops any fraction of a second. Returns the epoch for invalid text.
Time parse_time(const std::string& text);

// Formats a time in whole seconds, such as 2026-01-02T03:04:05Z.
std::string format_time(Time time);

// Formats a MicroTime, which has exactly six digits of fraction. A Lease's times must be of this
// type.
std::string micro_time(std::chrono::system_clock::time_point time);

// Sleeps until `time`, or until a stop is requested through `stop`.
void pause_until(std::chrono::steady_clock::time_point time, const std::stop_token& stop);

}  // namespace iskra::detail::kube
