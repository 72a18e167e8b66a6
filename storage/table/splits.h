// Divides an input's files into partitions, on the driver. The rules are Hadoop's, so that the
// partitions match Spark's.
#pragma once

#include <iskra/input_format.h>

#include <string>
#include <vector>

namespace iskra::detail {

// Which files may be cut. With kUncompressedFiles, a file whose name shows that it is compressed is
// always one split.
enum class SplitPolicy : std::uint8_t { kEveryFile, kUncompressedFiles };

// Cuts files into splits of `size` bytes. A file's last split may be a tenth larger, and an empty
// file gives none.
std::vector<FileSplit> make_splits(const std::vector<FileInfo>& files, std::int64_t size,
                                   SplitPolicy policy);

// Gives each split that has no locations the hosts of the HDFS block that holds most of it. Splits
// on other file systems stay as they are.
void locate(std::vector<FileSplit>& splits);

// The split size that gives at least `min_partitions` splits, but no more than `block_size`, the
// setting that stands for the size of an HDFS block.
std::int64_t split_size(const std::vector<FileInfo>& files, int min_partitions,
                        std::int64_t block_size);

// Groups whole files into partitions, and returns the indexes of each group's files. A group is
// closed once it has `size` bytes, or never if `size` is zero.
std::vector<std::vector<std::size_t>> group_files(const std::vector<FileInfo>& files,
                                                  std::int64_t size);

std::int64_t total_size(const std::vector<FileInfo>& files);

// Throws IoError if the file has no bytes. It is for formats in which even a file without records
// has a header.
void check_not_empty(const FileInfo& file);

}  // namespace iskra::detail
