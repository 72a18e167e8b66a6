// The interface through which an operator writes a map output or a spill file.
//
// A map output has one shuffle block for each reduce partition. A spill file has the same form, so
// `block` below also numbers its sections: the aggregator's buckets, or the sorter's one run.
//
// The Task creates a writer (executor/blocks/block_file.h), and only the task's thread may write to
// it.
#pragma once

#include <iskra/codec.h>
#include <iskra/detail/engine/task.h>

#include <vector>

namespace iskra::detail {

class BlockWriter {
 public:
  virtual ~BlockWriter() = default;

  [[nodiscard]] std::uint32_t blocks() const { return static_cast<std::uint32_t>(frames_.size()); }

  // Adds one record to a block. `write(Writer&)` encodes it.
  template <class Write>
  void add(std::uint32_t block, Write&& write) {
    OpenFrame& frame = frames_[block];
    ++frame.block_rows;
    write(static_cast<Writer&>(frame));
    // The processor does not foresee writes that alternate between many frames.
    __builtin_prefetch(frame.bytes().data() + frame.size() + kWriteAhead, 1);
    if (frame.size() >= frame_bytes_) [[unlikely]] {
      flush(block);
    }
  }

  // How many records `add` has put into a block.
  [[nodiscard]] std::uint64_t rows(std::uint32_t block) const { return frames_[block].block_rows; }

  // Adds a whole frame to a block. Do not also use `add` for that block, or records would change
  // order.
  virtual void add_frame(std::uint32_t block, std::string_view frame) = 0;

  // Ends the writing. After it, each block can be read any number of times, as frames.
  virtual void finish() = 0;
  [[nodiscard]] virtual bool is_empty(std::uint32_t block) const = 0;
  [[nodiscard]] virtual StreamPtr read(std::uint32_t block) const = 0;

 protected:
  BlockWriter(std::size_t blocks, std::size_t frame_bytes)
      : frames_(blocks), frame_bytes_(frame_bytes) {}

  // Writes out the block's open frame, and empties it.
  virtual void flush(std::uint32_t block) = 0;

  static constexpr std::size_t kWriteAhead = 128;

  // The count lies beside the frame's cursor, so that it touches no further line of the cache.
  struct OpenFrame : Writer {
    std::uint64_t block_rows = 0;  // Of this frame and all the block's earlier ones.
  };

  std::vector<OpenFrame> frames_;  // One for each block.
  std::size_t frame_bytes_;
};

}  // namespace iskra::detail
