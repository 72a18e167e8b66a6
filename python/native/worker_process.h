// The executor's side of a task slot's Python process; python/iskra/_worker.py is the other.
//
// One of the two runs at a time. While the executor computes an input for one of the worker's
// streams, it may pull another, so a slot needs one process however many Python nodes its task has.
#pragma once

#include <iskra/accumulator.h>
#include <iskra/detail/task.h>

namespace iskra::detail::python {

// Before any task runs.
void set_worker_command(std::vector<std::string> command);

// The frames that the node's program gives. The arguments are whether its input is all of its
// dependencies grouped by hash, and then the program.
StreamPtr run_in_worker(const Compute& compute);

// An accumulator's terms, as a frame of objects.
std::unique_ptr<AccumulatorCell> make_terms();

}  // namespace iskra::detail::python
