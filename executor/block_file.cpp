#include "executor/block_file.h"

#include <iskra/detail/engine/batch.h>
#include <iskra/detail/record/key.h>
#include <iskra/error.h>

#include <algorithm>
#include <bit>

namespace iskra::detail {
namespace {

constexpr std::size_t kSmallestFrame = 256;
constexpr std::size_t kWriteBytes = std::size_t{256} << 10;

struct Footer {
  std::uint32_t blocks;
  std::uint32_t frames;
  std::uint64_t checksum;
};

template <class T>
std::span<char> bytes_of(std::span<T> values) {
  return {reinterpret_cast<char*>(values.data()), values.size_bytes()};
}

std::uint64_t checksum_of(BlockIndex& index) {
  return hash_bytes(as_text(bytes_of(std::span(index.extents)))) ^
         hash_bytes(as_text(bytes_of(std::span(index.starts))));
}

bool fits(const BlockIndex& index, std::uint64_t frame_bytes) {
  return std::ranges::is_sorted(index.starts) && index.starts.back() == index.extents.size() &&
         std::ranges::all_of(index.extents, [&](Extent extent) {
           return extent.offset <= frame_bytes && extent.size <= frame_bytes - extent.offset;
         });
}

// A frame's buffer doubles as it grows, so it is flushed just below a power of two.
std::size_t frame_bytes_for(std::size_t blocks, std::size_t buffer_bytes) {
  const std::size_t share = buffer_bytes / std::max<std::size_t>(blocks, 1);
  return std::bit_floor(std::clamp(share, kSmallestFrame, kBatchBytes)) / 8 * 7;
}

class StoredFrames final : public Stream {
 public:
  StoredFrames(std::shared_ptr<const File> file, std::shared_ptr<const BlockIndex> index,
               std::size_t block)
      : file_(std::move(file)), index_(std::move(index)), frames_(index_->frames(block)) {}

  RawBatch next() override {
    if (frames_.empty()) return {};
    const Extent extent = frames_.front();
    frames_ = frames_.subspan(1);
    char* const frame = buffer_.room_for(extent.size);
    file_->read_exactly(extent.offset, {frame, extent.size});
    return {frame, extent.size};
  }

 private:
  std::shared_ptr<const File> file_;
  std::shared_ptr<const BlockIndex> index_;
  std::span<const Extent> frames_;
  Buffer<char> buffer_;
};

}  // namespace

BlockIndex BlockIndex::read_from(const File& file) {
  const std::uint64_t size = file.size();
  Footer footer{};
  if (size >= sizeof footer)
    file.read_exactly(size - sizeof footer, bytes_of(std::span(&footer, 1)));
  const std::uint64_t extent_bytes = std::uint64_t{footer.frames} * sizeof(Extent);
  const std::uint64_t start_bytes = (std::uint64_t{footer.blocks} + 1) * sizeof(std::uint32_t);
  if (extent_bytes + start_bytes + sizeof footer <= size) {
    BlockIndex index{std::vector<Extent>(footer.frames),
                     std::vector<std::uint32_t>(std::size_t{footer.blocks} + 1)};
    const std::uint64_t first = size - sizeof footer - start_bytes - extent_bytes;
    file.read_exactly(first, bytes_of(std::span(index.extents)));
    file.read_exactly(first + extent_bytes, bytes_of(std::span(index.starts)));
    if (checksum_of(index) == footer.checksum && fits(index, first)) return index;
  }
  throw IoError(file.path() + " is damaged or cut short: its index does not match its checksum");
}

StreamPtr read_stored_frames(std::shared_ptr<const File> file,
                             std::shared_ptr<const BlockIndex> index, std::size_t block) {
  if (block >= index->blocks()) throw IoError(file->path() + " has no such block");
  return std::make_unique<StoredFrames>(std::move(file), std::move(index), block);
}

BlockFileWriter::BlockFileWriter(File file, std::size_t blocks, std::size_t buffer_bytes,
                                 bool compress, std::uint64_t& written)
    : BlockWriter(blocks, frame_bytes_for(blocks, buffer_bytes)),
      file_(std::make_shared<File>(std::move(file))),
      written_(written),
      frame_encoder_(compress),
      block_bytes_(blocks) {}

void BlockFileWriter::flush(std::uint32_t block) {
  Writer& frame = frames_[block];
  add_frame(block, frame.bytes());
  if (frame.size() > 2 * frame_bytes_) frame = {};  // One large record is no reason to stay large.
  frame.clear();
}

void BlockFileWriter::add_frame(std::uint32_t block, std::string_view frame) {
  const std::size_t start = pending_.size();
  const std::uint32_t checksum = frame_encoder_.encode(frame, pending_);
  const auto size = static_cast<std::uint32_t>(pending_.size() - start);
  stored_.emplace_back(block, Extent{size_ + start, size});
  block_bytes_[block] += size;
  checksum_ = mix(checksum_ ^ (std::uint64_t{block} << 32 | checksum), 0x9E3779B97F4A7C15);
  if (pending_.size() >= kWriteBytes) write_pending();
}

void BlockFileWriter::write_pending() {
  file_->write({pending_.data(), pending_.size()});
  size_ += pending_.size();
  written_ += pending_.size();
  pending_.clear();
}

void BlockFileWriter::finish() {
  for (std::uint32_t block = 0; block < blocks(); ++block) {
    if (frames_[block].size() != 0) add_frame(block, frames_[block].bytes());
    frames_[block] = {};
  }
  write_pending();
  pending_ = {};

  index_ = std::make_shared<BlockIndex>();
  std::vector<std::uint32_t>& starts = index_->starts;
  starts.assign(blocks() + 1, 0);
  for (const auto& [block, extent] : stored_) ++starts[block];
  for (std::size_t block = 1; block < starts.size(); ++block) starts[block] += starts[block - 1];
  index_->extents.resize(stored_.size());
  for (; !stored_.empty(); stored_.pop_back()) {
    index_->extents[--starts[stored_.back().first]] = stored_.back().second;
  }
  stored_.shrink_to_fit();
}

void BlockFileWriter::finish_with_index() {
  finish();
  Footer footer{blocks(), static_cast<std::uint32_t>(index_->extents.size()), checksum_of(*index_)};
  Writer tail;
  tail.write_bytes(as_text(bytes_of(std::span(index_->extents))));
  tail.write_bytes(as_text(bytes_of(std::span(index_->starts))));
  tail.write_bytes(as_text(bytes_of(std::span(&footer, 1))));
  file_->write(tail.bytes());
  file_->close();
}

bool BlockFileWriter::is_empty(std::uint32_t block) const { return index_->frames(block).empty(); }

StreamPtr BlockFileWriter::read(std::uint32_t block) const {
  return decode_stored_frames(read_stored_frames(file_, index_, block), file_->path());
}

}  // namespace iskra::detail
