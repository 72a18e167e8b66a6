// Cuts files into splits as Hadoop's FileInputFormat does, and finds the hosts that store them.
#include "storage/table/splits.h"

#include <fmt/core.h>
#include <iskra/error.h>

#include <algorithm>
#include <map>

#include "core/base/ids.h"
#include "storage/formats/compression.h"
#include "storage/fs/file_system.h"
#include "storage/fs/parallel.h"

namespace iskra::detail {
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

std::vector<FileSplit> make_splits(const std::vector<FileInfo>& files, std::int64_t size,
                                   SplitPolicy policy) {
  constexpr double kSlack = 1.1;  // Hadoop's SPLIT_SLOP.
  if (total_size(files) / size > kMostPartitions) {
    throw UsageError(fmt::format("the input would have more than {} partitions", kMostPartitions));
  }
  std::vector<FileSplit> splits;
  for (const FileInfo& file : files) {
    std::int64_t start = 0;
    const bool whole = policy == SplitPolicy::kUncompressedFiles &&
                       compression_of(file.path) != Compression::kNone;
    for (; !whole && static_cast<double>(file.size - start) / static_cast<double>(size) > kSlack;
         start += size) {
      splits.push_back({file.path, start, size});
    }
    if (start < file.size) splits.push_back({file.path, start, file.size - start});
  }
  return splits;
}

std::vector<std::vector<std::size_t>> group_files(const std::vector<FileInfo>& files,
                                                  std::int64_t size) {
  std::vector<std::vector<std::size_t>> groups;
  std::int64_t held = 0;
  for (std::size_t index = 0; index < files.size(); ++index) {
    if (groups.empty() || (size > 0 && held >= size)) {
      groups.emplace_back();
      held = 0;
    }
    groups.back().push_back(index);
    held += files[index].size;
  }
  return groups;
}

void locate(std::vector<FileSplit>& splits) {
  std::map<std::string, std::vector<FileSplit*>> by_file;
  for (FileSplit& split : splits) {
    if (!split.locations.empty() || !file_system_for(split.path).has_hdfs_blocks()) continue;
    by_file[split.path].push_back(&split);
  }
  const std::vector files(by_file.begin(), by_file.end());
  in_parallel(files.size(), [&](std::size_t index) {
    const auto& [path, pieces] = files[index];
    const std::vector<HdfsBlock> blocks = file_system_for(path).hdfs_blocks(path);
    for (FileSplit* split : pieces) {
      const auto most = std::ranges::max_element(blocks, {}, [&](const HdfsBlock& block) {
        return std::min(block.start + block.length, split->start + split->length) -
               std::max(block.start, split->start);
      });
      if (most != blocks.end()) split->locations = most->hosts;
    }
  });
}

}  // namespace iskra::detail
