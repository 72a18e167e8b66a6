// An update's view of a store. It shares the CommitLock with the saves that make a whole folder.
#include <fmt/core.h>
#include <iskra/error.h>

#include "core/base/log.h"
#include "storage/commit/commit_lock.h"
#include "storage/commit/leftovers.h"
#include "storage/commit/table_update.h"
#include "storage/fs/address.h"
#include "storage/fs/parallel.h"

namespace iskra::detail {
namespace {

class RemoteUpdateStorage final : public UpdateStorage {
 public:
  RemoteUpdateStorage(const RemoteFileSystem& files, std::string own_folder)
      : files_(files),
        own_folder_(std::move(own_folder)),
        table_(parent_path(parent_path(own_folder_))) {
    if (Address(table_).path.empty()) {
      throw IoError(fmt::format("cannot save as all of {}; name a folder in it", table_));
    }
    lock_ = std::make_unique<CommitLock>(files_, table_, own_folder_);
  }

  ~RemoteUpdateStorage() override {
    const auto shield = shield_from_cancellation();
    try {
      lock_->release();
    } catch (const std::exception& error) {
      log(LogLevel::kWarn, "the lock on {} stays until it expires: {}", table_, error.what());
    }
  }

  [[nodiscard]] std::string staging_folder() const override { return own_folder_; }

  void lock() override { lock_->acquire_in_turn(); }
  bool holds_lock() override { return lock_->is_held(); }

  void fail_whole_saves() const override {
    for (const Entry& save : files_.children(child_path(table_, kTemporaryName))) {
      if (save.is_folder) CommitLock::revoke_ticket(files_, save.path);
    }
  }

  void write_small(const std::string& path, std::string_view bytes) const override {
    files_.write_small(path, bytes);
  }

  void place(const StagedPart& part, const std::string& to) const override {
    if (part.size == 0) return files_.write_small(to, {});
    files_.place(own_folder_, part, to);
  }

  void remove(const Entry& entry) const override {
    // A heartbeat would bring the save's own folder back.
    if (entry.path == own_folder_) lock_->release();
    files_.remove(entry);
  }

  void remove_if_empty(const std::string& folder) const override { files_.remove_if_empty(folder); }
  void sync(const std::string& /*folder*/) const override {}

  void abort_uploads(const std::string& token) const override {
    abort_uploads_with(files_, table_, token);
  }

 private:
  const RemoteFileSystem& files_;
  std::string own_folder_;
  std::string table_;
  std::unique_ptr<CommitLock> lock_;
};

}  // namespace

void abort_uploads_with(const RemoteFileSystem& files, const std::string& table,
                        const std::string& token) try {
  std::vector<StagedPart> uploads = files.pending_uploads(table);
  std::erase_if(uploads, [&](const StagedPart& upload) {
    return upload.final_name.find(token) == std::string::npos;
  });
  in_parallel(uploads.size(), [&](std::size_t i) { files.abort_upload(table, uploads[i]); });
} catch (const IoError& error) {
  log(LogLevel::kWarn, "unfinished uploads may be left behind: {}", error.what());
}

std::unique_ptr<UpdateStorage> remote_update_storage(const RemoteFileSystem& files,
                                                     const std::string& own_folder) {
  return std::make_unique<RemoteUpdateStorage>(files, own_folder);
}

}  // namespace iskra::detail
