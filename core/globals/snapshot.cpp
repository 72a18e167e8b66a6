// Copies and compares the bytes of a global, while other threads may be writing it.
#include "core/globals/snapshot.h"

#include <algorithm>
#include <cstring>
#include <new>

namespace iskra::detail {
namespace {

using Word [[gnu::may_alias, gnu::aligned(1)]] = std::uint64_t;

// The reads of a global race with the program's writes on purpose, and may touch a sanitizer's
// padding. So they are volatile, and call no memcmp or memcpy, which a sanitizer would intercept.

__attribute__((no_sanitize("address", "thread"))) std::uint8_t byte_at(std::uintptr_t address) {
  return *reinterpret_cast<const volatile std::uint8_t*>(address);
}

// The first offset from `at` on at which the global and its copy differ, or else `end`.
__attribute__((no_sanitize("address", "thread", "alignment"))) std::size_t next_difference(
    std::uintptr_t global, const std::uint8_t* copy, std::size_t at, std::size_t end) {
  while (at + sizeof(Word) <= end && *reinterpret_cast<const volatile Word*>(global + at) ==
                                         *reinterpret_cast<const Word*>(copy + at)) {
    at += sizeof(Word);
  }
  while (at < end && byte_at(global + at) == copy[at]) ++at;
  return at;
}

}  // namespace

GlobalSnapshot::GlobalSnapshot(AddressRange global, std::size_t most_bytes)
    : global_{global.start, std::min(global.size, most_bytes)},
      copy_(static_cast<std::uint8_t*>(std::calloc(global_.size + 1, 1))) {
  if (!copy_) throw std::bad_alloc();
  retake();
  ignore_spare_room_of_strings();
}

bool GlobalSnapshot::has_changed(std::size_t most_bytes) const {
  const std::size_t end = std::min(global_.size, most_bytes);
  for (std::size_t at = 0; (at = next_difference(global_.start, copy_.get(), at, end)) < end;) {
    const auto ignored = std::ranges::find_if(
        ignored_, [&](const AddressRange& bytes) { return bytes.contains(global_.start + at); });
    if (ignored == ignored_.end()) return true;
    at = ignored->start + ignored->size - global_.start;
  }
  return false;
}

void GlobalSnapshot::retake() {
  // After each difference, a stretch of bytes is copied. Stretches that are equal already are
  // skipped, so that the copy's pages of zeros are never touched and take no memory.
  constexpr std::size_t kStretchBytes = 256;
  const std::size_t end = global_.size;
  for (std::size_t at = 0; (at = next_difference(global_.start, copy_.get(), at, end)) < end;) {
    for (const std::size_t stop = std::min(at + kStretchBytes, end); at < stop; ++at)
      copy_[at] = byte_at(global_.start + at);
  }
}

void GlobalSnapshot::ignore(AddressRange bytes) {
  if (global_.contains(bytes.start) || bytes.contains(global_.start)) ignored_.push_back(bytes);
}

// A short std::string points at a buffer within itself. If it is given a longer text and then its
// first one again, the rest of that buffer keeps the end of the longer text. The string's value is
// unchanged, so those bytes must not count.
void GlobalSnapshot::ignore_spare_room_of_strings() {
  struct ShortString {
    std::uintptr_t text;
    std::size_t size;
    char buffer[16];
  };
  constexpr std::size_t kSearchedBytes = 4096;
  const std::size_t end = std::min(global_.size, kSearchedBytes);
  for (std::size_t at = 0; at + sizeof(ShortString) <= end; at += alignof(ShortString)) {
    ShortString string{};
    std::memcpy(&string, &copy_[at], sizeof string);
    if (string.text == global_.start + at + offsetof(ShortString, buffer) &&
        string.size < sizeof string.buffer) {
      ignore({string.text + string.size, sizeof string.buffer - string.size});
    }
  }
}

}  // namespace iskra::detail
