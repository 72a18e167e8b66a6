// Marks where the program's globals end, and intercepts locks and one-time initialisers for the
// guard of globals. This file must depend on no library, because it is linked into every program
// whole.
#include "core/globals/marker.h"

#include <cxxabi.h>
#include <pthread.h>

using iskra::detail::SynchronizationObserver;

char iskra_data_mark = 1;
constinit std::atomic<SynchronizationObserver*> iskra_observer{nullptr};

namespace {

SynchronizationObserver* observer_of(const void* address) {
  SynchronizationObserver* const observer = iskra_observer.load(std::memory_order_acquire);
  return observer != nullptr && observer->covers(address) ? observer : nullptr;
}

template <class Lock>
Lock* noted(Lock* lock) {
  if (SynchronizationObserver* observer = observer_of(lock))
    observer->note_lock(lock, sizeof *lock);
  return lock;
}

// pthread_once passes nothing to the function that it calls.
thread_local void (*once_routine)() = nullptr;

void run_once_routine() {
  void (*const routine)() = once_routine;
  struct Scope {
    Scope() { iskra_observer.load()->begin_initialiser(); }
    ~Scope() { iskra_observer.load()->end_initialiser(); }
  } const scope;
  routine();
}

void end_initialiser(const void* guard) {
  if (SynchronizationObserver* observer = observer_of(guard)) observer->end_initialiser();
}

}  // namespace

// With --wrap=NAME, the linker sends calls of NAME to __wrap_NAME, and calls of __real_NAME to
// the original NAME.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
using Guard = __cxxabiv1::__guard;

int __real_pthread_mutex_lock(pthread_mutex_t* mutex);
int __real_pthread_mutex_trylock(pthread_mutex_t* mutex);
int __real_pthread_rwlock_rdlock(pthread_rwlock_t* lock);
int __real_pthread_rwlock_wrlock(pthread_rwlock_t* lock);
int __real_pthread_once(pthread_once_t* flag, void (*routine)());
int __real___cxa_guard_acquire(Guard* guard);
void __real___cxa_guard_release(Guard* guard);
void __real___cxa_guard_abort(Guard* guard);

#pragma GCC visibility push(hidden)

int __wrap_pthread_mutex_lock(pthread_mutex_t* mutex) {
  return __real_pthread_mutex_lock(noted(mutex));
}

int __wrap_pthread_mutex_trylock(pthread_mutex_t* mutex) {
  return __real_pthread_mutex_trylock(noted(mutex));
}

int __wrap_pthread_rwlock_rdlock(pthread_rwlock_t* lock) {
  return __real_pthread_rwlock_rdlock(noted(lock));
}

int __wrap_pthread_rwlock_wrlock(pthread_rwlock_t* lock) {
  return __real_pthread_rwlock_wrlock(noted(lock));
}

int __wrap_pthread_once(pthread_once_t* flag, void (*routine)()) {
  if (observer_of(flag) == nullptr) return __real_pthread_once(flag, routine);
  once_routine = routine;
  return __real_pthread_once(noted(flag), &run_once_routine);
}

int __wrap___cxa_guard_acquire(Guard* guard) {
  const int must_initialise = __real___cxa_guard_acquire(guard);
  SynchronizationObserver* const observer = observer_of(guard);
  if (must_initialise != 0 && observer != nullptr) observer->begin_initialiser();
  return must_initialise;
}

void __wrap___cxa_guard_release(Guard* guard) {
  end_initialiser(guard);
  __real___cxa_guard_release(guard);
}

void __wrap___cxa_guard_abort(Guard* guard) {
  end_initialiser(guard);
  __real___cxa_guard_abort(guard);
}

#pragma GCC visibility pop
}
// NOLINTEND(readability-identifier-naming)
