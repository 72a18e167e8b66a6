// What object stores and HDFS share: reading ahead, and saving without renaming a folder.
#pragma once

#include <mutex>

#include "storage/fs/file_system.h"

namespace iskra::detail {

class RemoteFileSystem : public FileSystem {
 public:
  [[nodiscard]] std::string resolve(const std::string& path) const final;
  [[nodiscard]] std::string uri(const std::string& resolved) const final { return resolved; }
  [[nodiscard]] bool is_remote() const final { return true; }
  [[nodiscard]] std::string canonical(const std::string& path) const final;
  [[nodiscard]] std::vector<Entry> list(const std::string& folder) const final;
  [[nodiscard]] std::unique_ptr<ReadableFile> open(const std::string& path) const final;
  [[nodiscard]] std::unique_ptr<PartFile> create_part(
      const std::string& staging_folder, StagedPart part,
      std::function<void(const StagedPart&)> report) const final;
  [[nodiscard]] std::unique_ptr<StagedOutput> stage_output(const std::string& path, SaveMode mode,
                                                           Sync sync) const final;

  // Creates or replaces a file.
  void write_small(const std::string& path, std::string_view bytes) const;
  // Makes a part that is not empty appear as the file `to`, in place of any that is there. Its
  // staged file may go. After a failure, it may be called again.
  virtual void place(const std::string& staging_folder, const StagedPart& part,
                     const std::string& to) const = 0;
  // With all that it holds. It may be gone already.
  virtual void remove(const Entry& entry) const = 0;
  // However late the request lands, it takes nothing with it that has come into the folder.
  virtual void remove_if_empty(const std::string& folder) const = 0;

  // The unfinished uploads to the names of parts in a folder, on a store that keeps such uploads.
  [[nodiscard]] virtual std::vector<StagedPart> pending_uploads(
      const std::string& /*folder*/) const {
    return {};
  }
  virtual void abort_upload(const std::string& /*folder*/, const StagedPart& /*part*/) const {}

 protected:
  // Begins a part that is not empty. Closing the file may set `part.upload`.
  [[nodiscard]] virtual std::unique_ptr<PartFile> begin_part(const std::string& staging_folder,
                                                             StagedPart& part) const;

 private:
  class Part;

  [[nodiscard]] virtual std::unique_ptr<ReadableFile> open_found(const std::string& path,
                                                                 FileVersion version) const = 0;
};

// Turns small reads into few requests, which grow while the reads follow each other.
class RemoteFile : public ReadableFile {
 public:
  RemoteFile(const RemoteFileSystem& files, std::string path, FileVersion version)
      : files_(files), path_(std::move(path)), version_(std::move(version)), end_(version_.size) {}

  [[nodiscard]] std::int64_t size() const final { return version_.size; }
  std::size_t read_at(std::int64_t offset, std::span<char> into) const final;
  void expect_end(std::int64_t offset) final { end_ = offset; }
  FileVersion pin_version() final { return version_; }

 protected:
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const FileVersion& version() const { return version_; }
  // Throws if the file is no longer the one that was opened.
  void check_version() const;

 private:
  // One thread at a time calls these. What fetch returns lives until its next call. It throws
  // rather than give a byte of another version.
  virtual std::string_view fetch(std::int64_t offset, std::int64_t length) const = 0;
  virtual void prefetch(std::int64_t /*offset*/, std::int64_t /*length*/) const {}

  void load(std::int64_t offset, std::int64_t wanted) const;
  [[nodiscard]] std::int64_t length_after(std::int64_t offset, std::int64_t previous) const;

  const RemoteFileSystem& files_;
  std::string path_;
  FileVersion version_;
  std::int64_t end_;
  mutable std::mutex mutex_;
  mutable std::int64_t start_ = -1;
  mutable std::string_view window_;
};

// Completes the commit that a save into this folder of a store had begun when it failed or was
// killed. Returns false if the folder's output is whole already. Throws IoError.
bool finish_save(const std::string& path);

}  // namespace iskra::detail
