// What object stores and HDFS share: patterns, reading ahead, and saving without renaming a folder.
#pragma once

#include <mutex>

#include "storage/file_system.h"

namespace iskra::detail {

class RemoteFileSystem : public FileSystem {
 public:
  [[nodiscard]] std::string resolve(const std::string& path) const final;
  [[nodiscard]] std::string uri(const std::string& resolved) const final { return resolved; }
  [[nodiscard]] std::vector<Entry> glob(const std::string& pattern) const final;
  [[nodiscard]] std::vector<Entry> list(const std::string& folder) const final;
  [[nodiscard]] std::unique_ptr<ReadableFile> open(const std::string& path) const final;
  [[nodiscard]] std::unique_ptr<StagedOutput> stage_output(const std::string& path,
                                                           SaveMode mode) const final;

  // All that lies directly in a folder, in any order; nothing if there is no such folder.
  [[nodiscard]] virtual std::vector<Entry> children(const std::string& folder) const = 0;
  // Gives `to` the content of the file `from`, which may go. Only a store on which `from` stays
  // can replace a file at `to`.
  virtual void transfer(const Entry& from, const std::string& to) const = 0;
  // With all that it holds. It may be gone already.
  virtual void remove(const Entry& entry) const = 0;

 private:
  [[nodiscard]] virtual std::unique_ptr<ReadableFile> open_found(const Entry& file) const = 0;
};

// Turns small reads into few requests, which grow while the reads follow each other.
class RemoteFile : public ReadableFile {
 public:
  explicit RemoteFile(Entry entry) : entry_(std::move(entry)), end_(entry_.size) {}

  [[nodiscard]] std::int64_t size() const final { return entry_.size; }
  std::size_t read_at(std::int64_t offset, std::span<char> into) const final;
  void expect_end(std::int64_t offset) final { end_ = offset; }

 protected:
  [[nodiscard]] const Entry& entry() const { return entry_; }

 private:
  // One thread at a time calls these. What fetch returns lives until its next call.
  virtual std::string_view fetch(std::int64_t offset, std::int64_t length) const = 0;
  virtual void prefetch(std::int64_t /*offset*/, std::int64_t /*length*/) const {}

  void load(std::int64_t offset, std::int64_t wanted) const;
  [[nodiscard]] std::int64_t length_after(std::int64_t offset, std::int64_t previous) const;

  Entry entry_;
  std::int64_t end_;
  mutable std::mutex mutex_;
  mutable std::int64_t start_ = -1;
  mutable std::string_view window_;
};

inline constexpr std::string_view kTemporaryName = "_temporary";
inline constexpr std::string_view kSuccessName = "_SUCCESS";

inline std::string_view name_of(const Entry& entry) {
  return std::string_view(entry.path).substr(entry.path.rfind('/') + 1);
}

// Ends a wait for a store if this thread's task was cancelled.
void throw_if_interrupted();

}  // namespace iskra::detail
