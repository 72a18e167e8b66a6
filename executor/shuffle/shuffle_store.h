// The map outputs that this executor can read: its own, and those on a shared volume. Any thread
// may call it, and no call touches a disk unless it says so.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "executor/shuffle/shuffle_index.h"

namespace iskra::detail {

class ShuffleStore {
 public:
  struct Options {
    std::string folder;                   // For map outputs.
    std::string scratch_folder;           // For inverted indexes.
    MemoryPool* output_memory = nullptr;  // If set, outputs stay there while it has room.
    std::size_t index_bytes = 0;          // The memory for the indexes of all shuffles.
  };
  explicit ShuffleStore(Options options)
      : options_(std::move(options)), index_memory_(options_.index_bytes / 2) {}

  // Creates the file for an output, which may be on disk. No reader sees it until it is published.
  std::shared_ptr<SpillableFile> create(ShuffleId shuffle, AttemptId attempt) const;
  void publish(ShuffleId shuffle, StoredOutput output);
  // Learns of an output that another executor has published in the same folder.
  void adopt(ShuffleId shuffle, int map, AttemptId attempt);

  // The file of a published output, or null.
  std::shared_ptr<SpillableFile> find(ShuffleId shuffle, AttemptId attempt);
  // See ShuffleIndex::read.
  std::unique_ptr<Pieces> read(ShuffleId shuffle, const BlockQuery& query);

  // Forgets a shuffle. Removing many files takes long, so that is left to the function that it
  // returns.
  [[nodiscard]] std::function<void()> drop(ShuffleId shuffle);

  // Closes the files that stayed open for the readers so far.
  void close_files();

 private:
  struct Shuffle {
    std::map<AttemptId, StoredOutput> outputs;
    std::shared_ptr<ShuffleIndex> index;  // Of exactly these outputs, or null.
  };

  // Names are made of numbers alone, so no request can leave the folder.
  [[nodiscard]] std::string path_of(ShuffleId shuffle, AttemptId attempt) const;

  const Options options_;
  MemoryPool index_memory_;
  std::mutex mutex_;
  std::map<ShuffleId, Shuffle> shuffles_;
  std::set<ShuffleId> lately_read_;  // Since files were last closed.
  std::uint64_t indexes_made_ = 0;
};

}  // namespace iskra::detail
