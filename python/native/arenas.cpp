#include "python/native/arenas.h"

#include <Python.h>
#include <sys/mman.h>

#include <array>
#include <cstdint>

namespace iskra::detail::python {
namespace {

constexpr std::size_t kArenaBytes = 1 << 20;
constexpr std::size_t kHugePageBytes = 2 * kArenaBytes;
constexpr std::size_t kSmallArenas = 4;  // So many come first, to keep a light worker small.

// Only the holder of the GIL uses this. An arena is any mapping of its size, as Python's own are.
struct Arenas {
  PyObjectArenaAllocator own{};
  std::size_t taken = 0;
  std::array<void*, 32> spare{};
  std::size_t spare_count = 0;
};

void* take_arena(void* context, std::size_t size) {
  Arenas& arenas = *static_cast<Arenas*>(context);
  if (size == kArenaBytes && arenas.spare_count != 0) return arenas.spare[--arenas.spare_count];
  if (size != kArenaBytes || ++arenas.taken <= kSmallArenas)
    return arenas.own.alloc(arenas.own.ctx, size);
  void* const mapped =
      mmap(nullptr, 2 * kHugePageBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  const std::size_t before = -reinterpret_cast<std::uintptr_t>(mapped) % kHugePageBytes;
  char* const page = static_cast<char*>(mapped) + before;
  if (before != 0) munmap(mapped, before);
  munmap(page + kHugePageBytes, kHugePageBytes - before);
  madvise(page, kHugePageBytes, MADV_HUGEPAGE);
  arenas.spare[arenas.spare_count++] = page + kArenaBytes;
  return page;
}

void free_arena(void* context, void* arena, std::size_t size) {
  Arenas& arenas = *static_cast<Arenas*>(context);
  if (size != kArenaBytes || arenas.spare_count == arenas.spare.size())
    return arenas.own.free(arenas.own.ctx, arena, size);
  arenas.spare[arenas.spare_count++] = arena;
}

}  // namespace

void use_huge_arenas() {
  static Arenas arenas;
  PyObject_GetArenaAllocator(&arenas.own);
  PyObjectArenaAllocator allocator{&arenas, &take_arena, &free_arena};
  PyObject_SetArenaAllocator(&allocator);
}

}  // namespace iskra::detail::python
