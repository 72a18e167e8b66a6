// Commits a save on a local or mounted disk. The order of a synced save is what makes it safe
// against a power cut:
//
//   1. Each task syncs its file before it reports success.
//   2. The driver gathers those files and _SUCCESS in one folder, and syncs that folder.
//   3. It renames the folder to the destination, or exchanges the two, and syncs their parent.
//   4. Only then does it delete the old output.
//
// A "rival" below is another job that saves to the same destination at the same time. The first to
// commit wins, and the other fails.
#include "storage/commit/local_output.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <iskra/error.h>
#include <mntent.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "core/os/file.h"
#include "storage/commit/leftovers.h"
#include "storage/commit/receipts.h"

namespace iskra::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kStagingPrefix = ".iskra-staging-";
// Follows the staging folder's name in that of an old output which has been moved aside.
constexpr const char* kAsideSuffix = "-old";
// The folder in the staging folder where a commit gathers the new output.
constexpr const char* kWholeName = "whole";

// Some file systems have nothing to sync, and say so with an error.
void sync_descriptor(int descriptor, const std::string& path) {
  if (fsync(descriptor) == 0 || errno == EINVAL || errno == ENOTSUP) return;
  throw_errno("cannot write " + path + " to its disk");
}

class LocalPart final : public PartFile {
 public:
  explicit LocalPart(const fs::path& path)
      : file_(File::create(path)),
        is_synced_(path.parent_path().filename() == attempts_folder_name(Sync::kOn)) {}

  void write(std::string_view bytes) override {
    constexpr std::int64_t kWriteBackBytes = std::int64_t{4} << 20;
    file_.write(bytes);
    written_ += std::ssize(bytes);
    if (!is_synced_ || written_ - started_ < kWriteBackBytes) return;
    // Starting the write-back now lets the disk work while the task computes, and leaves little for
    // the fsync in close(), which also reports any failure. The range ends on a boundary, since the
    // last page will be written to again.
    const std::int64_t end = written_ / kWriteBackBytes * kWriteBackBytes;
    (void)sync_file_range(file_.descriptor(), started_, end - started_, SYNC_FILE_RANGE_WRITE);
    started_ = end;
  }

  void close() override {
    if (is_synced_) sync_descriptor(file_.descriptor(), file_.path());
    file_.close();
  }

 private:
  File file_;
  bool is_synced_;
  std::int64_t written_ = 0;
  std::int64_t started_ = 0;  // The write-back of the bytes before this offset has been started.
};

// Whether anything is at `path`, even a broken symbolic link.
bool occupied(const fs::path& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0;
}

// Swaps two paths atomically. Returns false if that fails, as it does where it is not supported.
bool exchange(const fs::path& one, const fs::path& other) {
  return renameat2(AT_FDCWD, one.c_str(), AT_FDCWD, other.c_str(), RENAME_EXCHANGE) == 0;
}

// Where an overwrite of `path` lands. A symbolic link leads to its target, even a missing one.
fs::path target_of(fs::path path) {
  constexpr int kMostLinks = 40;
  std::error_code error;
  for (int links = 0; fs::is_symlink(path, error); ++links) {
    if (links == kMostLinks) throw IoError(path.string() + " is a loop of symbolic links");
    path = path.parent_path() / fs::read_symlink(path, error);
    if (!path.has_filename()) path = path.parent_path();
  }
  const fs::path existing = fs::canonical(path, error);
  return error ? path : existing;
}

// A mount point cannot be renamed, and deleting a folder that holds one would empty that volume.
void check_no_mount_in(const fs::path& folder) {
  const auto close_table = [](FILE* table) { endmntent(table); };
  const std::unique_ptr<FILE, decltype(close_table)> table(setmntent("/proc/self/mounts", "re"));
  std::string line(4 * PATH_MAX, 0);
  for (mntent mount{};
       table && getmntent_r(table.get(), &mount, line.data(), std::ssize(line)) != nullptr;) {
    if (mount.mnt_dir == folder.native()) {
      throw IoError(fmt::format(
          "cannot overwrite {0}: it is a mount point; save into a folder in it, such as {0}/out",
          folder.string()));
    }
    if (lies_below(mount.mnt_dir, folder.native())) {
      throw IoError(fmt::format("cannot overwrite {}: it holds the mount point {}", folder.string(),
                                mount.mnt_dir));
    }
  }
}

// Gives the folder `to` the mode and the access lists of `from`, and its owner and group as far as
// this user may.
void copy_access(const fs::path& from, const fs::path& to) {
  struct stat old{};
  if (stat(from.c_str(), &old) != 0) return;
  for (const char* name : {"system.posix_acl_access", "system.posix_acl_default"}) {
    std::string list(XATTR_SIZE_MAX, 0);
    const ssize_t size = getxattr(from.c_str(), name, list.data(), list.size());
    if (size < 0) {
      (void)removexattr(to.c_str(), name);  // It may have inherited one from its parent.
    } else if (setxattr(to.c_str(), name, list.data(), size, 0) != 0) {
      throw_errno("cannot keep the access list of " + from.string());
    }
  }
  mode_t mode = old.st_mode & ALLPERMS;
  if (chown(to.c_str(), old.st_uid, old.st_gid) != 0 &&
      chown(to.c_str(), static_cast<uid_t>(-1), old.st_gid) != 0) {
    // The folder has another group now, which must get no more than everyone had.
    mode &= ~static_cast<mode_t>(S_IRWXG) | (mode & S_IRWXO) << 3;
  }
  // A file system without modes refuses chmod. That is no error if both folders have the same mode.
  struct stat now{};
  if (chmod(to.c_str(), mode) != 0 && (stat(to.c_str(), &now) != 0 || now.st_mode != old.st_mode)) {
    throw IoError("cannot keep the mode of " + from.string());
  }
}

class LocalOutput final : public StagedOutput {
 public:
  LocalOutput(const fs::path& path, SaveMode mode, Sync sync, const SaveIdentity& identity)
      : destination_(mode == SaveMode::kOverwrite ? target_of(path) : path),
        staging_(destination_.parent_path() / (std::string(kStagingPrefix) + identity.token)),
        attempts_(staging_ / attempts_folder_name(sync)),
        existing_ancestor_(destination_.parent_path()),
        mode_(mode),
        sync_(sync),
        original_(open(destination_.c_str(), O_PATH | O_CLOEXEC)),
        original_mark_(open((destination_ / kSuccessName).c_str(), O_PATH | O_CLOEXEC)) {
    if (!identity.is_replay) check_destination();
    while (existing_ancestor_.has_relative_path() && !occupied(existing_ancestor_)) {
      existing_ancestor_ = existing_ancestor_.parent_path();
    }
    absl::Cleanup remove_staging = [this] { remove_tree(staging_); };
    make_folder(attempts_);
    std::move(remove_staging).Cancel();
  }
  ~LocalOutput() override {
    if (!holds_only_copy_ && !keeps_staged_) remove_tree(staging_);
  }

  [[nodiscard]] std::string staging_folder() const override { return attempts_; }

  void commit(const std::vector<StagedPart>& parts) override {
    const fs::path whole = staging_ / kWholeName;
    make_folder(whole);
    LocalPart(attempts_ / kSuccessName).close();
    const std::set<std::string> partitions = folders_of(parts);
    for (const std::string& partition : partitions) {
      if (mkdir((whole / partition).c_str(), ACCESSPERMS) == 0) continue;
      throw_errno("cannot make the folder " + (destination_ / partition).string());
    }
    for (const StagedPart& part : parts) {
      move_file(attempts_ / fs::path(part.staged_name).filename(), whole / part.final_name);
    }
    move_file(attempts_ / kSuccessName, whole / kSuccessName);
    add_receipts(whole);
    if (sync_ == Sync::kOn) {
      for (const std::string& partition : partitions) sync_folder(whole / partition);
      sync_folder(whole);
    }

    check_destination();
    if (is_rivals_output(destination_)) throw_rival();
    if (!occupied(destination_)) {
      take_free_place(whole);
      sync_ancestors();
    } else if (mode_ == SaveMode::kErrorIfExists) {
      throw_exists();
    } else if (exchange(whole, destination_)) {
      finish_exchange(whole);
    } else {
      replace_by_two_renames(whole);
    }
  }

 private:
  [[noreturn]] void throw_exists() const {
    throw IoError(fmt::format("output folder {} already exists; remove it or choose another",
                              destination_.string()));
  }
  [[noreturn]] void throw_rival() const { throw_saved_meanwhile(destination_); }

  void check_destination() const {
    if (mode_ == SaveMode::kErrorIfExists && occupied(destination_)) throw_exists();
    std::error_code absent;
    const fs::path old = fs::canonical(destination_, absent);
    if (absent) return;
    if (!fs::is_directory(old, absent)) {
      throw IoError(destination_.string() + " is a file, and a save overwrites only a folder");
    }
    const fs::path here = fs::current_path(absent);
    if (here == old || lies_below(here.native(), old.native())) {
      throw IoError("cannot overwrite " + old.string() + ": the program is running in it");
    }
    check_no_mount_in(old);
    if (faccessat(AT_FDCWD, old.c_str(), W_OK, AT_EACCESS) != 0) {
      throw_errno("cannot overwrite " + old.string());
    }
  }

  // Creates a folder with the destination's access rights, so that the new data is never open to
  // more people than the old, not even while it is written.
  void make_folder(const fs::path& path) const {
    std::error_code error;
    fs::create_directories(path, error);
    if (error) {
      throw IoError(fmt::format("cannot write {} into {}: {}", destination_.filename().string(),
                                destination_.parent_path().string(), error.message()));
    }
    copy_access(destination_, path);
  }

  // Gives the new output this save's receipt, and those of the output that it replaces.
  void add_receipts(const fs::path& whole) const {
    std::vector<std::string> names;
    for (const Receipt& receipt : receipts_in(local_file_system(), destination_)) {
      if (!receipt.has_expired()) names.push_back(receipt.after_overwrite(receipt_).name());
    }
    if (!receipt_.empty()) names.push_back(receipt_);
    if (!names.empty()) create_empty_files(whole / kReceiptsName, names, whole, sync_);
  }

  // Whether `folder` is a finished output, and not the one that stood there when this save began.
  // An update keeps the folder, and gives it a new _SUCCESS.
  [[nodiscard]] bool is_rivals_output(const fs::path& folder) const {
    const auto is_same = [](const Descriptor& original, const fs::path& path) {
      struct stat then{};
      struct stat now{};
      return fstat(original.get(), &then) == 0 && stat(path.c_str(), &now) == 0 &&
             now.st_ino == then.st_ino;
    };
    const fs::path mark = folder / kSuccessName;
    return occupied(mark) && !(is_same(original_, folder) && is_same(original_mark_, mark));
  }

  // Renames the new output to a destination that was free. The rename fails if a rival's output has
  // just taken that place.
  void take_free_place(const fs::path& whole) const {
    try {
      move_file(whole, destination_);
    } catch (const IoError&) {
      if (is_rivals_output(destination_)) throw_rival();
      throw;
    }
  }

  // Makes the rename durable, along with any parent folders that this save has created.
  void sync_ancestors() const {
    if (sync_ == Sync::kOff) return;
    for (fs::path folder = destination_; folder != existing_ancestor_;) {
      folder = folder.parent_path();
      sync_folder(folder);
    }
  }

  // After the exchange, the previous output is at `old`, and is deleted with the staging folder. If
  // it turns out to be that of a rival who committed just before, it is exchanged back.
  void finish_exchange(const fs::path& old) {
    const bool has_lost = is_rivals_output(old) && exchange(old, destination_);
    holds_only_copy_ = true;
    sync_ancestors();
    holds_only_copy_ = false;
    if (has_lost) throw_rival();
  }

  // For file systems that cannot exchange two paths, such as NFS. The old output is moved aside,
  // but not into the staging folder, so that no cleanup deletes it before the new one is in place.
  void replace_by_two_renames(const fs::path& whole) const {
    const fs::path old = staging_.string() + kAsideSuffix;
    move_file(destination_, old);
    try {
      if (is_rivals_output(old)) throw_rival();
      take_free_place(whole);
    } catch (const IoError&) {
      move_file(old, destination_);
      throw;
    }
    sync_ancestors();
    remove_tree(old);
  }

  fs::path destination_;
  fs::path staging_;
  fs::path attempts_;
  // The nearest folder above the destination that existed when this save began.
  fs::path existing_ancestor_;
  SaveMode mode_;
  Sync sync_;
  // The folder to be replaced, if any. While it is open, no other folder can get its inode.
  Descriptor original_;
  Descriptor original_mark_;  // Its _SUCCESS, likewise.
  // Set while the old output lies in the staging folder and the new one may not have reached the
  // disk. The destructor must then leave the staging folder alone.
  bool holds_only_copy_ = false;
};

}  // namespace

std::unique_ptr<StagedOutput> stage_local_output(const std::string& path, SaveMode mode, Sync sync,
                                                 const SaveIdentity& identity) {
  return std::make_unique<LocalOutput>(path, mode, sync, identity);
}

std::string local_place_of(const std::string& path) {
  std::error_code error;
  const fs::path place = fs::weakly_canonical(target_of(path), error);
  return error ? path : place.string();
}

// A commit on a disk is one rename, so none is ever half done, but for the two renames that stand
// in for an exchange.
bool clear_local_outputs(const Leftovers& leftovers) {
  const fs::path destination = local_place_of(leftovers.destination);
  const fs::path parent = destination.parent_path();
  std::vector<fs::path> found;
  std::error_code error;
  for (fs::directory_iterator at(parent, error); !error && at != fs::directory_iterator();
       at.increment(error)) {
    const std::string name = at->path().filename();
    if (name.starts_with(kStagingPrefix) && leftovers.includes(name.substr(kStagingPrefix.size())))
      found.push_back(at->path());
  }
  // These folders may hold the old output, which must stay until the new one is on the disk.
  if (!found.empty() && leftovers.sync == Sync::kOn) sync_folder(parent);
  for (const fs::path& folder : found) {
    const bool is_aside = folder.native().ends_with(kAsideSuffix);
    if (is_aside && !occupied(destination)) {
      move_file(folder, destination);
    } else if (is_aside || !leftovers.keeps_staged) {
      remove_tree(folder);
    } else {
      remove_tree(folder / kWholeName);
      fs::remove(folder / attempts_folder_name(leftovers.sync) / kSuccessName, error);
    }
  }
  return !found.empty();
}

const char* attempts_folder_name(Sync sync) {
  return sync == Sync::kOn ? "synced-attempts" : "attempts";
}

void sync_folder(const std::string& path) {
  const Descriptor folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (folder.get() >= 0) return sync_descriptor(folder.get(), path);
  if (errno != EACCES) throw_errno("cannot open " + path);
  sync();  // A folder that may be written but not read can be synced only with everything else.
}

void create_empty_files(const std::string& folder, const std::vector<std::string>& names,
                        const std::string& model, Sync sync) {
  constexpr int kMostTries = 5;
  for (const std::string& name : names) {
    const std::string path = child_path(folder, name);
    // Another job may remove the folder, which it has found empty, between two of these steps.
    for (int tries = 1;; ++tries) {
      const Descriptor file(open(path.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, DEFFILEMODE));
      if (file.get() >= 0) break;
      if (errno != ENOENT || tries == kMostTries) throw_errno("cannot create " + path);
      if (mkdir(folder.c_str(), ACCESSPERMS) == 0) {
        copy_access(model, folder);
      } else if (errno != EEXIST) {
        throw_errno("cannot make the folder " + folder);
      }
    }
  }
  if (sync == Sync::kOn) sync_folder(folder);
}

void move_file(const std::string& from, const std::string& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) {
    throw_errno(fmt::format("cannot move {} to {}", from, to));
  }
}

std::unique_ptr<PartFile> create_local_part(const std::string& path) {
  return std::make_unique<LocalPart>(path);
}

}  // namespace iskra::detail
