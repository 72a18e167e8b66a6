#include "executor/blocks/spillable_file.h"

#include <absl/cleanup/cleanup.h>
#include <iskra/error.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/os/resources.h"

namespace iskra::detail {
namespace {

constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;

std::atomic<std::size_t> kept_open{0};

// The memory that a Buffer of this size may take. A small one doubles as it grows, and a large one
// is resident up to the end of a huge page.
std::size_t memory_for(std::size_t size) {
  constexpr std::size_t kBookkeeping = 512;
  return size + std::min(size, kHugePageBytes) + kBookkeeping;
}

// Has the kernel supply the pages of a range in one call, which costs half as much as a fault for
// each. That is in vain for a few bytes, and once a file is large enough to have huge pages.
void prepare_pages(char* start, std::size_t size, std::size_t file_size) {
  constexpr std::size_t kFewestBytes = std::size_t{16} << 10;
  if (size < kFewestBytes || file_size > kHugePageBytes) return;
  const std::size_t before = reinterpret_cast<std::uintptr_t>(start) % getpagesize();
  madvise(start - before, before + size, MADV_POPULATE_WRITE);
}

std::string_view part_of(const Buffer<char>& bytes, std::uint64_t offset, std::size_t size,
                         const std::string& path) {
  if (offset > bytes.size() || size > bytes.size() - offset) throw IoError(path + " is cut short");
  return {bytes.data() + offset, size};
}

}  // namespace

struct SpillableFile::Memory {
  explicit Memory(MemoryPool& from) : pool(from) {}
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory() { pool.release(reserved); }

  MemoryPool& pool;
  std::size_t reserved = 0;
  Buffer<char> bytes;
};

bool MemoryPool::try_reserve(std::size_t bytes) {
  for (std::size_t used = used_; bytes <= capacity_ - used;) {
    if (used_.compare_exchange_weak(used, used + bytes)) return true;
  }
  return false;
}

void MemoryPool::add(std::weak_ptr<SpillableFile> file) {
  const std::lock_guard lock(mutex_);
  if (files_.size() >= sweep_at_) {
    std::erase_if(files_, [](const auto& each) { return each.expired(); });
    sweep_at_ = 2 * files_.size() + 16;
  }
  files_.push_back(std::move(file));
}

bool MemoryPool::spill_one() {
  for (;;) {
    std::unique_lock lock(mutex_);
    if (files_.empty()) return false;
    const std::shared_ptr<SpillableFile> file = files_.front().lock();
    files_.pop_front();
    lock.unlock();
    if (!file) continue;
    const std::lock_guard writing(file->mutex_);
    if (!file->memory_) continue;
    try {
      file->move_to_disk();
      return true;
    } catch (const IoError&) {
      add(file);
      return false;  // The bytes stay in memory, and the caller does without.
    }
  }
}

std::shared_ptr<SpillableFile> SpillableFile::create(std::string path, Naming naming,
                                                     MemoryPool* pool) {
  std::shared_ptr<SpillableFile> file(new SpillableFile(std::move(path), naming));
  if (pool != nullptr) {
    file->memory_ = std::make_shared<Memory>(*pool);
    pool->add(file);
  } else {
    file->move_to_disk();
  }
  return file;
}

std::shared_ptr<SpillableFile> SpillableFile::existing(std::string path) {
  std::shared_ptr<SpillableFile> file(new SpillableFile(std::move(path), Naming::kNamed));
  file->is_finished_ = true;
  return file;
}

SpillableFile::~SpillableFile() { forget_descriptor(); }

std::size_t SpillableFile::most_kept_open() {
  static const std::size_t kMost = std::min<std::size_t>(descriptor_limit() / 8, 4096);
  return kMost;
}

bool SpillableFile::is_in_memory() const {
  const std::shared_lock lock(mutex_);
  return memory_ != nullptr;
}

void SpillableFile::move_to_disk() {
  auto file = std::make_shared<File>(File::create(path_));
  absl::Cleanup remove_name = [&] { unlink(path_.c_str()); };
  if (memory_) file->write({memory_->bytes.data(), memory_->bytes.size()});
  if (naming_ == Naming::kNamed && is_finished_) {
    file->close();
  } else {
    file_ = std::move(file);
  }
  if (naming_ == Naming::kNamed) std::move(remove_name).Cancel();
  memory_.reset();
}

// Makes room for that many more bytes in memory, or else moves the file to disk.
bool SpillableFile::has_memory_for(std::size_t more) {
  if (!memory_) return false;
  const std::size_t needed = std::max(memory_for(memory_->bytes.size() + more), memory_->reserved);
  if (!memory_->pool.try_reserve(needed - memory_->reserved)) {
    move_to_disk();
    return false;
  }
  memory_->reserved = needed;
  const UsingFreshMemory fresh;
  prepare_pages(memory_->bytes.room_for(more), more, memory_->bytes.size());
  return true;
}

void SpillableFile::append(std::string_view bytes) {
  if (bytes.empty()) return;
  const std::lock_guard lock(mutex_);
  if (!has_memory_for(bytes.size())) return file_->write(bytes);
  memory_->bytes.extend_to(std::copy(bytes.begin(), bytes.end(), memory_->bytes.end()));
}

bool SpillableFile::append_in_memory(std::size_t most,
                                     const std::function<void(Buffer<char>&)>& write) {
  const std::lock_guard lock(mutex_);
  if (!has_memory_for(most)) return false;
  write(memory_->bytes);
  return true;
}

void SpillableFile::finish() {
  const std::lock_guard lock(mutex_);
  is_finished_ = true;
  if (file_ && naming_ == Naming::kNamed) std::exchange(file_, nullptr)->close();
}

void SpillableFile::forget_descriptor() {
  if (!std::exchange(is_kept_open_, false)) return;
  file_.reset();
  --kept_open;
}

void SpillableFile::close() {
  const std::lock_guard lock(mutex_);
  forget_descriptor();
}

void SpillableFile::remove() noexcept {
  const std::lock_guard lock(mutex_);
  forget_descriptor();
  if (!memory_) unlink(path_.c_str());
  // A reader that is left finds no file, and nothing moves these bytes to disk later.
  memory_.reset();
}

const File& SpillableFile::Reader::on_disk() {
  if (open_) return *open_;
  if (const std::shared_lock lock(file_->mutex_); file_->file_) return *(open_ = file_->file_);
  auto opened = std::make_shared<File>(File::open(file_->path_));
  const std::lock_guard lock(file_->mutex_);
  if (!file_->file_ && kept_open < most_kept_open()) {
    ++kept_open;
    file_->is_kept_open_ = true;
    file_->file_ = opened;
  }
  return *(open_ = std::move(opened));
}

std::uint64_t SpillableFile::Reader::size() {
  if (const std::shared_lock lock(file_->mutex_); file_->memory_) {
    return file_->memory_->bytes.size();
  }
  return on_disk().size();
}

void SpillableFile::Reader::read(std::uint64_t offset, std::span<char> into) {
  if (!open_) {
    const std::shared_lock lock(file_->mutex_);
    if (file_->memory_) {
      part_of(file_->memory_->bytes, offset, into.size(), path()).copy(into.data(), into.size());
      return;
    }
  }
  on_disk().read_exactly(offset, into);
}

std::optional<std::string_view> SpillableFile::Reader::view(std::uint64_t offset,
                                                            std::size_t size) {
  if (!viewed_ && !open_) {
    const std::shared_lock lock(file_->mutex_);
    if (file_->is_finished_) viewed_ = file_->memory_;
  }
  if (!viewed_) return std::nullopt;
  return part_of(viewed_->bytes, offset, size, path());
}

}  // namespace iskra::detail
