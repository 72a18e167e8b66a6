#include "core/os/blob_store.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <iskra/error.h>
#include <sys/mman.h>
#include <unistd.h>

namespace iskra::detail {
namespace {

constexpr std::size_t kLargestInMemory = std::size_t{1} << 20;
constexpr std::size_t kMostInMemory = std::size_t{8} << 20;

class MemoryBlob final : public Blob {
 public:
  MemoryBlob(std::size_t size, std::shared_ptr<std::atomic<std::size_t>> total)
      : bytes_(size, 0), total_(std::move(total)) {
    *total_ += size;
  }
  MemoryBlob(const MemoryBlob&) = delete;
  MemoryBlob& operator=(const MemoryBlob&) = delete;
  ~MemoryBlob() override { *total_ -= bytes_.size(); }

  [[nodiscard]] std::uint64_t size() const override { return bytes_.size(); }
  void write(std::uint64_t offset, std::string_view bytes) override {
    bytes_.replace(offset, bytes.size(), bytes);
  }
  void read(std::uint64_t offset, std::span<char> into) const override {
    bytes_.copy(into.data(), into.size(), offset);
  }
  void with_bytes(const std::function<void(std::string_view)>& use) const override { use(bytes_); }

 private:
  std::string bytes_;
  std::shared_ptr<std::atomic<std::size_t>> total_;
};

class FileBlob final : public Blob {
 public:
  // `start` is a multiple of the page size.
  FileBlob(std::shared_ptr<const File> file, std::uint64_t start, std::uint64_t size)
      : file_(std::move(file)), start_(start), size_(size) {}
  FileBlob(const FileBlob&) = delete;
  FileBlob& operator=(const FileBlob&) = delete;
  // Where a file system cannot punch holes, the room comes back when the process ends.
  ~FileBlob() override {
    fallocate(file_->descriptor(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
              static_cast<off_t>(start_), static_cast<off_t>(size_));
  }

  [[nodiscard]] std::uint64_t size() const override { return size_; }
  void write(std::uint64_t offset, std::string_view bytes) override {
    file_->write_at(start_ + offset, bytes);
  }
  void read(std::uint64_t offset, std::span<char> into) const override {
    file_->read_exactly(start_ + offset, into);
  }
  void with_bytes(const std::function<void(std::string_view)>& use) const override {
    void* const bytes = mmap(nullptr, size_, PROT_READ, MAP_SHARED, file_->descriptor(),
                             static_cast<off_t>(start_));
    if (bytes == MAP_FAILED) throw_errno("cannot map " + file_->path());
    const absl::Cleanup unmap = [&] { munmap(bytes, size_); };
    use({static_cast<const char*>(bytes), size_});
  }

 private:
  std::shared_ptr<const File> file_;
  std::uint64_t start_;
  std::uint64_t size_;
};

}  // namespace

std::shared_ptr<Blob> BlobStore::create(std::uint64_t size) {
  if (size == 0 || (size <= kLargestInMemory && *in_memory_ + size <= kMostInMemory)) {
    return std::make_shared<MemoryBlob>(size, in_memory_);
  }
  const std::lock_guard lock(mutex_);
  if (!file_) {
    // A private folder keeps other users from opening the file in the moment that it has a name.
    const ScratchFolder folder(folder_);
    file_ = std::make_shared<File>(File::create(folder.path() + "/broadcasts"));
  }
  const auto page = static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
  const std::uint64_t start =
      std::exchange(file_size_, file_size_ + (size + page - 1) / page * page);
  return std::make_shared<FileBlob>(file_, start, size);
}

}  // namespace iskra::detail
