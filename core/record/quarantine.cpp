// Holds deleted allocations back, within a budget of a few MiB, and finds addresses among them.
#include "core/record/quarantine.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <new>
#include <utility>

namespace iskra::detail {
namespace {

constexpr std::size_t kMostCost = std::size_t{4} << 20;
// An allocation of at least this size gives its pages back at once, and keeps only its addresses.
constexpr std::size_t kLargeBytes = std::size_t{1} << 20;

// Roughly the memory that holding an allocation back takes. A large one takes none, but still has a
// cost, so that the number of those is bounded too.
std::size_t cost_of(std::size_t size) {
  constexpr std::size_t kOverhead = 40;
  return size < kLargeBytes ? size + kOverhead : kMostCost / 32;
}

void discard_pages(void* start, std::size_t size) {
  const auto page = static_cast<std::size_t>(getpagesize());
  const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(start) % page;
  madvise(static_cast<char*>(start) + skipped, (size - skipped) / page * page, MADV_DONTNEED);
}

}  // namespace

void Quarantine::add(void* start, std::size_t size, Deallocator deallocator) {
  if (size >= kLargeBytes) discard_pages(start, size);
  while (cost_ > kMostCost) free_first();
  is_sorted_ = allocations_.empty();
  allocations_.push_back({static_cast<char*>(start), size, deallocator});
  cost_ += cost_of(size);
}

bool Quarantine::contains(const void* address) {
  const auto* const byte = static_cast<const char*>(address);
  const auto holds = [byte](const Allocation& allocation) {
    return std::less_equal()(allocation.start, byte) &&
           std::less()(byte, allocation.start + allocation.size);
  };
  constexpr std::size_t kFew = 16;
  if (allocations_.size() <= kFew) return std::ranges::any_of(allocations_, holds);
  if (!std::exchange(is_sorted_, true)) std::ranges::sort(allocations_, {}, &Allocation::start);
  const auto after = std::ranges::upper_bound(allocations_, byte, {}, &Allocation::start);
  return after != allocations_.begin() && holds(*std::prev(after));
}

void Quarantine::free_all() noexcept {
  while (!allocations_.empty()) free_first();
}

void Quarantine::free_first() noexcept {
  const Allocation allocation = allocations_.front();
  allocations_.pop_front();
  cost_ -= cost_of(allocation.size);
  // With a guard active, operator delete would hand the allocation straight back to it.
  const ViewGuard::Active inactive(nullptr);
  switch (allocation.deallocator) {
    case Deallocator::kFree:
      return std::free(allocation.start);
    case Deallocator::kDelete:
      return ::operator delete(allocation.start);
    case Deallocator::kDeleteArray:
      return ::operator delete[](allocation.start);
  }
}

}  // namespace iskra::detail
