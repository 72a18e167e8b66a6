// Creates and locks scratch folders, and removes abandoned ones. A live process holds a shared
// flock on its folder, so a folder on which an exclusive lock can be taken has no owner.
#include "core/os/scratch_space.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <iskra/error.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <vector>

namespace iskra::detail {
namespace {

namespace fs = std::filesystem;

// A folder's name is this prefix, 8 digits of the boot id of the kernel that holds its lock, and 16
// random digits.
constexpr std::string_view kPrefix = "iskra-scratch-";
constexpr const char* kNamePattern = R"(iskra-scratch-????????-????????????????)";
constexpr std::size_t kKernelDigits = 8;
constexpr std::size_t kRandomBytes = 8;

// The start of the names that are made under this kernel, until it boots again.
std::string own_prefix() {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  boot.resize(kKernelDigits, '0');
  return std::string(kPrefix) + boot + "-";
}

// Whether the folder is on a file system that only one machine at a time can mount. On such a file
// system, this kernel knows every holder of a lock.
bool is_on_own_disk(const std::string& folder) {
  constexpr std::array<std::uint32_t, 5> kLocal{BTRFS_SUPER_MAGIC, EXT4_SUPER_MAGIC, TMPFS_MAGIC,
                                                OVERLAYFS_SUPER_MAGIC, XFS_SUPER_MAGIC};
  struct statfs volume{};
  return statfs(folder.c_str(), &volume) == 0 &&
         std::ranges::count(kLocal, static_cast<std::uint32_t>(volume.f_type)) != 0;
}

Descriptor open_folder(const std::string& path) {
  return Descriptor(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

bool is_own(const Descriptor& folder) {
  struct stat status{};
  return fstat(folder.get(), &status) == 0 && status.st_uid == geteuid();
}

std::vector<fs::path> scratch_folders_in(const fs::path& parent) {
  std::vector<fs::path> found;
  std::error_code error;
  for (fs::directory_iterator entry(parent, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    if (fnmatch(kNamePattern, entry->path().filename().c_str(), 0) == 0) found.push_back(*entry);
  }
  return found;
}

bool try_to_lock(const Descriptor& folder) { return flock(folder.get(), LOCK_EX | LOCK_NB) == 0; }

}  // namespace

ScratchSpace::ScratchSpace(const std::string& parent)
    : path_(fs::absolute(parent + "/" + own_prefix() + random_token(kRandomBytes))) {
  restore();
}

void ScratchSpace::restore() {
  const std::lock_guard lock(mutex_);
  const auto fail = [this] {
    throw_errno("cannot create a scratch folder in " + fs::path(path_).parent_path().string() +
                " (iskra.local.dir)");
  };
  // Until it is locked, another process may take the new folder for an abandoned one.
  constexpr int kTries = 10;
  for (int tries = 0; !is_removed_ && !holds_folder(); ++tries) {
    if (tries == kTries) fail();
    std::error_code ignored;  // If this fails, so does mkdir, which reports the error.
    fs::create_directories(fs::path(path_).parent_path(), ignored);
    // A folder that has appeared under this name meanwhile may be another user's, so it is never
    // adopted.
    if (mkdir(path_.c_str(), S_IRWXU) != 0) {
      if (errno == ENOENT) continue;
      fail();
    }
    locked_ = open_folder(path_);
    // A failure to lock is harmless: where folders cannot be locked, none is ever taken for
    // abandoned.
    while (flock(locked_.get(), LOCK_SH) != 0 && errno == EINTR) continue;
  }
}

bool ScratchSpace::holds_folder() const {
  struct stat held{};
  struct stat named{};
  return fstat(locked_.get(), &held) == 0 && lstat(path_.c_str(), &named) == 0 &&
         held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

void ScratchSpace::remove() noexcept {
  const std::lock_guard lock(mutex_);
  is_removed_ = true;
  remove_tree(path_);
}

void remove_abandoned_scratch(const std::string& parent) {
  for (const fs::path& path : scratch_folders_in(parent)) {
    // On a shared volume, the folder of another machine looks unlocked from here.
    if (!path.filename().string().starts_with(own_prefix()) && !is_on_own_disk(parent)) continue;
    const Descriptor folder = open_folder(path);
    if (!is_own(folder) || !try_to_lock(folder)) continue;
    // An executor process has its folder inside the driver's, and may have restored both. The outer
    // folder then has no lock, but is still in use if an inner one has.
    const auto is_abandoned = [](const fs::path& inner) { return try_to_lock(open_folder(inner)); };
    if (std::ranges::all_of(scratch_folders_in(path), is_abandoned)) remove_tree(path);
  }
}

}  // namespace iskra::detail
