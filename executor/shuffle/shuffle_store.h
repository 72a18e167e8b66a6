// The map outputs on this executor's volume.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "core/base/ids.h"
#include "executor/block_file.h"

namespace iskra::detail {

// Any thread may call it.
class ShuffleStore {
 public:
  // Reading ahead in all of its files together takes at most `read_ahead_bytes`.
  ShuffleStore(std::string folder, std::size_t read_ahead_bytes)
      : folder_(std::move(folder)), read_ahead_bytes_(read_ahead_bytes) {}

  // Where an attempt writes. Names are made of numbers alone, so no request can leave the folder.
  [[nodiscard]] std::string unpublished_path(AttemptId attempt) const;

  void publish(ShuffleId shuffle, AttemptId attempt);
  // Learns of an output that another executor has published in the same folder.
  void adopt(ShuffleId shuffle, AttemptId attempt);
  void drop(ShuffleId shuffle);

  [[nodiscard]] std::string path(ShuffleId shuffle, AttemptId attempt) const;

 private:
  friend class MapOutputReader;
  struct Output;
  using Outputs = std::unordered_map<AttemptId, std::shared_ptr<Output>>;

  struct Shuffle {
    Outputs outputs;
    std::shared_ptr<const Outputs> copy;  // Which readers search without the lock.
  };

  std::shared_ptr<const Outputs> outputs_of(ShuffleId shuffle);

  std::string folder_;
  std::size_t read_ahead_bytes_;
  std::atomic<std::size_t> count_{0};
  std::mutex mutex_;
  std::map<ShuffleId, Shuffle> shuffles_;
};

// Reads one block of several map outputs, one after another. Its calls throw IoError. One thread
// may use it.
class MapOutputReader {
 public:
  // `attempts` must outlive it, and may name outputs that lie elsewhere if it never starts those.
  MapOutputReader(ShuffleStore& store, ShuffleId shuffle, int block,
                  std::span<const std::int64_t> attempts);

  [[nodiscard]] bool in_block() const { return output_ != nullptr; }
  void start(std::size_t position);

  // The block's next stored frame. An empty one ends the block.
  std::string_view next_frame();

 private:
  const File& file();
  void prefetch_after(std::size_t position) const;
  void read_through_window(Extent extent, char* into);

  ShuffleStore& store_;
  ShuffleId shuffle_;
  std::size_t block_;
  std::size_t window_bytes_;
  std::shared_ptr<const ShuffleStore::Outputs> outputs_;
  std::span<const std::int64_t> attempts_;
  std::vector<ShuffleStore::Output*> listed_;  // Beside the attempts; null if it is not here.
  ShuffleStore::Output* output_ = nullptr;
  std::span<const Extent> frames_;
  std::optional<File> file_;
  Buffer<char> frame_;
};

}  // namespace iskra::detail
