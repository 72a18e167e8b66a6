// Long calls into the engine, during which Python must go on handling its signals.
#pragma once

#include <iskra/future.h>

#include <future>

#include "driver/job_scope.h"
#include "driver/saves.h"
#include "python/native/job_statuses.h"
#include "python/native/objects.h"

namespace iskra::detail::python {

// Runs `work` on another thread and returns its result. The caller must hold the GIL, which is
// released meanwhile. If a Python signal handler raises, as that of Ctrl-C does, the jobs of `work`
// and its waits for stores are cancelled, and the exception propagates.
template <class Work>
auto interruptibly(Work work) {
  constexpr std::chrono::milliseconds kSignalCheck{50};
  std::packaged_task<decltype(work())()> task(std::move(work));
  auto result = task.get_future();
  const py::gil_scoped_release unlocked;
  // If an exception unwinds past the AsyncAction, its destructor cancels the work.
  const AsyncAction action(
      [&task, tags = job_tags(), description = job_description(), caller = calling_thread()] {
        calling_thread() = caller;
        job_tags() = tags;
        job_description() = description;
        JobScope::current()->set_running(nullptr);  // The work may wait for a store before any job.
        task();
      });
  while (result.wait_for(kSignalCheck) != std::future_status::ready) {
    const py::gil_scoped_acquire locked;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  }
  return result.get();
}

}  // namespace iskra::detail::python
