// The executor's side of a task slot's Python process; python/iskra/_worker.py is the other.
//
// One of the two runs at a time. While the executor computes an input for one of the worker's
// streams, it may pull another, so a slot needs one process however many Python nodes its task has.
#pragma once

#include <iskra/accumulator.h>
#include <iskra/detail/engine/task.h>
#include <iskra/record.h>

#include <map>

namespace iskra::detail::python {

// Before any task runs.
void set_worker_command(std::vector<std::string> command);

// The arguments of a node that runs Python code.
struct WorkerArguments {
  bool grouped = false;  // Its one input is all of its dependencies, grouped by hash.
  // The variables that a worker starts with. They are the same throughout an application.
  std::map<std::string, std::string> environment;
  std::string_view program;  // The pickled functions.
};
ISKRA_RECORD(WorkerArguments, grouped, environment, program)

// The frames that the node's program gives.
StreamPtr run_in_worker(const Compute& compute);

// An accumulator's terms, as a frame of objects.
std::unique_ptr<AccumulatorCell> make_terms();

}  // namespace iskra::detail::python
