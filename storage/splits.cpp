#include "storage/splits.h"

#include <fmt/core.h>
#include <iskra/error.h>

#include <algorithm>
#include <map>

#include "core/ids.h"
#include "storage/compression.h"
#include "storage/file_system.h"
#include "storage/parallel.h"

namespace iskra::detail {
namespace {

// A comma between braces belongs to a glob, and a backslash takes a comma literally.
std::vector<std::string> split_list(const std::string& paths) {
  std::vector<std::string> parts(1);
  int braces = 0;
  for (const char c : paths) {
    braces += static_cast<int>(c == '{') - static_cast<int>(c == '}');
    if (c == ',' && braces <= 0 && !parts.back().ends_with('\\')) {
      parts.emplace_back();
    } else {
      parts.back() += c;
    }
  }
  return parts;
}

std::vector<Entry> match(const FileSystem& files, const std::string& given) {
  const std::string path = files.resolve(given);
  if (const std::optional<Entry> entry = files.find(path)) {
    if (entry->is_folder || !is_hidden(path)) return {*entry};
    throw IoError(fmt::format(
        "input path {} is skipped, like every file whose name starts with _ or .; rename it",
        path));
  }
  if (given.find_first_of("*?[{\\") == std::string::npos) {
    throw IoError("input path does not exist: " + path);
  }
  std::vector<Entry> matches = files.glob(given);
  if (matches.empty()) throw IoError(fmt::format("input pattern {} matches no file", path));
  return matches;
}

}  // namespace

std::vector<FileInfo> list_input(const std::string& paths) {
  std::vector<FileInfo> result;
  for (const std::string& given : split_list(paths)) {
    const FileSystem& files = file_system_for(given);
    for (const Entry& found : match(files, given)) {
      for (const Entry& entry : found.is_folder ? files.list(found.path) : std::vector{found}) {
        if (entry.is_folder) {
          throw IoError(fmt::format(
              "input {0} holds the folder {1}; name its files with a pattern, such as {0}/*",
              found.path, entry.path));
        }
        result.push_back({entry.path, entry.size});
      }
    }
  }
  return result;
}

std::int64_t total_size(const std::vector<FileInfo>& files) {
  std::int64_t total = 0;
  for (const FileInfo& file : files) total += file.size;
  return total;
}

std::int64_t split_size(const std::vector<FileInfo>& files, int min_partitions,
                        std::int64_t block_size) {
  return std::clamp<std::int64_t>(total_size(files) / std::max(min_partitions, 1), 1, block_size);
}

void check_not_empty(const FileInfo& file) {
  if (file.size != 0) return;
  throw IoError(file.path +
                " is cut short: it has no bytes, and even a file without records has some");
}

std::vector<FileSplit> cut_files(const std::vector<FileInfo>& files, std::int64_t size,
                                 Cutting cutting) {
  constexpr double kSlack = 1.1;
  if (total_size(files) / size > kMostPartitions) {
    throw UsageError(fmt::format("the input would have more than {} partitions", kMostPartitions));
  }
  std::vector<FileSplit> splits;
  for (const FileInfo& file : files) {
    std::int64_t start = 0;
    const bool whole =
        cutting == Cutting::kUncompressedFiles && compression_of(file.path) != Compression::kNone;
    if (whole) check_not_empty(file);
    for (; !whole && static_cast<double>(file.size - start) / static_cast<double>(size) > kSlack;
         start += size) {
      splits.push_back({file.path, start, size});
    }
    if (start < file.size) splits.push_back({file.path, start, file.size - start});
  }
  return splits;
}

std::vector<std::vector<std::string>> group_files(const std::vector<FileInfo>& files,
                                                  std::int64_t size) {
  std::vector<std::vector<std::string>> groups;
  std::int64_t held = 0;
  for (const FileInfo& file : files) {
    if (groups.empty() || (size > 0 && held >= size)) {
      groups.emplace_back();
      held = 0;
    }
    groups.back().push_back(file.path);
    held += file.size;
  }
  return groups;
}

void locate(std::vector<FileSplit>& splits) {
  std::map<std::string, std::vector<FileSplit*>> by_file;
  for (FileSplit& split : splits) {
    if (!split.locations.empty() || !file_system_for(split.path).has_blocks()) continue;
    by_file[split.path].push_back(&split);
  }
  const std::vector files(by_file.begin(), by_file.end());
  in_parallel(files.size(), [&](std::size_t index) {
    const auto& [path, pieces] = files[index];
    const std::vector<FileBlock> blocks = file_system_for(path).blocks(path);
    for (FileSplit* split : pieces) {
      const auto most = std::ranges::max_element(blocks, {}, [&](const FileBlock& block) {
        return std::min(block.start + block.length, split->start + split->length) -
               std::max(block.start, split->start);
      });
      if (most != blocks.end()) split->locations = most->hosts;
    }
  });
}

}  // namespace iskra::detail
