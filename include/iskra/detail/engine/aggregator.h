// The engine's one spilling hash aggregator, which serves reductions, groups and joins.
//
// An operator supplies a Table, which knows what is held for each key: a combiner, a group of
// values, or one side of a join. The aggregator (engine/aggregator.cpp) decides when that table
// fills, spills and emits:
//
//   1. The table takes in the input. If all of it fits the task's share of memory, the table emits
//      its output and no file is written.
//   2. Otherwise, each time that the table is full, its content is distributed by the hash of the
//      key among the 32 buckets of one spill file.
//   3. When the input has ended, each bucket in turn becomes the table's input, and is treated as
//      in 1. A bucket that does not fit is split again, into buckets that are one level deeper.
//
// All the records of a key, from every side, go to one bucket and keep their order there. So a
// bucket can be aggregated without looking at any other.
//
// Every attempt of a task must spill at the same records. The spills decide the order of the output
// and how a floating-point sum is grouped, and the scheduler mixes the outputs of different
// attempts. Three rules ensure it: the share of memory is fixed, a table computes its size from the
// values of its records and never from capacities, and it checks that size only where InputChunks
// ends a chunk.
//
// The stream that `aggregate` returns owns the table. Only the task's thread may use either.
#pragma once

#include <iskra/detail/engine/batch.h>
#include <iskra/detail/engine/block_writer.h>
#include <iskra/detail/engine/key_index.h>

#include <memory>

namespace iskra::detail {

// The spill file of one pass over an input. It has the form of a map output, with a numbered
// section for each bucket of each side. A side is one of the operator's inputs: a reduction has
// one, and a join has two.
class Spill {
 public:
  static constexpr std::uint32_t kBuckets = 32;

  // `depth` is that of the input being spilled, where the operator's own input has depth 0.
  Spill(Task& task, int sides, int depth)
      : file_(task.new_spill_file(static_cast<int>(kBuckets) * sides)), depth_(depth) {}

  // Adds one record, which `write(Writer&)` encodes, to the bucket for its key's hash. The hash is
  // salted with the depth, or else the keys of one bucket would all meet in one bucket again. Salt
  // 0 is left to the hash partitioner, which has already chosen this task's keys.
  template <class Write>
  void add(std::uint32_t side, std::uint64_t hash, Write&& write) {
    file_->add(side * kBuckets + spread(hash, kBuckets, depth_ + 1), write);
  }

  [[nodiscard]] const std::shared_ptr<BlockWriter>& file() const { return file_; }

 private:
  std::shared_ptr<BlockWriter> file_;
  std::uint64_t depth_;
};

// One bucket of a finished spill file. The file lives as long as any of its buckets does.
struct Bucket {
  // The frames that one side spilled into this bucket. They can be read any number of times.
  [[nodiscard]] StreamPtr read(std::uint32_t side) const {
    return file->read(side * Spill::kBuckets + index);
  }

  std::shared_ptr<BlockWriter> file;
  std::uint32_t index = 0;
  // How often its records have been distributed, so 1 for a bucket of the first spill.
  int depth = 0;
};

// Cuts a table's input into chunks, after each of which the table checks its size. A chunk ends at
// KeyBatch::kSize records or at kBatchBytes of payload. The cuts follow from the records alone and
// not from how they arrive in batches, which differs between a cached input and a computed one.
class InputChunks {
 public:
  // Consumes and returns the next records of the current chunk, which may be only a part of it. The
  // result is empty at the end of the input, and is valid until the next call.
  template <class T>
  std::span<T> take(Input<T>& input) {
    std::span<T> records = input.peek();
    std::size_t count = std::min(records.size(), KeyBatch::kSize - records_);
    if constexpr (kHasPayload<T>) {
      std::size_t bytes = bytes_;
      for (const T& record : records.first(count)) bytes += bytes_of(record);
      if (bytes >= kBatchBytes) [[unlikely]] {
        for (count = 0, bytes = bytes_; bytes < kBatchBytes;) bytes += bytes_of(records[count++]);
      }
      bytes_ = bytes;
    }
    records_ += count;
    input.consume(count);
    return records.first(count);
  }

  // Like `take`, and packs those records' keys.
  template <class T>
  std::span<T> take(Input<T>& input, KeyBatch& keys) {
    if constexpr (IsText<typename T::first_type> && !kHasPayload<typename T::second_type>) {
      // Only long keys have bytes that count, and packing adds those up on its way.
      if (!was_cut_by_bytes_) {
        std::span<T> records = input.peek();
        records = records.first(std::min(records.size(), KeyBatch::kSize - records_));
        keys.pack(records);
        if (bytes_ + keys.long_key_bytes() < kBatchBytes) [[likely]] {
          bytes_ += keys.long_key_bytes();
          records_ += records.size();
          input.consume(records.size());
          return records;
        }
      }
    }
    const std::span<T> records = take(input);
    keys.pack(records);
    return records;
  }

  // Returns whether the records last taken completed a chunk, and if so starts the next one.
  bool finish_chunk() {
    if (records_ < KeyBatch::kSize && bytes_ < kBatchBytes) return false;
    was_cut_by_bytes_ = bytes_ >= kBatchBytes;
    records_ = bytes_ = 0;
    return true;
  }

 private:
  template <class T>
  static std::size_t bytes_of(const T& pair) {
    if constexpr (IsText<typename T::first_type>) {
      const std::size_t size = pair.first.size();
      return (size > KeyCell::kInlineBytes ? size : 0) + payload_bytes(pair.second);
    }
    return payload_bytes(pair);
  }

  bool was_cut_by_bytes_ = false;
  std::size_t records_ = 0;
  std::size_t bytes_ = 0;
};

// What an operator holds for its keys. A table promises the aggregator that:
//
//   - its size, and so the record at which `fill` stops, depends only on the records that it took
//     in;
//   - `fill` continues where it stopped, so that no record is lost or taken twice;
//   - `spill` sends all that it holds for a key to the bucket of that key's hash, in a form that
//     `restart` can read, and keeps the order of the key's values; and
//   - the order of its output depends only on the records that it took in.
class Table {
 public:
  virtual ~Table();

  // Takes in the input until it ends, which returns true, or until the table holds more than
  // `limit` bytes at the end of a chunk, which returns false.
  virtual bool fill(std::size_t limit) = 0;

  // Moves the content to the spill file, and leaves the table empty.
  virtual void spill(Spill& spill) = 0;
  // Spills the input that the table streams and never holds, which is one side of a join. It
  // is called once for each spill file, after the last `spill`.
  virtual void spill_rest(Spill& /*spill*/) {}

  // Empties the table, and makes a bucket its input.
  virtual void restart(const Bucket& bucket) = 0;

  // Returns the next batch of output for the content, or an empty batch when there is no more.
  virtual RawBatch emit() = 0;

  // Whether the table can emit before its input has ended, and then drop its content and `fill`
  // again. A join can, because its output for a key does not need all of that key's values at once.
  [[nodiscard]] virtual bool emits_in_parts() const { return false; }

  // Whether the table holds one value for each key, which a user's function has made of all its
  // values. That decides the advice for a key that does not fit.
  [[nodiscard]] virtual bool combines_values() const { return false; }

  // How many distinct keys the table holds.
  [[nodiscard]] std::size_t keys() const { return index_.size(); }

  void expect_usual_size(const Compute& compute) { index_.expect_usual_size(compute); }

 protected:
  Table();

  KeyIndex index_;
  KeyBatch keys_;
  InputChunks chunks_;
};

// The output of `table`, which has `sides` inputs. Nothing is read until the first batch is pulled.
// The stream throws Error if the values of one key do not fit in the task's memory.
StreamPtr aggregate(const Compute& compute, std::unique_ptr<Table> table, int sides);

}  // namespace iskra::detail
