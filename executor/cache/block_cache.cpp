#include "executor/cache/block_cache.h"

#include <fmt/core.h>
#include <iskra/detail/engine/batch.h>
#include <unistd.h>

#include "core/record/xxhash.h"

namespace iskra::detail {

class CachedBlock {
 public:
  CachedBlock(BlockCache& cache, StorageLevel storage) : level(storage), cache_(cache) {}
  CachedBlock(const CachedBlock&) = delete;
  CachedBlock& operator=(const CachedBlock&) = delete;
  ~CachedBlock() {
    cache_.memory_.release(reserved);
    if (!path.empty()) unlink(path.c_str());
  }

  StorageLevel level;
  std::size_t reserved = 0;
  std::vector<std::string> frames;
  std::string path;  // If it is on disk.

 private:
  BlockCache& cache_;
};

namespace {

class HeldFrames final : public Stream {
 public:
  // It leaves out the first `skipped` bytes of each stored frame.
  HeldFrames(BlockPtr block, std::size_t skipped) : block_(std::move(block)), skipped_(skipped) {}

  RawBatch next() override {
    if (given_ == block_->frames.size()) return {};
    return as_frame(std::string_view(block_->frames[given_++]).substr(skipped_));
  }

 private:
  BlockPtr block_;
  std::size_t skipped_;
  std::size_t given_ = 0;
};

class HashedFrames final : public Stream {
 public:
  explicit HashedFrames(Stream& frames) : frames_(frames) {
    if (XXH3_64bits_reset(state_.get()) != XXH_OK) throw std::bad_alloc();
  }

  RawBatch next() override {
    const RawBatch frame = frames_.next();
    XXH3_64bits_update(state_.get(), as_text(frame).data(), frame.size);
    bytes_ += frame.size;
    return frame;
  }
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }
  [[nodiscard]] std::uint64_t checksum() const { return XXH3_64bits_digest(state_.get()); }

 private:
  Stream& frames_;
  std::uint64_t bytes_ = 0;
  std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state_{XXH3_createState(),
                                                                  &XXH3_freeState};
};

}  // namespace

void describe_block(BlockId block, wire::CachedBlock& message) {
  message.set_rdd(raw(block.rdd));
  message.set_partition(block.partition);
  message.set_checksum(block.checksum);
}

BlockId id_of(const wire::CachedBlock& block) {
  return {RddId{block.rdd()}, block.partition(), block.checksum()};
}

StreamPtr read_frames_in_memory(const BlockPtr& block) {
  return block->path.empty() ? std::make_unique<HeldFrames>(block, kFrameHeaderBytes) : nullptr;
}

StreamPtr read_stored_frames(const BlockPtr& block) {
  if (block->path.empty()) return std::make_unique<HeldFrames>(block, 0);
  SpillableFile::Reader file(SpillableFile::existing(block->path));
  std::vector<FramePlace> places = BlockIndex::read_from(file).find(file, 0, 1);
  return read_stored_frames(std::move(file), std::move(places));
}

BlockCache::Built BlockCache::build(RddId rdd, StorageLevel level, Stream& frames,
                                    std::vector<BlockId>& gone) {
  HashedFrames hashed(frames);
  Built built = store(rdd, level, hashed, gone);
  built.checksum = hashed.checksum();
  built.bytes = hashed.bytes();
  return built;
}

BlockCache::Built BlockCache::store(RddId rdd, StorageLevel level, Stream& frames,
                                    std::vector<BlockId>& gone) {
  auto block = std::make_shared<CachedBlock>(*this, level);
  if (level == StorageLevel::kDiskOnly) return {write_to_disk(block, {}, &frames), true};
  FrameEncoder frame_encoder(false);
  Buffer<char> stored;
  for (RawBatch frame = frames.next(); frame.size != 0; frame = frames.next()) {
    const std::size_t bytes = frame.size + kFrameHeaderBytes + sizeof(std::string);
    if (!reserve(bytes, rdd, gone)) {
      return {write_to_disk(block, as_text(frame), &frames), level == StorageLevel::kMemoryAndDisk};
    }
    block->reserved += bytes;
    stored.clear();
    frame_encoder.encode(as_text(frame), stored);
    block->frames.emplace_back(stored.data(), stored.size());
  }
  return {block, true};
}

BlockPtr BlockCache::write_to_disk(const BlockPtr& first, std::string_view middle, Stream* rest) {
  auto block = std::make_shared<CachedBlock>(*this, first->level);
  block->path = fmt::format("{}/cached-{}", folder_, files_++);
  std::uint64_t written = 0;
  BlockFileWriter file(SpillableFile::create(block->path, SpillableFile::Naming::kNamed), 1, 0,
                       compress_, written);
  for (const std::string& frame : first->frames) {
    file.add_frame(0, std::string_view(frame).substr(kFrameHeaderBytes));
  }
  if (!middle.empty()) file.add_frame(0, middle);
  if (rest != nullptr) {
    for (RawBatch frame = rest->next(); frame.size != 0; frame = rest->next()) {
      file.add_frame(0, as_text(frame));
    }
  }
  file.finish_with_index();
  return block;
}

bool BlockCache::reserve(std::size_t bytes, RddId rdd, std::vector<BlockId>& gone) {
  if (bytes > memory_.capacity()) return false;
  while (!memory_.try_reserve(bytes)) {
    if (!memory_.spill_one() && !evict_one(rdd, gone)) return false;
  }
  return true;
}

bool BlockCache::evict_one(RddId spared, std::vector<BlockId>& gone) {
  std::unique_lock lock(mutex_);
  auto oldest = entries_.end();
  for (auto at = entries_.begin(); at != entries_.end(); ++at) {
    const BlockPtr& block = at->second.block;
    if (at->first.rdd == spared || block->reserved == 0 || block.use_count() > 1) continue;
    if (oldest == entries_.end() || at->second.last_use < oldest->second.last_use) oldest = at;
  }
  if (oldest == entries_.end()) return false;
  const BlockId id = oldest->first;
  const BlockPtr block = oldest->second.block;
  if (block->level == StorageLevel::kMemoryOnly) {
    entries_.erase(oldest);
    gone.push_back(id);
    return true;
  }
  lock.unlock();
  BlockPtr on_disk = write_to_disk(block, {}, nullptr);
  lock.lock();
  const auto entry = entries_.find(id);
  if (entry != entries_.end() && entry->second.block == block)
    entry->second.block = std::move(on_disk);
  return true;
}

void BlockCache::publish(BlockId id, BlockPtr block) {
  const std::lock_guard lock(mutex_);
  entries_.insert_or_assign(id, Entry{std::move(block), ++uses_});
}

BlockPtr BlockCache::find(BlockId id) {
  const std::lock_guard lock(mutex_);
  const auto entry = entries_.find(id);
  if (entry == entries_.end()) return nullptr;
  entry->second.last_use = ++uses_;
  return entry->second.block;
}

void BlockCache::remove(BlockId id) {
  const std::lock_guard lock(mutex_);
  entries_.erase(id);
}

std::vector<BlockPtr> BlockCache::drop(RddId rdd) {
  std::vector<BlockPtr> dropped;
  const std::lock_guard lock(mutex_);
  for (auto at = entries_.lower_bound({rdd, 0, 0}); at != entries_.end() && at->first.rdd == rdd;
       at = entries_.erase(at)) {
    dropped.push_back(std::move(at->second.block));
  }
  return dropped;
}

}  // namespace iskra::detail
