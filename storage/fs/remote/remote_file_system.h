// What the file systems of object stores and HDFS share: reading ahead, and saving without an
// atomic rename of a folder.
#pragma once

#include <mutex>

#include "storage/commit/table_update.h"
#include "storage/fs/file_system.h"

namespace iskra::detail {

// The base of a store's FileSystem. A subclass supplies the single operations that are declared
// here, and storage/commit/remote_output.cpp builds a safe commit from them. Like every FileSystem,
// it lives as long as the process, and any thread may call it.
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
  [[nodiscard]] std::unique_ptr<StagedOutput> stage_output(
      const std::string& path, SaveMode mode, Sync sync, const SaveIdentity& identity) const final;

  // Creates or replaces a small file, such as a marker or a commit record.
  void write_small(const std::string& path, std::string_view bytes) const;
  // Commits one part, which must not be empty: makes it appear as the file `to`, in place of any
  // file that is there, and makes the folders on the way. That is a rename on HDFS, the completion
  // of a pending upload on S3, and a copy elsewhere, so the staged file may or may not remain. It
  // is safe to call again after a failure.
  virtual void place(const std::string& staging_folder, const StagedPart& part,
                     const std::string& to) const = 0;
  // Removes a file, or a folder with all that it holds. One that is gone already is no error.
  virtual void remove(const Entry& entry) const = 0;
  // Removes a folder only if it is empty. The store itself decides that, so even a request that is
  // delayed cannot delete a file that another job has put into the folder meanwhile.
  virtual void remove_if_empty(const std::string& folder) const = 0;

  // The multipart uploads to part files in `folder` or its partitions that are neither completed
  // nor aborted. Each has its `final_name` and `upload` set. Only S3 has any.
  [[nodiscard]] virtual std::vector<StagedPart> pending_uploads(
      const std::string& /*folder*/) const {
    return {};
  }
  // Drops one of the uploads that pending_uploads() has returned.
  virtual void abort_upload(const std::string& /*folder*/, const StagedPart& /*part*/) const {}

 protected:
  // Creates the file to which a task writes a part, once the part has its first byte. By default
  // that is a file in the staging folder. A store that uses a pending upload instead sets
  // `part.upload` when the file is closed, so `part` must outlive the file.
  [[nodiscard]] virtual std::unique_ptr<PartFile> begin_part(const std::string& staging_folder,
                                                             StagedPart& part) const;

 private:
  class Part;

  // Opens a file that open() has just found to exist, with this version.
  [[nodiscard]] virtual std::unique_ptr<ReadableFile> open_found(const std::string& path,
                                                                 FileVersion version) const = 0;
};

// One version of a file on a store, open for reading. It serves small reads from a window of
// fetched bytes, so that they take few requests, and the requests grow while the reads are
// sequential. Several threads may read at once, and then take turns.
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
  // Returns a range of the file, which is valid until the next call of fetch(). It throws rather
  // than give a byte of another version. Both fetch() and prefetch() are called under mutex_.
  virtual std::string_view fetch(std::int64_t offset, std::int64_t length) const = 0;
  // A hint that this range will be fetched next. It must leave the last range's bytes valid.
  virtual void prefetch(std::int64_t /*offset*/, std::int64_t /*length*/) const {}

  void load(std::int64_t offset, std::int64_t wanted) const;
  [[nodiscard]] std::int64_t length_after(std::int64_t offset, std::int64_t previous) const;

  const RemoteFileSystem& files_;
  std::string path_;
  FileVersion version_;
  std::int64_t end_;  // Where the reader expects to stop.
  mutable std::mutex mutex_;
  mutable std::int64_t start_ = -1;  // The offset of window_ in the file, or -1 if there is none.
  mutable std::string_view window_;  // What fetch() has returned last.
};

// The work of `iskra finish-save`. It completes the commit that a save into this folder had begun
// when it failed or was killed, or undoes that of an update. Returns nothing if there is no such
// commit and the folder's output is whole. Throws IoError if there is neither.
std::optional<Resolution> finish_save(const std::string& path);

}  // namespace iskra::detail
