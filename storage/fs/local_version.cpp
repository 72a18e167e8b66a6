// Builds a FileVersion from statx: the size, the modification time, and where the file system keeps
// them stable, the inode and the time of creation.
#include "storage/fs/local_version.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <iskra/error.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <cerrno>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <thread>

namespace iskra::detail {
namespace {

namespace fs = std::filesystem;
using Status = struct statx;

constexpr unsigned kWanted =
    STATX_TYPE | STATX_SIZE | STATX_MTIME | STATX_BTIME | STATX_INO | STATX_MNT_ID;

struct Mount {
  // Equal in two processes only if both see the same folder of the same file system on the same
  // machine. So pods that share a volume agree on it, and pods that each have a copy do not.
  std::uint64_t id = 0;
  bool keeps_inodes = true;
};

// A number that tells this process's mounts apart. Linux before 5.8 has no mount id, and the device
// stands in for it.
std::uint64_t mount_number(const Status& status) {
  if ((status.stx_mask & STATX_MNT_ID) != 0) return status.stx_mnt_id;
  return makedev(status.stx_dev_major, status.stx_dev_minor);
}

// Whether inode numbers are stable at `path`. The file systems in the list may give a file a new
// number each time that it leaves the kernel's cache.
bool keeps_inodes(const std::string& path) {
  constexpr std::array<std::uint32_t, 5> kForgetful{
      FUSE_SUPER_MAGIC, CIFS_SUPER_MAGIC, SMB2_SUPER_MAGIC, MSDOS_SUPER_MAGIC, EXFAT_SUPER_MAGIC};
  struct statfs system{};
  return statfs(path.c_str(), &system) != 0 ||
         std::ranges::count(kForgetful, static_cast<std::uint32_t>(system.f_type)) == 0;
}

// Identifies the file's mount by the machine's boot id, and the device and inode of the mount's
// root.
Mount describe_mount(const std::string& path, const Status& file) {
  Status root = file;
  std::error_code unreachable;
  for (fs::path at = fs::canonical(path, unreachable); at.has_relative_path();) {
    at = at.parent_path();
    Status above{};
    if (statx(AT_FDCWD, at.c_str(), 0, kWanted, &above) != 0) break;
    if (mount_number(above) != mount_number(file)) break;
    root = above;
  }
  std::string machine;
  if (!(std::ifstream("/proc/sys/kernel/random/boot_id") >> machine)) machine = random_token(8);
  const std::string name =
      fmt::format("{} {}:{} {}", machine, root.stx_dev_major, root.stx_dev_minor, root.stx_ino);
  return {std::hash<std::string>{}(name), keeps_inodes(path)};
}

Mount mount_of(const std::string& path, const Status& file) {
  // These statics are never destroyed, since tasks may still run after main has returned.
  static auto* const kMutex = new std::mutex;
  static auto* const kKnown = new std::map<std::uint64_t, Mount>;
  const std::lock_guard lock(*kMutex);
  auto found = kKnown->find(mount_number(file));
  if (found == kKnown->end()) {
    found = kKnown->emplace(mount_number(file), describe_mount(path, file)).first;
  }
  return found->second;
}

FileVersion version_from(const std::string& path, const Status& status) {
  const Mount mount = mount_of(path, status);
  std::string tag = fmt::format("{}.{}", status.stx_mtime.tv_sec, status.stx_mtime.tv_nsec);
  if (mount.keeps_inodes) tag += fmt::format(" {}", status.stx_ino);
  // A new file may get the inode of one that was just removed, and a tool may give it the same
  // modification time. The time of creation still tells the two apart.
  if (mount.keeps_inodes && (status.stx_mask & STATX_BTIME) != 0) {
    tag += fmt::format(" {}.{}", status.stx_btime.tv_sec, status.stx_btime.tv_nsec);
  }
  return {static_cast<std::int64_t>(status.stx_size), std::move(tag), mount.id};
}

// Linux stamps files by a clock that ticks every few milliseconds. A second write within the tick
// of the first would leave the version unchanged. So for a file that was just written, this waits
// until the tick has passed.
void await_next_tick(const statx_timestamp& written) {
  constexpr std::chrono::microseconds kPause{500};
  for (timespec now{}; clock_gettime(CLOCK_REALTIME_COARSE, &now) == 0 &&
                       now.tv_sec == written.tv_sec && now.tv_nsec == written.tv_nsec;) {
    std::this_thread::sleep_for(kPause);
  }
}

}  // namespace

std::optional<FileVersion> local_version(const std::string& path) {
  Status status{};
  // AT_STATX_FORCE_SYNC makes a network file system ask its server, as it does when a task opens
  // the file. A cached answer could disagree with the task's.
  if (statx(AT_FDCWD, path.c_str(), AT_STATX_FORCE_SYNC, kWanted, &status) != 0) {
    if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
    throw_errno("cannot read " + path);
  }
  if (!S_ISREG(status.stx_mode)) {
    throw IoError(path + " is a pipe, a socket or a device; save its content to a file first");
  }
  await_next_tick(status.stx_mtime);
  await_next_tick(status.stx_btime);
  return version_from(path, status);
}

FileVersion local_version(const File& file) {
  Status status{};
  if (statx(file.descriptor(), "", AT_EMPTY_PATH, kWanted, &status) != 0) {
    throw_errno("cannot read " + file.path());
  }
  return version_from(file.path(), status);
}

}  // namespace iskra::detail
