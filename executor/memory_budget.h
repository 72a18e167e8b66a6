// How an executor's one memory number is divided. The shares are fixed, never borrowed, so that
// where a task spills does not depend on what runs beside it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace iskra::detail {

class MemoryBudget {
 public:
  MemoryBudget(std::uint64_t total, int slots, double storage_fraction) {
    // The program, its libraries and stacks, and the batches in flight.
    const std::uint64_t reserved = std::min(total / 2, 16 * kMiB + 4 * kMiB * slots + total / 16);
    const std::uint64_t usable = total - reserved;
    cache_ = static_cast<std::size_t>(static_cast<double>(usable) * storage_fraction);
    read_ahead_ = total / 32;  // Within what is reserved.
    slot_ = (usable - cache_) / slots;
  }

  [[nodiscard]] std::size_t cache_bytes() const { return cache_; }

  // What one task may hold, and so the most that one group can take.
  [[nodiscard]] std::size_t slot_bytes() const { return std::max(slot_, 4 * kMiB); }

  // The share of a table that is the `held`th of those that its pipeline holds at once. These
  // shares sum to half a slot; the table that the pipeline fills takes a first share again.
  [[nodiscard]] std::size_t table_bytes(int held) const {
    const auto divisor = static_cast<std::size_t>(std::max(held, 1));
    return std::clamp(slot_ / 10 * 3 / (divisor * divisor), kLeastTable, kLargestTable);
  }

  // For the open frames of one file that is being written.
  [[nodiscard]] std::size_t buffer_bytes() const { return std::max(slot_ / 12, kLeastTable); }

  // What a slot keeps of freed memory, for its next table.
  [[nodiscard]] std::size_t reuse_bytes() const { return slot_ / 8; }

  // For the indexes of map outputs and for blocks that are fetched ahead, for all slots together.
  [[nodiscard]] std::size_t read_ahead_bytes() const { return read_ahead_; }

 private:
  static constexpr std::size_t kMiB = std::size_t{1} << 20;
  static constexpr std::size_t kLeastTable = std::size_t{128} << 10;
  static constexpr std::size_t kLargestTable = 2047 * kMiB;  // Tables use 32-bit offsets.

  std::size_t cache_;
  std::size_t slot_;
  std::size_t read_ahead_;
};

}  // namespace iskra::detail
