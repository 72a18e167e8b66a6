// An update's view of a local or mounted disk. Its lock is an flock on a file in _iskra_updates,
// which the system releases when the process dies, so no lease is needed.
#include <fcntl.h>
#include <fmt/core.h>
#include <iskra/error.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "core/os/file.h"
#include "storage/commit/local_output.h"
#include "storage/commit/table_update.h"
#include "storage/fs/remote/store_wait.h"

namespace iskra::detail {
namespace {

namespace fs = std::filesystem;

class LocalUpdateStorage final : public UpdateStorage {
 public:
  LocalUpdateStorage(std::string own_folder, Sync sync)
      : own_folder_(std::move(own_folder)),
        updates_(parent_path(own_folder_)),
        attempts_(child_path(own_folder_, attempts_folder_name(sync))),
        lock_path_(child_path(updates_, "lock")),
        sync_(sync) {
    std::vector<std::string> new_ancestors;
    for (std::string folder = parent_path(updates_);
         access(folder.c_str(), F_OK) != 0 && errno == ENOENT;) {
      folder = new_ancestors.emplace_back(parent_path(folder));
    }
    make_folders(attempts_);
    for (const std::string& folder : new_ancestors) LocalUpdateStorage::sync(folder);
  }

  [[nodiscard]] std::string staging_folder() const override { return attempts_; }

  void lock() override {
    StoreWait wait("lock " + parent_path(updates_) + ", into which another job commits");
    // The last holder removes the file, so a lock counts only if its file still has that name.
    while (!holds_lock()) {
      if (access(own_folder_.c_str(), F_OK) != 0) throw_saved_meanwhile(parent_path(updates_));
      lock_ = Descriptor(open(lock_path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, DEFFILEMODE));
      if (lock_.get() < 0) throw_errno("cannot create " + lock_path_);
      while (flock(lock_.get(), LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK && errno != EINTR) throw_errno("cannot lock " + lock_path_);
        wait.pause(std::chrono::milliseconds(10));
      }
      is_locked_ = true;
    }
  }

  bool holds_lock() override { return is_lock_current(); }

  void fail_whole_saves() const override {}

  void write_small(const std::string& path, std::string_view bytes) const override {
    const std::string unfinished = child_path(attempts_, random_token(8));
    const std::unique_ptr<PartFile> file = create_local_part(unfinished);
    file->write(bytes);
    file->close();
    move_file(unfinished, path);
  }

  void place(const StagedPart& part, const std::string& to) const override {
    make_folders(parent_path(to));
    move_file(child_path(attempts_, part.staged_name), to);
  }

  void remove(const Entry& entry) const override {
    if (entry.is_folder) return remove_tree(entry.path);
    if (unlink(entry.path.c_str()) != 0 && errno != ENOENT && errno != ENOTDIR) {
      throw_errno("cannot remove " + entry.path);
    }
  }

  void remove_if_empty(const std::string& folder) const override {
    if (folder == updates_ && is_lock_current()) unlink(lock_path_.c_str());
    rmdir(folder.c_str());
  }

  void sync(const std::string& folder) const override {
    if (sync_ == Sync::kOn && access(folder.c_str(), F_OK) == 0) sync_folder(folder);
  }

  void abort_uploads(const std::string& /*token*/) const override {}

 private:
  // Another save may remove _iskra_updates, which it has found empty, between two of the steps
  // here.
  static void make_folders(const std::string& path) {
    constexpr int kMostTries = 5;
    std::error_code error;
    for (int tries = 0; tries == 0 || (error && tries < kMostTries); ++tries) {
      fs::create_directories(path, error);
    }
    if (error) throw IoError(fmt::format("cannot make the folder {}: {}", path, error.message()));
  }

  // An overwrite of the table replaces its folder, and with it the file of the lock.
  [[nodiscard]] bool is_lock_current() const {
    struct stat held{};
    struct stat named{};
    return is_locked_ && fstat(lock_.get(), &held) == 0 && stat(lock_path_.c_str(), &named) == 0 &&
           held.st_ino == named.st_ino;
  }

  std::string own_folder_;
  std::string updates_;
  std::string attempts_;
  std::string lock_path_;
  Sync sync_;
  Descriptor lock_;
  bool is_locked_ = false;
};

}  // namespace

std::unique_ptr<UpdateStorage> local_update_storage(const std::string& own_folder, Sync sync) {
  return std::make_unique<LocalUpdateStorage>(own_folder, sync);
}

}  // namespace iskra::detail
