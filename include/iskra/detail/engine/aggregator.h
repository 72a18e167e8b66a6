// The engine's one spilling aggregator. It fills a table; when that outgrows its share, it deals
// the content into buckets on disk by hash, and then treats each bucket in the same way. What a
// table holds (combiners, groups, the side of a join) is the operator's business.
#pragma once

#include <iskra/detail/engine/batch.h>
#include <iskra/detail/engine/block_writer.h>
#include <iskra/detail/engine/key_index.h>

#include <memory>

namespace iskra::detail {

// Where a table spills: a block for each bucket and side of the input.
class Spill {
 public:
  static constexpr std::uint32_t kBuckets = 32;

  Spill(Task& task, int sides, int depth)
      : file_(task.new_spill_file(static_cast<int>(kBuckets) * sides)), depth_(depth) {}

  template <class Write>
  void add(std::uint32_t side, std::uint64_t hash, Write&& write) {
    file_->add(side * kBuckets + spread(hash, kBuckets, depth_ + 1), write);
  }

  [[nodiscard]] const std::shared_ptr<BlockWriter>& file() const { return file_; }

 private:
  std::shared_ptr<BlockWriter> file_;
  std::uint64_t depth_;
};

// One bucket of a finished spill.
struct Bucket {
  [[nodiscard]] StreamPtr read(std::uint32_t side) const {
    return file->read(side * Spill::kBuckets + index);
  }

  std::shared_ptr<BlockWriter> file;
  std::uint32_t index = 0;
  int depth = 0;
};

// Cuts the input into steps, after each of which a table checks its size. The cuts follow from
// the records alone, not from how they arrive in batches, so every attempt spills alike.
class InputChunks {
 public:
  // The next records of the current step; empty at the end of the input.
  template <class T>
  std::span<T> take(Input<T>& input) {
    std::span<T> records = input.peek();
    std::size_t count = std::min(records.size(), KeyBatch::kSize - records_);
    if constexpr (kHasPayload<T>) {
      std::size_t bytes = bytes_;
      for (const T& record : records.first(count)) bytes += payload_bytes(record);
      if (bytes >= kBatchBytes) [[unlikely]] {
        for (count = 0, bytes = bytes_; bytes < kBatchBytes;)
          bytes += payload_bytes(records[count++]);
      }
      bytes_ = bytes;
    }
    records_ += count;
    input.consume(count);
    return records.first(count);
  }

  // Whether the records last taken completed a step.
  bool finish_chunk() {
    if (records_ < KeyBatch::kSize && bytes_ < kBatchBytes) return false;
    records_ = bytes_ = 0;
    return true;
  }

 private:
  std::size_t records_ = 0;
  std::size_t bytes_ = 0;
};

class Table {
 public:
  virtual ~Table() = default;

  // Takes in the input, until it ends (true) or the table holds more than `limit` (false).
  virtual bool fill(std::size_t limit) = 0;

  // Moves the content to disk. `spill_rest` moves what the table would only have streamed.
  virtual void spill(Spill& spill) = 0;
  virtual void spill_rest(Spill& /*spill*/) {}

  // Empties the table, and makes a bucket its input.
  virtual void restart(const Bucket& bucket) = 0;

  // The output for the content; an empty batch when there is no more.
  virtual RawBatch emit() = 0;

  // Whether it can emit for a part of a bucket, and then take in the next part.
  [[nodiscard]] virtual bool emits_in_parts() const { return false; }

  [[nodiscard]] std::size_t keys() const { return index_.size(); }

 protected:
  KeyIndex index_;
  KeyBatch keys_;
  InputChunks chunks_;
};

StreamPtr aggregate(const Compute& compute, std::unique_ptr<Table> table, int sides);

}  // namespace iskra::detail
