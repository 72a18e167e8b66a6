// Times as the Kubernetes API writes them: RFC 3339, in UTC.
#pragma once

#include <chrono>
#include <stop_token>
#include <string>

namespace iskra::detail::kube {

using Time = std::chrono::sys_seconds;

// By the system's clock, in whole seconds.
Time current_time();

// Drops a fraction of a second. Text that is no time gives the epoch.
Time parse_time(const std::string& text);

std::string format_time(Time time);

// With exactly six digits of fraction, as a Lease needs.
std::string micro_time(std::chrono::system_clock::time_point time);

// Sleeps until `time`, or until stopped.
void pause_until(std::chrono::steady_clock::time_point time, const std::stop_token& stop);

}  // namespace iskra::detail::kube
