// Allocations that a user's function has deleted and that are not freed yet. Nothing else can get
// their addresses, so a pointer into one is surely dangling. Only the latest are kept, which bounds
// the memory however long a function runs. A ViewGuard owns the quarantine, and only its thread may
// use it.
#pragma once

#include <iskra/detail/record/view_guard.h>

#include <cstddef>
#include <deque>

namespace iskra::detail {

class Quarantine {
 public:
  Quarantine() = default;
  Quarantine(const Quarantine&) = delete;
  Quarantine& operator=(const Quarantine&) = delete;
  ~Quarantine() { free_all(); }

  void add(void* start, std::size_t size, Deallocator deallocator);
  bool contains(const void* address);
  void free_all() noexcept;

 private:
  struct Allocation {
    char* start;
    std::size_t size;
    Deallocator deallocator;
  };

  void free_first() noexcept;

  std::deque<Allocation>
      allocations_;  // The oldest is first, until `contains` sorts them by address.
  bool is_sorted_ = true;
  std::size_t cost_ = 0;
};

}  // namespace iskra::detail
