// Memory that a process shares with a helper, to which it passes the descriptor.
#pragma once

#include "core/os/file.h"

namespace iskra::detail {

// Owns a mapping and its descriptor. The memory lasts until both processes have let it go. The two
// must agree, by messages, on whose turn it is to touch which bytes. Failures are IoErrors.
class SharedMemory {
 public:
  // Makes new memory. Both constructors map all pages at once, which costs less than their faults.
  explicit SharedMemory(std::size_t size);
  // Maps the memory that another process has made, with this size.
  SharedMemory(Descriptor descriptor, std::size_t size);
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;
  ~SharedMemory();

  [[nodiscard]] char* data() const { return bytes_.data(); }
  [[nodiscard]] const Descriptor& descriptor() const { return descriptor_; }

 private:
  Descriptor descriptor_;
  std::span<char> bytes_;
};

}  // namespace iskra::detail
