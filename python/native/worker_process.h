// The executor's side of a task slot's Python process, the worker. python/iskra/_runtime/_worker.py
// is the other side.
//
// A task borrows an idle worker of its executor, or starts one, so there is at most one for each
// slot. Only the task's thread speaks to it, over a socket that is its descriptor 3. A message is a
// u32 size, a byte for its kind, and the content (core/os/message_socket.h):
//
//   kind        from      content                         the kData that answers it
//   kPull       executor  a stream's number               the stream's next frame
//   kEnd        executor  nothing; the task has ended     empty, unless the worker must retire
//   kWant       worker    i64 index of an input           that input's next frame
//   kBroadcast  worker    i64 id of a broadcast           the broadcast's bytes
//   kAdd        worker    i64 accumulator id, one object  none
//   kRows       worker    i64 rows read, i64 rows saved   none
//   kData       either    the answer to the innermost open request
//   kFailed     worker    the text of a Python exception or a crash, in the place of a kData
//
// A stream is one partition of one Python node, and streams are numbered from 0 in each task. An
// empty frame is the end of a stream or of an input. The content of kPull is encoded as Python
// objects (tags.h). A stream's first kPull goes on with the stage, the task's partition, its
// attempt number and attempt id, the node's partition, the start of the task's piece, the bytes
// that a table may hold, the scratch folder, the split and the program.
//
// The two sides take turns. The worker speaks only while a kPull or a kEnd is open, and a side that
// has sent a request waits for the answer. kAdd is not a request: the worker sends a stream's
// updates just before that stream's end, so that the executor can tell which cached block they
// belong to.
//
// Requests nest like function calls. To answer a kWant, the executor may have to pull another
// Python node of the same task, and the waiting worker serves that kPull first. So a slot needs one
// process however many Python nodes its task has. Here stream 0 reads the output of stream 1:
//
//   executor                worker
//   kPull 0            -->
//                      <--  kWant 0         stream 0 needs its input
//     kPull 1          -->
//                      <--    kWant 0       stream 1 needs its input
//     kData            -->                  a frame from a file or a shuffle
//                      <--    kData         answers kPull 1
//   kData              -->                  answers the first kWant
//                      <--  kData           answers kPull 0
//
// The executor has no message for an error or a cancellation. If an exception leaves a request
// open, it kills the worker when the task ends. It also replaces a worker that has sent kFailed.
#pragma once

#include <iskra/accumulator.h>
#include <iskra/detail/engine/task.h>
#include <iskra/record.h>

#include <map>

namespace iskra::detail::python {

// Sets the command that starts a worker. Call it before any task runs, since it takes no lock.
void set_worker_command(std::vector<std::string> command);

// The arguments of a node that runs Python code.
struct WorkerArguments {
  // Whether the program has a single input: the records of all the dependencies, grouped by hash.
  bool grouped = false;
  // If that grouping is for a join: whether it keeps unmatched left records, and right ones.
  std::optional<std::pair<bool, bool>> join;
  // The variables that a worker starts with. They are the same throughout an application.
  std::map<std::string, std::string> environment;
  std::string_view program;  // The pickled functions.
};
ISKRA_RECORD(WorkerArguments, grouped, join, environment, program)

// The operator that runs the node's program in this slot's worker, and gives the frames it yields.
StreamPtr run_in_worker(const Compute& compute);

// Makes the cell of a Python accumulator, whose value is all its updates as a frame of objects.
std::unique_ptr<AccumulatorCell> make_accumulator_updates();

}  // namespace iskra::detail::python
