// Bytes that stay in memory while there is room, and go to a file when there is none: a map output,
// a spill, a cached partition on disk, or a shuffle's inverted index.
#pragma once

#include <iskra/detail/record/buffer.h>

#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>

#include "core/os/file.h"

namespace iskra::detail {

class SpillableFile;

// A number of bytes of memory, and the SpillableFiles that hold some of them. Others may reserve
// bytes too, and can have the files give theirs up. Any thread may call it.
class MemoryPool {
 public:
  explicit MemoryPool(std::size_t capacity) : capacity_(capacity) {}

  [[nodiscard]] std::size_t capacity() const { return capacity_; }
  [[nodiscard]] bool try_reserve(std::size_t bytes);
  void release(std::size_t bytes) { used_ -= bytes; }

  // Moves the oldest file that is in memory to disk. Returns false if there is none, or if the disk
  // cannot take it.
  bool spill_one();

 private:
  friend class SpillableFile;
  void add(std::weak_ptr<SpillableFile> file);

  const std::size_t capacity_;
  std::atomic<std::size_t> used_{0};
  std::mutex mutex_;
  std::deque<std::weak_ptr<SpillableFile>> files_;  // The oldest first; some have gone.
  std::size_t sweep_at_ = 0;
};

// One thread at a time appends, and any number may read. Every failure is an IoError that names the
// path.
class SpillableFile : public std::enable_shared_from_this<SpillableFile> {
  struct Memory;

 public:
  enum class Naming : std::uint8_t {
    kNamed,      // The file stays at its path until `remove` is called.
    kAnonymous,  // The path is removed at once, so the file goes with this object or its process.
  };

  // A new, empty one. Without a pool, it is on disk from the start.
  static std::shared_ptr<SpillableFile> create(std::string path, Naming naming,
                                               MemoryPool* pool = nullptr);
  // One that is on disk already, and finished. It is not looked at until it is read.
  static std::shared_ptr<SpillableFile> existing(std::string path);

  SpillableFile(const SpillableFile&) = delete;
  SpillableFile& operator=(const SpillableFile&) = delete;
  ~SpillableFile();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] bool is_in_memory() const;

  void append(std::string_view bytes);
  // Has `write` append at most `most` bytes straight to the file's memory. Returns false, and does
  // nothing, if they would not stay there.
  bool append_in_memory(std::size_t most, const std::function<void(Buffer<char>&)>& write);
  // Ends the appending, and reports the errors that a network file system holds back until then.
  void finish();

  // Reads a file for as long as it lives. A process has few descriptors, so only so many files stay
  // open between readers; each of the others is opened by its reader.
  class Reader {
   public:
    explicit Reader(std::shared_ptr<SpillableFile> file) : file_(std::move(file)) {}

    [[nodiscard]] const std::string& path() const { return file_->path_; }
    [[nodiscard]] std::uint64_t size();
    void read(std::uint64_t offset, std::span<char> into);
    // Returns these bytes where they lie, if the file is finished and in memory. They stay there,
    // and stay reserved, for as long as the reader lives.
    std::optional<std::string_view> view(std::uint64_t offset, std::size_t size);

   private:
    const File& on_disk();

    std::shared_ptr<SpillableFile> file_;
    std::shared_ptr<const File> open_;
    std::shared_ptr<const Memory> viewed_;
  };

  // How many files stay open between readers, at most.
  static std::size_t most_kept_open();

  // Closes a named file until it is read again.
  void close();
  void remove() noexcept;

 private:
  friend class MemoryPool;

  SpillableFile(std::string path, Naming naming) : path_(std::move(path)), naming_(naming) {}

  // These need `mutex_`, held alone.
  bool has_memory_for(std::size_t more);
  void move_to_disk();
  void forget_descriptor();

  const std::string path_;
  const Naming naming_;

  mutable std::shared_mutex mutex_;
  std::shared_ptr<Memory> memory_;  // Null once the bytes are on disk.
  std::shared_ptr<File> file_;
  bool is_kept_open_ = false;  // `file_` counts towards most_kept_open().
  bool is_finished_ = false;
};

}  // namespace iskra::detail
