// The operators that start a pipeline, and the driver's side of each.
#pragma once

#include <iskra/detail/builders.h>
#include <iskra/generator.h>
#include <iskra/input_format.h>

namespace iskra::detail {

// A source with a partition for each split.
NodePtr source_node(Session& session, const Step& step, FunctionId function, std::string arguments,
                    std::vector<std::string> splits);

// The files that a user's paths name, each with the version that it has now.
struct Listing;
using ListingPtr = std::shared_ptr<const Listing>;
ListingPtr input_files(const std::string& paths);
const std::vector<FileInfo>& files_of(const ListingPtr& input);

NodePtr file_node(Session& session, const Step& step, FunctionId function, std::string arguments,
                  const ListingPtr& input, std::vector<FileSplit> splits);
// The split of such a node, for a user's format. Throws IoError if its file has changed since it
// was listed, and fails the task if the file changes while the format reads it.
FileSplit checked_split(const Compute& compute);

// By Hadoop's rule, which leaves compressed files whole.
std::vector<FileSplit> input_splits(const Session& session, const std::vector<FileInfo>& files,
                                    int min_partitions);
int checked_min_partitions(const Session& session, const Step& step, std::optional<int> asked);

NodePtr text_node(Session& session, const Step& step, const std::string& paths,
                  std::optional<int> min_partitions);

// The split as one frame.
StreamPtr split_frame(const Compute& compute);

template <class T>
StreamPtr read_slice(const Compute& compute) {
  return DecodeStream<T>::adapt(compute.task(), split_frame(compute));
}

// Where slice `index` of `slices` starts among `size` elements.
inline std::uint64_t slice_start(std::uint64_t size, int index, int slices) {
  return static_cast<std::uint64_t>(__extension__ static_cast<unsigned __int128>(size) * index /
                                    slices);
}

// The splits of `range`: each is its first number, and how many there are. All must be in `fits`.
std::vector<std::string> range_splits(const Step& step, std::int64_t start, std::int64_t end,
                                      std::int64_t stride, int slices,
                                      std::pair<std::int64_t, std::int64_t> fits);

// The source of whole_text_files and binary_files: each partition is a group of files.
NodePtr whole_files_node(Session& session, const Step& step, FunctionId function,
                         std::string arguments, const std::string& paths, int min_partitions,
                         bool binary);
Generator<std::pair<std::string, std::string>> read_whole_files(bool binary,
                                                                const Compute& compute);

std::vector<FileSplit> record_splits(const Session& session, const Step& step,
                                     const std::vector<FileInfo>& files,
                                     std::int64_t record_length);
Generator<std::string> read_fixed_records(std::int64_t record_length, const Compute& compute);

}  // namespace iskra::detail
