// A file of numbered blocks: a map task's output, a spill, or a cached partition on disk.
//
// Stored frames lie in the order in which they filled up, so nothing is written twice. All but a
// spill then have an index, with an entry for each frame, ordered by block:
//
//   frames | entries: u32 block, u32 size, u64 offset, u32 check | footer
//
// So an empty block takes no room, and a reader finds a block by a binary search on disk. Each
// entry has a check of its own, because no reader sees the whole index.
#pragma once

#include <iskra/detail/engine/block_writer.h>

#include <memory>
#include <vector>

#include "engine/frame.h"
#include "executor/blocks/spillable_file.h"

namespace iskra::detail {

struct FramePlace {
  std::uint32_t block;
  std::uint32_t size;
  std::uint64_t offset;
};

// A frame up to this size costs more to reach in a file of its own than to copy.
inline constexpr std::size_t kSmallFrameBytes = std::size_t{8} << 10;

// The footer of a file, through which its index is read. Its calls throw IoError if the file is
// damaged or cut short.
struct BlockIndex {
  static BlockIndex read_from(SpillableFile::Reader& file);

  // The frames of the blocks from `first` up to `end`, in order.
  [[nodiscard]] std::vector<FramePlace> find(SpillableFile::Reader& file, std::uint32_t first,
                                             std::uint32_t end) const;

  std::uint64_t blocks = 0;
  std::uint64_t frames = 0;
  std::uint64_t frame_bytes = 0;        // The index starts here.
  std::uint64_t small_frame_bytes = 0;  // Of the frames up to kSmallFrameBytes.
  std::uint64_t check = 0;
};

// The stored frames at these places.
StreamPtr read_stored_frames(SpillableFile::Reader file, std::vector<FramePlace> places);

// One thread writes it. Once finished, any thread may read.
class BlockFileWriter final : public BlockWriter {
 public:
  // The open frames of all blocks take about `buffer_bytes`. `written` is added to as the file
  // grows.
  BlockFileWriter(std::shared_ptr<SpillableFile> file, std::size_t blocks, std::size_t buffer_bytes,
                  bool compress, std::uint64_t& written);

  void add_frame(std::uint32_t block, std::string_view frame) override;
  void finish() override;
  [[nodiscard]] bool is_empty(std::uint32_t block) const override;
  [[nodiscard]] StreamPtr read(std::uint32_t block) const override;

  // Finishes, appends the index, and closes the file.
  BlockIndex finish_with_index();

  [[nodiscard]] const std::shared_ptr<SpillableFile>& file() const { return file_; }

  // Once finished: each block that has records, with their bytes before compression.
  [[nodiscard]] std::vector<std::pair<std::uint32_t, std::uint64_t>> block_bytes() const;
  // Differs between two files whose content differs.
  [[nodiscard]] std::uint64_t checksum() const { return checksum_; }

 private:
  struct Written {
    FramePlace place;
    std::uint32_t raw_size;
  };

  void flush(std::uint32_t block) override;
  void write_pending();
  [[nodiscard]] std::span<const Written> frames_of(std::uint32_t block) const;

  std::shared_ptr<SpillableFile> file_;
  std::uint64_t& written_;
  FrameEncoder frame_encoder_;
  Buffer<char> pending_;         // Stored frames that wait for one write to the disk.
  std::uint64_t size_ = 0;       // With those.
  std::vector<Written> stored_;  // In the order of the file, and by block once finished.
  std::uint64_t checksum_ = 0;
};

}  // namespace iskra::detail
