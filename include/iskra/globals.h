// Globals in a program that runs as several processes.
//
// Every executor process runs main, with the driver's arguments, up to the call of iskra::run. So
// what that code puts into a global holds in every task. A later change stays in the process that
// made it, and tasks would see it on threads but not on processes. Iskra therefore fails a job,
// with a JobError that names the variable, if a global differs from what it was at iskra::run.
//
// Any thread of the driver or of an executor may use this header.
#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>

namespace iskra {

// Returns whether this process is an executor that a driver has started. It is false in the driver,
// and so also in tasks on local[N]. It may be called anywhere, in a static initialiser too.
//
// Code before iskra::run uses it to skip what must happen only once:
//
//   if (!iskra::is_executor()) std::filesystem::remove_all(argv[2]);
bool is_executor();

namespace detail {

// Tells the check of globals to ignore changes to the `size` bytes at `start`.
void exempt_bytes(const volatile void* start, std::size_t size);

// Tells the check of globals to ignore the variables whose names match `pattern`, in which * stands
// for any text.
void exempt_names(const char* pattern);

// Does the work of ISKRA_PER_PROCESS: a string literal is a pattern of names, and anything else is
// the variable itself. It returns true only so that the macro can call it in a static initialiser.
template <class Variable>
bool exempt_global(Variable& variable) {
  if constexpr (std::is_same_v<std::remove_extent_t<Variable>, const char>) {
    exempt_names(variable);
  } else {
    exempt_bytes(std::addressof(variable), sizeof variable);
  }
  return true;
}

}  // namespace detail
}  // namespace iskra

// Says that each process may have its own value of a global or static variable, so that changing it
// fails no job. That is right for a variable that only the driver uses, and for a cache that tasks
// fill. Write it after the variable's definition:
//
//   int g_jobs_run = 0;
//   ISKRA_PER_PROCESS(g_jobs_run);
//
// For a variable that you cannot refer to, such as one inside a library's header, give the name
// that the error shows, with * for any text: ISKRA_PER_PROCESS("metrics::*");
#define ISKRA_PER_PROCESS(...)                                     \
  [[maybe_unused]] static const bool ISKRA_NUMBERED(__COUNTER__) = \
      ::iskra::detail::exempt_global(__VA_ARGS__)

// Makes a distinct variable name for each use of ISKRA_PER_PROCESS. It takes two macros, so that
// __COUNTER__ expands to a number before it is pasted into the name.
#define ISKRA_NUMBERED(number) ISKRA_NUMBERED_PASTED(number)
#define ISKRA_NUMBERED_PASTED(number) kIskraPerProcess##number
