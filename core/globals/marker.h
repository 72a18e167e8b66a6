// What marker.cpp gives to the guard of globals (guard.h). marker.cpp is in no library: the CMake
// target has it linked right after the program's own objects, so those are the ones that lie before
// it in .data and in .bss. A program that is linked in another way lacks it, so the names are weak.
#pragma once

#include <atomic>
#include <cstddef>

namespace iskra::detail {

// The linker sends calls to the functions behind std::mutex, std::shared_mutex, std::call_once and
// the initialisation of statics through the marker. It tells this observer of them, on the calling
// thread, because the bytes that they change are no part of a program's answer.
class SynchronizationObserver {
 public:
  // Whether the lock, flag or guard at `address` is among the program's own globals. Every lock of
  // the process passes through here, so it is quick, and it takes no lock itself.
  [[nodiscard]] virtual bool covers(const void* address) const = 0;

  // Reports that these bytes, for which `covers` holds, are about to be used as a lock or a
  // once-flag.
  virtual void note_lock(const void* address, std::size_t size) = 0;

  // These two calls surround code that runs once in each process, on first use. Such pairs may
  // nest.
  virtual void begin_initialiser() = 0;
  virtual void end_initialiser() = 0;

 protected:
  ~SynchronizationObserver() = default;
};

}  // namespace iskra::detail

extern "C" {
// These two are the marks. The first is in .data, and the second, being null at first, in .bss.
[[gnu::weak, gnu::visibility("hidden")]] extern char iskra_data_mark;
[[gnu::weak,
  gnu::visibility(
      "hidden")]] extern std::atomic<iskra::detail::SynchronizationObserver*> iskra_observer;
}
