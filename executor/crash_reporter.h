// Tells where a process that runs tasks has crashed, before the signal ends it.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "core/protocol.pb.h"

namespace iskra::detail {

// For the rest of the process's life. `send` runs on a thread of its own. A signal that the program
// handles itself is left alone.
void report_crashes(std::function<void(wire::Crash)> send);

// Does the same for a driver that runs its tasks itself. It prints the report, which starts with
// the signal, and then gives it to `note`. Only the first call has an effect.
void print_crashes(void (*note)(std::string_view report));

// While it lives, its thread can report even an overflow of its stack.
class SignalStack {
 public:
  SignalStack();
  SignalStack(const SignalStack&) = delete;
  SignalStack& operator=(const SignalStack&) = delete;
  ~SignalStack();

 private:
  std::unique_ptr<char[]> memory_;  // NOLINT(modernize-avoid-c-arrays): it must stay untouched.
};

// Says which attempt a crash is blamed on, if it happens in the task that this thread starts next.
void note_attempt_of_thread(std::int64_t attempt);

}  // namespace iskra::detail
