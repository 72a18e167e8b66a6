#include "executor/blocks/spillable_file.h"

#include <absl/cleanup/cleanup.h>
#include <iskra/error.h>
#include <unistd.h>

#include "core/os/resources.h"

namespace iskra::detail {
namespace {

std::atomic<std::size_t> kept_open{0};

// The memory that a Buffer of this size may take. A small one doubles as it grows, and a large one
// is resident up to the end of a huge page.
std::size_t memory_for(std::size_t size) {
  constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;
  constexpr std::size_t kBookkeeping = 512;
  return size + std::min(size, kHugePageBytes) + kBookkeeping;
}

}  // namespace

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
    if (file->pool_ == nullptr) continue;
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
  std::shared_ptr<SpillableFile> file(new SpillableFile(std::move(path), naming, pool));
  if (pool != nullptr) {
    pool->add(file);
  } else {
    file->move_to_disk();
  }
  return file;
}

std::shared_ptr<SpillableFile> SpillableFile::existing(std::string path) {
  std::shared_ptr<SpillableFile> file(new SpillableFile(std::move(path), Naming::kNamed, nullptr));
  file->is_finished_ = true;
  return file;
}

SpillableFile::~SpillableFile() {
  if (pool_ != nullptr) pool_->release(reserved_);
  forget_descriptor();
}

std::size_t SpillableFile::most_kept_open() {
  static const std::size_t kMost = std::min<std::size_t>(descriptor_limit() / 8, 4096);
  return kMost;
}

bool SpillableFile::is_in_memory() const {
  const std::shared_lock lock(mutex_);
  return pool_ != nullptr;
}

void SpillableFile::move_to_disk() {
  auto file = std::make_shared<File>(File::create(path_));
  absl::Cleanup remove_name = [&] { unlink(path_.c_str()); };
  file->write({bytes_.data(), bytes_.size()});
  if (naming_ == Naming::kNamed && is_finished_) {
    file->close();
  } else {
    file_ = std::move(file);
  }
  if (naming_ == Naming::kNamed) std::move(remove_name).Cancel();
  bytes_ = {};
  if (pool_ != nullptr) std::exchange(pool_, nullptr)->release(reserved_);
}

void SpillableFile::append(std::string_view bytes) {
  if (bytes.empty()) return;
  const std::lock_guard lock(mutex_);
  if (pool_ != nullptr) {
    const std::size_t needed = memory_for(bytes_.size() + bytes.size());
    if (pool_->try_reserve(needed - reserved_)) {
      reserved_ = needed;
      bytes_.extend_to(std::copy_n(bytes.data(), bytes.size(), bytes_.room_for(bytes.size())));
      return;
    }
    move_to_disk();
  }
  file_->write(bytes);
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
  if (pool_ == nullptr) {
    unlink(path_.c_str());
  } else {
    // A reader that is left finds no file, and nothing moves these bytes to disk later.
    bytes_ = {};
    std::exchange(pool_, nullptr)->release(reserved_);
  }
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
  if (const std::shared_lock lock(file_->mutex_); file_->pool_ != nullptr) {
    return file_->bytes_.size();
  }
  return on_disk().size();
}

void SpillableFile::Reader::read(std::uint64_t offset, std::span<char> into) {
  if (!open_) {
    const std::shared_lock lock(file_->mutex_);
    if (const Buffer<char>& bytes = file_->bytes_; file_->pool_ != nullptr) {
      if (offset > bytes.size() || into.size() > bytes.size() - offset) {
        throw IoError(path() + " is cut short");
      }
      std::copy_n(bytes.data() + offset, into.size(), into.data());
      return;
    }
  }
  on_disk().read_exactly(offset, into);
}

}  // namespace iskra::detail
