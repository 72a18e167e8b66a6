// Every program that links the library gets this file, so it must not need protobuf.
#include "core/record/new_and_delete.h"

#include <dlfcn.h>
#include <iskra/detail/record/view_guard.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <new>

// Each is defined only where that sanitizer's runtime is linked.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" [[gnu::weak]] void __asan_init();
extern "C" [[gnu::weak]] void __tsan_init();
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace iskra::detail {
namespace {

// The deleted objects of one thread, in a list for each size. Sizes are rounded up to whole words,
// as every malloc rounds them, so an object fits any request of its list.
class KeptObjects {
 public:
  void* take(std::size_t size) {
    if (size - 1 >= kLargest) return nullptr;
    Link*& first = lists_[(size - 1) / sizeof(Link)];
    if (first == nullptr) return nullptr;
    room_ += cost_of(size);
    return std::exchange(first, first->next);
  }

  bool keep(void* object, std::size_t size) {
    if (size - 1 >= kLargest || room_ < cost_of(size)) [[unlikely]] {
      // When the lists are full, they may hold sizes that are no longer asked for.
      if (size - 1 < kLargest && room_ != 0) reset(true);
      return false;
    }
    Link*& first = lists_[(size - 1) / sizeof(Link)];
    first = new (object) Link{first};
    room_ -= cost_of(size);
    return true;
  }

  [[nodiscard]] bool is_on() const { return room_ != 0; }

  [[gnu::noinline]] void reset(bool is_on) {
    for (Link*& first : lists_) {
      while (first != nullptr) ::operator delete(std::exchange(first, first->next));
    }
    room_ = is_on ? kMostBytes + 1 : 0;
  }

 private:
  struct Link {
    Link* next;
  };

  static constexpr std::size_t kLargest = 512;
  static constexpr std::size_t kMostBytes = std::size_t{512} << 10;

  // It is even, so that `room_` is zero only while nothing is to be kept.
  static std::size_t cost_of(std::size_t size) { return ((size - 1) | (sizeof(Link) - 1)) + 17; }

  std::array<Link*, kLargest / sizeof(Link)> lists_{};
  std::size_t room_ = 0;
};
constinit thread_local KeptObjects kept;

using Allocator = void* (*)(std::size_t);

// Serves a program in which the C++ library is linked statically, and so has lost its operator.
void* from_malloc(std::size_t size) {
  for (;;) {
    if (void* const object = std::malloc(std::max<std::size_t>(size, 1))) return object;
    const std::new_handler handler = std::get_new_handler();
    if (handler == nullptr) throw std::bad_alloc();
    handler();
  }
}

// The operator new that the program would have without the one in this file.
void* find_next_allocator(std::size_t size);
constinit std::atomic<Allocator> next_allocator = &find_next_allocator;

void* find_next_allocator(std::size_t size) {
  const auto next = reinterpret_cast<Allocator>(dlsym(RTLD_NEXT, "_Znwm"));
  next_allocator = next != nullptr ? next : &from_malloc;
  return next_allocator.load()(size);
}

// A program that defines operator new itself never calls the one here, so that would not have
// looked for the next one by the time that a task runs.
bool may_keep_objects() {
  return next_allocator != &find_next_allocator && &__asan_init == nullptr &&
         &__tsan_init == nullptr;
}

}  // namespace

void keep_deleted_objects(bool keeps) noexcept {
  if (keeps != kept.is_on()) kept.reset(keeps && may_keep_objects());
}

}  // namespace iskra::detail

using iskra::detail::Deallocator;
using iskra::detail::ViewGuard;

#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wsized-deallocation"
#endif
// NOLINTNEXTLINE(misc-new-delete-overloads): the operator delete without a size stays as it is.
[[gnu::weak]] void* operator new(std::size_t size) {
  if (void* const object = iskra::detail::kept.take(size)) return object;
  return iskra::detail::next_allocator.load(std::memory_order_relaxed)(size);
}

// Standard strings and containers free their memory through this one, whose standard form only
// calls the one without a size.
[[gnu::weak]] void operator delete(void* allocation, std::size_t size) noexcept {
  if (ViewGuard::hold(allocation, size, Deallocator::kDelete)) return;
  if (allocation == nullptr || !iskra::detail::kept.keep(allocation, size))
    ::operator delete(allocation);
}

// The operators for arrays also do what their standard forms do. An array of char is deleted
// without a size, so operator new[] notes it.
[[gnu::weak]] void* operator new[](std::size_t size) {
  void* const allocation = ::operator new(size);
  ViewGuard::note_array(allocation, size);
  return allocation;
}
[[gnu::weak]] void* operator new[](std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  try {
    return ::operator new[](size);
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}
[[gnu::weak]] void operator delete[](void* allocation) noexcept {
  if (!ViewGuard::hold(allocation, 0, Deallocator::kDelete)) ::operator delete(allocation);
}
[[gnu::weak]] void operator delete[](void* allocation, std::size_t size) noexcept {
  if (!ViewGuard::hold(allocation, size, Deallocator::kDeleteArray))
    ::operator delete[](allocation);
}
[[gnu::weak]] void operator delete[](void* allocation, const std::nothrow_t& /*tag*/) noexcept {
  ::operator delete[](allocation);
}
#pragma GCC diagnostic pop
