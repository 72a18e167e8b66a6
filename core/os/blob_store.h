// Keeps encoded broadcasts, in the driver and in executors. A few small ones stay in memory. The
// others share one file without a name, so they take one descriptor, a cleaner of /tmp cannot
// remove them, and they go with the process. Any thread may call these classes, which throw
// IoError.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "core/os/file.h"

namespace iskra::detail {

// A fixed number of bytes. One thread fills it before any other reads it.
class Blob {
 public:
  virtual ~Blob() = default;

  [[nodiscard]] virtual std::uint64_t size() const = 0;
  virtual void write(std::uint64_t offset, std::string_view bytes) = 0;
  virtual void read(std::uint64_t offset, std::span<char> into) const = 0;

  // Calls `use` with all the bytes. Those of a file are mapped, so the kernel can take them back.
  virtual void with_bytes(const std::function<void(std::string_view)>& use) const = 0;
};

class BlobStore {
 public:
  // The file is made in `folder`, when it is first needed.
  explicit BlobStore(std::string folder) : folder_(std::move(folder)) {}

  // The blob may outlive the store.
  std::shared_ptr<Blob> create(std::uint64_t size);

 private:
  const std::string folder_;
  const std::shared_ptr<std::atomic<std::size_t>> in_memory_ =
      std::make_shared<std::atomic<std::size_t>>(0);
  std::mutex mutex_;
  std::shared_ptr<const File> file_;
  std::uint64_t file_size_ = 0;
};

}  // namespace iskra::detail
