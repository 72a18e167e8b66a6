#include "core/os/shared_memory.h"

#include <iskra/error.h>
#include <sys/mman.h>
#include <unistd.h>

namespace iskra::detail {
namespace {

Descriptor anonymous_file(std::size_t size) {
  Descriptor file(memfd_create("iskra", MFD_CLOEXEC));
  if (file.get() < 0 || ftruncate(file.get(), static_cast<off_t>(size)) != 0) {
    throw_errno("cannot make shared memory");
  }
  return file;
}

}  // namespace

SharedMemory::SharedMemory(std::size_t size) : SharedMemory(anonymous_file(size), size) {}

SharedMemory::SharedMemory(Descriptor descriptor, std::size_t size)
    : descriptor_(std::move(descriptor)) {
  void* const start =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, descriptor_.get(), 0);
  if (start == MAP_FAILED) throw_errno("cannot map shared memory");
  bytes_ = {static_cast<char*>(start), size};
}

SharedMemory::~SharedMemory() { munmap(bytes_.data(), bytes_.size()); }

}  // namespace iskra::detail
