#include "executor/blocks/block_file.h"

#include <iskra/detail/engine/batch.h>
#include <iskra/detail/record/key.h>
#include <iskra/error.h>

#include <algorithm>
#include <bit>

namespace iskra::detail {
namespace {

constexpr std::size_t kSmallestFrame = 256;
constexpr std::size_t kWriteBytes = std::size_t{256} << 10;
// Reading this many entries takes hardly longer than reading one.
constexpr std::uint64_t kEntriesPerRead = 128;

struct [[gnu::packed]] IndexEntry {
  std::uint32_t block;
  std::uint32_t size;
  std::uint64_t offset;
  std::uint32_t check;
};

template <class T>
std::span<char> bytes_of(T* values, std::size_t count = 1) {
  return {reinterpret_cast<char*>(values), count * sizeof(T)};
}

// It covers the entry's position too, so that no entry can stand in for another.
std::uint32_t check_of(const FramePlace& place, std::uint64_t position) {
  const std::array<std::uint64_t, 3> words{std::uint64_t{place.block} << 32 | place.size,
                                           place.offset, position};
  return static_cast<std::uint32_t>(
      hash_bytes({reinterpret_cast<const char*>(words.data()), sizeof words}));
}

std::uint64_t check_of(BlockIndex footer) {
  footer.check = 0;
  return hash_bytes(as_text(bytes_of(&footer)));
}

[[noreturn]] void throw_bad_index(const SpillableFile::Reader& file) {
  throw IoError(file.path() + " is damaged or cut short: its index does not match its checksum");
}

// Calls `visit` with `count` entries from the one at `position`, until it returns false.
template <class Visit>
bool visit_entries(const BlockIndex& index, SpillableFile::Reader& file, std::uint64_t position,
                   std::uint64_t count, Visit visit) {
  std::array<IndexEntry, kEntriesPerRead> entries;
  file.read(index.frame_bytes + position * sizeof(IndexEntry), bytes_of(entries.data(), count));
  return std::all_of(entries.begin(), entries.begin() + count, [&](const IndexEntry& entry) {
    const FramePlace place{entry.block, entry.size, entry.offset};
    if (entry.check != check_of(place, position++) || place.offset > index.frame_bytes ||
        place.size > index.frame_bytes - place.offset) {
      throw_bad_index(file);
    }
    return visit(place);
  });
}

// A frame's buffer doubles as it grows, so it is flushed just below a power of two.
std::size_t frame_bytes_for(std::size_t blocks, std::size_t buffer_bytes) {
  const std::size_t share = buffer_bytes / std::max<std::size_t>(blocks, 1);
  return std::bit_floor(std::clamp(share, kSmallestFrame, kBatchBytes)) / 8 * 7;
}

class StoredFrames final : public Stream {
 public:
  StoredFrames(SpillableFile::Reader file, std::vector<FramePlace> places)
      : file_(std::move(file)), places_(std::move(places)) {}

  RawBatch next() override {
    if (given_ == places_.size()) return {};
    const FramePlace& place = places_[given_++];
    char* const frame = buffer_.room_for(place.size);
    file_.read(place.offset, {frame, place.size});
    return {frame, place.size};
  }

 private:
  SpillableFile::Reader file_;
  std::vector<FramePlace> places_;
  std::size_t given_ = 0;
  Buffer<char> buffer_;
};

}  // namespace

BlockIndex BlockIndex::read_from(SpillableFile::Reader& file) {
  BlockIndex index;
  const std::uint64_t size = file.size();
  if (size < sizeof index) throw_bad_index(file);
  const std::uint64_t end = size - sizeof index;
  file.read(end, bytes_of(&index));
  if (index.check != check_of(index) || index.frames > end / sizeof(IndexEntry) ||
      index.frame_bytes != end - index.frames * sizeof(IndexEntry)) {
    throw_bad_index(file);
  }
  return index;
}

std::vector<FramePlace> BlockIndex::find(SpillableFile::Reader& file, std::uint32_t first,
                                         std::uint32_t end) const {
  // No entry before `low` is wanted, and the first wanted one is not after `high`.
  std::uint64_t low = 0;
  for (std::uint64_t high = first == 0 ? 0 : frames; high - low > kEntriesPerRead / 2;) {
    const std::uint64_t middle = low + (high - low) / 2;
    const auto is_before = [&](const FramePlace& place) { return place.block < first; };
    if (visit_entries(*this, file, middle, 1, is_before)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  std::vector<FramePlace> places;
  const auto keep = [&](const FramePlace& place) {
    if (place.block >= first && place.block < end) places.push_back(place);
    return place.block < end;
  };
  while (low < frames &&
         visit_entries(*this, file, low, std::min(kEntriesPerRead, frames - low), keep)) {
    low += kEntriesPerRead;
  }
  return places;
}

StreamPtr read_stored_frames(SpillableFile::Reader file, std::vector<FramePlace> places) {
  return std::make_unique<StoredFrames>(std::move(file), std::move(places));
}

BlockFileWriter::BlockFileWriter(std::shared_ptr<SpillableFile> file, std::size_t blocks,
                                 std::size_t buffer_bytes, bool compress, std::uint64_t& written)
    : BlockWriter(blocks, frame_bytes_for(blocks, buffer_bytes)),
      file_(std::move(file)),
      written_(written),
      frame_encoder_(compress, /*packs=*/true) {}

void BlockFileWriter::flush(std::uint32_t block) {
  Writer& frame = frames_[block];
  add_frame(block, frame.bytes());
  if (frame.size() > 2 * frame_bytes_) frame = {};  // One large record is no reason to stay large.
  frame.clear();
}

void BlockFileWriter::add_frame(std::uint32_t block, std::string_view frame) {
  const auto encode = [&](Buffer<char>& out) {
    const std::size_t start = out.size();
    const std::uint32_t checksum = frame_encoder_.encode(frame, out);
    const auto size = static_cast<std::uint32_t>(out.size() - start);
    stored_.push_back({{block, size, size_}, static_cast<std::uint32_t>(frame.size())});
    checksum_ = mix(checksum_ ^ (std::uint64_t{block} << 32 | checksum), 0x9E3779B97F4A7C15);
    size_ += size;
    written_ += size;
  };
  if (pending_.empty() &&
      file_->append_in_memory(kFrameHeaderBytes + frame.size(), std::cref(encode)))
    return;
  encode(pending_);
  if (pending_.size() >= kWriteBytes) write_pending();
}

void BlockFileWriter::write_pending() {
  file_->append({pending_.data(), pending_.size()});
  pending_.clear();
}

void BlockFileWriter::finish() {
  const auto by_block = [](const Written& a, const Written& b) {
    return std::pair(a.place.block, a.place.offset) < std::pair(b.place.block, b.place.offset);
  };
  std::ranges::sort(stored_, by_block);
  const auto full_frames = std::ssize(stored_);
  for (std::uint32_t block = 0; block < blocks(); ++block) {
    Writer& frame = frames_[block];
    if (frame.size() != 0) add_frame(block, frame.bytes());
    frame = {};
  }
  write_pending();
  pending_ = {};
  std::ranges::inplace_merge(stored_, stored_.begin() + full_frames, by_block);
}

BlockIndex BlockFileWriter::finish_with_index() {
  finish();
  BlockIndex index{blocks(), stored_.size(), size_};
  Writer tail;
  for (std::uint64_t position = 0; position < stored_.size(); ++position) {
    const FramePlace& place = stored_[position].place;
    if (place.size <= kSmallFrameBytes) index.small_frame_bytes += place.size;
    IndexEntry entry{place.block, place.size, place.offset, check_of(place, position)};
    tail.write_bytes(as_text(bytes_of(&entry)));
    if (tail.size() < kWriteBytes) continue;
    file_->append(tail.bytes());
    tail.clear();
  }
  index.check = check_of(index);
  tail.write_bytes(as_text(bytes_of(&index)));
  file_->append(tail.bytes());
  file_->finish();
  return index;
}

std::vector<std::pair<std::uint32_t, std::uint64_t>> BlockFileWriter::block_bytes() const {
  std::vector<std::pair<std::uint32_t, std::uint64_t>> sizes;
  for (const auto& [place, raw_size] : stored_) {
    if (sizes.empty() || sizes.back().first != place.block) sizes.emplace_back(place.block, 0);
    sizes.back().second += raw_size;
  }
  return sizes;
}

std::span<const BlockFileWriter::Written> BlockFileWriter::frames_of(std::uint32_t block) const {
  return std::ranges::equal_range(stored_, block, {},
                                  [](const Written& frame) { return frame.place.block; });
}

bool BlockFileWriter::is_empty(std::uint32_t block) const { return frames_of(block).empty(); }

StreamPtr BlockFileWriter::read(std::uint32_t block) const {
  std::vector<FramePlace> places;
  for (const Written& frame : frames_of(block)) places.push_back(frame.place);
  return decode_stored_frames(read_stored_frames(SpillableFile::Reader(file_), std::move(places)),
                              file_->path());
}

}  // namespace iskra::detail
