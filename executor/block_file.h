// A file of numbered blocks: a map task's output, a spill, or a cached partition on disk.
//
// Stored frames lie in the order in which they filled up, so nothing is written twice. The index
// says which belong to each block. All but a spill carry it at their end:
//
//   frames | u64 offset and u32 size of each frame, by block | u32 first frame of each block, and
//   the count | u32 blocks | u32 frames | u64 checksum of the index
#pragma once

#include <iskra/detail/engine/block_writer.h>

#include <memory>
#include <span>
#include <vector>

#include "core/os/file.h"
#include "engine/frame.h"

namespace iskra::detail {

struct [[gnu::packed]] Extent {
  std::uint64_t offset;
  std::uint32_t size;
};

struct BlockIndex {
  // Throws IoError if the file is damaged or cut short.
  static BlockIndex read_from(const File& file);

  [[nodiscard]] std::size_t blocks() const { return starts.size() - 1; }
  [[nodiscard]] std::span<const Extent> frames(std::size_t block) const {
    return std::span(extents).subspan(starts[block], starts[block + 1] - starts[block]);
  }

  std::vector<Extent> extents;
  std::vector<std::uint32_t> starts;
};

// The stored frames of one block. Any number may read a file at once.
StreamPtr read_stored_frames(std::shared_ptr<const File> file,
                             std::shared_ptr<const BlockIndex> index, std::size_t block);

// One thread writes it. Once finished, any thread may read.
class BlockFileWriter final : public BlockWriter {
 public:
  // `written` is added to as the file grows.
  BlockFileWriter(File file, std::size_t blocks, std::size_t buffer_bytes, bool compress,
                  std::uint64_t& written);

  void add_frame(std::uint32_t block, std::string_view frame) override;
  void finish() override;
  [[nodiscard]] bool is_empty(std::uint32_t block) const override;
  [[nodiscard]] StreamPtr read(std::uint32_t block) const override;

  // Finishes, appends the index, and closes the file.
  void finish_with_index();

  [[nodiscard]] const std::vector<std::uint64_t>& block_bytes() const { return block_bytes_; }
  // Differs between two files whose content differs.
  [[nodiscard]] std::uint64_t checksum() const { return checksum_; }

 private:
  void flush(std::uint32_t block) override;
  void write_pending();

  std::shared_ptr<File> file_;
  std::uint64_t& written_;
  FrameEncoder frame_encoder_;
  Buffer<char> pending_;
  std::uint64_t size_ = 0;
  std::vector<std::pair<std::uint32_t, Extent>> stored_;
  std::vector<std::uint64_t> block_bytes_;
  std::uint64_t checksum_ = 0;
  std::shared_ptr<BlockIndex> index_;
};

}  // namespace iskra::detail
