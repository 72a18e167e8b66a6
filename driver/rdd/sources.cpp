// The partitions of each source, as Spark would cut them.
#include <iskra/detail/plan/sources.h>
#include <iskra/error.h>

#include "driver/rdd/lineage.h"
#include "driver/session.h"
#include "storage/table/listed_input.h"
#include "storage/table/listing.h"
#include "storage/table/splits.h"

namespace iskra::detail {

namespace {

NodeDefinition define_source(const UserCall& call, FunctionId function, std::string arguments,
                             Splits splits) {
  NodeDefinition definition = define(call, NodeKind::kSource, function, std::move(arguments),
                                     static_cast<int>(splits.encoded.size()));
  definition.splits = std::move(splits.encoded);
  definition.split_bytes = std::move(splits.bytes);
  return definition;
}

// It leaves out the versions' mounts, which differ when the driver runs on another node.
Fingerprint fingerprint_of_files(const Listing& input) {
  Writer out;
  for (std::size_t i = 0; i < input.files.size(); ++i) {
    out.write(fingerprint_of(input.files[i].path, input.versions[i].size, input.versions[i].tag));
  }
  return fingerprint_of(out.bytes(), input.given);
}

}  // namespace

NodePtr source_node(Session& session, const UserCall& call, FunctionId function,
                    std::string arguments, Splits splits) {
  return make_node(session, define_source(call, function, std::move(arguments), std::move(splits)));
}

ListingPtr input_files(const std::string& paths) {
  return std::make_shared<Listing>(list_input(paths));
}

const std::vector<FileInfo>& files_of(const ListingPtr& input) { return input->files; }

NodePtr file_node(Session& session, const UserCall& call, FunctionId function,
                  std::string arguments, const ListingPtr& input, std::vector<FileSplit> splits) {
  std::map<std::string_view, std::size_t> indexes;
  for (std::size_t i = 0; i < input->files.size(); ++i) indexes[input->files[i].path] = i;
  NodeDefinition definition = define(call, NodeKind::kSource, function, std::move(arguments),
                                     static_cast<int>(splits.size()));
  locate(splits);
  for (const FileSplit& split : splits) {
    ListedSplit listed{split};
    if (const auto file = indexes.find(split.path); file != indexes.end()) {
      listed.version = input->versions[file->second];
      if (!input->given.empty()) listed.given = input->given[file->second];
    }
    definition.splits.push_back(encoded(listed));
    definition.hosts.push_back(split.locations);
    // A user's input format may put any number in `length`.
    definition.split_bytes.push_back(std::max<std::int64_t>(split.length, 0));
  }
  NodePtr node = make_source_node(session, std::move(definition), [&] {
    for (FileSplit& split : splits) split.locations.clear();
    return fingerprint_of(fingerprint_of_files(*input), splits);
  });
  node->input = input;
  return node;
}

std::vector<FileSplit> input_splits(const Session& session, const std::vector<FileInfo>& files,
                                    int min_partitions) {
  const auto block_size = static_cast<std::int64_t>(session.settings().local_block_size);
  return make_splits(files, split_size(files, min_partitions, block_size),
                     SplitPolicy::kUncompressedFiles);
}

int checked_min_partitions(const Session& session, const UserCall& call, std::optional<int> asked) {
  const int count = asked.value_or(session.default_min_partitions());
  if (count != 0) check_partitions(call, count);
  return std::max(count, 1);
}

NodePtr text_node(Session& session, const UserCall& call, const std::string& paths,
                  std::optional<int> min_partitions) {
  const int least = checked_min_partitions(session, call, min_partitions);
  const ListingPtr input = input_files(paths);
  return file_node(session, call, FunctionId::kTextFile, {}, input,
                   input_splits(session, input->files, least));
}

Splits range_splits(const UserCall& call, std::int64_t start, std::int64_t end, std::int64_t stride,
                    int slices, std::pair<std::int64_t, std::int64_t> fits) {
  if (stride == 0) throw_usage(call, "the step cannot be 0");
  check_partitions(call, slices);
  // Unsigned arithmetic wraps, and so spans the whole of int64.
  const auto first = static_cast<std::uint64_t>(start);
  const auto last = static_cast<std::uint64_t>(end);
  const auto by = static_cast<std::uint64_t>(stride);
  std::uint64_t size = 0;
  if (stride > 0 && end > start) size = (last - first - 1) / by + 1;
  if (stride < 0 && end < start) size = (first - last - 1) / -by + 1;
  for (const std::int64_t number : {start, static_cast<std::int64_t>(first + (size - 1) * by)}) {
    if (size == 0 || (number >= fits.first && number <= fits.second)) continue;
    throw_usage(call, fmt::format("{} does not fit in the type of its records", number));
  }
  constexpr std::uint64_t kNumberBytes = sizeof(std::int64_t);
  constexpr std::uint64_t kMostCounted = std::numeric_limits<std::uint64_t>::max() / kNumberBytes;
  Splits splits;
  for (int slice = 0; slice < slices; ++slice) {
    const std::uint64_t skipped = slice_start(size, slice, slices);
    const std::uint64_t count = slice_start(size, slice + 1, slices) - skipped;
    splits.add(shipped(RangeSplit{first + skipped * by, count}),
               std::min(count, kMostCounted) * kNumberBytes);
  }
  return splits;
}

NodePtr whole_files_node(Session& session, const UserCall& call, FunctionId function,
                         std::string arguments, const std::string& paths, int min_partitions,
                         bool binary) {
  constexpr std::int64_t kOpenCost = std::int64_t{4} << 20;
  constexpr std::int64_t kLargestGroup = std::int64_t{128} << 20;
  const ListingPtr input = input_files(paths);
  const std::vector<FileInfo>& files = input->files;
  std::int64_t size = (total_size(files) + min_partitions - 1) / min_partitions;
  if (binary) {
    const std::int64_t cost = total_size(files) + std::ssize(files) * kOpenCost;
    size = std::clamp(cost / std::max(session.default_parallelism(), min_partitions), kOpenCost,
                      kLargestGroup);
  }
  Splits splits;
  const std::vector<std::vector<std::size_t>> groups = group_files(files, size);
  for (const std::vector<std::size_t>& indexes : groups) {
    std::vector<ListedFile> group;
    group.reserve(indexes.size());
    std::uint64_t bytes = 0;
    for (const std::size_t i : indexes) {
      group.emplace_back(files[i].path, input->versions[i]);
      bytes += files[i].size;
    }
    splits.add(encoded(group), bytes);
  }
  NodePtr node = make_source_node(
      session, define_source(call, function, std::move(arguments), std::move(splits)),
      [&] { return fingerprint_of(fingerprint_of_files(*input), groups); });
  node->input = input;
  return node;
}

std::vector<FileSplit> record_splits(const Session& session, const UserCall& call,
                                     const std::vector<FileInfo>& files,
                                     std::int64_t record_length) {
  constexpr std::int64_t kLongestRecord = std::int64_t{1} << 30;
  if (record_length < 1 || record_length > kLongestRecord) {
    throw_usage(call, "the record length must be from 1 byte to 1 GiB");
  }
  for (const FileInfo& file : files) {
    if (file.size % record_length == 0) continue;
    throw IoError(fmt::format("{} has {} bytes, which is not a whole number of records of {}",
                              file.path, file.size, record_length));
  }
  const auto block_size = static_cast<std::int64_t>(session.settings().local_block_size);
  return make_splits(files, std::max(block_size / record_length, std::int64_t{1}) * record_length,
                     SplitPolicy::kEveryFile);
}

}  // namespace iskra::detail
