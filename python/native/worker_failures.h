// How a worker's failures become the errors of its task.
//
// One node runs many of the user's operations, so only the worker knows which of them has raised.
// The text of its kFailed message may start with that, in three fields that each follow a byte
// 0x1F, and a fourth such byte. python/iskra/_runtime/_blame.py writes them:
//
//   the operation and its call site
//   the position in the input's latest frame of the record that was being worked on, or -1
//   1 if any earlier record may be the cause too, and else 0
#pragma once

#include <iskra/detail/engine/task.h>

#include <cstdint>

namespace iskra::detail::python {

// The operator run_in_worker, whose errors are blamed on what the worker names.
StreamPtr run_in_worker_with_blame(const Compute& compute);

// In a worker: has a crash send its signal and the native stack over `socket`, as a message of the
// kind `failed`, before the process ends. Returns a descriptor for Python's faulthandler, whose
// output becomes part of that message. Enable that afterwards, so that it runs first.
int report_worker_crashes(int socket, std::uint8_t failed);

// Replaces the stack that faulthandler has set up for signals with one that both handlers fit on.
void enlarge_signal_stack();

}  // namespace iskra::detail::python
