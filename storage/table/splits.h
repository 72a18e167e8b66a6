// From files to partitions, by Hadoop's rules, so that they match Spark's.
#pragma once

#include <iskra/input_format.h>

#include <string>
#include <vector>

namespace iskra::detail {

enum class Cutting : std::uint8_t { kEveryFile, kUncompressedFiles };

// Cuts files into pieces of `size`; the last may be a tenth larger. Empty files give none.
std::vector<FileSplit> cut_files(const std::vector<FileInfo>& files, std::int64_t size,
                                 Cutting cutting);

// Gives each split without locations the hosts of the block that holds most of it, if any.
void locate(std::vector<FileSplit>& splits);

// The size that gives at least `min_partitions` pieces, but none above `block_size`.
std::int64_t split_size(const std::vector<FileInfo>& files, int min_partitions,
                        std::int64_t block_size);

// Groups whole files by their indexes, closing a group once it has `size` bytes.
std::vector<std::vector<std::size_t>> group_files(const std::vector<FileInfo>& files,
                                                  std::int64_t size);

std::int64_t total_size(const std::vector<FileInfo>& files);

// For a format that always has a header. Throws IoError.
void check_not_empty(const FileInfo& file);

}  // namespace iskra::detail
