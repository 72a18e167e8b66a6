// Blocks that were deleted and are not freed yet, so that a pointer into one is surely dangling.
// It keeps only the latest, which bounds its memory however long a function runs.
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
  struct Block {
    char* start;
    std::size_t size;
    Deallocator deallocator;
  };

  void free_first() noexcept;

  std::deque<Block> blocks_;  // The oldest is first, until `contains` sorts them by address.
  bool is_sorted_ = true;
  std::size_t cost_ = 0;
};

}  // namespace iskra::detail
