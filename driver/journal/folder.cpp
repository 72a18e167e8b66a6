#include "driver/journal/folder.h"

#include <fmt/core.h>
#include <iskra/error.h>
#include <iskra/text.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "core/os/file.h"
#include "storage/commit/local_output.h"
#include "storage/fs/parallel.h"
#include "storage/fs/remote/remote_file_system.h"

namespace iskra::detail {
namespace {

constexpr std::size_t kRunDigits = 6;

const RemoteFileSystem& as_store(const FileSystem& files) {
  return dynamic_cast<const RemoteFileSystem&>(files);
}

void make_folder(const std::string& path, mode_t mode) {
  if (mkdir(path.c_str(), mode) != 0 && errno != EEXIST) throw_errno("cannot create " + path);
}

}  // namespace

JournalFolder::JournalFolder(const std::string& parent, const std::string& name, bool is_private)
    : files_(file_system_for(parent)), path_(child_path(files_.resolve(parent), name)) {
  if (files_.is_remote()) return;
  std::error_code ignored;  // The next call reports it.
  std::filesystem::create_directories(parent_path(path_), ignored);
  make_folder(path_, is_private ? S_IRWXU : ACCESSPERMS);
  struct stat status{};
  if (lstat(path_.c_str(), &status) != 0) throw_errno("cannot read " + path_);
  // A link would lead the removal of the journal's files into another folder.
  if (!S_ISDIR(status.st_mode)) throw IoError(path_ + " is not a folder");
  if (is_private && status.st_uid != geteuid()) throw IoError(path_ + " belongs to another user");
  for (const std::string_view part : {kToken, kRuns, kLog, kMaps}) {
    const std::string path = child_path(path_, part);
    make_folder(path, ACCESSPERMS);
    if (std::filesystem::is_symlink(path, ignored)) throw IoError(path + " is not a folder");
  }
}

std::vector<std::string> JournalFolder::names_in(std::string_view part) const {
  std::vector<std::string> names;
  for (const Entry& child : visible_in_order(files_.children(child_path(path_, part)))) {
    if (!child.is_folder) names.emplace_back(name_of(child));
  }
  return names;
}

std::string JournalFolder::token() const {
  if (const std::vector<std::string> names = names_in(kToken); !names.empty()) return names.front();
  std::string token = random_token(8);
  write(kToken, token, {});
  if (files_.is_remote()) return token;
  // The receipts of synced saves outlast a power cut, and mean nothing without it.
  for (const std::string& folder : {child_path(path_, kToken), path_, parent_path(path_)})
    sync_folder(folder);
  return token;
}

void JournalFolder::write(std::string_view part, const std::string& name,
                          std::string_view bytes) const {
  if (files_.is_remote()) return as_store(files_).write_small(path_of(part, name), bytes);
  const std::string unfinished = path_of(part, "." + name);
  unlink(unfinished.c_str());
  File file = File::create(unfinished);
  file.write(bytes);
  file.close();
  move_file(unfinished, path_of(part, name));
}

void JournalFolder::remove(std::string_view part, const std::vector<std::string>& names) const {
  in_parallel_if_remote(files_, names.size(), [&](std::size_t index) {
    const std::string path = path_of(part, names[index]);
    if (files_.is_remote()) return as_store(files_).remove({path});
    if (unlink(path.c_str()) != 0 && errno != ENOENT) throw_errno("cannot remove " + path);
  });
}

void JournalFolder::remove_all() const {
  // The log goes first, so that no later run takes up what is left if this is cut off.
  remove(kLog, names_in(kLog));
  if (files_.is_remote()) return as_store(files_).remove({path_, 0, true});
  remove_tree(path_);
}

std::optional<int> run_in(std::string_view name) {
  const std::size_t end = name.find_first_not_of("0123456789");
  if (end != kRunDigits || name[end] != '-') return std::nullopt;
  return parse<int>(name.substr(0, end));
}

std::string run_prefix(int run) {
  std::string prefix = fmt::format("{:0{}}-", run, kRunDigits);
  if (run_in(prefix) != run) throw IoError("the journal has had too many runs; remove it");
  return prefix;
}

}  // namespace iskra::detail
