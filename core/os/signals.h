// Lets a process clean up when a signal tells it to end.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>

namespace iskra::detail {

// The exit code that shells and container runtimes give a process that this signal has ended.
constexpr int exit_code_for_signal(int signal) { return 128 + signal; }

// While it lives, SIGINT, SIGTERM, SIGHUP and SIGPIPE wait for the cleanup, which runs on a thread
// of its own, and then end the process as they would have. A second SIGINT ends it at once. Only
// one may exist at a time.
class TerminationSignals {
 public:
  TerminationSignals();
  ~TerminationSignals();

  // Sets the cleanup, and starts its thread. Call it once. A signal that came earlier is handled
  // now.
  void on_signal(std::function<void(int signal)> cleanup);

  // Never returns if a signal has come, since the process is about to end by it.
  void block_if_terminating() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// When SIGINT, SIGTERM, SIGHUP or SIGPIPE first came, if one has. Long waits check it, so that the
// cleanup ends in time. Any thread may call it.
std::optional<std::chrono::steady_clock::time_point> told_to_end();

// Sets the time that told_to_end returns, for a program that handles signals itself, as a Python
// driver does.
void note_told_to_end();

}  // namespace iskra::detail
