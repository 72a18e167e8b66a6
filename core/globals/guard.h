// Refuses jobs whose answer could depend on a global that processes do not share.
//
// Every process copies the program's globals at the point where an executor stops running main. The
// driver compares its own before and after each job, and every executor, the one inside the driver
// too, compares its own after each task. So a change is found on every master, whoever made it.
//
// These changes do not count, since they cannot tell one master from another:
//   - those of locks and once-flags;
//   - what std::call_once, or the initialiser of a function's static, sets up on first use;
//   - what a task does to a function's own static, which is how such a function keeps a cache;
//   - those of variables that ISKRA_PER_PROCESS names, and of well-known libraries' headers.
//
// Any thread may call these functions. They do nothing in a process that has not begun to watch.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace iskra::detail {

// Copies the program's globals, for later checks to compare with. Only the first call has an
// effect.
void watch_globals(bool in_executor);

// If a global has changed, returns the text of an error that names it and the remedies.
std::optional<std::string> check_globals();

// Like check_globals, but quick enough for every task: it compares only the first MiB of each
// variable.
std::optional<std::string> check_globals_after_task();

// How often a one-time initialiser of the program has ended, or check_globals_after_task has found
// a function's static changed. If this has grown during a task, a static may point into its data.
std::uint64_t changes_of_statics();

// While an object of this class exists, changes to functions' statics are attributed to a task, and
// so allowed. It must outlive the task's call of check_globals_after_task.
class TaskInProgress {
 public:
  TaskInProgress();
  TaskInProgress(const TaskInProgress&) = delete;
  TaskInProgress& operator=(const TaskInProgress&) = delete;
  ~TaskInProgress();
};

}  // namespace iskra::detail
