// The driver's side of the sources: how each is cut into partitions.
#pragma once

#include <iskra/detail/engine/source_operators.h>
#include <iskra/detail/plan/builders.h>
#include <iskra/detail/plan/file_formats.h>
#include <iskra/input_format.h>

namespace iskra::detail {

// The partitions of a source: what each one reads, and how large that is.
struct Splits {
  void add(std::string split, std::uint64_t size) {
    encoded.push_back(std::move(split));
    bytes.push_back(size);
  }

  std::vector<std::string> encoded;
  std::vector<std::uint64_t> bytes;  // See NodeDefinition::split_bytes.
};

// A source with a partition for each split.
NodePtr source_node(Session& session, const UserCall& call, FunctionId function,
                    std::string arguments, Splits splits);

// The files that a user's paths name, each with the version that it has now.
struct Listing;
using ListingPtr = std::shared_ptr<const Listing>;
ListingPtr input_files(const std::string& paths);
const std::vector<FileInfo>& files_of(const ListingPtr& input);

NodePtr file_node(Session& session, const UserCall& call, FunctionId function,
                  std::string arguments, const ListingPtr& input, std::vector<FileSplit> splits);

// Cuts files into splits by Hadoop's rule, which leaves compressed files whole.
std::vector<FileSplit> input_splits(const Session& session, const std::vector<FileInfo>& files,
                                    int min_partitions);
int checked_min_partitions(const Session& session, const UserCall& call, std::optional<int> asked);

NodePtr text_node(Session& session, const UserCall& call, const std::string& paths,
                  std::optional<int> min_partitions);

// Where slice `index` of `slices` starts among `size` elements.
inline std::uint64_t slice_start(std::uint64_t size, int index, int slices) {
  return static_cast<std::uint64_t>(__extension__ static_cast<unsigned __int128>(size) * index /
                                    slices);
}

// The encoded RangeSplits of `range`. Throws UsageError unless all of its numbers are in `fits`.
Splits range_splits(const UserCall& call, std::int64_t start, std::int64_t end, std::int64_t stride,
                    int slices, std::pair<std::int64_t, std::int64_t> fits);

// The source of whole_text_files and binary_files: each partition is a group of files.
NodePtr whole_files_node(Session& session, const UserCall& call, FunctionId function,
                         std::string arguments, const std::string& paths, int min_partitions,
                         bool binary);

// Cuts files into splits that hold whole records of `record_length` bytes. Throws IoError if a
// file's size is not a multiple of that length.
std::vector<FileSplit> record_splits(const Session& session, const UserCall& call,
                                     const std::vector<FileInfo>& files,
                                     std::int64_t record_length);

}  // namespace iskra::detail
