// Compares the destination of an overwrite with the job's inputs. Paths are compared in their
// canonical form, so that a link or another scheme for the same store cannot hide an overlap.
#include "storage/commit/overwrite_guard.h"

#include <fmt/core.h>
#include <iskra/error.h>

#include <set>

#include "storage/table/patterns.h"

namespace iskra::detail {
namespace {

std::string canonical_of(const std::string& path) { return file_system_for(path).canonical(path); }

std::set<std::string> files_in(const std::vector<const Listing*>& inputs) {
  std::set<std::string> paths;
  for (const Listing* input : inputs) {
    for (const FileInfo& file : input->files) paths.insert(canonical_of(file.path));
  }
  return paths;
}

// Whether the path to `folder` passes through `outer`, even if a link in there leads out again.
// Deleting `outer` would then break that path.
bool is_reached_through(std::string folder, const std::string& outer) {
  for (std::string parent; (parent = parent_path(folder)) != folder; folder = parent) {
    if (folder.ends_with("/..")) return false;
    if (canonical_of(parent) == outer) return true;
  }
  return false;
}

// Returns a file at any depth of `folder` that is neither hidden nor among `read`, if there is one.
std::optional<std::string> unread_file(const FileSystem& files, const std::string& folder,
                                       const std::set<std::string>& read) {
  FolderCache folders(files);
  for (const Entry& inner : folders_at_any_depth(folders, {{folder, 0, true}})) {
    for (const Entry& child : folders.children(inner.path)) {
      if (child.is_folder || is_hidden(child)) continue;
      if (!read.contains(files.canonical(child.path))) return child.path;
    }
  }
  return std::nullopt;
}

}  // namespace

void check_overwrite(const std::string& destination, const std::vector<const Listing*>& inputs,
                     bool has_saved_there) {
  constexpr const char* kRemedy =
      "Save into another folder; a job may overwrite what it reads only if it reads all of it";
  if (inputs.empty()) return;
  const FileSystem& files = file_system_for(destination);
  const std::string path = files.resolve(destination);
  const std::optional<Entry> old = files.find(path);
  if (!old || !old->is_folder) return;
  const std::string target = files.canonical(path);

  bool is_an_input = false;
  bool has_root_there = false;
  for (const Listing* input : inputs) {
    for (const Listing::Root& root : input->roots) {
      const std::string folder = canonical_of(root.folder);
      if (folder == target) {
        has_root_there = true;
        is_an_input |= root.is_whole;
      } else if (lies_below(folder, target) || is_reached_through(root.folder, target)) {
        throw IoError(fmt::format("cannot overwrite {}: that would delete this job's input {}. {}",
                                  path, root.folder, kRemedy));
      }
    }
  }
  if (is_an_input && has_saved_there) return;

  const std::set<std::string> read = files_in(inputs);
  const auto is_inside = [&](const std::string& file) { return lies_below(file, target); };
  if (!has_root_there && std::ranges::none_of(read, is_inside)) return;
  if (const std::optional<std::string> other = unread_file(files, path, read)) {
    throw IoError(
        fmt::format("cannot overwrite {}: that would delete this job's input there, and also {}, "
                    "which it does not read. {}",
                    path, *other, kRemedy));
  }
}

void check_replaced_partitions(const std::string& table, const std::vector<std::string>& replaced,
                               const std::vector<const Listing*>& inputs) {
  if (replaced.empty()) return;
  std::set<std::string> read_folders;
  const std::set<std::string> read = files_in(inputs);
  for (const std::string& file : read) read_folders.insert(parent_path(file));
  for (const std::string& name : replaced) {
    const std::string path = child_path(table, name);
    const std::string file = canonical_of(path);
    if (is_hidden({path}) || read.contains(file) || !read_folders.contains(parent_path(file)))
      continue;
    throw IoError(
        fmt::format("cannot overwrite {}: that would delete this job's input there, and also {}, "
                    "which it does not read. A job may overwrite a partition that it reads only if "
                    "it reads all of it",
                    parent_path(path), path));
  }
}

}  // namespace iskra::detail
