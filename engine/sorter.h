// The sorter of detail/engine/sorter.h, for a caller that is no operator of a task.
#pragma once

#include <iskra/detail/engine/block_writer.h>
#include <iskra/detail/engine/sorter.h>

#include <functional>

namespace iskra::detail {

// All that a sort needs from its surroundings.
struct SortSetting {
  bool ascending = true;
  std::size_t memory = 0;
  std::function<std::unique_ptr<SortRecords>()> make_records;
  std::function<std::shared_ptr<BlockWriter>()> new_spill_file;  // With one block.
  std::function<void()> check_cancelled;                         // It is called for each frame.
};

// Returns the records of `frames` in sorted order. The first pull reads the whole input.
StreamPtr sort_frames(SortSetting setting, StreamPtr frames);

}  // namespace iskra::detail
