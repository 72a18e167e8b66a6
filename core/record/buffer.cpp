// The allocator behind Buffer. A large allocation is a mapping of its own, which can grow without
// a copy, and which a thread keeps for its next table when it is freed.
#include <iskra/detail/record/buffer.h>
#include <iskra/detail/record/view_guard.h>
#include <sys/mman.h>

#include <cstdlib>

namespace iskra::detail {
namespace {

// From this size on, an allocation is a mapping of its own, which starts with a Mapping as its
// header.
constexpr std::size_t kMappedBytes = std::size_t{512} << 10;
constexpr std::size_t kHeaderBytes = 64;
constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;

// ThreadSanitizer does not see mremap, and takes another thread's reuse of the pages for a race.
#ifdef __SANITIZE_THREAD__
constexpr bool kMayRemap = false;
#else
constexpr bool kMayRemap = true;
#endif

struct Mapping {
  static Mapping* of(void* allocation) {
    return reinterpret_cast<Mapping*>(static_cast<char*>(allocation) - kHeaderBytes);
  }
  void* allocation() { return reinterpret_cast<char*>(this) + kHeaderBytes; }

  std::size_t length;
  Mapping* next;  // The next in KeptMappings, while this mapping is kept there.
};

// The mappings that this thread has freed and kept, shortest first.
struct KeptMappings {
  // Returns the link to the first mapping of at least this length. The link is null if there is
  // none.
  Mapping** link_to(std::size_t length) {
    Mapping** link = &first;
    while (*link != nullptr && (*link)->length < length) link = &(*link)->next;
    return link;
  }
  Mapping* take(std::size_t length) {
    Mapping** const link = link_to(length);
    if (*link == nullptr) return nullptr;
    bytes -= (*link)->length;
    return std::exchange(*link, (*link)->next);
  }
  void add(Mapping* mapping) {
    bytes += mapping->length;
    mapping->next = std::exchange(*link_to(mapping->length), mapping);
  }

  Mapping* first = nullptr;
  std::size_t bytes = 0;
  std::size_t limit = 0;
  int bypasses = 0;
};
thread_local KeptMappings kept;

// Grows a mapping, or makes one if `mapping` is null. A large length is rounded up to whole huge
// pages, because the kernel aligns a mapping to huge pages only then.
Mapping* lengthen(Mapping* mapping, std::size_t length) {
  const bool huge = length >= kHugePageBytes;
  if (huge) length = (length + kHugePageBytes - 1) / kHugePageBytes * kHugePageBytes;
  void* const start = mapping != nullptr ? mremap(mapping, mapping->length, length, MREMAP_MAYMOVE)
                                         : mmap(nullptr, length, PROT_READ | PROT_WRITE,
                                                MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  // A huge page is resident as a whole, which a tight budget cannot afford.
  if (huge && kept.limit >= 8 * kHugePageBytes) madvise(start, length, MADV_HUGEPAGE);
  return new (start) Mapping{length, nullptr};
}

}  // namespace

void* reallocate(void* allocation, std::size_t used_bytes, std::size_t old_bytes,
                 std::size_t new_bytes) {
  if (new_bytes < kMappedBytes) {
    void* const grown = std::realloc(allocation, new_bytes);
    if (grown == nullptr) throw std::bad_alloc();
    return grown;
  }
  const std::size_t length = new_bytes + kHeaderBytes;
  Mapping* const old = old_bytes >= kMappedBytes ? Mapping::of(allocation) : nullptr;
  if (old != nullptr && old->length >= length) return allocation;
  Mapping* const reused = kept.bypasses == 0 ? kept.take(length) : nullptr;
  if (kMayRemap && old != nullptr && reused == nullptr) return lengthen(old, length)->allocation();
  void* const grown = (reused != nullptr ? reused : lengthen(nullptr, length))->allocation();
  if (used_bytes != 0) std::memcpy(grown, allocation, used_bytes);
  deallocate(allocation, old_bytes);
  return grown;
}

void deallocate(void* allocation, std::size_t bytes) noexcept {
  if (bytes < kMappedBytes) {
    // A batch's short strings lie inside its allocation, and a function may have returned a view of
    // one.
    if (!ViewGuard::hold(allocation, bytes, Deallocator::kFree)) std::free(allocation);
    return;
  }
  Mapping* const mapping = Mapping::of(allocation);
  if (kept.bytes + mapping->length <= kept.limit) return kept.add(mapping);
  munmap(mapping, mapping->length);
}

void keep_freed_memory(std::size_t bytes) noexcept {
  kept.limit = bytes;
  while (kept.bytes > bytes) {
    Mapping* const mapping = kept.take(0);
    munmap(mapping, mapping->length);
  }
}

UsingFreshMemory::UsingFreshMemory() { ++kept.bypasses; }
UsingFreshMemory::~UsingFreshMemory() { --kept.bypasses; }

bool has_kept_memory(std::size_t bytes) noexcept {
  return *kept.link_to(bytes + kHeaderBytes) != nullptr;
}

}  // namespace iskra::detail
