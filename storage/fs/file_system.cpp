// Chooses the file system for a path, and has the helpers for paths that all file systems share.
#include "storage/fs/file_system.h"

#include <fmt/core.h>
#include <iskra/error.h>

#include <algorithm>

#include "core/os/file.h"
#include "storage/fs/address.h"

namespace iskra::detail {

SaveIdentity::SaveIdentity() : token(random_token(8)) {}

const FileSystem& file_system_for(const std::string& path) {
  if (path.empty()) throw IoError("a path is empty");
  if (path.find('\0') != std::string::npos) throw IoError("a path holds a zero byte");
  const std::string scheme = Address::scheme_of(path);
  if (scheme.empty() || scheme == "file") return local_file_system();
  for (const char* known : {"s3", "s3a", "gs", "abfs", "abfss"}) {
    if (scheme == known) return object_store();
  }
  if (scheme == "hdfs" || scheme == "webhdfs" || scheme == "swebhdfs") return web_hdfs();
  // The rest of such a path may hold a password.
  throw IoError(fmt::format(
      "cannot reach a path that starts with {}://; use a local path, or s3://, s3a://, gs://, "
      "abfs://, abfss://, hdfs://, webhdfs:// or swebhdfs://",
      scheme));
}

std::unique_ptr<ReadableFile> open_file(const std::string& path) {
  const FileSystem& files = file_system_for(path);
  return files.open(files.resolve(path));
}

std::string read_whole_file(const std::string& path) {
  const std::unique_ptr<ReadableFile> file = open_file(path);
  std::string bytes(file->size(), '\0');
  bytes.resize(file->read_at(0, bytes));
  return bytes;
}

std::unique_ptr<PartFile> create_task_part(Task& task, const Staging& staging,
                                           const std::string& folder, std::size_t number) {
  const std::string name = part_name(task.partition_id());
  // Every driver numbers its attempts anew, and the drivers of one job may share a staging folder.
  StagedPart names{fmt::format("{}-{}-{}", name, task.task_attempt_id(), random_token(6)),
                   name + staging.ending};
  if (!folder.empty()) {
    names.staged_name += fmt::format("-{}", number);
    names.final_name = child_path(folder, names.final_name);
  }
  return file_system_for(staging.folder)
      .create_part(staging.folder, std::move(names),
                   [&task](const StagedPart& part) { task.result().write(part); });
}

std::set<std::string> folders_of(const std::vector<std::string>& paths) {
  std::set<std::string> folders;
  for (const std::string& path : paths) {
    for (std::size_t end = 0; (end = path.find('/', end + 1)) != std::string::npos;) {
      folders.insert(path.substr(0, end));
    }
  }
  return folders;
}

std::set<std::string> folders_of(const std::vector<StagedPart>& parts) {
  std::vector<std::string> names(parts.size());
  std::ranges::transform(parts, names.begin(), &StagedPart::final_name);
  return folders_of(names);
}

bool is_hidden(const Entry& entry) {
  const std::string_view name = name_of(entry);
  const bool is_partition = entry.is_folder && name.find('=') != std::string_view::npos;
  return name.starts_with('.') || (name.starts_with('_') && !is_partition);
}

bool holds(const std::vector<Entry>& children, std::string_view name) {
  return std::ranges::binary_search(children, name, {}, &name_of);
}

std::vector<Entry> visible_in_order(std::vector<Entry> entries) {
  std::erase_if(entries, &is_hidden);
  const auto identity = [](const Entry& entry) { return std::tie(entry.path, entry.is_folder); };
  std::ranges::sort(entries, {}, identity);
  entries.erase(std::ranges::unique(entries, {}, identity).begin(), entries.end());
  return entries;
}

std::string child_path(const std::string& folder, std::string_view name) {
  return fmt::format("{}/{}", folder == "/" ? "" : folder, name);
}

std::string parent_path(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  if (slash == 0) return "/";
  return path[slash - 1] == '/' ? path : path.substr(0, slash);
}

bool lies_below(std::string_view path, std::string_view folder) {
  return path.size() > folder.size() && path.starts_with(folder) &&
         (path[folder.size()] == '/' || folder == "/");
}

void throw_saved_meanwhile(const std::string& folder) {
  throw IoError(fmt::format(
      "another job has saved into {} since this save began; two jobs cannot save into one folder "
      "at once",
      folder));
}

std::string part_name(int partition) { return fmt::format("part-{:05}", partition); }

}  // namespace iskra::detail
